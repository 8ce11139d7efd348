"""Training-time prompts: random partial views of a reference motion (the paper's Appendix D)."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.checks import check_number
from metatron_envs.episode import Episode
from metatron_envs.geometry import translated
from metatron_envs.prompts.prompt import Prompt
from metatron_envs.prompts.streams import SLOTS, STYLE_FRAMES, Style, Targets, Velocity
from metatron_envs.robots import KEY_BODIES
from metatron_envs.sensing.body import BodyState

if TYPE_CHECKING:
    from metatron_envs.motions.library import MotionTables

SLOT_GAP = 0.1
"""Seconds between the slots of dense tracking and of the steering skill."""
VELOCITY_HORIZON = 0.5
STEPPING_MASK = Constant(np.array([1, 0, 0, 1, 1])[:, None] * np.ones((1, SLOTS, 1, 4)))
"""The torso and both feet, wholly, in every slot."""
WAYPOINT_MASK = Constant(np.array([1, 0, 0, 0, 0])[:, None] * np.ones((1, SLOTS, 1, 4)) * [1, 0, 1, 0])
"""The torso's place in the plane and its heading, in every slot."""

_STYLE_WINDOW = 2.0
_STYLE_COUNT_CDF = Constant(np.cumsum([0.5, 0.15, 0.15, 0.10, 0.07]))
# Rows: dense, intermediate, sparse.
_GAP_RANGE = Constant([(0.1, 0.575), (0.575, 1.335), (1.335, 2.0)])
_TORSO_POSITION_MODES = Constant([(1, 0), (0, 1), (1, 1)])
_ORDINALS = Constant(np.arange(1, SLOTS + 1))


@dataclasses.dataclass(frozen=True)
class PromptSampler:
    """Each episode draws which streams, bodies, properties and slots it shows.

    The defaults are the paper's. The two shares replace its draw with the prompts that the
    steering skills write: a sliding half second of targets, and the velocity.
    """

    stepping: float = 0.0
    waypoints: float = 0.0

    def __post_init__(self) -> None:
        check_number("stepping", self.stepping, 0, 1)
        check_number("waypoints", self.waypoints, 0, 1 - self.stepping + 1e-9)

    def plan(self, episode: Episode, control_dt: float) -> Memory:
        xp = namespace_of(episode.key)
        draws = episode.uniform("prompt streams", 6)
        stepping = draws[:, 0] < self.stepping
        sliding = draws[:, 0] < self.stepping + self.waypoints
        world, canonical = (_plan_targets(episode, name, control_dt) for name in ("world", "canonical"))
        skill_mask = xp.where(stepping[:, None, None, None], STEPPING_MASK[xp], WAYPOINT_MASK[xp])
        gap = round(SLOT_GAP / control_dt)

        frames_shown = (draws[:, 1:2] >= _STYLE_COUNT_CDF[xp]) & ~sliding[:, None]
        velocities_shown = frames_shown & (draws[:, 2:3] < 0.5)
        return {
            "world_mask": xp.select(
                sliding, skill_mask, world["mask"] * (draws[:, 3] < 0.5)[:, None, None, None]
            ),
            "world_lead": xp.select(sliding, xp.integers(_ORDINALS[xp] * gap)[None], world["lead"]),
            "world_period": xp.where(sliding, 1, world["period"]),
            "canonical_mask": canonical["mask"] * ((draws[:, 4] < 0.5) & ~sliding)[:, None, None, None],
            "canonical_lead": canonical["lead"],
            "canonical_period": canonical["period"],
            "velocity_mask": xp.floats((draws[:, 5] < 0.5) | sliding)[:, None],
            "style_mask": xp.floats(xp.stack([frames_shown, velocities_shown], -1)),
            "style_lead": xp.integers(
                episode.uniform("style", STYLE_FRAMES) ** 2 * (_STYLE_WINDOW / control_dt)
            ),
        }

    def prompt(self, plan: Memory, body: BodyState, motions: MotionTables) -> Prompt:
        """The planned view of the reference, placed by the `frame`, `last_frame` and `offset_w` inputs."""
        xp, dt = body.xp, body.robot.control_dt
        frame, last = body.inputs["frame"][:, None], body.inputs["last_frame"][:, None]

        def targets(stream: str, table: Array) -> Targets:
            # Deadlines count down, and all restart when the first is due.
            steps = plan[f"{stream}_lead"] - (body.episode.step % plan[f"{stream}_period"])[:, None]
            # The first slot past the clip's end shows its last frame; later ones are hidden.
            earlier = xp.concat([xp.zeros_like(frame), frame + steps[:, :-1]], 1)
            mask = plan[f"{stream}_mask"] * (earlier < last)[:, :, None, None]
            due = xp.minimum(frame + steps, last)
            poses = table[due]
            if stream == "world":
                poses = translated(poses, body.inputs["offset_w"])
            level = motions.torso_direction_w[due] if stream == "world" else xp.floats([1, 0])
            poses[:, :, 0, 1, :2] = xp.where(mask[:, :, 0, 3:] > 0, poses[:, :, 0, 1, :2], level)
            return Targets(poses, mask, xp.floats(due - frame) * dt)

        examples = xp.minimum(frame + plan["style_lead"], last)
        return Prompt(
            world=targets("world", motions.poses_w[:, 1:]),
            canonical=targets("canonical", motions.canonical),
            travel=Velocity(body.to_heading(motions.travel_w[frame[:, 0]]), plan["velocity_mask"]),
            examples=Style(motions.canonical[examples], motions.key_velocity_h[examples], plan["style_mask"]),
        )


def _plan_targets(episode: Episode, stream: str, control_dt: float) -> Memory:
    """One stream's mask, steps to each slot, and steps between restarts."""
    xp, bodies = namespace_of(episode.key), len(KEY_BODIES)
    draws = episode.uniform(f"{stream} schedule", 6)
    dense, sparse = draws[:, 0] < 0.2, draws[:, 0] >= 0.8
    gap_range = _GAP_RANGE[xp][xp.integers(~dense) + xp.integers(sparse)]
    gap = xp.integers(
        (gap_range[:, 0] + draws[:, 1] * (gap_range[:, 1] - gap_range[:, 0])) / control_dt + 0.5
    )

    rank = xp.argsort(xp.argsort(episode.uniform(f"{stream} bodies", bodies)))
    chosen = rank <= xp.where(sparse, 0, xp.integers(draws[:, 2] * bodies))[:, None]
    kind = episode.uniform(f"{stream} properties", bodies)
    position, rotation = chosen & (kind < 2 / 3), chosen & (kind >= 1 / 3)
    mask = xp.floats(xp.stack([position, position, rotation, rotation], -1))
    mask[:, 0, :2] *= _TORSO_POSITION_MODES[xp][xp.integers(draws[:, 3] * 3)]
    mask[:, 0, 3] *= draws[:, 4] < 0.5
    mask = xp.select(dense, xp.ones_like(mask), mask)

    lone_slot = _ORDINALS[xp] == xp.floor(draws[:, 5:] * SLOTS) + 1
    visible = xp.select(sparse, lone_slot, episode.uniform(f"{stream} slots", SLOTS) < 0.8) | dense[:, None]
    # Visible slots move to the front, where a hand-written prompt puts them.
    order = xp.argsort(xp.integers(~visible), stable=True)
    in_use = xp.take_along(visible, order, 1)
    return {
        "mask": mask[:, None] * in_use[:, :, None, None],
        "lead": (order + 1) * gap[:, None],
        "period": gap,
    }
