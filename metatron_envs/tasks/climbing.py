"""`Climbing`: get onto a ledge, told only to walk on."""

from __future__ import annotations

import dataclasses
import math

from metatron_envs.arrays import Array, Memory, namespace_of
from metatron_envs.checks import check_flag, check_number
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, from_complex, to_complex
from metatron_envs.physics.scene import box_rows
from metatron_envs.robots import Robot
from metatron_envs.skills import Recovering, Roam, Skill
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.disturbances import level_force, pulse
from metatron_envs.tasks.standing import held, is_upright
from metatron_envs.tasks.walking import balance_rewards

HEIGHTS = (0.5, 0.75, 1.0)
SPEED, ON_TOP_SECONDS = 1.0, 1.0
_SIDE, _HALT = 5.0, 1.2
"""The length and the width of a ledge, and how far onto it the command to walk lasts."""
_NOT_YET = 2**30


@dataclasses.dataclass
class Climbing(Task):
    """Climb a ledge, given only a velocity, a heading and a height."""

    height: float | None = None
    """By default, 0.5, 0.75 or 1 m."""
    course: bool = False
    """Start on a ledge as high, walk off it, get up if need be, and climb the next."""
    shove: float = 0.0
    """Newtons that throw the body forward as it leaves that ledge. It then has 10 s more."""

    walkable = True

    def __post_init__(self) -> None:
        if self.height is not None:
            check_number("height", self.height, 0.05, 3)
        check_flag("course", self.course)
        check_number("shove", self.shove, 0)
        if self.shove and not self.course:
            raise ValueError("shove needs course=True, since it comes at the first ledge's edge")
        self.box_pool, self.seconds = 1 + self.course, 25.0 if self.shove else 15.0

    def skill(self) -> Skill:
        return Recovering(Roam()) if self.course else Roam()

    def start(self, episode: Episode) -> Start:
        xp, start, facing = self.xp, super().start(episode), self.start_heading(episode)
        draws, zero = episode.uniform("ledges", 2), 0 * facing
        height = xp.floats(HEIGHTS)[xp.integers(episode.spread() * len(HEIGHTS))]
        height = height if self.height is None else zero + self.height
        edge = (1 + 0.5 * draws[:, 1]) * self.course
        face = edge + (2.5 + 0.5 * draws[:, 0] if self.course else 1.5 + 1.5 * draws[:, 0])
        centres = [face + _SIDE / 2, edge - _SIDE / 2][: self.box_pool]
        ledges = [
            box_rows(centre * direction(facing), zero, zero + _SIDE, zero + _SIDE, height, facing)
            for centre in centres
        ]
        start.qpos[:, 2] += height * self.course
        start.memory.update(
            facing=facing,
            height=height,
            edge=edge,
            face=face,
            progress=zero,
            left_at=0 * episode.step + _NOT_YET,
            top_steps=0 * episode.step,
            topped_at=zero + math.nan,
        )
        return start._replace(boxes=xp.stack(ledges, 1))

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        speed = SPEED * self.xp.floats(memory["progress"] < memory["face"] + _HALT)
        return {"velocity_w": from_complex(speed * direction(memory["facing"])), "facing": memory["facing"]}

    def force(self, episode: Episode, memory: Memory) -> Array | None:
        if not self.shove:
            return None
        push_w = level_force(self.shove, memory["facing"])
        return pulse(push_w, episode.step - memory["left_at"], self.robot.control_dt)

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        return {
            "seconds_to_top": memory["topped_at"],
            "height_cm": self.xp.integers(100 * memory["height"] + 0.5),
        }


@fused
def _score(step: Step, memory: Memory, robot: Robot) -> Score:
    xp, world, now, dt = namespace_of(step.world.qpos), step.world, step.episode.step, robot.control_dt
    progress = (to_complex(world.qpos) / direction(memory["facing"])).real
    on_top = (progress > memory["face"]) & is_upright(world, robot, memory["height"])
    steps = held(memory["top_steps"], on_top)
    first = (steps == round(ON_TOP_SECONDS / dt)) & xp.isnan(memory["topped_at"])
    memory.update(
        progress=xp.maximum(progress, memory["progress"]),
        left_at=xp.where(progress > memory["edge"], xp.minimum(now, memory["left_at"]), memory["left_at"]),
        top_steps=steps,
        topped_at=xp.where(first, xp.floats(now - steps) * dt, memory["topped_at"]),
    )
    rewards = {
        "progress": 0.4 * (progress / (memory["face"] + _HALT)).clip(0.0, 1.0),
        "on_top": 0.3 * xp.floats(on_top),
        **balance_rewards(step),
    }
    return Score(rewards, terminated=world.diverged, success=~xp.isnan(memory["topped_at"]))
