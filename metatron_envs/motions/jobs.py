"""Makes many clips in parallel. One that fails is reported, and does not stop the rest."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from metatron_envs.motions.clip import Clip


@dataclasses.dataclass(frozen=True)
class ClipJob:
    make: Callable[[], Clip]
    destination: Path
    name: str | None = None
    """In place of the clip's own; and so is the next."""
    category: str | None = None

    def run(self) -> float | Exception:
        """Write the clip. Returns its length in seconds, or what went wrong."""
        try:
            clip = self.make()
            labels = {"name": self.name or clip.name, "category": self.category or clip.category}
            dataclasses.replace(clip, **labels).save(self.destination)  # type: ignore[arg-type]
        except (ValueError, OSError) as error:
            return error
        return clip.seconds


def run_jobs(jobs: Sequence[ClipJob], workers: int | None = None) -> Iterator[float | Exception]:
    if workers == 1 or len(jobs) < 2:
        yield from map(ClipJob.run, jobs)
        return
    pool = concurrent.futures.ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(ClipJob.run, jobs)
    finally:
        pool.shutdown(cancel_futures=True)
