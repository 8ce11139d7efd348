"""Reads holosoma's human climbing clips: joint positions as npy, and their boxes as OBJ files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from metatron_envs.geometry import to_complex
from metatron_envs.motions.clip import MotionError
from metatron_envs.motions.readers.fields import Fields, asked_fps
from metatron_envs.motions.readers.skeletons import HOLOSOMA, HOLOSOMA_COLUMNS
from metatron_envs.motions.readers.text import numbered_lines, parse_rows
from metatron_envs.motions.source import HumanMotion
from metatron_envs.physics.scene import Box


def read_climbing(path: Path, fps: float | None) -> HumanMotion:
    try:
        # Mapped, so that a header which claims more than the file holds allocates nothing.
        stored = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise MotionError(f"{path} is not a readable npy file: {error}") from error
    positions = Fields(path, {"its array": stored}).frames("its array", 53, 3)[:, HOLOSOMA_COLUMNS]
    boxes = tuple(_read_box(file) for file in sorted(path.parent.glob("box_models/*.obj")))
    return HumanMotion(
        *HOLOSOMA, positions, asked_fps(path, fps, "holosoma: 120"), up="z", boxes=boxes or None
    )


def _read_box(path: Path) -> Box:
    corners = parse_rows(
        path, [(line, words[1:4]) for line, words in numbered_lines(path) if words[0] == "v"], 3
    )
    if len(corners) != 8 or not np.ptp(corners, axis=0).all():
        raise MotionError(f"{path} must be a box of 8 vertices; found {len(corners)}")
    corners = corners[np.argsort(corners[:, 2])]
    if np.ptp(corners[4:, 2]) > 0.01:
        raise MotionError(f"{path} is tilted, like a ramp; a clip's boxes must be upright")
    top = to_complex(corners[4:])
    edge = min(top[1:] - top[0], key=abs)
    local = to_complex(corners) * np.exp(-1j * np.angle(edge))
    return Box(
        tuple(corners.mean(0)),
        (np.ptp(local.real), np.ptp(local.imag), np.ptp(corners[:, 2])),
        np.angle(edge),
    )
