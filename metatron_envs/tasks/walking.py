"""What the upright tasks share: their reward."""

from __future__ import annotations

from metatron_envs.arrays import Array, namespace_of
from metatron_envs.geometry import to_complex
from metatron_envs.tasks.base import Step


def balance_rewards(step: Step) -> dict[str, Array]:
    """Up to 0.3 for staying upright and moving smoothly."""
    xp, change = namespace_of(step.action_change), step.action_change
    return {
        "upright": 0.2 * step.world.poses_w[:, 1, 2, 2].clip(0.0, 1.0),
        "smooth": 0.1 * xp.exp(xp.linalg.vecdot(change, change) / -change.shape[1]),
    }


def walking_rewards(step: Step, velocity_w: Array, misfacing: Array) -> dict[str, Array]:
    """Up to 1 in all. The velocity is complex, and so is the unit turn from the facing to the heading."""
    xp, world = namespace_of(misfacing), step.world
    return {
        "velocity": 0.5 * xp.exp(-((abs(to_complex(world.qvel) - velocity_w) / 0.6) ** 2)),
        "facing": 0.1 * (1 + misfacing.real),
        **balance_rewards(step),
    }
