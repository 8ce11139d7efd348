"""The 40 bytes in which the robot reports its wireless remote."""

from __future__ import annotations

import dataclasses
import struct

BUTTONS = (
    "R1",
    "L1",
    "start",
    "select",
    "R2",
    "L2",
    "F1",
    "F2",
    "A",
    "B",
    "X",
    "Y",
    "up",
    "right",
    "down",
    "left",
)
_LAYOUT = struct.Struct("<2sH3f4xf16x")
_HEADER = b"\x55\x51"


@dataclasses.dataclass(frozen=True)
class Remote:
    """Sticks run from -1 to 1, to the right and up."""

    pressed: frozenset[str] = frozenset()
    left_x: float = 0.0
    right_x: float = 0.0
    right_y: float = 0.0
    left_y: float = 0.0

    @staticmethod
    def unpack(data: bytes) -> Remote | None:
        """None while the remote is off or out of range."""
        if not any(data):
            return None
        _, bits, *sticks = _LAYOUT.unpack(data)
        return Remote(frozenset(name for bit, name in enumerate(BUTTONS) if bits >> bit & 1), *sticks)

    def pack(self) -> bytes:
        bits = sum(1 << BUTTONS.index(name) for name in self.pressed)
        return _LAYOUT.pack(_HEADER, bits, self.left_x, self.right_x, self.right_y, self.left_y)

    @property
    def asks_to_stop(self) -> bool:
        """By either of the stops that Unitree's own programs use."""
        return "select" in self.pressed or {"L2", "B"} <= self.pressed
