"""`metatron motions`."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import multiprocessing
import sys
from pathlib import Path
from typing import Literal

import tyro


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
    labels: Path | None = None
    """A CSV with the columns `file` and `category`."""
    exclude: tuple[str, ...] = ()
    """Patterns for clip names or categories to leave out, such as 'cmu/02/*' or 'crawl'."""
    workers: int | None = None
    overwrite: bool = False
    """Replace clips that are already in the output folder, rather than keep them."""

    def run(self) -> int:
        from rich.progress import track

        from metatron_envs.motions.importing import plan_import
        from metatron_envs.robots import get_robot

        get_robot(self.robot)
        planned = plan_import(self.sources, self.format, self.labels, self.exclude)
        if not planned:
            raise ValueError("Nothing to import: name at least one file or folder that is not excluded")
        for job in planned:
            if job.destination(self.out).resolve() == job.source.resolve():
                raise ValueError(f"{job.source} would be replaced by its own clip; choose another --out")
        jobs = [job for job in planned if self.overwrite or not job.destination(self.out).exists()]
        seconds, failures = 0.0, 0
        with concurrent.futures.ProcessPoolExecutor(
            self.workers, multiprocessing.get_context("spawn")
        ) as pool:
            options = {"robot": self.robot, "fps": self.fps, "format": self.format, "up": self.up}
            futures = [pool.submit(job.run, self.out, **options) for job in jobs]
            try:
                for future in track(futures, "Importing", transient=True):
                    try:
                        seconds += future.result()
                    except (ValueError, OSError) as error:
                        failures += 1
                        print(f"metatron: error: {error}", file=sys.stderr)
            finally:
                pool.shutdown(cancel_futures=True)
        print(f"Wrote {len(jobs) - failures} clips ({seconds:.1f} s) to {self.out}; {failures} failed.")
        if kept := len(planned) - len(jobs):
            print(f"Kept {kept} that were already there; --overwrite replaces them.")
        return 1 if failures else 0


@dataclasses.dataclass(frozen=True)
class Synthesize:
    """Make walks under random commands, as the built-in motions were made."""

    out: Path
    robot: str = "g1"
    clips: int = 8
    seconds: float = 30.0
    seed: int = 0
    """Of the first clip; each further clip takes the next."""

    def run(self) -> None:
        from rich.progress import track

        from metatron_envs.checks import check_integer, check_number
        from metatron_envs.motions.synthesis import synthesize_walk
        from metatron_envs.robots import get_robot

        check_integer("--clips", self.clips, 1)
        check_integer("--seed", self.seed, 0)
        check_number("--seconds", self.seconds, 1, 3600)
        for seed in track(range(self.seed, self.seed + self.clips), "Synthesising", transient=True):
            clip = synthesize_walk(get_robot(self.robot), seed, self.seconds)
            clip.save(self.out / f"{clip.name}.npz")
        print(f"Wrote {self.clips} clips to {self.out}")
