"""The rotations of NVIDIA's SOMA, whose zero pose is a T-pose, as the hinges of ours."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.robots import Robot


def _in_t_pose(link: str) -> Rotation:
    """How one of our links is turned when the body stands in a T-pose, facing +x."""
    raised = Rotation.from_euler("x", 90 if link.startswith("Left") else -90, degrees=True)
    if link.endswith(("ForeArm", "Hand")):
        return raised * Rotation.from_euler("y", 90, degrees=True)
    return raised if link.endswith("Arm") else Rotation.identity()


def soma_qpos(
    robot: Robot, names: Sequence[str], root_w: np.ndarray, turns_w: np.ndarray, facing: float
) -> np.ndarray:
    """From (T, links, 3, 3) rotations, which are the identity in a T-pose with the heading `facing`."""
    model, ahead = robot.model, Rotation.from_euler("z", facing)
    turns = [
        Rotation.from_matrix(turns_w[:, names.index(link)]) * ahead * _in_t_pose(link)
        for link in robot.body_names
    ]
    angles = []
    for body in range(2, model.nbody):
        local = turns[model.body_parentid[body] - 1].inv() * turns[body - 1]
        with warnings.catch_warnings(action="ignore"):  # At gimbal lock, any of the solutions will do.
            angles.append(local.as_davenport(model.jnt_axis[model.jnt_bodyid == body], "intrinsic"))
    middle = robot.joint_range.mean(1)
    joints = np.unwrap((np.hstack(angles) - middle + np.pi) % (2 * np.pi) - np.pi, axis=0) + middle
    return np.hstack([root_w, turns[0].as_quat(scalar_first=True), joints])
