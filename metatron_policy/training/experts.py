"""Reads the list of teachers."""

from __future__ import annotations

import dataclasses
import glob
import tomllib
from pathlib import Path
from typing import Any

from metatron_envs import PromptSampler
from metatron_envs.checks import check_choice, check_number

_OPTIONS = ("skill", "mirror", "fallen", "tug", "lead", "localization")
_SHARES = tuple(field.name for field in dataclasses.fields(PromptSampler))


@dataclasses.dataclass(frozen=True)
class Expert:
    """One teacher, and the episodes that it labels."""

    policy: str
    motions: tuple[str, ...] = ("builtin",)
    weight: float = 1.0
    push: float = 0.0
    sampler: PromptSampler = PromptSampler()
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    """For its `Distill` environments."""


DEFAULT_EXPERT = Expert("g1-locomotion", push=400.0, sampler=PromptSampler(stepping=0.6, waypoints=0.1))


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


def expand(motions: str | list[str] | tuple[str, ...]) -> tuple[str, ...]:
    """Paths with `*` in them become the files that match."""
    paths = [motions] if isinstance(motions, str) else motions
    return tuple(found for path in paths for found in ("*" in path and sorted(glob.glob(path))) or [path])


def _expert(table: dict[str, Any]) -> Expert:
    own = ("policy", "motions", "weight", "push")
    for key in table:
        check_choice("expert key", key, (*own, *_SHARES, *_OPTIONS))

    def picked(keys: tuple[str, ...]) -> dict[str, Any]:
        return {key: table[key] for key in keys if key in table}

    expert = Expert(**picked(own), sampler=PromptSampler(**picked(_SHARES)), options=picked(_OPTIONS))
    check_number("weight", expert.weight, 1e-6)
    return dataclasses.replace(expert, motions=expand(expert.motions))
