"""The skill that follows a device. Switching modes changes only the prompt."""

from __future__ import annotations

from metatron_envs.arrays import Memory
from metatron_envs.physics.scene import Box
from metatron_envs.prompts import Prompt
from metatron_envs.robots.posing import standing_height
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import (
    CrouchingJoystick,
    Hands,
    InOrder,
    Joystick,
    Recovering,
    Sit,
    Skill,
    StandUp,
    Switch,
    Together,
)
from metatron_real.inputs.device import TOP_SPEEDS, Device, Wish

_CROUCH = 0.2


class Teleop(Recovering):
    """Walk, crouch, move the hands and sit as `device` says. While it is lost, the robot stands.

    `seat` and `back` are measured from the start pose. A seated robot stays seated until it is told to walk.
    """

    def __init__(self, device: Device, seat: Box | None = None, back: Box | None = None) -> None:
        self.device, self.wish, self.lost = device, Wish(), False
        self._crouch, self._hands, walk = CrouchingJoystick(self._sticks), Hands(), Joystick(self._sticks)
        modes: dict[str, Skill] = {
            "walk": walk,
            "crouch": self._crouch,
            "hands": Together(self._crouch, self._hands),
        }
        if seat is not None:
            modes.update(sit=Sit(seat, back), leave_seat=InOrder(StandUp(seat, back), walk))
        self.modes = Switch(**modes)
        super().__init__(self.modes)

    def _sticks(self) -> tuple[float, float, float]:
        return (
            self.wish.forward * TOP_SPEEDS[0],
            self.wish.left * TOP_SPEEDS[1],
            self.wish.turn * TOP_SPEEDS[2],
        )

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        wish, modes, height = self.device.poll(), self.modes, standing_height(body.robot)
        self.lost, self.wish = (
            wish is None,
            wish or Wish(mode="walk" if modes.mode in ("crouch", "hands") else None),
        )
        if modes.mode == "sit" and not self._is_past_first_part(memory) and self.lost:
            modes.mode = "walk"
        elif self.wish.mode in modes.names and self.wish.mode != modes.mode:
            if modes.mode == "sit" and self._is_past_first_part(memory):
                modes.mode = "leave_seat"
            elif modes.mode != "leave_seat" or self._is_past_first_part(memory, "leave_seat"):
                modes.mode = self.wish.mode
        self._crouch.height = height - (_CROUCH if self.wish.drop is None else self.wish.drop)
        self._hands.left, self._hands.right = self.wish.hands or (None, None)
        return super().prompt(body, memory)

    def _is_past_first_part(self, memory: Memory, mode: str = "sit") -> bool:
        return bool(self.modes.recall(self.recall(memory, 0), self.modes.names.index(mode))["stage"].any())
