"""What a task supplies. Every method handles N bodies at once."""

from __future__ import annotations

import abc
import math
from typing import NamedTuple

from metatron_envs.arrays import Array, Memory, Namespace
from metatron_envs.episode import Episode
from metatron_envs.geometry import heading_quat
from metatron_envs.physics.model import Touch
from metatron_envs.physics.scene import Scene
from metatron_envs.physics.world import World
from metatron_envs.prompts import Prompt
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_qpos
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills import Steer
from metatron_envs.skills.harness import SkillLike

START_JOINT_NOISE = 0.05


class Start(NamedTuple):
    qpos: Array
    qvel: Array
    memory: Memory
    boxes: Array | None = None
    """(N, `Task.box_pool`, 7): centre, size and heading of this episode's boxes. Size 0 leaves one out."""


class Step(NamedTuple):
    """What just happened."""

    world: World
    episode: Episode
    action_change: Array
    """(N, joints) change of the joint targets, in action scales."""
    prompt: Prompt
    """What the policy was asked before it acted."""


class Score(NamedTuple):
    rewards: dict[str, Array]
    """(N,) terms that add up to the reward."""
    terminated: Array
    success: Array
    """Read on an episode's last step only."""
    truncated: Array | None = None
    """Ends an episode before `Task.seconds`, and not as a failure."""


class Task(abc.ABC):
    """The arguments of a subclass's constructor become options of `gym.make`."""

    seconds: float = 10.0
    scene: Scene = ()
    box_pool: int = 0
    touches: tuple[Touch, ...] = ()
    """The contacts with pooled boxes whose forces `World.touch_w` reports."""
    load: float = 0.0
    """With a mass here, in kilograms, the last box of the pool is loose."""
    walkable: bool = False
    """The pooled boxes count as floor, for `World.foot_contact` and `World.fallen`."""

    def setup(self, robot: Robot, count: int, xp: Namespace) -> None:
        """Called once, before anything else."""
        self.robot, self.count, self.xp = robot, count, xp

    def skill(self) -> SkillLike:
        """Writes the prompts, unless the user passes `skill=`."""
        return Steer()

    def start(self, episode: Episode) -> Start:
        """By default: the nominal pose, a little disturbed, at any heading."""
        xp, joints = self.xp, self.robot.joint_count
        qpos = xp.zeros(self.count, 7 + joints) + xp.floats(standing_qpos(self.robot))
        qpos[:, 3:7] = heading_quat(self.start_heading(episode))
        qpos[:, 7:] += START_JOINT_NOISE * episode.signed("start joints", joints)
        return Start(qpos, xp.zeros(self.count, 6 + joints), {})

    def start_heading(self, episode: Episode) -> Array:
        return math.pi * episode.signed("start heading", 1)[:, 0]

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        """What the skill is told, as `body.inputs`."""
        return {}

    def force(self, episode: Episode, memory: Memory) -> Array | None:
        """Newtons during the coming step: (N, 3) on the torso, or (N, 5, 3) on each key body."""
        return None

    def action_centre(self, memory: Memory) -> Array:
        """The joint targets that a zero action stands for when `action_mode="residual"`."""
        raise ValueError(f"action_mode 'residual' needs a reference, and {type(self).__name__} has none")

    @abc.abstractmethod
    def score(self, step: Step, memory: Memory) -> Score:
        """Judge a step. Replace entries of `memory` to keep state."""

    def metrics(self, memory: Memory) -> dict[str, Array]:
        """(N,) figures for the `info` of an episode's last step. NaN stands for "not measured"."""
        return {}

    def group_name(self, metric: str, value: int) -> str:
        """An integer metric sorts trials into groups, which evaluation reports under this name."""
        return str(value)

    def observe(self, body: BodyState, memory: Memory) -> dict[str, Array]:
        """Extra (N, size) observation keys."""
        return {}

    def info(self, observation: dict[str, Array], memory: Memory) -> dict[str, Array]:
        """Extra entries for the `info` of every reset and step."""
        return {}
