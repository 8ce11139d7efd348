"""Motion capture files in, clips out."""

from __future__ import annotations

import csv
import dataclasses
import fnmatch
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.checks import check_choice
from metatron_envs.motions.clip import Clip, MotionError
from metatron_envs.motions.readers import SUFFIXES, read_motion
from metatron_envs.motions.retarget import retarget
from metatron_envs.motions.source import HumanMotion, Up
from metatron_envs.robots import get_robot
from metatron_envs.robots.posing import pose_robot

LONGEST_MOTION = 3600.0
_FLOOR_ERROR = 0.15
"""A robot's motion is moved onto the floor if it is off by less than this; by more, it is meant to be."""
_LIMIT_ERROR = 1.0


def import_clip(
    path: str | Path,
    robot: str = "g1",
    fps: float | None = None,
    format: str | None = None,
    up: Up | None = None,
) -> Clip:
    """Read one file as a grounded clip at the control rate. `fps` and `up` are for files that do not say."""
    path, body = Path(path), get_robot(robot)
    check_choice("up", up, (None, "y", "z"))
    motion = read_motion(path, body, format, fps)
    try:
        frames = len(motion.positions if isinstance(motion, HumanMotion) else motion.qpos)
        if frames / motion.fps > LONGEST_MOTION:
            raise MotionError(
                f"it lasts {frames / motion.fps:.0f} s, and the limit is {LONGEST_MOTION:.0f} s"
            )
        if isinstance(motion, HumanMotion):
            qpos = retarget(dataclasses.replace(motion, up=motion.up or up), body)
            return Clip(qpos, 1 / body.control_dt, path.stem, robot_name=robot)
        return _grounded(Clip(motion.qpos, motion.fps, path.stem, robot_name=robot)).at_rate(
            1 / body.control_dt
        )
    except MotionError as error:
        raise MotionError(f"{path}: {error}") from None


def _grounded(clip: Clip) -> Clip:
    low, high = clip.robot.joint_range.T
    excess = np.maximum(low - clip.qpos[:, 7:], clip.qpos[:, 7:] - high)
    if excess.max() > _LIMIT_ERROR:
        frame, joint = np.unravel_index(excess.argmax(), excess.shape)
        raise MotionError(
            f"{clip.robot.joint_names[joint]} is {clip.qpos[frame, 7 + joint]:.3g} in frame {frame},"
            " far past its limit; angles must be in radians, in the robot's joint order"
        )
    floor = np.percentile(pose_robot(clip.robot, clip.qpos).lowest_point, 25)
    qpos = clip.qpos.copy()
    qpos[:, 2] -= floor if abs(floor) < _FLOOR_ERROR else 0
    return dataclasses.replace(clip, qpos=qpos)


@dataclasses.dataclass(frozen=True)
class ImportJob:
    source: Path
    name: str
    """The clip's path below the output folder, without a suffix."""
    category: str

    def destination(self, out: Path) -> Path:
        return out / f"{self.name}.npz"

    def run(self, out: Path, **options: Any) -> float:
        """Write the clip, and return its length in seconds. `options` go to `import_clip`."""
        clip = import_clip(self.source, **options)
        dataclasses.replace(clip, name=self.name, category=self.category).save(self.destination(out))
        return clip.seconds


def plan_import(
    sources: Sequence[Path],
    format: str | None = None,
    labels: Path | None = None,
    exclude: Sequence[str] = (),
) -> list[ImportJob]:
    """A job for each motion file. `exclude` holds patterns for clip names or categories."""
    categories = _read_labels(labels) if labels else {}
    check_choice("format", format, (None, *SUFFIXES))
    suffixes = sorted({suffix for name, suffix in SUFFIXES.items() if format in (None, name)})
    jobs: dict[str, ImportJob] = {}
    for source in sources:
        if not source.exists():
            raise FileNotFoundError(f"No such file or folder: {source}")
        files = [source]
        if source.is_dir():
            found = [file for file in sorted(source.rglob("[!.]*")) if file.suffix.lower() in suffixes]
            files = [file for file in found if _is_motion(file) and not (labels and file.samefile(labels))]
        if not files:
            raise MotionError(f"{source} holds no {' or '.join(suffixes)} files")
        for file in files:
            below = source.resolve().name / file.relative_to(source) if source.is_dir() else Path(file.name)
            job = ImportJob(
                file, below.with_suffix("").as_posix(), categories.get(file.resolve(), Clip.category)
            )
            if any(
                fnmatch.fnmatch(text, pattern) for text in (job.name, job.category) for pattern in exclude
            ):
                continue
            if not jobs.setdefault(job.name.lower(), job).source.samefile(file):
                raise MotionError(
                    f"{jobs[job.name.lower()].source} and {file} would both become {job.name}.npz"
                )
    return list(jobs.values())


def _is_motion(path: Path) -> bool:
    """Folders of motions also hold licences and notes; DeepMimic's text files are the ones in JSON."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return path.is_file()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1024).lstrip().startswith("{")


def _read_labels(path: Path) -> dict[Path, str]:
    """Categories from a CSV with the columns `file` (relative to the CSV) and `category`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, restval="", skipinitialspace=True)
        table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
        if not {"file", "category"} <= set(table.fieldnames):
            raise MotionError(f"{path} must be comma-separated, with 'file' and 'category' in its first line")
        return {(path.parent / row["file"].strip()).resolve(): row["category"].strip() for row in table}
