"""What a backend reports each step."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import Array
from metatron_envs.physics.world import Surroundings


@dataclasses.dataclass(slots=True)
class SensorFrame:
    """What the robot measures: its joints and the pelvis IMU."""

    joint_pos: Array
    joint_vel: Array
    joint_torque: Array
    quat_w: Array
    ang_vel_b: Array
    acceleration_b: Array
    position_w: Array | None = None
    """The pelvis, where the backend knows it. Only localisation may read this or the next."""
    velocity_w: Array | None = None
    surroundings: Surroundings | None = dataclasses.field(default=None, kw_only=True)
