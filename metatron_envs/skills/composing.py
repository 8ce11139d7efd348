"""Skills made of skills: one after another, side by side, by choice, and for a time."""

from __future__ import annotations

import abc
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator

from metatron_envs.arrays import Array, Memory
from metatron_envs.checks import check_choice, check_number
from metatron_envs.prompts import Prompt
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill


@functools.lru_cache(maxsize=1024)
def _keys_of(index: int, *keys: str) -> list[tuple[str, str]]:
    """A part's keys, as it knows them and as they are filed."""
    prefix = f"{index}/"
    return [(key.removeprefix(prefix), key) for key in keys if key.startswith(prefix)]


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
        return {own: memory[key] for own, key in _keys_of(index, *memory)}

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
        if mask is None:
            memory.update(self.filed(index, own))
        else:
            self.rewrite(index, memory, mask, body, own)
        return prompt

    def run_stages(self, stage: Array, body: BodyState, memory: Memory) -> Prompt:
        """For each body, the prompt of the part that its `stage` numbers."""
        chosen = None
        for index in range(len(self.parts)):
            if count := body.xp.count_nonzero(active := stage == index):
                if count == len(stage):
                    return self.run(index, body, memory)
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


class _Staged(Compound):
    """Each body runs one part at a time."""

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "stage": 0 * body.episode.step}

    @abc.abstractmethod
    def next_stage(self, body: BodyState, memory: Memory) -> Array: ...

    def _of_stage(self, ask: Callable[[Skill, Memory], Array], memory: Memory) -> Array:
        stages = ((index, memory["stage"] == index) for index in range(len(self.parts)))
        return sum(ask(self.parts[i], self.recall(memory, i)) * mask for i, mask in stages if mask.any())

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        stage = self.next_stage(body, memory)
        moves_on, memory["stage"] = stage != memory["stage"], stage
        for index, part in enumerate(self.parts if moves_on.any() else ()):
            if (begins := moves_on & (stage == index)).any():
                self.rewrite(index, memory, begins, body, part.start(body))
        return self.run_stages(stage, body, memory)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return self._of_stage(lambda part, own: part.done(body, own), memory) > 0

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return self._of_stage(lambda part, own: part.torso_height(body, own), memory)


class InOrder(_Staged):
    """Each skill starts when the one before it is done. The last one carries on."""

    def next_stage(self, body: BodyState, memory: Memory) -> Array:
        last = len(self.parts) - 1
        if (memory["stage"] == last).all():
            return memory["stage"]
        return (memory["stage"] + super().done(body, memory)).clip(0, last)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return super().done(body, memory) & (memory["stage"] == len(self.parts) - 1)


class Switch(_Staged):
    """Runs the skill that `mode` names, at first the first. Change `mode` between steps."""

    def __init__(self, **modes: Skill | Prompt) -> None:
        super().__init__(*modes.values())
        self.names = list(modes)
        self.mode = self.names[0]

    def next_stage(self, body: BodyState, memory: Memory) -> Array:
        check_choice("mode", self.mode, self.names)
        return 0 * memory["stage"] + self.names.index(self.mode)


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
