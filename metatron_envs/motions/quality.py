"""How physically sound a clip is."""

from __future__ import annotations

import dataclasses

import mujoco
import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.robots.posing import hull_spheres, pose_robot

CONTACT_HEIGHT = 0.01


@dataclasses.dataclass(frozen=True)
class Quality:
    slip: float
    """m/s: the 95th percentile over links that touch the floor, each by its slowest touching point."""
    floor_penetration: float
    """Metres, at the worst frame; and so is the next."""
    self_penetration: float
    past_joint_limit: float
    """The share of frames; and so is the next."""
    past_speed_limit: float


def measure(clip: Clip) -> Quality:
    robot, joints = clip.robot, clip.qpos[:, 7:]
    body, centre, radius = hull_spheres(robot)
    posed = pose_robot(robot, clip.qpos)
    points = posed.body_pos_w[:, body] + np.matvec(posed.body_rot_w[:, body], centre)
    touching = points[..., 2] - radius < CONTACT_HEIGHT
    speed = np.linalg.norm(np.diff(points[..., :2], axis=0), axis=-1) * clip.fps
    speed = np.where(touching[1:] & touching[:-1], speed, np.inf)
    slips = np.concatenate([speed[:, body == link].min(1) for link in np.unique(body)])
    slips = slips[np.isfinite(slips)]
    low, high = robot.joint_range.T
    too_fast = np.abs(np.diff(joints, axis=0)) * clip.fps > robot.per_joint("speed_limit")
    return Quality(
        slip=float(np.percentile(slips, 95)) if len(slips) else 0.0,
        floor_penetration=max(0.0, -float(posed.lowest_point.min())),
        self_penetration=_self_penetration(clip),
        past_joint_limit=float(((joints < low - 1e-4) | (joints > high + 1e-4)).any(1).mean()),
        past_speed_limit=float(too_fast.any(1).mean()),
    )


def _self_penetration(clip: Clip) -> float:
    model, deepest = clip.robot.model, 0.0
    data = mujoco.MjData(model)
    for row in clip.qpos:
        data.qpos[:] = row
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if data.ncon:
            deepest = max(deepest, -float(data.contact.dist.min()))
    return deepest
