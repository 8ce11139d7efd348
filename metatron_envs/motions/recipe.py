"""A recipe states a robot's training groups: which captures, how much synthesis, what is held out."""

from __future__ import annotations

import csv
import dataclasses
import fnmatch
import functools
import tomllib
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from metatron_envs.checks import check_choice, check_integer, check_number
from metatron_envs.files import asset
from metatron_envs.motions.importing import import_clip
from metatron_envs.motions.jobs import ClipJob
from metatron_envs.motions.source import Up
from metatron_envs.motions.synthesis import kinds, synthesis_jobs
from metatron_envs.robots import ROBOTS, get_robot

HELD_OUT = "held-out"


@dataclasses.dataclass(frozen=True)
class Source:
    """One public file. Those without a category, such as skeletons and licences, only accompany clips."""

    file: str
    category: str
    fps: str
    up: Up | Literal[""]
    sha256: str
    repo: str
    commit: str
    path: str


@dataclasses.dataclass(frozen=True)
class Group:
    categories: list[str] = dataclasses.field(default_factory=list)
    synthetic: dict[str, int] = dataclasses.field(default_factory=dict)
    recoveries: int = 0
    heights: list[float] = dataclasses.field(default_factory=list)
    """Each capture is also made with its boxes this many times as high."""


@dataclasses.dataclass(frozen=True)
class Recipe:
    robot: str
    groups: dict[str, Group]
    sources: list[Source] = dataclasses.field(default_factory=list)
    held_out: list[str] = dataclasses.field(default_factory=list)
    """Patterns for source files."""
    generator: str = "g1-recovery"
    """The tracker that generates the recoveries."""

    def __post_init__(self) -> None:
        get_robot(self.robot)
        if isinstance(self.held_out, str):
            raise ValueError("held_out must be a list of patterns")
        for name in (*self.groups, *(source.file for source in self.sources)):
            if PurePosixPath(name).is_absolute() or ".." in name or "\\" in name or ":" in name:
                raise ValueError(f"{name!r} would lie outside the output folder")
        for group in self.groups.values():
            check_integer("recoveries", group.recoveries, 0)
            for height in group.heights:
                check_number("each of heights", height, 0.3, 2)
            for kind, count in group.synthetic.items():
                check_choice("synthetic kind", kind, kinds(self.robot))
                check_integer(kind, count, 0)

    @staticmethod
    def load(name: str | Path) -> Recipe:
        """A robot's name for its shipped recipe, or a TOML file."""
        path = asset("recipes", f"{name}.toml") if name in ROBOTS else Path(name)
        try:
            fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            fields["groups"] = {key: Group(**group) for key, group in fields.get("groups", {}).items()}
            if "sources" in fields:
                with (path.parent / fields["sources"]).open(encoding="utf-8-sig", newline="") as file:
                    rows: list[Any] = list(csv.DictReader(file, restval=""))
                fields["sources"] = [Source(**row) for row in rows]
            return Recipe(**fields)
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"The recipe {path}: {error}") from error

    def jobs(self, out: Path, capture: Path | None) -> list[ClipJob]:
        """Everything but the generated recoveries. Without `capture`, synthesis alone."""
        jobs = [
            job
            for name, group in self.groups.items()
            for kind, count in group.synthetic.items()
            for job in synthesis_jobs(kind, self.robot, range(count), out / name / "synthetic")
        ]
        if capture is None:
            return jobs
        if missing := [
            source.file
            for source in self.sources
            if source.category and not (capture / source.file).is_file()
        ]:
            raise FileNotFoundError(
                f"{capture} lacks {len(missing)} files, such as {missing[0]}; run `metatron motions fetch`"
            )
        for source in self.sources:
            name = PurePosixPath(source.file).with_suffix("").as_posix()
            folders = {
                out / key / "captured": group.heights
                for key, group in self.groups.items()
                if source.category in group.categories
            }
            if folders and any(fnmatch.fnmatch(source.file, pattern) for pattern in self.held_out):
                folders = {out / HELD_OUT: []}
            fps = float(source.fps) if source.fps else None
            read = functools.partial(
                import_clip, capture / source.file, self.robot, fps, up=source.up or None
            )
            for folder, heights in folders.items():
                for height, label in {1.0: name, **{h: f"{name}_x{h:g}" for h in heights if h != 1}}.items():
                    make = functools.partial(read, box_height=height)
                    jobs.append(ClipJob(make, folder / f"{label}.npz", label, source.category))
        return jobs
