"""Furniture: boxes that the body can touch and the prompt can show."""

from __future__ import annotations

import dataclasses
import itertools

import numpy as np

from metatron_envs.arrays import NUMPY, Array, Constant, namespace_of
from metatron_envs.checks import batched, check_number
from metatron_envs.geometry import heading_rotation


@dataclasses.dataclass(frozen=True)
class Box:
    """A fixed box. `size` is its whole length, width and height."""

    center: tuple[float, float, float]
    size: tuple[float, float, float]
    heading: float = 0.0

    def __post_init__(self) -> None:
        batched(NUMPY, "center", [self.center], (3,))
        check_number("heading", self.heading)
        if (batched(NUMPY, "size", [self.size], (3,)) <= 0).any():
            raise ValueError(f"size must be positive; got {self.size}")
        for name in ("center", "size"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        object.__setattr__(self, "heading", float(self.heading))

    @property
    def top(self) -> float:
        return self.center[2] + self.size[2] / 2

    def covers(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Whether each (..., 3) point is over or under the box."""
        local = (points - self.center) @ heading_rotation(np.array(self.heading))
        return (np.abs(local[..., :2]) <= np.divide(self.size[:2], 2) + margin).all(-1)

    @property
    def row(self) -> tuple[float, ...]:
        """As `Start.boxes` takes it."""
        return (*self.center, *self.size, self.heading)

    @property
    def corners_w(self) -> np.ndarray:
        """(8, 3)"""
        return box_corners(np.array(self.row))


Scene = tuple[Box, ...]
_UNIT_CORNERS = Constant(list(itertools.product((-0.5, 0.5), repeat=3)))


def checked_scene(scene: object) -> Scene:
    if not isinstance(scene, list | tuple) or not all(isinstance(box, Box) for box in scene):
        raise ValueError(f"scene must be a list of metatron_envs.Box; got {scene!r}")
    return tuple(scene)


def scene_rows(scene: Scene, pool: int) -> np.ndarray:
    """(pool, 7), as `Start.boxes` takes them: the slots that are left over have size 0."""
    rows = np.zeros((pool, 7), np.float32)
    for slot, box in enumerate(scene):
        rows[slot] = box.row
    return rows


def box_rows(place: Array, base: Array, length: Array, width: Array, height: Array, heading: Array) -> Array:
    """(N, 7) rows of boxes that stand at complex places, `base` metres above the floor."""
    parts = [place.real, place.imag, base + height / 2, length, width, height, heading]
    return namespace_of(place).stack(parts, -1)


def box_corners(rows: Array) -> Array:
    """(..., 8, 3), from (..., 7) rows of centre, size and heading."""
    local = _UNIT_CORNERS[namespace_of(rows)] * rows[..., None, 3:6]
    return rows[..., None, :3] + local @ heading_rotation(-rows[..., 6])


def surface_below(scene: Scene, points: np.ndarray, margin: float = 0.0, reach: float = 0.05) -> np.ndarray:
    """The height of the floor or box top under each (..., 3) point. A top up to `reach` above it counts."""
    height = np.zeros(points.shape[:-1])
    for box in scene:
        under = box.covers(points, margin) & (box.top <= points[..., 2] + reach)
        height = np.where(under, np.maximum(height, box.top), height)
    return height
