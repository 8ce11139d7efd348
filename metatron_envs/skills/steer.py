"""Walking on command."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_envs.arrays import NUMPY, Array, Constant, Memory
from metatron_envs.checks import batched, check_number
from metatron_envs.geometry import direction, to_complex
from metatron_envs.prompts import SLOTS, Prompt, Targets, Velocity
from metatron_envs.prompts.sampling import SLOT_GAP, STEPPING_MASK, VELOCITY_HORIZON, WAYPOINT_MASK
from metatron_envs.robots.posing import standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.gait import Gait
from metatron_envs.skills.leash import leash_pull

_NOW_AND_SLOTS = Constant(np.arange(SLOTS + 1) * SLOT_GAP)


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

    _mask = STEPPING_MASK

    def __setattr__(self, name: str, value: object) -> None:
        if name == "velocity" and value is not None:
            batched(NUMPY, name, [value], (2,))
        if name == "facing" and value is not None:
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
        return xp.stack([velocity.real, velocity.imag], -1), facing

    def start(self, body: BodyState) -> Memory:
        return {**self.gait.start(to_complex(body.position_w()), body.heading), "first_heading": body.heading}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, standing = body.xp, standing_poses(body.robot)
        velocity_w, facing = self.command(body, memory)
        anchor = memory["position"]
        memory["position"] = anchor + leash_pull(anchor, to_complex(body.poses_w[:, :1, 0]))
        later, planned = self.gait.step(
            memory, to_complex(velocity_w), facing, body.robot.control_dt, _NOW_AND_SLOTS[xp]
        )
        memory.update(later)

        poses = xp.zeros(len(facing), SLOTS, 5, 3, 3)
        poses[:, :, 0], poses[:, :, 3:] = planned[:, 1:, 0], planned[:, 1:, 1:]
        poses[..., 0, 2] += xp.floats(standing[1:, 0, 2])
        travel_w = (planned[:, -1, 0, 0, :2] - planned[:, 0, 0, 0, :2]) / VELOCITY_HORIZON
        return Prompt(
            world=Targets(poses, self._mask[xp], _NOW_AND_SLOTS[xp][None, 1:]),
            travel=Velocity(body.to_heading(travel_w), xp.zeros(1, 1) + 1),
        )


@dataclasses.dataclass
class Waypoints(Steer):
    """Like `Steer`, but by bare torso waypoints: the policy chooses its own steps."""

    gait: Gait = Gait(sway=0.0)

    _mask = WAYPOINT_MASK
