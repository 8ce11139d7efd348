"""Steering as with a joystick: in the robot's own frame, and by a rate of turn."""

from __future__ import annotations

from collections.abc import Callable

from metatron_envs.arrays import Array, Memory
from metatron_envs.geometry import direction, from_complex
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.steer import Crouch, Steer


class Joystick(Steer):
    def __init__(self, sticks: Callable[[], tuple[float, float, float]]) -> None:
        """`sticks` gives the speeds forward and to the left in m/s, and the turn in rad/s."""
        super().__init__()
        self._sticks = sticks

    def command(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        (forward, left, turn), heading = self._sticks(), memory["heading"][:, 0]
        # The gait turns at its own rate until it faces as asked, so it is asked for one step's turn.
        return from_complex(
            complex(forward, left) * direction(heading)
        ), heading + turn * body.robot.control_dt


class CrouchingJoystick(Joystick, Crouch):
    pass
