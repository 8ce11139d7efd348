"""Getting up, and breaking off any other skill to do so."""

from __future__ import annotations

import functools

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.fusing import fused
from metatron_envs.geometry import norm
from metatron_envs.prompts import SLOTS, Boxes, Prompt, Targets, canonicalize
from metatron_envs.prompts.forms import MASKS, SLOT_SECONDS, height_goal
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_height, standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.composing import Compound

FALLEN_SHARE, RISEN_SHARE = 0.65, 0.9
_LYING_SHARE = 0.45
_RISING_SPEED = 0.8
_STIRRED, _STUCK_SECONDS, _PAUSE_SECONDS = 0.25, 0.8, 0.8
"""A lying torso is stuck if it tilts by fewer radians than the first in the time of the second."""
_NO_BOXES = Boxes(np.zeros((1, 1, 8, 3)), np.zeros((1, 1)))
"""Keeps the scene's boxes out of the prompt: no get-up in training showed any."""


_LATER_SLOTS = Constant(0.25 * np.arange(SLOTS))


@functools.cache
def _upright(robot: Robot) -> Constant:
    return Constant(np.tile(canonicalize(standing_poses(robot)[1:], np.zeros(())), (1, SLOTS, 1, 1, 1)))


def _torso_over_ground(body: BodyState) -> Array:
    return body.poses_w[:, 1, 0, 2] - body.ground


@fused
def _lying(up_b: Array, height: Array, robot: Robot, memory: Memory) -> tuple[Array, Array]:
    """Who lies stuck, and the seconds in which to rise. `up_b` is the vertical along the torso's x and z."""
    xp, standing, seconds = (
        namespace_of(height),
        standing_height(robot),
        memory["still_seconds"] + robot.control_dt,
    )
    still = (height < _LYING_SHARE * standing) & (norm(up_b - memory["up_b"]) < _STIRRED)
    goes_on = xp.where(seconds > _STUCK_SECONDS, seconds < _STUCK_SECONDS + _PAUSE_SECONDS, still)
    memory.update(up_b=xp.select(goes_on, memory["up_b"], up_b), still_seconds=seconds * goes_on)
    return memory["still_seconds"] > _STUCK_SECONDS, ((standing - height) / _RISING_SPEED).clip(0.25, 1.25)


def _rising(body: BodyState, seconds: Array) -> Prompt:
    xp = body.xp
    if body.robot.is_character:
        due = (seconds[:, None] + _LATER_SLOTS[xp]).clip(0.0, 2.0)
        return Prompt(canonical=Targets(_upright(body.robot)[xp], MASKS["dense"][xp], due), scene=_NO_BOXES)
    goal = height_goal(xp.zeros(len(seconds)) + standing_height(body.robot))
    return Prompt(world=goal._replace(seconds=seconds[:, None]), scene=_NO_BOXES)


def _stay(body: BodyState) -> Prompt:
    xp = body.xp
    poses = body.poses_w[:, None, 1:] + xp.zeros(SLOTS, 1, 1, 1)
    return Prompt(world=Targets(poses, MASKS["dense"][xp], SLOT_SECONDS[xp]), scene=_NO_BOXES)


class Rise(Skill):
    """Asks only for the torso's standing height: a fallen robot gets up, and a standing one can be led.

    A character is asked for the whole standing pose, wherever it may be. A body that lies stuck, as on its
    own arm, is asked for a moment to stay as it is, and then tries again from where its limbs have settled.
    """

    def start(self, body: BodyState) -> Memory:
        return {"up_b": body.xp.zeros(len(body.heading), 2), "still_seconds": 0 * body.heading}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        stuck, seconds = _lying(body.poses_w[:, 1, 1:, 2], _torso_over_ground(body), body.robot, memory)
        rising = _rising(body, seconds)
        return _stay(body).where(stuck, rising) if stuck.any() else rising

    def done(self, body: BodyState, memory: Memory) -> Array:
        return _torso_over_ground(body) > RISEN_SHARE * standing_height(body.robot)

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading


class Recovering(Compound):
    """Suspends `skill` below 0.65 of the torso height that it intends, and resumes it at 0.9 H."""

    def __init__(self, skill: Skill | Prompt) -> None:
        super().__init__(skill, Rise())

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "down": body.episode.step < 0}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        (task, rise), own, down = self.parts, self.recall(memory, 0), memory["down"]
        risen = down & rise.done(body, {}) if body.xp.count_nonzero(down) else down
        if body.xp.count_nonzero(risen):
            self.rewrite(0, memory, risen, body, task.resume(body, own))
        intended = task.torso_height(body, own)
        fell = (_torso_over_ground(body) < FALLEN_SHARE * intended) & (intended > 0)
        memory["down"] = (down | fell) & ~risen
        return self.run_stages(body.xp.integers(memory["down"]), body, memory)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return self.parts[0].done(body, self.recall(memory, 0)) & ~memory["down"]
