"""Boxes for a skill: those it was given, or else the task's."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import Array, namespace_of
from metatron_envs.physics.scene import Box, box_corners
from metatron_envs.prompts import Boxes
from metatron_envs.sensing.body import BodyState


@dataclasses.dataclass(frozen=True)
class Furniture:
    boxes: tuple[Box | None, ...]
    owner: str

    def __post_init__(self) -> None:
        if not all(box is None or isinstance(box, Box) for box in self.boxes):
            raise TypeError(f"{self.owner} takes metatron_envs.Box; got {self.boxes!r}")

    def rows(self, body: BodyState) -> Array:
        """(N, boxes, 7): centre, size and heading."""
        if self.boxes[0] is None:
            return body.input("boxes", f"{self.owner}(Box(...))")
        rows = [box.row for box in self.boxes if box is not None]
        return body.xp.floats(rows) + 0 * body.heading[:, None, None]


def shown_boxes(rows: Array) -> Boxes:
    return Boxes(box_corners(rows), namespace_of(rows).floats(rows[..., 3] > 0))
