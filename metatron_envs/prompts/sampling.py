"""Training-time prompts: random partial views of a reference motion (the paper's Appendix D)."""

from __future__ import annotations

import dataclasses

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.checks import check_number
from metatron_envs.episode import Episode
from metatron_envs.fusing import fused
from metatron_envs.geometry import translated
from metatron_envs.prompts.forms import (
    FORMS,
    HEIGHT_AND_HEADING,
    POSITION,
    WHOLE,
    among,
    body_mask,
    far_shift,
    height_goal,
    plan_forms,
    reschedule,
)
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.prompts.prompt import Prompt
from metatron_envs.prompts.streams import SLOTS, STYLE_FRAMES, Style, Targets, Velocity
from metatron_envs.robots import KEY_BODIES
from metatron_envs.sensing.body import BodyState

_STYLE_WINDOW, _HEIGHT_JITTER = 2.0, 0.04
_STYLE_COUNT_CDF = Constant(np.cumsum([0.5, 0.15, 0.15, 0.10, 0.07]))
# Rows: dense, intermediate, sparse.
_GAP_RANGE = Constant([(0.1, 0.575), (0.575, 1.335), (1.335, 2.0)])
_TORSO_POSITION_MODES = Constant([(1, 0), (0, 1), (1, 1)])
_MODES = [
    (body_mask(HEIGHT_AND_HEADING), 1),
    (body_mask(HEIGHT_AND_HEADING, WHOLE), 1),
    (body_mask(WHOLE, WHOLE, WHOLE), 0),
    (body_mask(POSITION, POSITION), 0),
]
_MODE_MASKS, _MODE_VELOCITY = (
    Constant([mask[0] for mask, _ in _MODES]),
    Constant([[shown] for _, shown in _MODES]),
)
_ORDINALS = Constant(np.arange(1, SLOTS + 1))


@dataclasses.dataclass(frozen=True)
class PromptSampler:
    """Each episode draws which streams, bodies, properties and slots it shows.

    The defaults are the paper's. Each share replaces its draw with a form of prompt that skills write.
    """

    stepping: float = 0.0
    """A sliding half second of the torso, the feet and any busy hand; and the velocity."""
    waypoints: float = 0.0
    """The same with the torso's place and heading alone."""
    dense: float = 0.0
    """A sliding half second of all five bodies."""
    handling: float = 0.0
    """A sliding half second of the feet and any busy hand."""
    settling: float = 0.0
    """The torso and the feet, where they will next come to rest."""
    pointing: float = 0.0
    """A hand, where it will next come to rest."""
    styled: float = 0.0
    """Frames from the middle of the clip, the velocity and the heading."""
    distant: float = 0.0
    """One body or the velocity, far off in the direction of travel."""
    decoys: float = 0.0
    """Apart from those: the share of episodes, up to a half, that show boxes which are not there."""
    roaming: float = 0.0
    """The velocity, the heading and the clip's usual height. Among boxes, the clip's usual velocity too."""
    modes: bool = False
    """In place of the paper's draw, one of four fixed sets of goals, as in HOVER."""

    def __post_init__(self) -> None:
        check_number("decoys", self.decoys, 0, 0.5)
        left = 1 + 1e-9
        for form in FORMS:
            check_number(form, getattr(self, form), 0, left)
            left -= getattr(self, form)

    def plan(self, episode: Episode, control_dt: float) -> Memory:
        xp = namespace_of(episode.key)
        draws = episode.uniform("prompt streams", 6)
        ends = np.cumsum([getattr(self, form) for form in FORMS])
        form = xp.integers(draws[:, :1] >= xp.floats(ends)).sum(1)
        world, canonical = (_plan_targets(episode, name, control_dt) for name in ("world", "canonical"))
        frames_shown = draws[:, 1:2] >= _STYLE_COUNT_CDF[xp]
        papers = {
            "world_mask": world["mask"] * (draws[:, 3] < 0.5)[:, None, None, None],
            "world_lead": world["lead"],
            "world_period": world["period"],
            "canonical_mask": canonical["mask"] * (draws[:, 4] < 0.5)[:, None, None, None],
            "velocity_mask": xp.floats(draws[:, 5:] < 0.5),
            "style_mask": xp.floats(xp.stack([frames_shown, frames_shown & (draws[:, 2:3] < 0.5)], -1)),
        }
        if self.modes:
            papers = _plan_mode(episode, papers)
        return {
            **plan_forms(form, episode, control_dt, papers),
            "canonical_lead": canonical["lead"],
            "canonical_period": canonical["period"],
            "style_draws": episode.uniform("style", STYLE_FRAMES),
        }

    def prompt(self, plan: Memory, body: BodyState, motions: MotionTables) -> Prompt:
        """The planned view of the reference, placed by the `frame`, `last_frame` and `offset_w` inputs."""
        xp, dt = body.xp, body.robot.control_dt
        frame, last = body.inputs["frame"][:, None], body.inputs["last_frame"][:, None]

        def schedule(stream: str) -> tuple[Array, Array, Array]:
            lead, period, mask = (plan[f"{stream}_{part}"] for part in ("lead", "period", "mask"))
            return _schedule(frame, last, body.episode.step, lead, period, mask, dt)

        due, mask, seconds = schedule("canonical")
        canonical = _targets(xp.rows(motions.canonical, due), mask, xp.floats([1, 0]), seconds)
        due, mask, seconds = schedule("world")
        if any(getattr(self, form) for form in FORMS):
            due, mask, seconds = reschedule(plan, body, motions, due, mask)
        far = far_shift(plan, body, motions) if self.distant else xp.zeros(1, 3)
        poses = translated(xp.rows(motions.poses_w, due)[:, :, 1:], body.inputs["offset_w"] + far)

        first, draws = motions.first_frame[frame], plan["style_draws"]
        examples = _examples(frame, first, last, draws, among(plan["form"], "styled"), plan["style_mask"], dt)
        frames = xp.rows(motions.canonical, examples), xp.rows(motions.key_velocity_h, examples)
        travel_w = xp.rows(motions.travel_w, frame[:, 0]) + far[:, :2]
        if self.roaming:
            roams, cruise = among(plan["form"], "roaming"), motions.cruise[frame[:, 0]]
            travel_w = xp.select(roams, cruise[:, :2], travel_w)
            level = Prompt(canonical=height_goal(cruise[:, 2] + _HEIGHT_JITTER * (2 * draws[:, 0] - 1)))
            canonical = level.where(roams, Prompt(canonical=canonical)).padded("canonical", len(frame), xp)
        return Prompt(
            world=_targets(poses, mask, xp.rows(motions.torso_direction_w, due), seconds),
            canonical=canonical,
            travel=Velocity(body.to_heading(travel_w), plan["velocity_mask"]),
            examples=Style(*frames, plan["style_mask"]),
        )


@fused
def _schedule(
    frame: Array, last: Array, step: Array, lead: Array, period: Array, mask: Array, dt: float
) -> tuple[Array, Array, Array]:
    """Each slot's frame, mask and seconds. Deadlines count down, and all restart when the first is due."""
    xp, steps = namespace_of(frame), lead - (step % period)[:, None]
    # The first slot past the clip's end shows its last frame; later ones are hidden.
    earlier, due = xp.concat([0 * frame, frame + steps[:, :-1]], 1), xp.minimum(frame + steps, last)
    return due, mask * xp.floats(earlier < last)[:, :, None, None], xp.floats(due - frame) * dt


def _targets(poses: Array, mask: Array, level: Array, seconds: Array) -> Targets:
    """A torso that shows only its heading has the `level` direction for an x axis."""
    xp, whole = namespace_of(poses), mask[:, :, 0, 3] > 0
    for axis in range(2):
        poses[:, :, 0, 1, axis] = xp.where(whole, poses[:, :, 0, 1, axis], level[..., axis])
    return Targets(poses, mask, seconds)


@fused
def _examples(
    frame: Array, first: Array, last: Array, draws: Array, styled: Array, mask: Array, dt: float
) -> Array:
    """The frames of the style stream. Hidden ones are all the same frame, which spares the cache."""
    xp = namespace_of(frame)
    from_middle = first + xp.integers((last - first) * (0.25 + 0.55 * draws))
    from_ahead = xp.minimum(frame + xp.integers(draws**2 * (_STYLE_WINDOW / dt)), last)
    return xp.select(styled, from_middle, from_ahead) * (mask[..., 0] > 0)


def _plan_mode(episode: Episode, papers: Memory) -> Memory:
    """Half the episodes also hide each body with probability a half, as HOVER's sparsity masks do."""
    xp, draws = namespace_of(episode.key), episode.uniform("mode", 2 + len(KEY_BODIES))
    mode = xp.integers(draws[:, 0] * len(_MODE_VELOCITY[xp]))
    kept = (draws[:, 1:2] < 0.5) | (draws[:, 2:] < 0.5)
    return {
        **{key: 0 * rows if key.endswith("_mask") else rows for key, rows in papers.items()},
        "world_mask": _MODE_MASKS[xp][mode] * kept[:, None, :, None],
        "world_lead": 0 * papers["world_lead"] + papers["world_period"][:, None] * xp.integers(_ORDINALS[xp]),
        "velocity_mask": _MODE_VELOCITY[xp][mode],
    }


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
