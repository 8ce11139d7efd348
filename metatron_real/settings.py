"""What `metatron-real run` is told. It imports little, so that `--help` is quick."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from metatron_envs import Box

Seat = tuple[float, float, float, float, float, float]


def seat_box(seat: Seat | None) -> Box | None:
    from metatron_envs import Box

    if seat is None:
        return None
    x, y, degrees, depth, width, height = seat
    return Box((x, y, height / 2), (depth, width, height), math.radians(degrees))


@dataclasses.dataclass(frozen=True)
class Driving:
    interface: str | None = None
    """The network interface that leads to the robot; lo for the stand-in."""
    domain: int = 0
    """0 for the robot, 1 for the stand-in."""
    simulate: bool = False
    skill: str = "stand"
    """A name from `metatron list`, or module:name for a skill of your own."""
    input: Literal["keyboard", "pad", "remote", "headset"] | None = None
    """Follow this device, rather than --skill."""
    seat: Seat | None = None
    """From the start pose: its centre's x and y, its heading in degrees, and its depth, width and height."""
    seconds: float = 600.0
    policy: str = "g1"
    runtime: Literal["onnx", "tensorrt"] = "onnx"
    log: Path = Path("flights")
