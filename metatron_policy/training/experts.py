"""Reads the list of teachers."""

from __future__ import annotations

import dataclasses
import tomllib
from pathlib import Path

from metatron_envs.checks import check_choice, check_number
from metatron_policy.configs import Expert

DEFAULT_EXPERT = Expert("g1-locomotion", push=400.0, stepping=0.6, waypoints=0.1)


def read_experts(path: Path | None) -> list[Expert]:
    """Paths in the file are relative to the working directory, as on the command line."""
    if path is None:
        return [DEFAULT_EXPERT]
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("expert")
        if not tables or not isinstance(tables, list):
            raise ValueError("it needs at least one [[expert]] table")
        return [_expert(table) for table in tables]
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def _expert(table: dict) -> Expert:
    for key in table:
        check_choice("expert key", key, [field.name for field in dataclasses.fields(Expert)])
    expert = Expert(**table)
    check_number("weight", expert.weight, 1e-6)
    return expert
