"""Motion capture files in, clips out."""

from __future__ import annotations

import dataclasses
import fnmatch
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.checks import check_choice, check_number
from metatron_envs.motions.clip import Clip, MotionError
from metatron_envs.motions.jobs import ClipJob
from metatron_envs.motions.readers import SUFFIXES, read_motion
from metatron_envs.motions.readers.text import table_rows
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
    joints: Mapping[str, str] | None = None,
    box_height: float = 1.0,
) -> Clip:
    """Read one file as a grounded clip at the control rate. `fps` and `up` are for files that do not say.

    A human's boxes are made `box_height` times as high, and the motion is stretched to fit them.
    """
    path, body = Path(path), get_robot(robot)
    check_choice("up", up, (None, "y", "z"))
    check_number("box_height", box_height, 0.3, 2)
    motion = read_motion(path, body, format, fps)
    try:
        frames = len(motion.positions if isinstance(motion, HumanMotion) else motion.qpos)
        if frames / motion.fps > LONGEST_MOTION:
            raise MotionError(
                f"it lasts {frames / motion.fps:.0f} s, and the limit is {LONGEST_MOTION:.0f} s"
            )
        if isinstance(motion, HumanMotion):
            return retarget(
                dataclasses.replace(motion, up=motion.up or up, joint_map=joints), body, path.stem, box_height
            )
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


def plan_import(
    sources: Sequence[Path],
    out: Path,
    format: str | None = None,
    labels: Path | None = None,
    exclude: Sequence[str] = (),
    **options: Any,
) -> list[ClipJob]:
    """A job for each motion file. `exclude` matches names or categories; `options` go to `import_clip`."""
    check_choice("format", format, (None, *SUFFIXES))
    suffixes = sorted({suffix for name, suffix in SUFFIXES.items() if format in (None, name)})
    categories = _read_labels(labels) if labels else {}
    jobs, taken = [], dict[str, Path]()
    for source in sources:
        for file in _motion_files(source, suffixes, out, labels):
            below = source.resolve().name / file.relative_to(source) if source.is_dir() else Path(file.name)
            name, category = below.with_suffix("").as_posix(), categories.get(file.resolve(), Clip.category)
            if any(fnmatch.fnmatch(text, pattern) for text in (name, category) for pattern in exclude):
                continue
            destination = out / f"{name}.npz"
            if destination.resolve() == file.resolve():
                raise MotionError(f"{file} would be replaced by its own clip; choose another --out")
            if name.lower() not in taken:
                taken[name.lower()] = file
                make = functools.partial(import_clip, file, format=format, **options)
                jobs.append(ClipJob(make, destination, name, category))
            elif not taken[name.lower()].samefile(file):
                raise MotionError(
                    f"{taken[name.lower()]} and {file} would both become {name}.npz; import them apart"
                )
    return jobs


def _motion_files(source: Path, suffixes: list[str], out: Path, labels: Path | None) -> list[Path]:
    if not source.exists():
        raise FileNotFoundError(f"No such file or folder: {source}")
    if not source.is_dir():
        return [source]
    files = [
        file for file in sorted(source.rglob("[!.]*")) if file.suffix.lower() in suffixes and _is_motion(file)
    ]
    files = [file for file in files if not (labels and file.samefile(labels))]
    if source.resolve() in out.resolve().parents:  # Clips from an earlier run are no sources.
        files = [file for file in files if out.resolve() not in file.resolve().parents]
    if not files:
        raise MotionError(f"{source} holds no {' or '.join(suffixes)} files")
    return files


def _is_motion(path: Path) -> bool:
    """Folders of motions also hold licences and notes; DeepMimic's text files are the ones in JSON."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return path.is_file()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1024).lstrip().startswith("{")


def _read_labels(path: Path) -> dict[Path, str]:
    """Categories from a CSV with the columns `file` (relative to the CSV) and `category`."""
    header, *rows = [cells for _, cells in table_rows(path, path.read_text(encoding="utf-8-sig"))] or [[]]
    names = [name.lower() for name in header]
    if not {"file", "category"} <= set(names):
        raise MotionError(f"{path} must have the columns 'file' and 'category' in its first line")
    table = [dict(zip(names, cells, strict=False)) for cells in rows]
    return {(path.parent / row.get("file", "")).resolve(): row.get("category", "") for row in table}
