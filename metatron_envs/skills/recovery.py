"""Getting up, and breaking off any other skill to do so."""

from __future__ import annotations

import numpy as np

from metatron_envs.arrays import Array, Memory
from metatron_envs.prompts import Boxes, Prompt
from metatron_envs.robots.posing import standing_height
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.composing import Compound

FALLEN_SHARE, RISEN_SHARE = 0.65, 0.9
_RISING_SPEED = 0.8
_NO_BOXES = Prompt(scene=Boxes(np.zeros((1, 1, 8, 3)), np.zeros((1, 1))))
"""Keeps the scene's boxes out of the prompt: no get-up in training showed any."""


class Rise(Skill):
    """Asks only for the torso's standing height: a fallen robot gets up, and a standing one can be led."""

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        height = standing_height(body.robot)
        seconds = ((height - body.position_w("torso")[:, 2]) / _RISING_SPEED).clip(0.25, 1.25)
        return Prompt.target("torso", height=height, seconds=seconds) | _NO_BOXES

    def done(self, body: BodyState, memory: Memory) -> Array:
        return body.position_w("torso")[:, 2] > RISEN_SHARE * standing_height(body.robot)

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading


class Recovering(Compound):
    """Suspends `skill` below 0.65 of the torso height that it intends, and resumes it at 0.9 H."""

    def __init__(self, skill: Skill | Prompt) -> None:
        super().__init__(skill, Rise())

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "down": body.episode.step < 0}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        (task, own), (rise, _) = self.each(memory)
        risen = memory["down"] & rise.done(body, {})
        if risen.any():
            self.rewrite(0, memory, risen, body, task.resume(body, own))
        intended = task.torso_height(body, own)
        fell = (body.position_w("torso")[:, 2] < FALLEN_SHARE * intended) & (intended > 0)
        memory["down"] = (memory["down"] | fell) & ~risen
        return self.run_stages(body.xp.integers(memory["down"]), body, memory)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return self.parts[0].done(body, self.recall(memory, 0)) & ~memory["down"]
