"""`LoneTarget`: the sparsest prompt that has a goal. Everything else is left to the policy."""

from __future__ import annotations

import math

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.checks import check_flag
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, norm
from metatron_envs.prompts import Prompt, Targets
from metatron_envs.prompts.forms import POSITION
from metatron_envs.robots import KEY_BODIES
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import Skill
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.standing import held
from metatron_envs.tasks.walking import balance_rewards

RADIUS, HELD_SECONDS = 0.1, 1.0
_KINDS = {
    # The body; its mask; the least and the most distance, bearing and height.
    "left_hand": ("left_hand", POSITION, (0.2, 0, 0.35), (0.7, 90, 1.3)),
    "right_hand": ("right_hand", POSITION, (0.2, -90, 0.35), (0.7, 0, 1.3)),
    "torso": ("torso", POSITION, (0, -180, 0.55), (0.6, 180, 0.8)),
    "torso_xy": ("torso", (1, 0, 0, 0), (0, -120, 0), (2, 120, 0)),
    "torso_height": ("torso", (0, 1, 0, 0), (0, 0, 0.5), (0, 0, 0.8)),
}
_SHOWN = Constant([np.outer(np.equal(KEY_BODIES, body), mask) for body, mask, _, _ in _KINDS.values()])
_RANGES = Constant([kind[2:] for kind in _KINDS.values()])


def _out_of_reach(
    episode: Episode, distance: Array, bearing: Array, height: Array, least: Array, most: Array
) -> tuple[Array, Array, Array]:
    """Too low or too high, too far, or both. Many lie just outside the ranges, where trying is riskiest."""
    xp, (way, side, farther, higher) = namespace_of(distance), episode.uniform("out of reach", 4).T
    odd_height = xp.where(side < 0.75, least[:, 2] - 2.5 * higher**2, most[:, 2] + 4 * higher**2)
    return (
        xp.where(way > 0.5, most[:, 0] + 100 * farther**3, distance),
        xp.where(way > 0.5, 2 * bearing, bearing),
        xp.where(way < 0.7, odd_height, height),
    )


class _AsGiven(Skill):
    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        poses = body.xp.zeros(len(body.heading), 1, len(KEY_BODIES), 3, 3)
        poses[:, 0, :, 0] = body.inputs["target_w"][:, None]
        return Prompt(world=Targets(poses, body.inputs["shown"][:, None], body.inputs["seconds"]))


class LoneTarget(Task):
    """One fixed target, for a wrist or the torso. Success is to spend the last second within 10 cm of it."""

    seconds = 6.0

    def __init__(self, reachable: bool = True) -> None:
        check_flag("reachable", reachable)
        self.reachable = reachable

    def skill(self) -> Skill:
        return _AsGiven()

    def start(self, episode: Episode) -> Start:
        xp, start = self.xp, super().start(episode)
        kind = (episode.seed % len(_KINDS) + episode.number) % len(_KINDS)
        least, most = _RANGES[xp][kind, 0], _RANGES[xp][kind, 1]
        distance, bearing, height = (least + (most - least) * episode.uniform("target", 3)).T
        if not self.reachable:
            distance, bearing, height = _out_of_reach(episode, distance, bearing, height, least, most)
        place = distance * direction(self.start_heading(episode) + bearing * (math.pi / 180))
        start.memory.update(
            kind=kind,
            target_w=xp.stack([place.real, place.imag, height], -1),
            shown=_SHOWN[xp][kind],
            axes=_SHOWN[xp][kind][..., [0, 0, 1]],
            seconds=0.3 + 1.7 * episode.uniform("deadline", 1),
            near_steps=0 * episode.step,
            error=xp.zeros(self.count),
        )
        return start

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {key: memory[key] for key in ("target_w", "shown", "seconds")}

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, round(HELD_SECONDS / self.robot.control_dt))

    def metrics(self, memory: Memory) -> dict[str, Array]:
        return {"error_cm": 100 * memory["error"], "kind": memory["kind"]}

    def group_name(self, metric: str, value: int) -> str:
        return list(_KINDS)[value]


@fused
def _score(step: Step, memory: Memory, held_steps: int) -> Score:
    xp, world = namespace_of(step.world.qpos), step.world
    error = norm(((world.poses_w[:, 1:, 0] - memory["target_w"][:, None]) * memory["axes"]).sum(1))
    memory.update(near_steps=held(memory["near_steps"], error < RADIUS), error=error)
    near, speeds = xp.exp(-error / RADIUS), world.qvel[:, 6:]
    rewards = {
        "approach": 0.3 / (1 + 2 * error),
        "near": 0.3 * near,
        "still": 0.1 * near * xp.exp(xp.linalg.vecdot(speeds, speeds) / -4),
        **balance_rewards(step),
    }
    return Score(rewards, world.fallen, (memory["near_steps"] >= held_steps) & ~world.fallen)
