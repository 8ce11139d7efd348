"""The arrays behind each stream of a prompt. The first axis is N, or 1 for all bodies alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from metatron_envs.arrays import Array, Constant
from metatron_envs.robots import KEY_BODIES

SLOTS = 5
STYLE_FRAMES = 5
BOXES = 2
VELOCITY_HORIZON = 0.5
"""Seconds over which a velocity goal is meant."""
PROPERTIES = ("planar", "vertical", "heading", "rotation")
"""The mask bits of one target. A full rotation sets both of the last two."""

FEATURES_SHOWN = Constant(np.eye(4)[:, [0, 0, 1, 2, 2, 3, 3, 3, 3]])
"""(4, 9): `mask @ FEATURES_SHOWN` is one bit for each number of a pose."""


class Targets(NamedTuple):
    """Timed poses for the key bodies, soonest slot first."""

    poses: Array
    """(N, slots, 5, 3, 3). For a heading alone, the x axis is the level direction."""
    mask: Array
    """(N, slots, 5, 4), in the order of `PROPERTIES`."""
    seconds: Array
    """(N, slots) until each slot is due."""


class Velocity(NamedTuple):
    planar_h: Array
    """(N, 2) m/s, forward and to the left."""
    mask: Array
    """(N, 1)"""


class Style(NamedTuple):
    """Example frames, in no order."""

    poses: Array
    """(N, frames, 5, 3, 3), canonical."""
    velocities: Array
    """(N, frames, 5, 3), in each frame's own heading."""
    mask: Array
    """(N, frames, 2): the frame is shown; its velocities are too."""


class Boxes(NamedTuple):
    corners_w: Array
    """(N, boxes, 8, 3)"""
    mask: Array
    """(N, boxes)"""


_BODIES = len(KEY_BODIES)
_TARGET_SHAPES = Targets((SLOTS, _BODIES, 3, 3), (SLOTS, _BODIES, len(PROPERTIES)), (SLOTS,))
FULL_SHAPES = {
    "world": _TARGET_SHAPES,
    "canonical": _TARGET_SHAPES,
    "travel": Velocity((2,), (1,)),
    "examples": Style((STYLE_FRAMES, _BODIES, 3, 3), (STYLE_FRAMES, _BODIES, 3), (STYLE_FRAMES, 2)),
    "scene": Boxes((BOXES, 8, 3), (BOXES,)),
}
"""For each field of `Prompt`, the shapes of one body's arrays with every slot in use."""
