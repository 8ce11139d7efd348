"""The protocols' "standing", and holding a state for a time."""

from __future__ import annotations

import math

from metatron_envs.arrays import Array
from metatron_envs.geometry import norm
from metatron_envs.physics.world import World
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_height

HOLD_SECONDS = 2.0


def is_standing(world: World, robot: Robot) -> Array:
    """High, upright and slow, with only the feet on the floor."""
    torso = world.poses_w[:, 1]
    upright = (torso[:, 0, 2] > 0.9 * standing_height(robot)) & (torso[:, 2, 2] > math.cos(math.radians(20)))
    return upright & (norm(world.qvel[:, :3]) < 0.2) & ~world.fallen & world.foot_contact.any(1)


def held(steps: Array, holds: Array) -> Array:
    """Steps for which something has held without a break."""
    return (steps + 1) * holds
