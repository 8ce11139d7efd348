"""What every device reports."""

from __future__ import annotations

import abc
import dataclasses
import math
from collections.abc import Iterable

Place = tuple[float, float, float]
TOP_SPEEDS = (1.0, 0.4, 1.2)
"""Forward and sideways in m/s, and turning in rad/s, at a stick's end."""
_DEAD_ZONE = 0.12
BUTTON_MODES = {"A": "walk", "X": "crouch", "Y": "sit"}


@dataclasses.dataclass(frozen=True)
class Wish:
    forward: float = 0.0
    left: float = 0.0
    turn: float = 0.0
    """These three are shares of `TOP_SPEEDS`, from -1 to 1."""
    mode: str | None = None
    """Switch to "walk", "crouch", "hands" or "sit"; None keeps the mode."""
    hands: tuple[Place, Place] | None = None
    """The wrists, from the torso's origin."""
    drop: float | None = None
    """Metres by which to lower the torso."""
    grips: tuple[float, float] | None = None
    rezero: bool = False
    quit: bool = False


class Device(abc.ABC):
    """Use it in a `with` block, for as long as the episode lasts."""

    @abc.abstractmethod
    def poll(self) -> Wish | None:
        """Without waiting. None while the device is lost."""

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:  # noqa: B027
        pass


def from_sticks(left_x: float, left_y: float, right_x: float, pressed: Iterable[str]) -> Wish:
    """Sticks count to the right and up."""

    def share(value: float) -> float:
        live = min(1.0, (abs(value) - _DEAD_ZONE) / (1 - _DEAD_ZONE)) if math.isfinite(value) else 0.0
        return math.copysign(live, value) if live > 0 else 0.0

    buttons = set(pressed)
    mode = next((mode for button, mode in BUTTON_MODES.items() if button in buttons), None)
    return Wish(
        share(left_y), share(-left_x), share(-right_x), mode, rezero="R1" in buttons, quit="start" in buttons
    )
