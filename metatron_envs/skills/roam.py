"""Crossing terrain, with the hands and the feet left to the policy."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import Array, Memory
from metatron_envs.prompts import Prompt, Targets
from metatron_envs.prompts.forms import MASKS, ROAMING_SECONDS, height_goal
from metatron_envs.robots.posing import standing_height, standing_qpos
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.steer import Waypoints

_DEEPEST_SHARE = 0.7
"""A vault passes through a squat, which is no fall."""


@dataclasses.dataclass
class Roam(Waypoints):
    """Like `Steer`, by a velocity, a heading and a height alone. SOMA climbs what lies in its way."""

    height: float | None = dataclasses.field(default=None, kw_only=True)
    """Of the pelvis over the terrain; by default, as it stands."""

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, planned = body.xp, super().prompt(body, memory)
        assert planned.world is not None
        drop = 0.0 if self.height is None else standing_qpos(body.robot)[2] - self.height
        return Prompt(
            world=Targets(planned.world.poses[:, -1:], MASKS["roaming"][xp][:, :1], ROAMING_SECONDS[xp]),
            canonical=height_goal(0 * body.heading + float(standing_height(body.robot) - drop)),
            travel=planned.travel,
        )

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return _DEEPEST_SHARE * super().torso_height(body, memory)
