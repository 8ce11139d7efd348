"""One reader for each motion format. No reader ever runs code from a file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from metatron_envs.checks import check_choice, check_number
from metatron_envs.motions.clip import FPS_RANGE, LARGEST_FILE, MotionError
from metatron_envs.motions.readers.amc import read_amc
from metatron_envs.motions.readers.bvh import read_bvh
from metatron_envs.motions.readers.climbing import read_climbing
from metatron_envs.motions.readers.deepmimic import read_deepmimic
from metatron_envs.motions.readers.npz import read_npz
from metatron_envs.motions.readers.pickles import read_gmr, read_protomotions
from metatron_envs.motions.readers.tables import read_csv
from metatron_envs.motions.source import HumanMotion, RobotMotion
from metatron_envs.robots import Robot

SUFFIXES = {
    "amc": ".amc",
    "bvh": ".bvh",
    "csv": ".csv",
    "unitree-csv": ".csv",
    "kimodo-csv": ".csv",
    "deepmimic": ".txt",
    "gmr": ".pkl",
    "holosoma-climb": ".npy",
    "npz": ".npz",
    "protomotions": ".motion",
}
"""By format. The first with a file's suffix is its default."""


def read_motion(path: Path, robot: Robot, format: str | None, fps: float | None) -> HumanMotion | RobotMotion:
    """`fps` is used only where the file does not store its rate."""
    if format is None:
        check_choice(f"suffix of {path}:", path.suffix.lower(), dict.fromkeys(SUFFIXES.values()))
        format = next(name for name, suffix in SUFFIXES.items() if suffix == path.suffix.lower())
    check_choice("format", format, SUFFIXES)
    if fps is not None:
        check_number("fps", fps, *FPS_RANGE)
    if path.stat().st_size > LARGEST_FILE:
        raise MotionError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB")
    motion: HumanMotion | RobotMotion
    if format == "amc":
        motion = read_amc(path, fps)
    elif format == "bvh":
        motion = read_bvh(path)
    elif format == "deepmimic":
        motion = read_deepmimic(path)
    elif format == "holosoma-climb":
        motion = read_climbing(path, fps)
    elif format.endswith("csv"):
        motion = read_csv(path, robot, fps, format)
    else:
        motion = {"gmr": read_gmr, "npz": read_npz, "protomotions": read_protomotions}[format](
            path, robot, fps
        )
    values = motion.positions if isinstance(motion, HumanMotion) else motion.qpos
    if len(values) < 2:
        raise MotionError(f"{path}: a motion needs at least 2 frames; found {len(values)}")
    if not np.isfinite(values).all():
        raise MotionError(f"{path}, frame {np.argwhere(~np.isfinite(values))[0, 0]}: NaN or infinity")
    return motion
