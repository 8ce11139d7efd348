"""Skills made of skills: one after another, side by side, and for a time."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator

from metatron_envs.arrays import Array, Memory
from metatron_envs.checks import check_number
from metatron_envs.prompts import Prompt
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill


class Compound(Skill):
    """Keeps its parts' memories side by side in its own, under their numbers."""

    def __init__(self, *parts: Skill | Prompt) -> None:
        if not parts or not all(isinstance(part, Skill | Prompt) for part in parts):
            raise TypeError(f"{type(self).__name__} takes Skill instances and Prompts; got {parts!r}")
        self.parts = [Hold(part) if isinstance(part, Prompt) else part for part in parts]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"

    @staticmethod
    def recall(memory: Memory, index: int) -> Memory:
        prefix = f"{index}/"
        return {key[len(prefix) :]: rows for key, rows in memory.items() if key.startswith(prefix)}

    @staticmethod
    def filed(index: int, memory: Memory) -> Memory:
        return {f"{index}/{key}": rows for key, rows in memory.items()}

    def each(self, memory: Memory) -> Iterator[tuple[Skill, Memory]]:
        return ((part, self.recall(memory, index)) for index, part in enumerate(self.parts))

    def rewrite(self, index: int, memory: Memory, mask: Array, body: BodyState, new: Memory) -> None:
        memory.update(body.xp.select_memory(mask, self.filed(index, new), memory))

    def run(self, index: int, body: BodyState, memory: Memory, mask: Array | None = None) -> Prompt:
        """One part's prompt. Its memory moves on for the masked bodies alone."""
        own = self.recall(memory, index)
        prompt = self.parts[index].prompt(body, own)
        if mask is None or mask.all():
            memory.update(self.filed(index, own))
        else:
            self.rewrite(index, memory, mask, body, own)
        return prompt

    def run_stages(self, stage: Array, body: BodyState, memory: Memory) -> Prompt:
        """For each body, the prompt of the part that its `stage` numbers."""
        chosen = None
        for index in range(len(self.parts)):
            if (active := stage == index).any():
                prompt = self.run(index, body, memory, active)
                chosen = prompt if chosen is None else prompt.where(active, chosen)
        assert chosen is not None
        return chosen

    def _gather(self, memories: Iterator[Memory]) -> Memory:
        return {
            key: rows for index, own in enumerate(memories) for key, rows in self.filed(index, own).items()
        }

    def start(self, body: BodyState) -> Memory:
        return self._gather(part.start(body) for part in self.parts)

    def resume(self, body: BodyState, memory: Memory) -> Memory:
        return {**memory, **self._gather(part.resume(body, own) for part, own in self.each(memory))}

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return functools.reduce(
            body.xp.minimum, (part.torso_height(body, own) for part, own in self.each(memory))
        )


class Together(Compound):
    """Skills for different parts of the body, at once. It is done when the first one is."""

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        return functools.reduce(operator.or_, (self.run(i, body, memory) for i in range(len(self.parts))))

    def done(self, body: BodyState, memory: Memory) -> Array:
        return self.parts[0].done(body, self.recall(memory, 0))


class InOrder(Compound):
    """Each skill starts when the one before it is done. The last one carries on."""

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "stage": 0 * body.episode.step}

    def _of_stage(self, ask: Callable[[Skill, Memory], Array], memory: Memory) -> Array:
        stages = (index for index in range(len(self.parts)) if (memory["stage"] == index).any())
        return sum(ask(self.parts[i], self.recall(memory, i)) * (memory["stage"] == i) for i in stages)

    def _stage_done(self, body: BodyState, memory: Memory) -> Array:
        return self._of_stage(lambda part, own: part.done(body, own), memory) > 0

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        moves_on = self._stage_done(body, memory) & (memory["stage"] < len(self.parts) - 1)
        if moves_on.any():
            stage = memory["stage"] = memory["stage"] + moves_on
            for index, part in enumerate(self.parts):
                if (begins := moves_on & (stage == index)).any():
                    self.rewrite(index, memory, begins, body, part.start(body))
        return self.run_stages(memory["stage"], body, memory)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return self._stage_done(body, memory) & (memory["stage"] == len(self.parts) - 1)

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return self._of_stage(lambda part, own: part.torso_height(body, own), memory)


class For(Together):
    """Skills that are done after so many seconds."""

    def __init__(self, seconds: float, *parts: Skill | Prompt) -> None:
        check_number("seconds", seconds, 0)
        super().__init__(*parts)
        self.seconds = seconds

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "steps": 0 * body.episode.step}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        memory["steps"] = memory["steps"] + 1
        return super().prompt(body, memory)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return memory["steps"] >= round(self.seconds / body.robot.control_dt)


@dataclasses.dataclass
class Hold(Skill):
    """The same prompt at every step."""

    held: Prompt

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        return self.held


class Free(Skill):
    """No goal at all. With `sampling=True`, each episode's latent gives another motion."""

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        return Prompt()

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading
