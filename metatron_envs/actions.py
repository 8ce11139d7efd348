"""The one path from an action to joint targets, shared by training, scoring and hardware."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from metatron_envs.arrays import Array, Namespace
from metatron_envs.checks import check_choice
from metatron_envs.fusing import Fixed, fused
from metatron_envs.robots import Robot
from metatron_envs.sensing.frame import SensorFrame

ACTION_MODES = ("full", "local", "residual")
OVERREACH = 2.5
"""Scales by which a target may pass a joint limit; soft gains need that for full torque."""
_CHARACTER_REACH = 1.0
"""Radians more for a character, whose damping is so strong that a target must lead a fast joint by far."""
LOCAL_SPAN = 2.0
RESIDUAL_SPAN = 4.0


def target_range(robot: Robot) -> tuple[np.ndarray, np.ndarray]:
    margin = OVERREACH * robot.per_joint("action_scale") + _CHARACTER_REACH * robot.is_character
    return robot.joint_range[:, 0] - margin, robot.joint_range[:, 1] + margin


def action_span(robot: Robot, mode: str) -> np.ndarray:
    """Radians by which an action of 1 moves each target."""
    check_choice("action_mode", mode, ACTION_MODES)
    if mode == "full":
        return np.abs(np.stack(target_range(robot)) - robot.default_joint_pos).max(0)
    return (LOCAL_SPAN if mode == "local" else RESIDUAL_SPAN) * robot.per_joint("action_scale")


class ActionPath(Fixed):
    def __init__(self, robot: Robot, mode: str, xp: Namespace) -> None:
        self._xp = xp
        self._joint_names = robot.joint_names
        self._span = xp.floats(action_span(robot, mode))
        self._nominal = xp.floats(robot.default_joint_pos)
        self._per_scale = xp.floats(1 / robot.per_joint("action_scale"))
        self._low, self._high = map(xp.floats, target_range(robot))
        self._largest_move = xp.floats(robot.per_joint("speed_limit") * robot.control_dt)
        self._lag = xp.floats(robot.per_joint("kd") / robot.per_joint("kp"))
        self._full_torque = xp.floats(robot.per_joint("torque_limit") / robot.per_joint("kp"))

    def checked(self, action: Array, batch: tuple[int, ...], names: Sequence[str] = ()) -> Array:
        """`action` as floats, or an error that says what is wrong with it."""
        xp, names = self._xp, names or self._joint_names
        shape = (*batch, len(names))
        try:
            action = xp.floats(action)
        except (TypeError, ValueError) as error:
            raise ValueError(f"action must be numbers of shape {shape}: {error}") from error
        if action.shape != shape:
            raise ValueError(f"action must have shape {shape}; got {tuple(action.shape)}")
        if not xp.isfinite(action).all():
            *env, joint = np.argwhere(~np.isfinite(xp.numpy(action)))[0]
            place = f" in environment {env[0]}" if env else ""
            raise ValueError(f"action is NaN or infinite for {names[joint]}{place}")
        return action

    def wanted(self, action: Array, centre: Array | None = None) -> Array:
        return (self._nominal if centre is None else centre) + self._span * action.clip(-1.0, 1.0)

    def limited(self, wanted: Array, previous: Array, frame: SensorFrame) -> Array:
        """Targets within range, and no further from `previous` than the motors turn in a step.

        Above both, they ask no motor for more than its torque, going by the latest `frame`.
        """
        xp = self._xp
        slack = frame.joint_pos + self._lag * frame.joint_vel
        for low, high in (
            (self._low, self._high),
            (previous - self._largest_move, previous + self._largest_move),
            (slack - self._full_torque, slack + self._full_torque),
        ):
            wanted = xp.minimum(xp.maximum(wanted, low), high)
        return wanted

    def in_scales(self, targets: Array) -> Array:
        return (targets - self._nominal) * self._per_scale

    @fused
    def taken(
        self, action: Array, centre: Array | None, previous: Array, frame: SensorFrame
    ) -> tuple[Array, Array]:
        """The limited targets, and their change in scales."""
        targets = self.limited(self.wanted(action, centre), previous, frame)
        return targets, (targets - previous) * self._per_scale
