"""Furniture: boxes that the body can touch and the prompt can show."""

from __future__ import annotations

import dataclasses
import itertools

import numpy as np

from metatron_envs.arrays import NUMPY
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

    @property
    def corners_w(self) -> np.ndarray:
        """(8, 3)"""
        local = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * self.size
        return self.center + local @ heading_rotation(np.array(self.heading)).T


Scene = tuple[Box, ...]
