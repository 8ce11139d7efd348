"""How far the body is from a reference frame: the tracking reward and its limits."""

from __future__ import annotations

import math

import numpy as np

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.fusing import Fixed, fused
from metatron_envs.geometry import norm
from metatron_envs.physics.world import World
from metatron_envs.robots import Robot

BODY_LIMIT, PLANAR_LIMIT, ROTATION_LIMIT = 0.3, 1.0, math.radians(70)
_PRECISION_WEIGHT, _PRECISION_SIGMA, _SLOW_LIMB = 0.1, 0.08, 0.5


@fused
def with_precision(rewards: dict[str, Array], miss_w: Array, velocity: Array) -> dict[str, Array]:
    """Adds the paper's speed-gated term: a limb must be in its place while the reference's is slow."""
    xp = namespace_of(miss_w)
    gate = xp.exp(-((norm(velocity) / _SLOW_LIMB) ** 2))
    lost = (gate * (1 - xp.exp(-((norm(miss_w) / _PRECISION_SIGMA) ** 2)))).mean(1)
    rest = {name: (1 - _PRECISION_WEIGHT) * term for name, term in rewards.items()}
    return {**rest, "precision": _PRECISION_WEIGHT * (1 - lost)}


class TrackingErrors(Fixed):
    """One product turns a row of squared differences into every reward exponent and every limit."""

    def __init__(self, robot: Robot, body_limit: float, xp: Namespace) -> None:
        joints, size = robot.joint_count, robot.size
        sizes = [6 * 9, 6, 6, joints, 6 + joints, joints, joints]
        poses, heights, hands, angles, speeds, changes, torques = np.split(
            np.arange(sum(sizes)), np.cumsum(sizes)[:-1]
        )
        poses = poses.reshape(6, 3, 3)

        def column(entries: np.ndarray, sigma: float | np.ndarray, terms: int = 1) -> np.ndarray:
            weights = np.zeros(sum(sizes))
            weights[entries] = 1 / (terms * np.square(sigma))
            return weights

        # Each reward is weight * exp(-mean squared error / sigma^2). The weights add up to 1.
        rewards = {
            "root_position": (0.06, column(poses[0, 0], 0.2 * size)),
            "root_rotation": (0.10, column(poses[:2, 1:], 0.35, 2)),
            "body_position": (0.14, column(poses[1:, 0], 0.1 * size, 5)),
            "hand_position": (0.08, column(hands, 0.07 * size, 2)),
            "body_rotation": (0.06, column(poses[2:, 1:], 0.45, 4)),
            "foot_height": (0.10, column(heights[4:], 0.04 * size, 2)),
            "joint_position": (0.11, column(angles, 0.2, joints)),
            "joint_velocity": (0.05, column(speeds[6:], 2.0, joints)),
            "root_velocity": (0.10, column(speeds[:3], 0.5 * size)),
            "root_spin": (0.05, column(speeds[3:6], 1.5)),
            "smooth": (0.12, column(changes, 0.55, joints)),
            "effort": (0.03, column(torques, 0.3 * robot.per_joint("torque_limit"), joints)),
        }
        # Limits are passed where a column exceeds 1. The first holds even just after a push.
        limits = [
            column(heights[1], BODY_LIMIT * size),
            column(poses[0, 0, :2], PLANAR_LIMIT),
            *(column(height, body_limit) for height in heights[1:]),
            *(column(position, body_limit) for position in poses[1:, 0]),
        ]
        self._names = tuple(rewards)
        self._weights = xp.floats([weight for weight, _ in rewards.values()])
        self._columns = xp.floats(np.stack([entry for _, entry in rewards.values()] + limits, 1))

    @fused
    def __call__(
        self, world: World, action_change: Array, qpos: Array, qvel: Array, poses_w: Array, offset_w: Array
    ) -> tuple[dict[str, Array], Array, Array]:
        """Reward terms; whether the body has toppled; whether it has strayed past a finer limit."""
        xp, terms = namespace_of(qpos), len(self._names)
        gap = world.poses_w - poses_w
        heights = gap[:, :, 0, 2] + 0
        hands = (gap[:, 2:4, 0] - offset_w[:, None]).reshape(len(gap), -1)
        gap[:, 1:, 0] -= gap[:, :1, 0] + 0
        gap[:, 0, 0] -= offset_w
        parts = [gap.reshape(len(gap), -1), heights, hands, world.qpos[:, 7:] - qpos[:, 7:]]
        row = xp.concat([*parts, world.qvel - qvel, action_change, world.joint_torque], 1)
        scaled = xp.linear(row * row, self._columns)
        rewards = (self._weights * xp.exp(-scaled[:, :terms])).T
        passed = scaled[:, terms:] > 1
        turned = abs(xp.linalg.vecdot(world.qpos[:, 3:7], qpos[:, 3:7])) < math.cos(ROTATION_LIMIT / 2)
        return dict(zip(self._names, rewards, strict=True)), passed[:, 0], passed.any(-1) | turned
