"""`Pickup`: lift a loose box between the hands."""

from __future__ import annotations

import math

from metatron_envs.arrays import Array, Memory, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, norm
from metatron_envs.physics.model import Touch
from metatron_envs.physics.scene import box_rows
from metatron_envs.robots import Robot
from metatron_envs.skills import PickUp, Skill
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.standing import HOLD_SECONDS, held
from metatron_envs.tasks.walking import balance_rewards

LIFT = 0.15
SUPPORT_DEPTH, SUPPORT_WIDTH = 0.24, 0.3


class Pickup(Task):
    """Lift a 1 kg box 15 cm between the hands, and hold it for 2 s."""

    seconds = 15.0
    box_pool, load = 2, 1.0
    touches = (Touch(1, "left_hand"), Touch(1, "right_hand"))

    def skill(self) -> Skill:
        return PickUp()

    def start(self, episode: Episode) -> Start:
        xp, start, draws = self.xp, super().start(episode), episode.uniform("box", 5)
        width, top, bearing = 0.2 + 0.1 * draws[:, 0], 0.3 + 0.5 * draws[:, 1], math.tau * draws[:, 2]
        place = (0.5 + 0.5 * draws[:, 3]) * direction(bearing)
        heading = bearing + math.radians(30) * (2 * draws[:, 4] - 1)
        support = box_rows(place, 0.0, 0 * top + SUPPORT_DEPTH, 0 * top + SUPPORT_WIDTH, top, heading)
        boxes = xp.stack([support, box_rows(place, top, width, width, width, heading)], 1)
        never = episode.step < 0
        start.memory.update(
            boxes=boxes, held_steps=0 * episode.step, lifted=never, fell=never, highest=0 * top
        )
        return start._replace(boxes=boxes)

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        """The boxes as they were measured at the start."""
        return {"boxes": memory["boxes"]}

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.robot)

    def metrics(self, memory: Memory) -> dict[str, Array]:
        return {"highest_lift_cm": 100 * memory["highest"], "upright": ~memory["fell"]}


@fused
def _score(step: Step, memory: Memory, robot: Robot) -> Score:
    xp, world = namespace_of(step.world.qpos), step.world
    rise, clasped = world.load_qpos[:, 2] - memory["boxes"][:, 1, 2], (norm(world.touch_w) > 0).all(1)
    steps = held(memory["held_steps"], clasped & (rise >= LIFT))
    memory.update(
        held_steps=steps,
        lifted=memory["lifted"] | (steps >= round(HOLD_SECONDS / robot.control_dt)),
        fell=world.fallen | world.diverged,
        highest=xp.maximum(memory["highest"], rise),
    )
    distance = norm(world.poses_w[:, 2:4, 0] - world.load_qpos[:, None, :3]).mean(1)
    rewards = {
        "approach": 0.2 / (1 + 3 * distance),
        "clasp": 0.2 * xp.floats(clasped),
        "lift": 0.3 * clasped * (rise / LIFT).clip(0.0, 1.0),
        **balance_rewards(step),
    }
    return Score(rewards, world.fallen, memory["lifted"] & ~world.fallen)
