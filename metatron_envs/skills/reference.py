"""Prompts drawn from a reference motion. The task's inputs say where each body is in it."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_envs.arrays import Memory, Namespace
from metatron_envs.geometry import translated
from metatron_envs.physics.scene import box_corners
from metatron_envs.prompts import SLOTS, Boxes, Prompt, Targets
from metatron_envs.prompts.forms import SLOT_GAP, among
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.prompts.sampling import PromptSampler
from metatron_envs.prompts.streams import BOXES
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.furniture import shown_boxes


def _scene(body: BodyState) -> Boxes | None:
    """The first two of the clip's boxes. A character must make do with its height map."""
    if "boxes" not in body.inputs or body.robot.is_character:
        return None
    return shown_boxes(body.inputs["boxes"][:, :BOXES])


class DenseTargets(Skill):
    """All five bodies, wholly, over the next half second."""

    def __init__(self, motions: MotionTables, count: int, control_dt: float, xp: Namespace) -> None:
        self._poses_w = motions.poses_w
        self._lead = xp.integers(np.arange(1, SLOTS + 1) * round(SLOT_GAP / control_dt))
        self._mask = xp.zeros(count, SLOTS, 5, 4) + 1

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        xp, inputs = body.xp, body.inputs
        frame = inputs["frame"][:, None]
        due = xp.minimum(frame + self._lead, inputs["last_frame"][:, None])
        poses = translated(xp.rows(self._poses_w, due)[:, :, 1:], inputs["offset_w"])
        return Prompt(
            world=Targets(poses, self._mask, xp.floats(due - frame) * body.robot.control_dt),
            scene=_scene(body),
        )


class SampledPrompts(Skill):
    """A random partial view, drawn anew for each episode."""

    def __init__(self, motions: MotionTables, sampler: PromptSampler) -> None:
        self._motions, self._sampler = motions, sampler

    def start(self, body: BodyState) -> Memory:
        plan = self._sampler.plan(body.episode, body.robot.control_dt)
        hidden = among(plan["form"], "handling")[:, None] & (body.episode.uniform("boxes", 1) < 0.7)
        return {**plan, **(self._decoys(body) if self._sampler.decoys else {}), "boxes_shown": ~hidden}

    def _decoys(self, body: BodyState) -> Memory:
        """Boxes that are shown but not there, so that furniture nearby upsets no other goal."""
        xp, draws = body.xp, body.episode.uniform("decoys", BOXES * 8).reshape(-1, BOXES, 8)
        rows = draws[..., :7] * xp.floats([6, 6, 1.2, 1, 1, 1, 7]) - xp.floats([3, 3, 0, 0, 0, 0, 0])
        rows[..., :2] += body.position_w()[:, None, :2]
        shown = (draws[:, :1, 7] < self._sampler.decoys) & (draws[..., 7] < 0.5)
        return {"decoy_corners_w": box_corners(rows), "decoy_shown": xp.floats(shown)}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        if (scene := _scene(body)) is not None:  # A support need not be shown for the hands to work over it.
            scene = scene._replace(mask=scene.mask * memory["boxes_shown"])
        elif self._sampler.decoys:
            scene = Boxes(memory["decoy_corners_w"], memory["decoy_shown"])
        return dataclasses.replace(self._sampler.prompt(memory, body, self._motions), scene=scene)
