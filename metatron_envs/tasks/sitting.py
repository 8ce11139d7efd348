"""`Sitting`: sit down on a seat, and when told, stand up."""

from __future__ import annotations

import math

from metatron_envs.arrays import Array, Constant, Memory, Namespace, namespace_of
from metatron_envs.checks import check_choice
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, norm, to_complex
from metatron_envs.physics.model import Touch
from metatron_envs.physics.scene import box_rows
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.skills import InOrder, Sit, Skill, StandUp
from metatron_envs.skills.sitting import BACK_DEPTH, BACK_HEIGHT
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.standing import HOLD_SECONDS, held, is_standing
from metatron_envs.tasks.walking import balance_rewards

RISING_SECONDS = 5.0
_SMALLEST, _LARGEST = Constant([0.4, 0.45, 0.30]), Constant([0.6, 1.2, 0.45])


class Sitting(Task):
    """Put half the weight on a seat for 2 s; then, told to stand, do so within 5 s and for 2 s."""

    box_pool = 2

    def __init__(self, start: str = "near") -> None:
        check_choice("start", start, ("near", "far"))
        self.far = start == "far"
        self.seconds = 30.0 if self.far else 20.0

    def setup(self, robot: Robot, count: int, xp: Namespace) -> None:
        super().setup(robot, count, xp)
        self.touches = (
            *(Touch(box, "pelvis", whole_limb=True) for box in range(self.box_pool)),
            *(Touch(0, f"{side}_foot") for side in SIDES),
            *(Touch(0, link) for link in robot.seat_links),
        )
        self._weight = float(robot.model.body_mass.sum() * -robot.model.opt.gravity[2])

    def skill(self) -> Skill:
        return InOrder(Sit(), StandUp())

    def start(self, episode: Episode) -> Start:
        xp, start, draws = self.xp, super().start(episode), episode.uniform("seat", 7)
        depth, width, top = (_SMALLEST[xp] + (_LARGEST[xp] - _SMALLEST[xp]) * draws[:, :3]).T
        if self.far:
            heading = math.tau * draws[:, 3]
            centre = (1 + 2 * draws[:, 4]) * direction(math.tau * draws[:, 5])
        else:
            heading = self.start_heading(episode) + math.radians(20) * (2 * draws[:, 3] - 1)
            centre = -(0.15 + 0.15 * draws[:, 4] + depth / 2) * direction(heading)
        seat = box_rows(centre, 0.0, depth, width, top, heading)
        behind = centre - (depth + BACK_DEPTH) / 2 * direction(heading)
        back = box_rows(behind, 0.0, 0 * depth + BACK_DEPTH, width, top + BACK_HEIGHT, heading)
        never, none = episode.step < 0, 0 * episode.step
        start.memory.update(
            boxes=xp.stack([seat, back * (draws[:, 6:] < 0.5)], 1),
            **dict.fromkeys(("seated_steps", "rising_steps", "standing_steps"), none),
            **dict.fromkeys(("sat", "stood", "fouled"), never),
        )
        return start._replace(boxes=start.memory["boxes"])

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {"boxes": memory["boxes"], "stand": memory["sat"]}

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot, self._weight)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        rising = self.xp.floats(memory["rising_steps"]) * self.robot.control_dt - HOLD_SECONDS
        return {
            "sat": memory["sat"],
            "fell_or_stepped_on_seat": memory["fouled"],
            "seconds_to_stand": self.xp.where(memory["stood"], rising, math.nan),
        }


@fused
def _score(step: Step, memory: Memory, robot: Robot, weight: float) -> Score:
    xp, world, seat, told = namespace_of(step.world.qpos), step.world, memory["boxes"][:, 0], memory["sat"]
    hold, allowed = (round(seconds / robot.control_dt) for seconds in (HOLD_SECONDS, RISING_SECONDS))
    touching, top = norm(world.touch_w) > 0, seat[:, 5]
    share = world.touch_w[:, 4:, 2].sum(1) / weight
    seated = (share >= 0.5) & (world.poses_w[:, 1, 2, 2] > math.cos(math.radians(45)))
    standing = told & is_standing(world, robot) & ~touching[:, :2].any(1)
    fouled = world.fallen | (touching[:, 2:4] & (world.poses_w[:, 4:, 0, 2] > top[:, None])).any(1)

    seated_steps, standing_steps = (
        held(memory["seated_steps"], seated),
        held(memory["standing_steps"], standing),
    )
    rising_steps = memory["rising_steps"] + (told & ~memory["stood"])
    stood = memory["stood"] | (standing_steps >= hold)
    too_slow = ~stood & (rising_steps - standing_steps > allowed)
    memory.update(
        seated_steps=seated_steps,
        standing_steps=standing_steps,
        rising_steps=rising_steps,
        sat=told | (seated_steps >= hold),
        stood=stood,
        fouled=fouled,
    )
    edge = to_complex(seat) + seat[:, 3] / 2 * direction(seat[:, 6])
    sitting = 0.2 / (1 + abs(to_complex(world.qpos) - edge)) + 0.2 * share.clip(0.0, 0.5) / 0.5
    rewards = {
        "sitting": xp.where(told, 0.4, sitting),
        "standing": 0.15 * told * (world.qpos[:, 2].clip(0.0, 0.75) / 0.75 + standing),
        **balance_rewards(step),
    }
    return Score(rewards, fouled | too_slow, stood & ~fouled, truncated=stood)
