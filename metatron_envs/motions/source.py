"""What readers deliver: a human's joint positions, or a robot's own `qpos`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from metatron_envs.physics.scene import Scene

Up = Literal["y", "z"]
Y_UP_TO_Z_UP = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]], float)
"""`points @ Y_UP_TO_Z_UP` takes Y up and Z forward to Z up and X forward."""


@dataclasses.dataclass(frozen=True)
class HumanMotion:
    """Joint positions in the file's own units and axes."""

    names: Sequence[str]
    parents: Sequence[int]
    """-1 for the root; every parent comes before its children."""
    positions: np.ndarray
    """(T, joints, 3)"""
    fps: float
    up: Up | None = None
    """None where the format does not say."""
    boxes: Scene | None = None
    """The furniture, with Z up. None where it is to be inferred."""
    joint_map: Mapping[str, str] | None = None
    """For a skeleton whose names are not recognised: its name for `left_hip`, `right_wrist` and so on."""


@dataclasses.dataclass(frozen=True)
class RobotMotion:
    qpos: np.ndarray
    fps: float


def chain_positions(
    parents: Sequence[int], offsets: Sequence[np.ndarray], turns: Sequence[np.ndarray]
) -> np.ndarray:
    """(T, joints, 3), from each joint's (3,) or (T, 3) offset and (T, 3, 3) rotation in its parent."""
    positions: list[np.ndarray] = []
    rotations: list[np.ndarray] = []
    for parent, offset, turn in zip(parents, offsets, turns, strict=True):
        if parent >= 0:
            offset, turn = positions[parent] + np.matvec(rotations[parent], offset), rotations[parent] @ turn
        positions.append(np.broadcast_to(offset, (len(turn), 3)))
        rotations.append(turn)
    return np.stack(positions, 1)
