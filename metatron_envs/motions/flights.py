"""Reads a robot's flight log: a folder of two files that only grow, so a crash loses at most their ends."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.arrays import NUMPY
from metatron_envs.checks import check_version
from metatron_envs.episode import Episode
from metatron_envs.motions.clip import Clip
from metatron_envs.robots import G1
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.odometry import Odometry

FORMAT_VERSION = 1
EVENTS, STEPS = "events.jsonl", "steps.bin"
_JOINTS = G1.joint_count
FRAME_FIELDS = {
    **dict.fromkeys(("joint_pos", "joint_vel", "joint_torque"), _JOINTS),
    **{"quat_w": 4, "ang_vel_b": 3, "acceleration_b": 3},
}
STEP = np.dtype(
    [
        ("seconds", "<f8"),
        ("latency", "<f4"),
        ("age", "<f4"),
        ("mode", "u1"),
        ("late", "?"),
        *((name, "<f4", size) for name, size in FRAME_FIELDS.items()),
        ("targets", "<f4", _JOINTS),
        ("temperature", "<i2", (_JOINTS, 2)),
    ]
)


@dataclasses.dataclass(frozen=True)
class FlightLog:
    about: dict[str, Any]
    events: list[dict[str, Any]]
    steps: np.ndarray
    """Records of `STEP`, one for each 20 ms in which the robot was commanded."""

    @staticmethod
    def load(folder: str | Path) -> FlightLog:
        folder = Path(folder)
        if not (folder / EVENTS).is_file():
            raise FileNotFoundError(f"{folder} is not a flight log: it has no {EVENTS}")
        try:
            # Whatever follows the last newline was cut short.
            about, *events = map(json.loads, (folder / EVENTS).read_bytes().split(b"\n")[:-1])
            version = int(about["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder / EVENTS} is not a flight log's: {error}") from error
        check_version(folder, version, FORMAT_VERSION)
        rows = (folder / STEPS).stat().st_size // STEP.itemsize
        return FlightLog(about, events, np.fromfile(folder / STEPS, STEP, rows))


def as_clip(log: FlightLog, name: str = "flight") -> Clip:
    """The logged joints and tilt, with the pelvis placed by odometry."""
    sound = np.all([np.isfinite(log.steps[field]).all(1) for field in FRAME_FIELDS], 0)
    steps = log.steps[sound & (np.abs(np.linalg.norm(log.steps["quat_w"], axis=1) - 1) < 0.1)]
    if len(steps) < 2:
        raise ValueError("The log holds no motion: the robot was never commanded")
    odometry, episode, places = Odometry(G1, NUMPY), Episode.begin(*NUMPY.integers([[0]] * 3)), []
    for step in steps:
        places.append(odometry(SensorFrame(*(step[field][None] for field in FRAME_FIELDS)), episode)[0][0])
        episode = episode.advanced()
    return Clip(np.hstack([places, steps["quat_w"], steps["joint_pos"]]), 1 / G1.control_dt, name)
