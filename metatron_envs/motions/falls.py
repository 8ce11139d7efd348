"""Random fallen poses, and the get-up that each one is nearest to."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from metatron_envs.arrays import NUMPY, Array, namespace_of
from metatron_envs.geometry import heading_quat, norm, quat_axes, quat_heading, quat_multiply
from metatron_envs.motions.library import MotionLibrary
from metatron_envs.physics.model import Stage
from metatron_envs.physics.mujoco_batch import MujocoBatch
from metatron_envs.physics.world import World
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import pose_robot

POSTURES = ("prone", "supine", "side")
_DROP_HEIGHT, _SETTLING_SECONDS = 0.5, 1.5
_JOINT_SHARE = 0.6
"""Of the way from the nominal pose to each limit."""
LYING_HEIGHT, _SETTLED_SPEED = 0.3, 0.3
_LAGGING_COSINE = 0.65


class FallenStarts(NamedTuple):
    qpos: np.ndarray
    frame: np.ndarray
    """The first frame of the clip to follow from there."""


def posture(qpos: np.ndarray) -> np.ndarray:
    """Indices into `POSTURES`, by whether the pelvis's front or its side is nearer the vertical."""
    front, side, _ = np.moveaxis(quat_axes(qpos[..., 3:7])[..., 2], -1, 0)
    return np.where(np.abs(side) > np.abs(front), 2, front > 0)


def lags_on_floor(world: World, tables: MotionTables, frame: Array, size: float) -> Array:
    """(N,) bool: the reference is still low, and the body lies another way up, or well below it."""
    xp, height = namespace_of(frame), tables.poses_w[frame, 1, 0, 2] / size
    alike = xp.linalg.vecdot(
        quat_axes(world.qpos[:, 3:7])[..., 2], quat_axes(tables.qpos[frame, 3:7])[..., 2]
    )
    below = height - world.poses_w[:, 1, 0, 2] / size
    return (height < 1.5 * LYING_HEIGHT) & ((alike < _LAGGING_COSINE) | (below > LYING_HEIGHT / 2))


class Dropper:
    """Drops bodies with random joints and orientation, and lets them settle."""

    def __init__(self, robot: Robot, count: int, threads: int | None = None) -> None:
        self._robot, self._bodies = robot, MujocoBatch(Stage(robot, "accurate"), count, threads, NUMPY)

    def __call__(self, normal: np.ndarray, uniform: np.ndarray, mask: np.ndarray) -> World:
        """From (N, 4) normal and (N, joints) uniform draws. Bodies outside the mask lie as they did."""
        robot, (low, high) = self._robot, self._robot.joint_range.T
        joints = robot.default_joint_pos + _JOINT_SHARE * (
            low + (high - low) * uniform - robot.default_joint_pos
        )
        qpos = np.hstack([np.zeros((len(mask), 3)), normal / norm(normal)[:, None], joints])
        qpos[mask, 2] = np.maximum(_DROP_HEIGHT, 0.02 - pose_robot(robot, qpos[mask]).lowest_point)
        self._bodies.reset(mask, qpos, np.zeros((len(mask), 6 + robot.joint_count)))
        for _ in range(round(_SETTLING_SECONDS / robot.control_dt)):
            self._bodies.step(joints, skip=~mask)
        return self._bodies.read()


def settled_poses(
    robot: Robot, count: int, rng: np.random.Generator, threads: int | None = None, lying: bool = True
) -> np.ndarray:
    """Drop `count` bodies. Returns the `qpos` of those that are still, and if `lying`, not propped up."""
    draws = rng.normal(size=(count, 4)), rng.random((count, robot.joint_count))
    world = Dropper(robot, count, threads)(*draws, np.ones(count, bool))
    flat = (world.poses_w[:, 1, 0, 2] < LYING_HEIGHT * robot.size) & (np.abs(world.poses_w[:, 0, 2, 2]) < 0.7)
    return world.qpos[
        (flat | (not lying)) & (np.abs(world.qvel[:, :6]).max(1) < _SETTLED_SPEED) & ~world.diverged
    ]


def match_to_get_ups(qpos: np.ndarray, library: MotionLibrary, rng: np.random.Generator) -> FallenStarts:
    """Give each pose a clip that starts lying much the same way up, and turn and slide it onto that clip."""
    tables = library.tables
    firsts = np.flatnonzero(np.diff(tables.clip, prepend=-1))
    height = tables.poses_w[:, 1, 0, 2] / library.robot.size
    firsts = firsts[(height[firsts] < LYING_HEIGHT) & (height[tables.last_frame[firsts]] > 2 * LYING_HEIGHT)]
    if not len(firsts):
        raise ValueError("Fallen starts need motions that begin lying down and end standing, such as get-ups")
    likeness = quat_axes(qpos[:, 3:7])[..., 2] @ quat_axes(tables.qpos[firsts, 3:7])[..., 2].T
    frame = firsts[(likeness + 0.1 * rng.random(likeness.shape)).argmax(1)]
    goal, placed = tables.qpos[frame], qpos.copy()
    turn = quat_heading(quat_multiply(goal[:, 3:7], qpos[:, 3:7] * (1, -1, -1, -1)))
    placed[:, :2], placed[:, 3:7] = goal[:, :2], quat_multiply(heading_quat(turn), qpos[:, 3:7])
    return FallenStarts(placed, frame)
