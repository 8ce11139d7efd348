"""The simulator's own `Observer`, fed from the robot."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from metatron_envs.arrays import NUMPY
from metatron_envs.episode import Episode
from metatron_envs.geometry import heading_quat, quat_heading, quat_multiply
from metatron_envs.observer import Observer
from metatron_envs.robots import G1
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.history import DEFAULT_LAGS
from metatron_envs.skills.harness import SkillLike

_FRESH = np.ones(1, bool)
_DEFAULTS = {"scene": (), "localization": "onboard", "lags": DEFAULT_LAGS, "sampling": False}


class Senses:
    """The world's origin and its x axis are where the robot stood and faced at `begin`."""

    def __init__(self, skill: SkillLike, **options: Any) -> None:
        self.observer = Observer(G1, 1, NUMPY, skill=skill, **{**_DEFAULTS, **options})

    def begin(self, frame: SensorFrame, last_action: np.ndarray, seed: int = 0) -> dict[str, np.ndarray]:
        zero = NUMPY.integers([0])
        self.episode, self._turn = (
            Episode.begin(zero + seed, zero, zero),
            heading_quat(-quat_heading(frame.quat_w)),
        )
        return self._observe(frame, last_action, _FRESH, advanced=False)

    def advance(
        self, frame: SensorFrame, last_action: np.ndarray, anew: bool = False
    ) -> dict[str, np.ndarray]:
        """With `anew`, the skill starts again from where the robot is."""
        self.episode = self.episode.advanced()
        return self._observe(frame, last_action, _FRESH if anew else None, advanced=True)

    def _observe(
        self, frame: SensorFrame, last_action: np.ndarray, fresh: np.ndarray | None, advanced: bool
    ) -> dict[str, np.ndarray]:
        frame = dataclasses.replace(frame, quat_w=quat_multiply(self._turn, frame.quat_w))
        self.body, observation = self.observer(frame, last_action, self.episode, {}, fresh, advanced)
        return {key: rows[0] for key, rows in observation.items()}
