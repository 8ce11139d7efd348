"""Hands that are carried along with the trunk, for teleoperation and gestures."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import NUMPY, Array, Constant, Memory
from metatron_envs.checks import batched
from metatron_envs.geometry import norm, within
from metatron_envs.prompts import SLOTS, Prompt, Targets
from metatron_envs.prompts.forms import POSITION, SLOT_SECONDS, body_mask
from metatron_envs.robots.posing import standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill

SHOULDERS = Constant([(0.0, 0.15, 0.25), (0.0, -0.15, 0.25)])
"""From the torso's origin."""
_ARM, _SPEED, _SMOOTHING = 0.42, 1.0, 0.1
_MASK = Constant(body_mask(hands=POSITION))


@dataclasses.dataclass
class Hands(Skill):
    """Hold the wrists at (forward, left, up) metres from the torso's origin, within the arms' reach.

    Use it `Together` with a skill for the legs. A hand left at None hangs. The fields may be changed
    between steps: the hands follow at up to 1 m/s.
    """

    left: tuple[float, float, float] | None = None
    right: tuple[float, float, float] | None = None

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("left", "right") and value is not None:
            batched(NUMPY, name, [value], (3,))
        super().__setattr__(name, value)

    def places(self, body: BodyState, seconds: Array) -> Array:
        """(N or 1, T or 1, 2, 3) places at the (N, T) times since the start. Override this for a gesture."""
        hanging = standing_poses(body.robot)[2:4, 0] - standing_poses(body.robot)[1, 0]
        given = (self.left, self.right)
        return body.xp.floats(
            [[[*(rest if at is None else at for at, rest in zip(given, hanging, strict=True))]]]
        )

    def start(self, body: BodyState) -> Memory:
        places = (body.poses_w[:, 2:4, 0] - body.poses_w[:, 1:2, 0]) @ body.heading_rotation
        return {"places_h": places, "velocity_w": 0 * body.velocity_w, "seconds": 0 * body.heading}

    def resume(self, body: BodyState, memory: Memory) -> Memory:
        return {**self.start(body), "seconds": memory["seconds"]}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, dt = body.xp, body.robot.control_dt
        ahead = xp.concat([xp.floats([[dt]]), SLOT_SECONDS[xp]], 1)
        wanted = xp.floats(self.places(body, memory["seconds"][:, None] + ahead)) - SHOULDERS[xp]
        wanted = SHOULDERS[xp] + within(wanted, _ARM)
        move = wanted - memory["places_h"][:, None]
        move = move * (_SPEED * ahead[..., None] / (norm(move) + 1e-6)).clip(0.0, 1.0)[..., None]
        places = memory["places_h"][:, None] + move
        velocity = memory["velocity_w"] + _SMOOTHING * (
            body.velocity_w * xp.floats([1, 1, 0]) - memory["velocity_w"]
        )
        memory.update(places_h=places[:, 0], velocity_w=velocity, seconds=memory["seconds"] + dt)

        torso = body.poses_w[:, 1:2, 0] + velocity[:, None] * SLOT_SECONDS[xp][..., None]
        poses = xp.zeros(len(torso), SLOTS, 5, 3, 3)
        poses[:, :, 1:3, 0] = torso[:, :, None] + places[:, 1:] @ body.heading_rotation.mT[:, None]
        return Prompt(world=Targets(poses, _MASK[xp], SLOT_SECONDS[xp]))
