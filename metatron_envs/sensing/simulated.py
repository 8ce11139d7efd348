"""Sensor frames of a simulated robot."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_envs.arrays import Namespace, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.fusing import Fixed, fused
from metatron_envs.geometry import heading_quat, norm, quat_multiply
from metatron_envs.physics.world import World
from metatron_envs.robots import Robot
from metatron_envs.sensing.frame import SensorFrame

JOINT_NOISE, JOINT_SPEED_NOISE, TILT_NOISE, GYRO_NOISE = 0.01, 0.5, 0.05, 0.2
GYRO_BIAS, YAW_DRIFT, ACCELEROMETER_BIAS, ACCELEROMETER_NOISE = 0.02, 0.002, 0.1, 0.5
"""For onboard localisation: uniform, in rad/s and m/s^2. All but the last are drawn once an episode."""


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
        surroundings=world.surroundings,
    )


class SensorNoise(Fixed):
    """The protocol's uniform noise."""

    def __init__(self, robot: Robot, xp: Namespace) -> None:
        self._joints = joints = robot.joint_count
        tilt_quat = [0, TILT_NOISE / 2, TILT_NOISE / 2, 0]
        self._size = xp.floats(
            [*tilt_quat, *[GYRO_NOISE] * 3, *np.repeat([JOINT_NOISE, JOINT_SPEED_NOISE], joints)]
        )

    @fused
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


@fused
def with_imu_errors(frame: SensorFrame, episode: Episode, control_dt: float) -> SensorFrame:
    """The faults of a real IMU that matter only once its readings are integrated."""
    bias, seconds = episode.signed("imu bias", 7), episode.step * control_dt
    noise = ACCELEROMETER_NOISE * episode.signed("accelerometer", 3, episode.step)
    yaw = namespace_of(bias).floats(YAW_DRIFT * bias[:, 6] * seconds)
    return dataclasses.replace(
        frame,
        quat_w=quat_multiply(heading_quat(yaw), frame.quat_w),
        ang_vel_b=frame.ang_vel_b + GYRO_BIAS * bias[:, :3],
        acceleration_b=frame.acceleration_b + ACCELEROMETER_BIAS * bias[:, 3:6] + noise,
    )
