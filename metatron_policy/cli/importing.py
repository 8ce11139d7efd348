"""`metatron motions import`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Literal

import tyro

from metatron_policy.cli.writing import write_clips


@dataclasses.dataclass(frozen=True)
class Import:
    """Convert motion capture, or a robot's own motions, into clips."""

    sources: tyro.conf.Positional[tuple[Path, ...]]
    """Files, or folders to search."""
    out: Path
    robot: str = "g1"
    format: str | None = None
    """By default, each file's suffix decides. A CSV without a header needs unitree-csv or kimodo-csv."""
    fps: float | None = None
    """The frame rate of files that do not store one (AMC, CSV)."""
    up: Literal["y", "z"] | None = None
    """The up axis of BVH and AMC files; by default it is found from the motion."""
    joints: Path | None = None
    """A TOML file that names the joints of a skeleton which is not recognised."""
    labels: Path | None = None
    """A CSV with the columns `file` and `category`."""
    exclude: tuple[str, ...] = ()
    """Patterns for clip names or categories to leave out, such as 'cmu/02/*' or 'crawl'."""
    workers: int | None = None
    overwrite: bool = False
    """Replace clips that are already in the output folder, rather than keep them."""

    def run(self) -> int:
        from metatron_envs.motions.importing import plan_import
        from metatron_envs.motions.landmarks import read_joint_map
        from metatron_envs.robots import get_robot

        get_robot(self.robot)
        joints = read_joint_map(self.joints) if self.joints else None
        options = {"robot": self.robot, "fps": self.fps, "up": self.up, "joints": joints}
        jobs = plan_import(self.sources, self.out, self.format, self.labels, self.exclude, **options)
        if not jobs:
            raise ValueError("Nothing to import: name at least one file or folder that is not excluded")
        return write_clips(jobs, self.out, self.workers, self.overwrite)
