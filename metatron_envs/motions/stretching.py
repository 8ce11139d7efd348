"""Makes a captured motion larger, and its boxes higher or lower, with every contact kept."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d

from metatron_envs.motions.contacts import Contact, Marks
from metatron_envs.physics.scene import Box, Scene
from metatron_envs.robots.description import SIDES


class Stretch:
    """All lengths grow by `size`, and the heights of surfaces by `box_height` as well."""

    def __init__(self, contacts: dict[str, Contact], size: float, box_height: float, fps: float) -> None:
        self._contacts, self._size, self._box_height = contacts, size, box_height
        frames = np.arange(len(contacts["seat"].planted))

        def level(*names: str) -> np.ndarray:
            """The surface on which these points are planted, and the way to the next in between."""
            planted = np.any([contacts[name].planted for name in names], 0)
            surface = np.max([contacts[name].surface for name in names], 0)
            return np.interp(frames, frames[planted], surface[planted]) if planted.any() else 0.0 * frames

        self._feet = np.stack([level(f"{side}_heel", f"{side}_toe") for side in SIDES], 1)
        self._trunk = gaussian_filter1d(self._feet.mean(1, keepdims=True), 0.15 * fps, 0, mode="nearest")
        leaning = np.stack([contacts[f"{side}_hand"].planted for side in SIDES], 1).astype(float)
        hands = np.stack([level(f"{side}_hand") for side in SIDES], 1)
        self._hands = self._trunk + gaussian_filter1d(leaning, 0.1 * fps, 0) * (hands - self._trunk)

    def marks(self, marks: Marks) -> Marks:
        under = {**dict.fromkeys(("ankle", "heel", "toe"), self._feet), "wrist": self._hands}
        rises = {part: (self._box_height - 1) * under.get(part, self._trunk)[..., None] for part in marks}
        return {part: self._size * (points + rises[part] * (0, 0, 1)) for part, points in marks.items()}

    def scene(self, scene: Scene) -> Scene:
        factors = self._size * np.array([1, 1, self._box_height])
        return tuple(
            Box(tuple(factors * box.center), tuple(factors * box.size), box.heading) for box in scene
        )

    def contacts(self) -> dict[str, Contact]:
        factor = self._size * self._box_height
        return {
            name: Contact(planted, factor * surface) for name, (planted, surface) in self._contacts.items()
        }
