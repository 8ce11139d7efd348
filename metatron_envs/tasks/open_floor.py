"""`Prompt`: any skill in any scene."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import NUMPY, Array, Memory, namespace_of
from metatron_envs.checks import batched, check_choice, check_flag, check_number
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, quat_heading, to_complex
from metatron_envs.physics.scene import Scene, checked_scene
from metatron_envs.physics.terrain import TERRAIN_BOXES, TERRAINS, random_terrain
from metatron_envs.robots import KEY_BODIES
from metatron_envs.tasks.base import Score, Start, Step, Task
from metatron_envs.tasks.walking import balance_rewards


@dataclasses.dataclass
class OpenFloor(Task):
    """Run any skill in any scene.

    Starts at the origin, facing +x. Success is to last without a fall.
    """

    scene: Scene = ()
    seconds: float = 20.0
    end_on_fall: bool = True
    pull: tuple[float, float, float] | None = None
    """Newtons on the right hand, in the world, once the first second has passed."""
    terrain: str | None = None
    """`"boxes"`, `"steps"` or `"ledges"` along +x, drawn anew for each episode."""

    def __post_init__(self) -> None:
        check_number("seconds", self.seconds, 0.02)
        check_flag("end_on_fall", self.end_on_fall)
        check_choice("terrain", self.terrain, (None, *TERRAINS))
        # A hand may help on a ledge, so there only the floor itself counts for a fall.
        self.box_pool, self.walkable = TERRAIN_BOXES * bool(self.terrain), self.terrain != "ledges"
        self.scene = checked_scene(self.scene)
        if self.pull is not None:
            batched(NUMPY, "pull", [self.pull], (3,))

    def start_heading(self, episode: Episode) -> Array:
        return self.xp.zeros(self.count)

    def start(self, episode: Episode) -> Start:
        boxes = random_terrain(self.terrain, episode) if self.terrain else None
        return super().start(episode)._replace(memory={"fell": self.xp.zeros(self.count) > 0}, boxes=boxes)

    def force(self, episode: Episode, memory: Memory) -> Array | None:
        if self.pull is None:
            return None
        forces = self.xp.zeros(self.count, len(KEY_BODIES), 3)
        ramp = (self.xp.floats(episode.step) * (2 * self.robot.control_dt) - 2).clip(0.0, 1.0)
        forces[:, KEY_BODIES.index("right_hand")] = ramp[:, None] * self.xp.floats(self.pull)
        return forces

    def score(self, step: Step, memory: Memory) -> Score:
        return _score(step, memory, self.end_on_fall)


@fused
def _score(step: Step, memory: Memory, end_on_fall: bool) -> Score:
    xp, world = namespace_of(step.world.qpos), step.world
    memory["fell"] = memory["fell"] | world.fallen
    targets, travel = (step.prompt.padded(stream, len(world.qpos), xp) for stream in ("world", "travel"))
    shown = targets.mask[:, 0][..., [0, 0, 1]]
    miss = ((targets.poses[:, 0, :, 0] - world.poses_w[:, 1:, 0]) * shown).reshape(len(world.qpos), -1)
    velocity_h = to_complex(world.qvel) / direction(quat_heading(world.qpos[:, 3:7]))
    velocity_miss = abs(velocity_h - to_complex(travel.planar_h)) * travel.mask[:, 0]
    rewards = {
        "targets": 0.35 / (1 + (miss * miss).sum(-1) / 0.3**2),
        "velocity": 0.35 * xp.exp(-((velocity_miss / 0.6) ** 2)),
        **balance_rewards(step),
    }
    return Score(rewards, terminated=world.fallen & end_on_fall, success=~memory["fell"])
