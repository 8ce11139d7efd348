"""Checks on the named arrays of a file, for the readers of binary formats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.motions.clip import FPS_RANGE, MotionError
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import pose_robot

XYZW_TO_WXYZ = [3, 0, 1, 2]
_POSE_TOLERANCE = 0.03
_FRAMES_COMPARED = 20


def asked_fps(path: Path, fps: float | None, usual: str) -> float:
    if fps is None:
        raise MotionError(f"{path} does not store its frame rate; pass --fps ({usual})")
    return fps


class Fields:
    """A file's arrays by name. The first one asked for fixes the number of frames."""

    def __init__(self, path: Path, arrays: Any) -> None:
        if not isinstance(arrays, Mapping):
            raise MotionError(f"{path} holds a {type(arrays).__name__}, not named arrays")
        self.path, self._arrays = path, arrays
        self._frames: int | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def names(self, name: str) -> list[str]:
        return [str(entry) for entry in np.ravel(self._arrays[name])]

    def frames(self, name: str, *shape: int | None) -> np.ndarray:
        """A finite (T, *shape) array; None stands for any size."""
        if name not in self._arrays:
            raise MotionError(f"{self.path} has no {name!r}; it holds {', '.join(map(str, self._arrays))}")
        array, wanted = np.asarray(self._arrays[name]), (self._frames, *shape)
        sizes_fit = all(size in (None, found) for size, found in zip(wanted, array.shape, strict=False))
        if array.dtype.kind not in "fiu" or array.ndim != len(wanted) or not sizes_fit or not array.size:
            shown = ", ".join("any" if size is None else str(size) for size in wanted)
            raise MotionError(f"{self.path}: {name} must be numbers of shape ({shown}); found {array.shape}")
        if not np.isfinite(array).all():
            raise MotionError(
                f"{self.path}: {name}, frame {np.argwhere(~np.isfinite(array))[0, 0]}: NaN or infinity"
            )
        self._frames = len(array)
        return array.astype(float)

    def fps(self, given: float | None, *names: str) -> float:
        name = next((name for name in names if name in self._arrays), None)
        if name is None:
            return asked_fps(self.path, given, f"it has no {names[0]!r}")
        stored = np.ravel(self._arrays[name])
        if (
            stored.dtype.kind not in "fiu"
            or len(stored) != 1
            or not FPS_RANGE[0] <= stored[0] <= FPS_RANGE[1]
        ):
            raise MotionError(f"{self.path}: {name} is {stored}, which is no frame rate")
        return float(stored[0])


def check_joint_count(path: Path, robot: Robot, count: int) -> None:
    if count == robot.joint_count:
        return
    message = f"{path} has {count} joints, and the {robot.name} has {robot.joint_count}"
    if count in robot.reduced_variants:
        message += f"; that variant lacks {', '.join(robot.reduced_variants[count])}"
    raise MotionError(message)


def joint_order(path: Path, robot: Robot, names: Sequence[str]) -> list[int]:
    """Where each of the robot's joints is among `names`, with or without the endings `_joint` and `_dof`."""
    plain = [name.lower().removesuffix("_dof").removesuffix("_joint") for name in names]
    wanted = [name.removesuffix("_joint") for name in robot.joint_names]
    if missing := [f"{name}_joint" for name in wanted if name not in plain]:
        raise MotionError(f"{path} lacks these joints: {', '.join(missing)}")
    if doubled := [name for name in wanted if plain.count(name) > 1]:
        raise MotionError(f"{path} names {doubled[0]} twice")
    return [plain.index(name) for name in wanted]


def agreeing_qpos(
    path: Path, robot: Robot, candidates: Sequence[np.ndarray], body_pos_w: np.ndarray
) -> np.ndarray:
    """The first reading of the joints under which every link lands on a stored body, in whatever order."""
    frames = np.linspace(0, len(body_pos_w) - 1, _FRAMES_COMPARED).astype(int)
    for qpos in candidates:
        links = pose_robot(robot, qpos[frames]).body_pos_w
        gaps = np.linalg.norm(links[:, :, None] - body_pos_w[frames, None], axis=-1).mean(0)
        if gaps.min(1).max() < _POSE_TOLERANCE:
            return qpos
    raise MotionError(f"{path}: its body positions contradict its joint angles, in every known joint order")
