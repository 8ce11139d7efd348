"""How physically sound a clip is."""

from __future__ import annotations

import dataclasses

import mujoco
import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.physics.model import Stage
from metatron_envs.physics.scene import surface_below
from metatron_envs.robots.posing import pose_robot

CONTACT_GAP, CONTACT_SLIP = 0.01, 0.05
"""A planted point holds if it is within this many metres of its surface, and slower than this many m/s."""
_EDGE = 0.1
"""A heel or a toe may overhang a box by this much while its foot stands on it."""


@dataclasses.dataclass(frozen=True)
class Quality:
    contact_frames: int
    """Planted points, summed over frames. A clip that does not list them counts those that touch."""
    contacts_held: float
    """Their share that holds."""
    slip: float
    """m/s: their 95th percentile."""
    world_penetration: float
    """Metres into the floor or the furniture, at the worst frame; the next is into the body itself."""
    self_penetration: float
    past_joint_limit: float
    """The share of frames; and so is the next."""
    past_speed_limit: float


def measure(clip: Clip) -> Quality:
    robot, joints = clip.robot, clip.qpos[:, 7:]
    posed, spheres = pose_robot(robot, clip.qpos), robot.contact_points.values()
    links = [robot.body_names.index(sphere.link) for sphere in spheres]
    points = posed.body_pos_w[:, links] + np.matvec(
        posed.body_rot_w[:, links], [sphere.centre for sphere in spheres]
    )
    points[..., 2] -= [sphere.radius for sphere in spheres]
    surfaces = [surface_below(clip.boxes, points, margin, reach=CONTACT_GAP) for margin in (0, _EDGE)]
    gap = np.abs(points[..., 2] - surfaces).min(0)
    planted = gap < CONTACT_GAP if clip.contacts is None else clip.contacts
    speed = np.linalg.norm(np.diff(points[..., :2], axis=0, prepend=points[:1, :, :2]), axis=-1) * clip.fps
    speed[1:] *= planted[:-1]  # The way to a landing is no slip.
    low, high = robot.joint_range.T
    too_fast = np.abs(np.diff(joints, axis=0)) * clip.fps > robot.per_joint("speed_limit")
    any_planted = planted.any()
    return Quality(
        int(planted.sum()),
        float(((gap < CONTACT_GAP) & (speed < CONTACT_SLIP))[planted].mean()) if any_planted else 1.0,
        float(np.percentile(speed[planted], 95)) if any_planted else 0.0,
        *_penetration(clip),
        past_joint_limit=float(((joints < low - 1e-4) | (joints > high + 1e-4)).any(1).mean()),
        past_speed_limit=float(too_fast.any(1).mean()),
    )


def _penetration(clip: Clip) -> tuple[float, float]:
    model = Stage(clip.robot, "accurate", clip.boxes).compile()
    data, deepest = mujoco.MjData(model), np.zeros(2)
    for row in clip.qpos:
        data.qpos[:] = row
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        np.maximum.at(deepest, model.geom_bodyid[data.contact.geom].all(1).astype(int), -data.contact.dist)
    return float(deepest[0]), float(deepest[1])
