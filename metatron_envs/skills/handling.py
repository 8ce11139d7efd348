"""What reaching and lifting share: the feet stay put, the hands follow paths, and the trunk is left free."""

from __future__ import annotations

import abc

from metatron_envs.arrays import Array, Constant, Memory, Namespace, namespace_of
from metatron_envs.fusing import fused
from metatron_envs.prompts import SLOTS, Prompt, Targets
from metatron_envs.prompts.forms import MASKS, SLOT_SECONDS
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill

HAND_HEIGHTS = Constant([0.2, 0.3, 0.55, 0.8, 1.0, 1.35])
_WORKING_DISTANCES = Constant([0.3, 0.32, 0.33, 0.3, 0.3, 0.19])
_LOWEST_TORSO = 0.4


def working_distance(height: Array, xp: Namespace) -> Array:
    """How far ahead of the ankles a hand works best at each height."""
    heights, distances = HAND_HEIGHTS[xp], _WORKING_DISTANCES[xp]
    passed = ((height[..., None] - heights[:-1]) / (heights[1:] - heights[:-1])).clip(0.0, 1.0)
    return distances[0] + (passed * (distances[1:] - distances[:-1])).sum(-1)


def eased(seconds: Array, duration: Array | float) -> Array:
    """From 0 to 1 over `duration`, starting and ending at rest."""
    share = (seconds / duration).clip(0.0, 1.0)
    return share * share * (3 - 2 * share)


@fused
def _with_feet(first_poses_w: Array, hands: Array, shown: Array, robot: Robot) -> tuple[Array, Array]:
    """The poses and the mask of all five bodies."""
    xp, count = namespace_of(first_poses_w), len(first_poses_w)
    poses = xp.zeros(count, SLOTS, 5, 3, 3) + first_poses_w[:, None]
    mask = xp.zeros(count, SLOTS, 5, 4) + MASKS["handling"][xp]
    poses[:, :, 1:3], mask[:, :, 1:3] = hands, shown[:, None]
    # Soles lie level, whatever the noise in the first reading.
    poses[:, :, 3:, 1, 2], poses[:, :, 3:, 2] = 0, xp.floats([0, 0, 1])
    poses[:, :, 3:, 0, 2] = float(standing_poses(robot)[4, 0, 2])
    return poses, mask


class Handling(Skill):
    def start(self, body: BodyState) -> Memory:
        return {"first_poses_w": body.poses_w[:, 1:] + 0, "seconds": 0 * body.heading}

    def resume(self, body: BodyState, memory: Memory) -> Memory:
        return self.start(body)

    @abc.abstractmethod
    def hands(self, body: BodyState, memory: Memory, seconds: Array) -> tuple[Array, Array]:
        """(N, 5, 2, 3, 3) poses at the (N, 5) times since the start, and their (N, 2, 4) mask."""

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp = body.xp
        hands = self.hands(body, memory, memory["seconds"][:, None] + SLOT_SECONDS[xp])
        memory["seconds"] = memory["seconds"] + body.robot.control_dt
        return Prompt(
            world=Targets(*_with_feet(memory["first_poses_w"], *hands, body.robot), SLOT_SECONDS[xp])
        )

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading + _LOWEST_TORSO
