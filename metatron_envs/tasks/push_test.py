"""`PushTest`: a 100 ms shove on the torso while walking at 1 m/s."""

from __future__ import annotations

import math

from metatron_envs.arrays import Array, Memory
from metatron_envs.checks import check_choice, check_number
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, from_complex, quat_heading, to_complex
from metatron_envs.robots import Robot
from metatron_envs.skills import Skill, Steer, Waypoints
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.disturbances import level_force, pulse
from metatron_envs.tasks.walking import walking_rewards

SPEED, LEAST_SPEED = 1.0, 0.7
DIRECTIONS = 8
_SKILLS = {"steps": Steer, "waypoints": Waypoints}


class PushTest(Task):
    """Keep walking at 1 m/s through a push on the torso."""

    seconds = 8.0

    def __init__(self, force: float = 400.0, prompt: str = "steps") -> None:
        check_number("force", force, 0)
        check_choice("prompt", prompt, _SKILLS)
        self.newtons, self.prompt = float(force), prompt

    def skill(self) -> Skill:
        return _SKILLS[self.prompt]()

    def start(self, episode: Episode) -> Start:
        xp, start, facing = self.xp, super().start(episode), self.start_heading(episode)
        bearing = xp.floor(episode.spread() * DIRECTIONS) * (math.tau / DIRECTIONS)
        start.memory.update(
            facing=facing,
            ahead=direction(facing),
            bearing=bearing,
            velocity_w=from_complex(SPEED * direction(facing)),
            push_w=level_force(self.newtons, facing + bearing),
            push_step=xp.integers((2 + episode.uniform("push time", 1)[:, 0]) / self.robot.control_dt + 0.5),
            progress=xp.zeros(self.count),
            speed_before=xp.zeros(self.count),
            speed_after=xp.zeros(self.count),
            fell=xp.zeros(self.count) > 0,
        )
        return start

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {"velocity_w": memory["velocity_w"], "facing": memory["facing"]}

    def force(self, episode: Episode, memory: Memory) -> Array:
        return pulse(memory["push_w"], episode.step - memory["push_step"], self.robot.control_dt)

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot, self.seconds)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        return {
            "no_fall": ~memory["fell"],
            "speed_before": memory["speed_before"],
            "speed_after": self.xp.where(memory["fell"], math.nan, memory["speed_after"]),
            "push_bearing_deg": self.xp.integers(memory["bearing"] * (180 / math.pi) + 0.5),
        }


@fused
def _score(step: Step, memory: Memory, robot: Robot, seconds: float) -> Score:
    world, now, second = step.world, step.episode.step, round(1 / robot.control_dt)
    progress = (to_complex(world.qpos) / memory["ahead"]).real
    gained, until_push = progress - memory["progress"], memory["push_step"] - now
    before = memory["speed_before"] + gained * ((until_push >= 0) & (until_push < second))
    after = memory["speed_after"] + gained / 2 * (now > (seconds - 2) * second)
    memory.update(
        progress=progress, speed_before=before, speed_after=after, fell=world.fallen | world.diverged
    )
    success = ~world.fallen & (before >= LEAST_SPEED) & (after >= LEAST_SPEED)
    misfacing = direction(quat_heading(world.qpos[:, 3:7]) - memory["facing"])
    return Score(walking_rewards(step, SPEED * memory["ahead"], misfacing), world.fallen, success)
