"""The simulator's truth, which tasks score and policies never see."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from metatron_envs.arrays import Array
from metatron_envs.checks import check_choice
from metatron_envs.robots import POSED_BODIES


class Surroundings(NamedTuple):
    """What a simulated character is told, beyond a robot's sensors."""

    poses_w: Array
    """(N, bodies, 3, 3), in the order of `Robot.body_names`."""
    velocities_w: Array
    """(N, bodies, 2, 3): each link's spin, and its origin's velocity."""
    heights: Array
    """As `terrain_heights` gives them."""


@dataclasses.dataclass(slots=True)
class World:
    qpos: Array
    """(N, 7 + joints): pelvis position, pelvis quaternion, joint angles."""
    qvel: Array
    """(N, 6 + joints): pelvis velocity in the world, its spin in its own frame, joint speeds."""
    poses_w: Array
    """(N, 6, 3, 3) poses of `POSED_BODIES`."""
    body_pos_w: Array
    """(N, bodies, 3), in the order of `Robot.body_names`."""
    joint_torque: Array
    acceleration_b: Array
    touch_w: Array
    """(N, touches, 3) newtons on the body, for each of `Task.touches`."""
    load_qpos: Array
    """(N, 7) position and quaternion of the loose box; (N, 0) without one."""
    foot_contact: Array
    """(N, 2) bool: the left and the right foot touch the floor."""
    fallen: Array
    """(N,) bool: anything else touches the floor."""
    diverged: Array
    surroundings: Surroundings | None = None

    def position_w(self, body: str = "pelvis") -> Array:
        check_choice("body", body, POSED_BODIES)
        return self.poses_w[:, POSED_BODIES.index(body), 0]
