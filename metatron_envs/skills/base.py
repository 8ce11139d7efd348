"""The base class of skills that handle a whole batch."""

from __future__ import annotations

import abc

from metatron_envs.arrays import Memory
from metatron_envs.prompts import Prompt
from metatron_envs.sensing.body import BodyState


class Skill(abc.ABC):
    """Writes a prompt for N bodies at every step.

    All state lives in `memory`, which the harness resets body by body. One skill object can
    therefore serve any number of environments.
    """

    def start(self, body: BodyState) -> Memory:
        """The memory for a new episode: arrays with a row for each body."""
        return {}

    @abc.abstractmethod
    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        """This step's prompt. Replace entries of `memory` to keep state."""
