"""Whole-body inverse kinematics along a trajectory, for retargeting and synthesis."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import mink
import numpy as np

from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_qpos

_SETTLING_PASSES = 40
_LIMIT_MARGIN = 0.02


@dataclasses.dataclass(frozen=True)
class LinkPath:
    """Where one link should be in each frame, and how much that matters."""

    position: np.ndarray
    position_cost: float
    quat: np.ndarray | None = None
    rotation_cost: float = 0.0


def solve_path(
    robot: Robot, paths: Mapping[str, LinkPath], posture: np.ndarray, posture_cost: np.ndarray, fps: float
) -> np.ndarray:
    """(T, 7 + joints) `qpos` within the joint and speed limits. `posture` is (T, joints) preferred angles."""
    model, root = robot.model, paths[robot.links["pelvis"]]
    assert root.quat is not None
    start = np.concatenate([root.position[0], root.quat[0], standing_qpos(robot)[7:]])
    configuration = mink.Configuration(model, start)
    tasks = {
        link: mink.FrameTask(link, "body", path.position_cost, path.rotation_cost)
        for link, path in paths.items()
    }
    poses = {
        link: np.hstack([root.quat if path.quat is None else path.quat, path.position])
        for link, path in paths.items()
    }
    preference = mink.PostureTask(model, np.concatenate([np.zeros(6), posture_cost]))
    speeds = dict(zip(robot.joint_names, robot.per_joint("speed_limit") * 0.7, strict=True))
    limits = [
        mink.ConfigurationLimit(model, min_distance_from_limits=_LIMIT_MARGIN),
        mink.VelocityLimit(model, speeds),
    ]
    qpos = np.empty((len(posture), model.nq))
    for frame in range(len(posture)):
        for link, task in tasks.items():
            task.set_target(mink.SE3(poses[link][frame]))
        preference.set_target(np.concatenate([start[:7], posture[frame]]))
        for _ in range(_SETTLING_PASSES if frame == 0 else 1):
            velocity = mink.solve_ik(
                configuration, [*tasks.values(), preference], 1 / fps, "daqp", 1e-2, limits=limits
            )
            configuration.integrate_inplace(velocity, 1 / fps)
        qpos[frame] = configuration.q
    return qpos
