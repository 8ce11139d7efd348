"""What the upright tasks share: their reward."""

from __future__ import annotations

from metatron_envs.arrays import Array, namespace_of
from metatron_envs.geometry import direction, quat_heading, to_complex
from metatron_envs.tasks.base import Step


def balance_rewards(step: Step) -> dict[str, Array]:
    """Up to 0.3 for staying upright and moving smoothly."""
    xp = namespace_of(step.action_change)
    return {
        "upright": 0.2 * step.world.poses_w[:, 1, 2, 2].clip(0.0, 1.0),
        "smooth": 0.1 * xp.exp(-(step.action_change**2).mean(-1)),
    }


def walking_rewards(step: Step, velocity_w: Array, facing: Array) -> dict[str, Array]:
    """Up to 1 in all, for following a complex planar velocity and a facing."""
    xp, world = namespace_of(facing), step.world
    return {
        "velocity": 0.5 * xp.exp(-((abs(to_complex(world.qvel) - velocity_w) / 0.6) ** 2)),
        "facing": 0.1 * (1 + direction(quat_heading(world.qpos[:, 3:7]) - facing).real),
        **balance_rewards(step),
    }
