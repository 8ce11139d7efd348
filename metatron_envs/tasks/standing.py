"""The protocols' "standing", and holding a state for a time."""

from __future__ import annotations

import math

from metatron_envs.arrays import Array
from metatron_envs.geometry import norm
from metatron_envs.physics.world import World
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_height

HOLD_SECONDS, STILL_SPEED = 2.0, 0.2


def is_erect(torso_w: Array, robot: Robot, ground: Array | float = 0.0) -> Array:
    """The (..., 3, 3) pose of the torso is high, and hardly tilted."""
    high = torso_w[..., 0, 2] - ground > 0.9 * standing_height(robot)
    return high & (torso_w[..., 2, 2] > math.cos(math.radians(20)))


def is_upright(world: World, robot: Robot, ground: Array | float = 0.0) -> Array:
    """Erect, with only the feet on the floor."""
    return is_erect(world.poses_w[:, 1], robot, ground) & ~world.fallen & world.foot_contact.any(1)


def is_standing(world: World, robot: Robot) -> Array:
    return is_upright(world, robot) & (norm(world.qvel[:, :3]) < STILL_SPEED)


def held(steps: Array, holds: Array) -> Array:
    """Steps for which something has held without a break."""
    return (steps + 1) * holds
