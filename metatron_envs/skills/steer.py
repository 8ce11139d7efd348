"""Standing, crouching and walking on command."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_envs.arrays import NUMPY, Array, Constant, Memory, namespace_of
from metatron_envs.checks import batched, check_number
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, from_complex, to_complex
from metatron_envs.prompts import SLOTS, Prompt, Targets, Velocity
from metatron_envs.prompts.forms import CROUCHING_MASK, MASKS, SLOT_GAP, SLOT_SECONDS
from metatron_envs.prompts.streams import VELOCITY_HORIZON
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_height, standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.gait import Gait
from metatron_envs.skills.leash import leash_pull

DEEPEST_STANDING, DEEPEST_WALKING = 0.4, 0.2
"""Metres by which the torso may be lowered."""
_SINKING_SPEED, _STILL = 0.3, 1e-3
_SHOWN = Constant([[1]])
_NOW_AND_SLOTS = Constant(np.arange(SLOTS + 1) * SLOT_GAP)


def stance_of(body: BodyState) -> Array:
    """(N,) complex: midway between the ankles."""
    return to_complex(body.poses_w[:, 4, 0] + body.poses_w[:, 5, 0]) / 2


@fused
def _step(
    poses_w: Array, heading: Array, robot: Robot, gait: Gait, plan: Memory, velocity_w: Array, facing: Array
) -> tuple[Array, Array]:
    """Moves the plan on. Returns the slots' poses, and the velocity that they imply."""
    xp, anchor = namespace_of(poses_w), plan["position"]
    plan["position"] = anchor + leash_pull(anchor, to_complex(poses_w[:, :1, 0]))
    later, planned = gait.step(plan, to_complex(velocity_w), facing, robot.control_dt, _NOW_AND_SLOTS[xp])
    plan.update(later)

    poses = xp.zeros(len(facing), SLOTS, 5, 3, 3)
    poses[:, :, 0], poses[:, :, 3:] = planned[:, 1:, 0], planned[:, 1:, 1:]
    poses[..., 0, 2] += xp.floats(standing_poses(robot)[1:, 0, 2])
    travel_w = to_complex(planned[:, -1, 0, 0] - planned[:, 0, 0, 0]) / VELOCITY_HORIZON
    return poses, from_complex(travel_w * direction(-heading))


@dataclasses.dataclass
class Steer(Skill):
    """Walk at a velocity, facing a direction, by timed targets for the torso and the feet.

    The command is the task's (inputs `velocity_w` and `facing`), unless one is given here.
    With neither, the robot stands. The fields may be changed between steps.
    """

    velocity: tuple[float, float] | None = None
    """m/s along the facing and to its left."""
    facing: float | None = None
    """Radians in the world; by default, the way the robot faced at the start."""
    gait: Gait = Gait()

    _mask = MASKS["stepping"]

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("velocity", "place") and value is not None:
            batched(NUMPY, name, [value], (2,))
        if name in ("facing", "height", "speed") and value is not None:
            check_number(name, value)
        super().__setattr__(name, value)

    def command(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        """The (N, 2) world velocity and (N,) facing. Override this to steer by your own rule."""
        xp, facing = body.xp, body.inputs.get("facing", memory["first_heading"])
        if self.facing is not None:
            facing = xp.zeros_like(facing) + self.facing
        if self.velocity is None and "velocity_w" in body.inputs:
            return body.inputs["velocity_w"], facing
        velocity = complex(*(self.velocity if self.velocity is not None else (0, 0))) * direction(facing)
        return from_complex(velocity), facing

    def start(self, body: BodyState) -> Memory:
        return {**self.gait.start(stance_of(body), body.heading), "first_heading": body.heading}

    def resume(self, body: BodyState, memory: Memory) -> Memory:
        return {**memory, **self.gait.start(stance_of(body), body.heading)}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, gait, command = body.xp, self.gait.sized(body.robot.size), self.command(body, memory)
        poses, travel_h = _step(body.poses_w, body.heading, body.robot, gait, memory, *command)
        return Prompt(
            world=Targets(poses, self._mask[xp], SLOT_SECONDS[xp]), travel=Velocity(travel_h, _SHOWN[xp])
        )


@dataclasses.dataclass
class Waypoints(Steer):
    """Like `Steer`, but by bare torso waypoints: the policy chooses its own steps."""

    gait: Gait = Gait(sway=0.0)

    _mask = MASKS["waypoints"]


class Stand(Steer):
    """Stay on the spot, whatever the task commands."""

    def command(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        return body.xp.zeros(len(body.heading), 2), memory["heading"][:, 0]


@dataclasses.dataclass
class Crouch(Steer):
    """Like `Steer`, with the torso lowered. It is done once it is there."""

    height: float = dataclasses.field(default=0.6, kw_only=True)
    """Of the torso. It is held within 0.4 m of standing, and within 0.2 m while walking."""

    _mask = CROUCHING_MASK

    def start(self, body: BodyState) -> Memory:
        drop = standing_height(body.robot) - body.position_w("torso")[:, 2]
        return {
            **super().start(body),
            "drop": drop.clip(0.0, DEEPEST_STANDING) * (drop < 1.2 * DEEPEST_STANDING),
        }

    def resume(self, body: BodyState, memory: Memory) -> Memory:
        return {**super().resume(body, memory), "drop": 0 * memory["drop"]}

    def heights(self, body: BodyState, memory: Memory) -> Array:
        """(N,) torso heights. Override this to crouch by your own rule."""
        return 0 * body.heading + self.height

    def _sinking(self, body: BodyState, memory: Memory) -> Array:
        """(N,) metres still to sink."""
        xp, (velocity_w, _) = body.xp, self.command(body, memory)
        walking = abs(to_complex(velocity_w)) + abs(memory["velocity"][:, 0]) > _STILL
        wanted = xp.floats(standing_height(body.robot) - self.heights(body, memory)).clip(0.0, None)
        return (
            xp.minimum(wanted, xp.floats(xp.where(walking, DEEPEST_WALKING, DEEPEST_STANDING)))
            - memory["drop"]
        )

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, prompt, left = body.xp, super().prompt(body, memory), self._sinking(body, memory)[:, None]
        assert prompt.world is not None
        sunk = xp.sign(left) * xp.minimum(abs(left), _SINKING_SPEED * SLOT_SECONDS[xp])
        prompt.world.poses[:, :, 0, 0, 2] -= memory["drop"][:, None] + sunk
        step = _SINKING_SPEED * body.robot.control_dt
        memory["drop"] = memory["drop"] + left[:, 0].clip(-step, step)
        return prompt

    def done(self, body: BodyState, memory: Memory) -> Array:
        return abs(self._sinking(body, memory)) < 1e-3

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return standing_height(body.robot) - memory["drop"]
