"""`GetUp`: stand up from wherever a fall left the body."""

from __future__ import annotations

import math

import numpy as np

from metatron_envs.arrays import Array, Memory, Namespace, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.motions.falls import POSTURES, Dropper, posture
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_height
from metatron_envs.skills import Recovering, Skill, Stand
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.standing import HOLD_SECONDS, held, is_standing
from metatron_envs.tasks.walking import balance_rewards


class GetUp(Task):
    """Get up from a random fallen pose, and stand for 2 s."""

    def setup(self, robot: Robot, count: int, xp: Namespace) -> None:
        super().setup(robot, count, xp)
        self._dropper, self._dropped_for = Dropper(robot, count), np.zeros(count, np.int64)

    def skill(self) -> Skill:
        return Recovering(Stand())

    def start(self, episode: Episode) -> Start:
        xp, joints = self.xp, self.robot.joint_count
        draws = xp.numpy(episode.normal("fall", 4)), xp.numpy(episode.uniform("fallen joints", joints))
        key, before = xp.numpy(episode.key), self._dropped_for
        qpos, self._dropped_for = self._dropper(*draws, key != before).qpos, key
        qpos[:, :2] = 0
        memory = {
            "posture": xp.integers(posture(qpos)),
            "standing_steps": 0 * episode.step,
            "stood_at": xp.zeros(self.count) + math.nan,
            "peak_joint_speed": xp.zeros(self.count),
        }
        return Start(xp.floats(qpos), xp.zeros(self.count, 6 + joints), memory)

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        figures = {key: memory[key] for key in ("peak_joint_speed", "posture")}
        return {"seconds_to_stand": memory["stood_at"], **figures}

    def group_name(self, metric: str, value: int) -> str:
        return POSTURES[value]


@fused
def _score(step: Step, memory: Memory, robot: Robot) -> Score:
    xp, world, dt = namespace_of(step.world.qpos), step.world, robot.control_dt
    standing = is_standing(world, robot)
    steps = held(memory["standing_steps"], standing)
    first_stand = (steps == round(HOLD_SECONDS / dt)) & xp.isnan(memory["stood_at"])
    memory.update(
        standing_steps=steps,
        stood_at=xp.where(first_stand, xp.floats(step.episode.step - steps) * dt, memory["stood_at"]),
        peak_joint_speed=xp.maximum(memory["peak_joint_speed"], xp.amax(abs(world.qvel[:, 6:]), 1)),
    )
    height = (world.poses_w[:, 1, 0, 2] / standing_height(robot)).clip(0.0, 1.0)
    rewards = {"height": 0.4 * height, "standing": 0.3 * xp.floats(standing), **balance_rewards(step)}
    return Score(rewards, terminated=world.diverged, success=~xp.isnan(memory["stood_at"]))
