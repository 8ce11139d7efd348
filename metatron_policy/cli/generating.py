"""`metatron motions synthesize`, `recoveries`, `clean` and `pack`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import tyro

from metatron_policy.cli.writing import write_clips, write_recoveries


@dataclasses.dataclass(frozen=True)
class Synthesize:
    """Make clips by whole-body inverse kinematics."""

    out: Path
    kind: str = "walk"
    """walk, natural-walk, march, stroll, sneak, gesture, poses, reach, pick-up, sit, get-up, brisk-get-up,
    crawl, roll or stoop; and for SOMA, climb, drop, steps, cartwheel, backflip or slide."""
    robot: str = "g1"
    clips: int = 8
    seed: int = 0
    """Of the first clip; each further clip takes the next."""
    workers: int | None = None
    overwrite: bool = False

    def run(self) -> int:
        from metatron_envs.checks import check_integer
        from metatron_envs.motions.synthesis import synthesis_jobs

        check_integer("--clips", self.clips, 1)
        check_integer("--seed", self.seed, 0)
        jobs = synthesis_jobs(self.kind, self.robot, range(self.seed, self.seed + self.clips), self.out)
        return write_clips(jobs, self.out, self.workers, self.overwrite)


@dataclasses.dataclass(frozen=True)
class Recoveries:
    """Generate get-ups from random fallen poses, by simulation."""

    out: Path
    clips: int = 1000
    policy: str = "g1-recovery"
    """The tracker that generates them."""
    seed: int = 0
    overwrite: bool = False

    def run(self) -> None:
        from metatron_envs.checks import check_integer

        check_integer("--clips", self.clips, 1)
        check_integer("--seed", self.seed, 0)
        write_recoveries(self.policy, self.out, self.clips, self.seed, self.overwrite)


@dataclasses.dataclass(frozen=True)
class Clean:
    """Copy a library, with each clip replaced by a tracker's rollout of it where that succeeds."""

    motions: tyro.conf.Positional[Path]
    """A folder of clips, or one clip."""
    out: Path
    """A new or empty folder."""
    policy: str = "g1-tracker"

    def run(self) -> None:
        from rich.progress import track

        from metatron_envs.motions import Clip
        from metatron_envs.motions.opening import clip_files
        from metatron_policy.rollouts import clean_up
        from metatron_policy.runtime import load

        if self.out.exists() and any(self.out.iterdir()):
            raise ValueError(f"{self.out} is not empty; choose a new folder for --out")
        files, tracker = clip_files(self.motions), load(self.policy)
        clips, unchanged = [Clip.load(file) for file in files], []
        for index, rollout in track(clean_up(clips, tracker), "Tracking", total=len(clips), transient=True):
            below = files[index].relative_to(self.motions) if self.motions.is_dir() else files[index].name
            (rollout or clips[index]).save(self.out / below)
            if rollout is None:
                unchanged.append(str(below))
        print(f"Replaced {len(clips) - len(unchanged)} of {len(clips)} clips in {self.out}.")
        if unchanged:
            print(f"Not followed to the end, and copied unchanged: {', '.join(sorted(unchanged))}")


@dataclasses.dataclass(frozen=True)
class Pack:
    """Pack clips and their mirrors into one folder that opens at once, however large."""

    motions: tyro.conf.Positional[tuple[Path, ...]]
    """Folders or files of clips."""
    out: Path
    """A new folder."""
    robot: str = "g1"

    def run(self) -> None:
        from metatron_envs.motions.opening import clip_files
        from metatron_envs.motions.packs import write_pack
        from metatron_envs.robots import get_robot

        files, robot = [file for path in self.motions for file in clip_files(path)], get_robot(self.robot)
        if not files:
            raise ValueError("Nothing to pack: name at least one folder or file of clips")
        minutes = write_pack(files, robot, self.out) * robot.control_dt / 120
        print(f"Packed {len(files)} clips ({minutes:.1f} min) and their mirrors in {self.out}.")
