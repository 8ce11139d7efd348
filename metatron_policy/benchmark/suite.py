"""What is compared: tables, whose rows are policies and whose columns are tasks."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from metatron_envs.checks import check_choice
from metatron_policy.runtime import BEST_POLICY, shipped_policies

_PUSH, _REACH = "Metatron/G1-PushTest-v0", "Metatron/G1-ReachGrid-v0"


@dataclasses.dataclass(frozen=True)
class Column:
    label: str
    env: str
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    episodes: int = 200


@dataclasses.dataclass(frozen=True)
class Row:
    label: str
    policies: tuple[str, ...]
    """One for each training seed."""


@dataclasses.dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]


def _pushes(forces: Sequence[int], **options: Any) -> list[Column]:
    return [Column(f"{force} N", _PUSH, {"force": force, **options}) for force in forces]


_STUDENTS = ("g1", "plain", "maskedmimic", "hover")
_PAPERS_TABLES = {
    "reach": (
        "Table I: reaching",
        [Column("ReachGrid", _REACH, episodes=216)],
        (*_STUDENTS, "no-recovery", "planner-ik", "planner"),
    ),
    "push": (
        "Table II: pushes",
        _pushes((0, 200, 400, 600, 800, 1000)),
        (*_STUDENTS, "no-recovery", "planner", "planner-specialist"),
    ),
    "ablation": (
        "Table III: pushes, with bare waypoints",
        _pushes((0, 200, 300, 400, 600, 800), prompt="waypoints"),
        (*_STUDENTS, "no-recovery", "no-auxiliary", "global-only"),
    ),
}
TABLES = tuple(_PAPERS_TABLES)


def row_for(name: str) -> Row:
    """A folder of runs, one for each seed, is one row."""
    runs = sorted(str(path.parent) for path in Path(name).glob(f"*/{BEST_POLICY}"))
    return Row(name, tuple(runs) if runs and not Path(name, BEST_POLICY).exists() else (name,))


def _default_row(name: str, runs: Path | None) -> Row | None:
    if name == "g1" or name.startswith("planner"):
        return Row(name, (name,))
    if runs is not None:
        return dataclasses.replace(row_for(str(runs / name)), label=name) if (runs / name).is_dir() else None
    return Row(name, (f"g1-{name}",)) if f"g1-{name}" in shipped_policies() else None


def papers_table(name: str, rows: Sequence[Row], runs: Path | None) -> Table:
    """By default with the shipped policies, or with the students in `runs` for theirs."""
    check_choice("table", name, TABLES)
    title, columns, defaults = _PAPERS_TABLES[name]
    return Table(title, columns, rows or [row for each in defaults if (row := _default_row(each, runs))])
