"""What the commands that write clips share: progress, errors by name, and keeping what exists."""

from __future__ import annotations

import collections
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metatron_envs.motions.jobs import ClipJob


def complain(error: object, program: str = "metatron") -> None:
    print(f"{program}: error: {error}", file=sys.stderr)


def write_clips(planned: Sequence[ClipJob], out: Path, workers: int | None, overwrite: bool) -> int:
    """Returns the command's exit code."""
    from rich.progress import track

    from metatron_envs.checks import check_integer
    from metatron_envs.motions.jobs import run_jobs

    check_integer("--workers", 1 if workers is None else workers, 1)
    jobs = [job for job in planned if overwrite or not job.destination.exists()]
    seconds, failures = 0.0, 0
    for result in track(run_jobs(jobs, workers), "Making clips", total=len(jobs), transient=True):
        if isinstance(result, Exception):
            failures += 1
            complain(result)
        else:
            seconds += result
    print(f"Wrote {len(jobs) - failures} clips ({seconds:.1f} s) to {out}; {failures} failed.")
    if kept := len(planned) - len(jobs):
        print(f"Kept {kept} that were already there; --overwrite replaces them.")
    return 1 if failures else 0


def write_recoveries(generator: str, out: Path, count: int, seed: int, overwrite: bool) -> None:
    from rich.progress import track

    from metatron_envs.robots import get_robot
    from metatron_policy.recoveries import generate_recoveries
    from metatron_policy.runtime import load

    if not overwrite and len(list(out.glob(f"recovery_{seed}_*.npz"))) >= count:
        print(f"Kept the recoveries in {out}; --overwrite replaces them.")
        return
    policy, tally = load(generator), collections.Counter[str]()
    clips = generate_recoveries(policy, get_robot(policy.metadata["robot"]), count, seed, tally)
    for clip in track(clips, "Generating recoveries", total=count, transient=True):
        if overwrite or not (out / f"{clip.name}.npz").exists():
            clip.save(out / f"{clip.name}.npz")
    print(f"{out} holds {count} recoveries. Of {tally.total()} rollouts:")
    print("\n".join(f"  {number} {outcome}" for outcome, number in tally.most_common()))
