"""Sensor frames of a simulated robot."""

from __future__ import annotations

import numpy as np

from metatron_envs.arrays import Namespace
from metatron_envs.episode import Episode
from metatron_envs.geometry import norm, quat_multiply
from metatron_envs.physics.world import World
from metatron_envs.robots import Robot
from metatron_envs.sensing.frame import SensorFrame

JOINT_NOISE, JOINT_SPEED_NOISE, TILT_NOISE, GYRO_NOISE = 0.01, 0.5, 0.05, 0.2


def exact_frame(world: World) -> SensorFrame:
    qpos, qvel = world.qpos, world.qvel
    return SensorFrame(
        joint_pos=qpos[:, 7:],
        joint_vel=qvel[:, 6:],
        joint_torque=world.joint_torque,
        quat_w=qpos[:, 3:7],
        ang_vel_b=qvel[:, 3:6],
        acceleration_b=world.acceleration_b,
        position_w=qpos[:, :3],
        velocity_w=qvel[:, :3],
    )


class SensorNoise:
    """The protocol's uniform noise."""

    def __init__(self, robot: Robot, xp: Namespace) -> None:
        self._joints = joints = robot.joint_count
        tilt_quat = [0, TILT_NOISE / 2, TILT_NOISE / 2, 0]
        self._size = xp.floats(
            [*tilt_quat, *[GYRO_NOISE] * 3, *np.repeat([JOINT_NOISE, JOINT_SPEED_NOISE], joints)]
        )

    def __call__(self, frame: SensorFrame, episode: Episode) -> SensorFrame:
        noise = episode.signed("sensors", len(self._size), episode.step) * self._size
        noise[:, 0] = 1
        quat = quat_multiply(noise[:, :4], frame.quat_w)
        return SensorFrame(
            joint_pos=frame.joint_pos + noise[:, 7 : 7 + self._joints],
            joint_vel=frame.joint_vel + noise[:, 7 + self._joints :],
            joint_torque=frame.joint_torque,
            quat_w=quat / norm(quat)[:, None],
            ang_vel_b=frame.ang_vel_b + noise[:, 4:7],
            acceleration_b=frame.acceleration_b,
            position_w=frame.position_w,
            velocity_w=frame.velocity_w,
        )
