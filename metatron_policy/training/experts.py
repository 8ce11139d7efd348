"""Reads the list of teachers."""

from __future__ import annotations

import dataclasses
import glob
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from metatron_envs import PromptSampler
from metatron_envs.checks import check_choice, check_number
from metatron_policy.configs import RunSettings
from metatron_policy.evaluation import Actor
from metatron_policy.runtime import load
from metatron_policy.training.arena import Arena, Pushing
from metatron_policy.training.teachers import Rescued

_OPTIONS = ("skill", "mirror", "fallen", "clutter", "tug", "lead", "localization")
_SHARES = tuple(field.name for field in dataclasses.fields(PromptSampler) if field.name != "modes")
_SURVIVED = 0.55
Entry = TypeVar("Entry")


@dataclasses.dataclass(frozen=True)
class Expert:
    """One teacher, and the episodes that it labels."""

    policy: str
    motions: tuple[str, ...] = ("builtin",)
    weight: float = 1.0
    push: float = 0.0
    rescuer: str | None = None
    """A second tracker, which labels the states far from the reference."""
    guidance: float = 0.0
    """The teacher's share in each of the student's actions. Prompts without deadlines need some: a student
    that drifts from the reference's clock gets labels that it cannot explain, and blurs them."""
    sampler: PromptSampler = PromptSampler()
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    """For its `Distill` environments."""

    def teacher(self) -> Actor:
        return load(self.policy) if self.rescuer is None else Rescued(load(self.policy), load(self.rescuer))

    def arena(self, settings: RunSettings, count: int, seed: int, teacher: Actor | None) -> Arena:
        # The teacher knows what to do already, so there is no need to begin gently.
        pushing = Pushing(self.push, _SURVIVED, first=0.6 * self.push, step=8.0)
        options = {"motions": self.motions, "sampler": self.sampler, "sampling": True, **self.options}
        return Arena("Distill", settings, count, pushing, seed, teacher=teacher, **options)


_WALKING = PromptSampler(stepping=0.6, waypoints=0.1)
DEFAULT_EXPERTS = {
    "g1": Expert("g1-tracker", push=400.0, rescuer="g1-locomotion", sampler=_WALKING),
    "soma": Expert("soma-tracker", sampler=_WALKING),
}


def read_experts(path: Path | None, robot: str = "g1") -> list[Expert]:
    """Paths in the file are relative to the working directory, as on the command line."""
    return [DEFAULT_EXPERTS[robot]] if path is None else read_tables(path, "expert", _expert)


def read_tables(path: Path, name: str, read: Callable[[dict[str, Any]], Entry]) -> list[Entry]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig")).get(name)
        if not tables or not isinstance(tables, list):
            raise ValueError(f"it needs at least one [[{name}]] table")
        return [read(table) for table in tables]
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def shares(envs: int, entries: Sequence[Any]) -> list[int]:
    """Environments for each entry, by its `weight`."""
    total = sum(entry.weight for entry in entries)
    return [max(1, round(envs * entry.weight / total)) for entry in entries]


def expand(motions: str | Sequence[str], moved: tuple[str, Path] | None = None) -> tuple[str, ...]:
    """Paths with `*` in them become the files that match. `moved` replaces the start of every path."""
    found: list[str] = []
    for path in [motions] if isinstance(motions, str) else motions:
        root, rest = (moved[1], path.removeprefix(f"{moved[0]}/")) if moved else (Path(), path)
        matches = sorted(glob.glob(rest, root_dir=root)) if "*" in rest else []
        found += [str(root / match) for match in matches or [rest]]
    return tuple(found)


def _expert(table: dict[str, Any]) -> Expert:
    own = ("policy", "motions", "weight", "push", "rescuer", "guidance")
    for key in table:
        check_choice("expert key", key, (*own, *_SHARES, *_OPTIONS))

    def picked(keys: tuple[str, ...]) -> dict[str, Any]:
        return {key: table[key] for key in keys if key in table}

    expert = Expert(**picked(own), sampler=PromptSampler(**picked(_SHARES)), options=picked(_OPTIONS))
    check_number("weight", expert.weight, 1e-6)
    check_number("guidance", expert.guidance, 0, 1)
    return dataclasses.replace(expert, motions=expand(expert.motions))
