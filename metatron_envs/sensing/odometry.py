"""The pelvis's position and velocity from the IMU and the joints alone, in simulation and on the robot."""

from __future__ import annotations

import numpy as np

from metatron_envs.arrays import Array, Memory, Namespace, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.fusing import Fixed, fused
from metatron_envs.geometry import norm, quat_axes, quat_multiply
from metatron_envs.robots import POSED_BODIES, Robot
from metatron_envs.robots.kinematics import Kinematics
from metatron_envs.sensing.frame import SensorFrame

_GRAVITY = 9.81
# The share of each error that one step corrects.
_TILT_GAIN, _POSITION_GAIN, _VELOCITY_GAIN, _HEIGHT_GAIN = 0.07, 0.5, 0.12, 0.3
_SETTLING_STEPS, _GRIP = 8, 2.0
_RAISED, _ASTRAY = 0.01, 0.012
"""Metres above the lowest point, or from its anchor, at which a point is as likely lifted as not."""


class _Filter(Fixed):
    def __init__(self, robot: Robot, xp: Namespace) -> None:
        self._dt = robot.control_dt
        self._kinematics = Kinematics(robot, xp)
        links = [robot.links[name] for name in POSED_BODIES]
        points = {name: point for name, point in robot.contact_points.items() if point.link in links}
        weights = np.zeros((len(points) + 1, len(links), 3))
        for row, point in zip(weights, points.values(), strict=False):
            row[links.index(point.link)] = (1, point.centre[0], point.centre[2])
        weights[-1, 0] = (1, robot.imu_position[0], robot.imu_position[2])
        self._points = xp.floats(weights.reshape(len(weights), -1))
        self._radii = xp.floats([point.radius for point in points.values()])
        self._up = xp.floats([0, 0, 1])

    def _limbs(self, frame: SensorFrame, quat: Array) -> tuple[Array, Array, Memory]:
        """The pelvis's axes, the contact points from the IMU, and what leads from the pelvis to the IMU."""
        axes = quat_axes(quat)
        poses = self._kinematics(0 * frame.ang_vel_b, axes, frame.joint_pos)
        points = self._points @ poses.reshape(len(quat), -1, 3)
        lever, spin_w = points[:, -1], (frame.ang_vel_b[:, None] @ axes)[:, 0]
        return (
            axes,
            points[:, :-1] - lever[:, None],
            {"lever_w": lever, "swing_w": namespace_of(quat).linalg.cross(spin_w, lever)},
        )

    def begin(self, frame: SensorFrame) -> Memory:
        xp, (_, points, lever) = namespace_of(frame.quat_w), self._limbs(frame, frame.quat_w)
        known = frame.position_w is not None
        imu = lever["lever_w"] + (frame.position_w if known else 0)
        imu[:, 2] = -xp.amin(points[..., 2] - self._radii, 1)
        velocity = lever["swing_w"] + (frame.velocity_w if known else 0)
        anchors = points + imu[:, None]
        return {
            "quat": frame.quat_w,
            "spin": frame.ang_vel_b,
            "imu_w": imu,
            "velocity_w": velocity,
            "anchors": anchors,
            **lever,
        }

    @fused
    def advance(self, frame: SensorFrame, state: Memory, steps: Array) -> Memory:
        xp, dt = namespace_of(frame.quat_w), self._dt
        half_turn = (frame.ang_vel_b + state["spin"]) * (dt / 4)
        quat = quat_multiply(state["quat"], xp.concat([1 + 0 * half_turn[:, :1], half_turn], 1))
        quat = quat + (1 / (steps + 1)).clip(_TILT_GAIN, 1.0) * (
            frame.quat_w * xp.sign((quat * frame.quat_w).sum(1))[:, None] - quat
        )
        quat = quat / norm(quat)[:, None]
        axes, points, lever = self._limbs(frame, quat)

        velocity = state["velocity_w"] + dt * (
            (frame.acceleration_b[:, None] @ axes)[:, 0] - _GRAVITY * self._up
        )
        imu = state["imu_w"] + dt / 2 * (velocity + state["velocity_w"])
        height = points[..., 2] - self._radii
        lowest = xp.amin(height, 1)
        # Anchors that were set by the first, noisy tilt would carry its error for ever.
        anchors = xp.where(steps[..., None] > _SETTLING_STEPS, state["anchors"], points + imu[:, None])
        astray = anchors - points - imu[:, None]
        raised = ((height - lowest[:, None]) / _RAISED) ** 4
        trust = 1 / (1 + raised + (norm(astray) / _ASTRAY) ** 4)
        # The lowest point always counts a little, so that an estimate thrown by an impact comes back.
        weight = trust + 0.002 / (1 + raised)
        miss = (weight[..., None] * astray).sum(1) / (weight.sum(1)[:, None] + 0.02)

        imu = imu + _POSITION_GAIN * miss
        imu[:, 2] += _HEIGHT_GAIN * (-lowest - imu[:, 2])
        anchors = anchors + (1 - _GRIP * trust[..., None]).clip(0.0, 1.0) * (points + imu[:, None] - anchors)
        velocity = velocity + _VELOCITY_GAIN / dt * miss
        return {
            "quat": quat,
            "spin": frame.ang_vel_b,
            "imu_w": imu,
            "velocity_w": velocity,
            "anchors": anchors,
            **lever,
        }


class Odometry:
    """Heels, toes and hands are anchored to a level floor while low and still, and correct the accelerometer.

    It starts at the frame's position if that is known, and else at the origin.
    """

    def __init__(self, robot: Robot, xp: Namespace) -> None:
        self._xp, self._filter = xp, _Filter(robot, xp)
        self._state: Memory = {}

    def __call__(self, frame: SensorFrame, episode: Episode) -> tuple[Array, Array]:
        xp, state, fresh = self._xp, self._state, episode.step == 0
        if state:
            # A body that is observed again without a step keeps its estimate.
            moved, later = (
                episode.step != state["step"],
                self._filter.advance(frame, state, xp.floats(episode.step)[:, None]),
            )
            state = later if moved.all() else xp.select_memory(moved, later, state)
        if not state or fresh.any():
            state = xp.select_memory(fresh, self._filter.begin(frame), state)
        self._state = {**state, "step": episode.step}
        return state["imu_w"] - state["lever_w"], state["velocity_w"] - state["swing_w"]
