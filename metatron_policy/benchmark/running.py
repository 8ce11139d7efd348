"""Scores every cell of the tables once, and keeps each on disk so that a stopped run goes on."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import metatron_envs
from metatron_envs.checks import check_choice, check_version
from metatron_envs.files import write_json
from metatron_envs.registration import TASKS
from metatron_policy.benchmark.statistics import Results
from metatron_policy.benchmark.suite import Column, Table
from metatron_policy.evaluation import Actor, evaluate, versions
from metatron_policy.resolving import find_policy

FORMAT_VERSION = 1


def _is_shipped(column: Column) -> bool:
    """The task, and all that it reads, is the same for as long as the versions are."""
    reads_files = any(
        isinstance(value, list) or Path(str(value)).exists() for value in column.options.values()
    )
    return TASKS[column.env].__module__.startswith(f"{metatron_envs.__name__}.") and not reads_files


def _cell(policy: Actor, name: str, column: Column, seed: int, kept: Path, threads: int | None) -> Results:
    """A function or a user's task may have changed unseen, so those are always scored again."""
    checksum = getattr(policy, "sha256", None)
    identity = [type(policy).__name__, getattr(policy, "name", None), checksum, column.env, column.options]
    key = json.dumps([*identity, column.episodes, seed, versions()], sort_keys=True, default=repr)
    path = kept / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    if checksum and _is_shipped(column) and path.is_file():
        return json.loads(path.read_text())
    result = evaluate(column.env, policy, column.episodes, seed, **{"threads": threads, **column.options})
    failed = set(result["failed_seeds"])
    cell = {
        "outcomes": "".join("01"[seed + trial not in failed] for trial in range(column.episodes)),
        "metrics": {key: value for key, value in result["metrics"].items() if not key.endswith("_ci95")},
        "groups": {
            split: {
                label: [round(g["success_rate"] * g["episodes"]), g["episodes"]]
                for label, g in groups.items()
            }
            for split, groups in result["groups"].items()
        },
    }
    write_json(path, cell)
    return cell


def run_tables(
    tables: Sequence[Table], seed: int, kept: Path, threads: int | None, done: Callable[[], None]
) -> Results:
    """`done` is called after each cell."""
    names = dict.fromkeys(name for table in tables for row in table.rows for name in row.policies)
    policies = {name: find_policy(name) for name in names}

    def cell(name: str, column: Column) -> Results:
        found = _cell(policies[name], name, column, seed, kept, threads)
        done()
        return found

    def described(name: str) -> Results:
        training = getattr(policies[name], "metadata", {}).get("training", {})
        return {"sha256": getattr(policies[name], "sha256", None), "training": training}

    return {
        "format": "metatron-benchmark",
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "versions": versions(),
        "policies": {name: described(name) for name in names},
        "tables": [
            {
                "title": table.title,
                "columns": [vars(column) for column in table.columns],
                "rows": [
                    {
                        "label": row.label,
                        "policies": row.policies,
                        "cells": [[cell(name, column) for name in row.policies] for column in table.columns],
                    }
                    for row in table.rows
                ],
            }
            for table in tables
        ],
    }


def read_results(path: Path) -> Results:
    try:
        results = json.loads(path.read_text(encoding="utf-8-sig"))
        check_choice("format", results["format"], ("metatron-benchmark",))
        check_version("it", results["format_version"], FORMAT_VERSION)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} holds no benchmark results: {error}") from error
    return results
