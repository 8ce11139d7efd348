"""`Distill`: follow a reference motion while the prompt shows only parts of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from metatron_envs.arrays import Array, Memory
from metatron_envs.prompts.sampling import PromptSampler
from metatron_envs.skills import Skill
from metatron_envs.skills.reference import SampledPrompts
from metatron_envs.tasks.tracking import Tracking


@dataclasses.dataclass
class Distill(Tracking):
    """Follow a reference motion from random partial prompts."""

    teacher: Callable[[dict[str, Array]], Array] | None = None
    """A tracker that takes batches. Its action for each observation is `info["teacher_action"]`."""
    sampler: PromptSampler = PromptSampler()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.teacher is not None and not callable(self.teacher):
            raise TypeError(f"teacher must be a callable, such as a loaded tracker; got {self.teacher!r}")
        if not isinstance(self.sampler, PromptSampler):
            raise TypeError(f"sampler must be a PromptSampler; got {self.sampler!r}")

    def skill(self) -> Skill:
        return SampledPrompts(self.tables, self.sampler)

    def info(self, observation: dict[str, Array], memory: Memory) -> dict[str, Array]:
        if self.teacher is None:
            return {}
        # With privileged keys at hand, the teacher's labels are free of sensor noise.
        clean = {key: observation.get(f"true_{key}", value) for key, value in observation.items()}
        return {"teacher_action": self.xp.floats(self.teacher(clean))}
