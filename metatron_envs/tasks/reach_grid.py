"""`ReachGrid`: hold a wrist on a point, near or far, low or high."""

from __future__ import annotations

import itertools
import math

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.checks import check_choice
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, norm
from metatron_envs.robots import Robot
from metatron_envs.skills import Reach, Skill
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.standing import held
from metatron_envs.tasks.walking import balance_rewards

_AXES = {
    "distance_cm": (35, 100, 180),
    "height_cm": (30, 80, 130),
    "bearing_deg": (0, 45, 90),
    "side": (1, -1),
}
GRID = Constant(list(itertools.product(*_AXES.values())))
_LOW, _HIGH = (Constant([pick(values) for values in _AXES.values()]) for pick in (min, max))
RADIUS, REACHED_SECONDS = 0.1, 1.0


class ReachGrid(Task):
    """Hold a wrist within 10 cm of a target for 1 s. Any 54 consecutive seeds meet each target once."""

    def __init__(self, targets: str = "grid") -> None:
        check_choice("targets", targets, ("grid", "random"))
        self.targets = targets

    def skill(self) -> Skill:
        return Reach()

    def start(self, episode: Episode) -> Start:
        xp, start, grid = self.xp, super().start(episode), GRID[self.xp]
        cell = grid[(episode.seed % len(grid) + episode.number) % len(grid)]
        if self.targets == "random":
            cell = _LOW[xp] + (_HIGH[xp] - _LOW[xp]) * episode.uniform("target", 4)
        side = xp.floats(xp.where(cell[:, 3] < 0, -1, 1))
        place = cell[:, 0] / 100 * direction(self.start_heading(episode) + side * cell[:, 2] * (np.pi / 180))
        start.memory.update(
            cell=xp.integers(cell),
            side=side,
            target_w=xp.stack([place.real, place.imag, cell[:, 1] / 100], -1),
            near_steps=0 * episode.step,
            reached=episode.step < 0,
            fell=episode.step < 0,
            recent_errors=xp.zeros(self.count, round(1 / self.robot.control_dt)),
        )
        return start

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {"target_w": memory["target_w"], "side": memory["side"]}

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        error_cm, upright = 100 * memory["recent_errors"].mean(1), ~memory["fell"]
        cell = dict(zip(list(_AXES)[:3], memory["cell"].T, strict=False)) if self.targets == "grid" else {}
        return {
            "error_cm": error_cm,
            "reached_error_cm": self.xp.where(memory["reached"] & upright, error_cm, math.nan),
            "upright": upright,
            **cell,
        }


@fused
def _score(step: Step, memory: Memory, robot: Robot) -> Score:
    xp, world = namespace_of(step.world.qpos), step.world
    wrist = xp.select(memory["side"] > 0, world.poses_w[:, 2, 0], world.poses_w[:, 3, 0])
    error = norm(wrist - memory["target_w"])
    steps = held(memory["near_steps"], error < RADIUS)
    earlier = xp.select(step.episode.step == 1, error[:, None], memory["recent_errors"][:, :-1])
    memory.update(
        near_steps=steps,
        reached=memory["reached"] | (steps >= round(REACHED_SECONDS / robot.control_dt)),
        fell=world.fallen | world.diverged,
        recent_errors=xp.concat([error[:, None], earlier], 1),
    )
    rewards = {
        "approach": 0.35 / (1 + error),
        "near": 0.35 * xp.exp(-error / RADIUS),
        **balance_rewards(step),
    }
    return Score(rewards, world.fallen, memory["reached"] & ~world.fallen)
