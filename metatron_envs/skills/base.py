"""The base class of skills that handle a whole batch."""

from __future__ import annotations

import abc

from metatron_envs.arrays import Array, Memory
from metatron_envs.prompts import Prompt
from metatron_envs.robots.posing import standing_height
from metatron_envs.sensing.body import BodyState


class Skill(abc.ABC):
    """Writes a prompt for N bodies at every step.

    All state lives in `memory`, which the harness resets body by body. One skill object can
    therefore serve any number of environments.
    """

    def start(self, body: BodyState) -> Memory:
        """The memory for a new beginning: arrays with a row for each body."""
        return {}

    @abc.abstractmethod
    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        """This step's prompt. Replace entries of `memory` to keep state."""

    def done(self, body: BodyState, memory: Memory) -> Array:
        """(N,) bool: the next skill of a sequence may take over."""
        return body.episode.step < 0

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        """(N,) how high the torso is meant to be. Recovery begins below 0.65 of it, so 0 turns that off."""
        return 0 * body.heading + standing_height(body.robot)

    def resume(self, body: BodyState, memory: Memory) -> Memory:
        """The memory with which to go on after a recovery."""
        return memory
