"""Runs a skill over a batch whose bodies reset at different times."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from metatron_envs.arrays import Array, Memory
from metatron_envs.checks import check_choice, check_declared
from metatron_envs.prompts import Prompt
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import SKILLS, Hold, Skill

SkillLike = Skill | Prompt | str | Callable[..., Prompt]


def _checked(prompt: Any, skill: Any) -> Prompt:
    if not isinstance(prompt, Prompt):
        raise TypeError(f"The skill {skill!r} must return a Prompt; got {type(prompt).__name__}")
    return prompt


class BatchHarness:
    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self._before: Memory = {}
        self._after: Memory = {}

    def __call__(self, body: BodyState, fresh: Array | None, advanced: bool) -> Prompt:
        """`fresh` masks the bodies that just reset. Unless `advanced`, the others repeat their last step."""
        memory = self._after if advanced else self._before
        if fresh is not None:
            memory = body.xp.select_memory(fresh, self._skill.start(body), memory)
        self._before, self._after = memory, dict(memory)
        prompt = self._skill.prompt(body, self._after)
        check_declared(self._skill, self._after, len(memory))
        return _checked(prompt, self._skill)


class FunctionHarness:
    """Lifts `skill(body)` or `skill(body, memory)`, written for one body, to the batch."""

    def __init__(self, function: Callable[..., Prompt], count: int) -> None:
        self._function = function
        parameters = list(inspect.signature(function).parameters.values())
        self._takes_memory = len(parameters) > 1 and parameters[1].default is inspect.Parameter.empty
        self._memories: list[dict[str, Any]] = [{} for _ in range(count)]
        self._prompts = [Prompt()] * count

    def __call__(self, body: BodyState, fresh: Array | None, advanced: bool) -> Prompt:
        is_fresh = np.zeros(len(self._prompts), bool) if fresh is None else body.xp.numpy(fresh)
        for index in np.flatnonzero(is_fresh | advanced).tolist():
            if is_fresh[index]:
                self._memories[index] = {}
            memory = [self._memories[index]] if self._takes_memory else []
            self._prompts[index] = _checked(self._function(body.one(index), *memory), self._function)
        return self._prompts[0] if len(self._prompts) == 1 else Prompt.stack(self._prompts, body.xp)


def harness(skill: SkillLike, count: int) -> BatchHarness | FunctionHarness:
    if isinstance(skill, str):
        check_choice("skill", skill, SKILLS)
        skill = SKILLS[skill]()
    if isinstance(skill, Prompt):
        skill = Hold(skill)
    if isinstance(skill, Skill):
        return BatchHarness(skill)
    if isinstance(skill, type) or not callable(skill):
        raise TypeError(f"skill must be a Skill instance, a Prompt, a function or a name; got {skill!r}")
    return FunctionHarness(skill, count)
