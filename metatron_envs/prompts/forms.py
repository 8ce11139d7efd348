"""The forms of prompt that skills write. Training draws the same, so the policy knows them."""

from __future__ import annotations

import functools

import numpy as np

from metatron_envs.arrays import Array, Constant, Memory, Namespace, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.geometry import norm
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.prompts.streams import SLOTS, Targets
from metatron_envs.robots import KEY_BODIES
from metatron_envs.sensing.body import BodyState

SLOT_GAP = 0.1
"""Seconds between the slots of a sliding prompt."""
SLOT_SECONDS = Constant(np.arange(1, SLOTS + 1)[None] * SLOT_GAP)
WHOLE, POSITION, HEIGHT_AND_HEADING, HIDDEN = (1, 1, 1, 1), (1, 1, 0, 0), (0, 1, 1, 0), (0, 0, 0, 0)


def body_mask(
    torso: tuple = HIDDEN, hands: tuple = HIDDEN, feet: tuple = HIDDEN, slots: int = SLOTS
) -> np.ndarray:
    """(1, 5, 5, 4): these properties in the first `slots` slots."""
    return np.array([torso, hands, hands, feet, feet]) * (np.arange(SLOTS) < slots)[None, :, None, None]


_MASKS = {
    "stepping": body_mask(WHOLE, feet=WHOLE),
    "waypoints": body_mask((1, 0, 1, 0)),
    "dense": body_mask(WHOLE, WHOLE, WHOLE),
    "handling": body_mask(feet=WHOLE),
    "settling": body_mask(POSITION, feet=WHOLE, slots=1),
    "pointing": body_mask(),
    "styled": body_mask((0, 0, 1, 0), slots=1),
    "distant": body_mask(),
    "roaming": body_mask((0, 0, 1, 0), slots=1),
}
FORMS = tuple(_MASKS)
MASKS = {form: Constant(mask) for form, mask in _MASKS.items()}
CROUCHING_MASK = Constant(body_mask(HEIGHT_AND_HEADING, feet=WHOLE))
"""As for stepping, but the policy chooses how the trunk leans."""

_ALL_MASKS = Constant(np.concatenate([*_MASKS.values(), body_mask()]))
_HAND_PARTS = Constant([POSITION, WHOLE])
_FIRST_SLOT = Constant(np.eye(SLOTS)[0, :, None, None])
_BODY_NUMBERS = Constant(range(len(KEY_BODIES)))
_FAR = 20.0
ROAMING_SECONDS = Constant([[SLOTS * SLOT_GAP]])
_TORSO_HEIGHT = Constant(body_mask((0, 1, 0, 0), slots=1)[:, :1])


def height_goal(height: Array) -> Targets:
    """The torso's (N,) height alone. In the canonical stream, it is measured from whatever bears the body."""
    xp = namespace_of(height)
    poses = xp.zeros(len(height), 1, len(KEY_BODIES), 3, 3)
    poses[:, 0, 0, 0, 2] = height
    return Targets(poses, _TORSO_HEIGHT[xp], ROAMING_SECONDS[xp])


@functools.cache
def _members(xp: Namespace, names: tuple[str, ...]) -> Array:
    return xp.asarray([form in names for form in (*FORMS, "the paper's")])


def among(form: Array, *names: str) -> Array:
    return _members(namespace_of(form), names)[form]


def plan_forms(form: Array, episode: Episode, control_dt: float, papers: Memory) -> Memory:
    """An episode's plan: `papers`, but for the rows whose `form` is an index into `FORMS`."""
    xp, draws = namespace_of(form), episode.uniform("form", 11)
    styled, distant = among(form, "styled"), among(form, "distant")
    # A number past the last body stands for the velocity.
    lone = _BODY_NUMBERS[xp] == xp.floor(draws[:, :1] * 7 - 1).clip(0.0, None)
    rushed = distant & ~lone.any(1)
    mask = xp.select(
        among(form, "stepping") & (draws[:, 1] < 0.3), CROUCHING_MASK[xp], _ALL_MASKS[xp][xp.integers(form)]
    )
    mask = xp.select(distant, _FIRST_SLOT[xp] * (lone[:, None, :, None] * _HAND_PARTS[xp][0]), mask)
    style = xp.floats(xp.stack([styled, styled], -1))[:, None] + 0 * papers["style_mask"]
    lead = xp.integers(SLOT_SECONDS[xp] / control_dt + 0.5)
    formed = {
        "world_mask": mask,
        "world_lead": xp.select(among(form, "styled", "roaming"), lead[:, -1:], lead),
        "world_period": form * 0 + 1,
        "canonical_mask": 0 * mask,
        "velocity_mask": xp.floats(among(form, "stepping", "waypoints", "styled", "roaming") | rushed)[
            :, None
        ],
        "style_mask": style,
    }
    return {
        **xp.select_memory(form < len(FORMS), formed, papers),
        "form": form,
        "idle_hands_shown": draws[:, 2:4] < 0.15,
        "hand_parts": _HAND_PARTS[xp][xp.integers(draws[:, 4] < 0.4)],
        "lone_hand": draws[:, 10] < 0.75,
        "fallback_hand": xp.stack([draws[:, 5] < 0.5, draws[:, 5] >= 0.5], -1),
        # People often write one deadline, and never count it down.
        "fixed_seconds": (0.2 + 1.8 * draws[:, 6]) * ((draws[:, 7] < 0.6) | distant),
        "far_height": (8 * draws[:, 8] - 4) * (abs(draws[:, 8] - 0.5) > 0.15) * (draws[:, 9] < 0.7),
    }


def reschedule(
    plan: Memory, body: BodyState, motions: MotionTables, due: Array, mask: Array
) -> tuple[Array, Array, Array]:
    """The world stream's frames, mask and seconds, once each form has had its say."""
    xp, form, frame = body.xp, plan["form"], body.inputs["frame"]
    pointing, rest = among(form, "pointing"), motions.next_rest[frame]
    static = among(form, "settling", "pointing")
    due = xp.select(static, rest[:, None], due)
    seconds = xp.floats(due - frame[:, None]) * body.robot.control_dt
    fixed = plan["fixed_seconds"][:, None]
    seconds = xp.select(
        static | among(form, "distant"), xp.where(fixed > 0, fixed, seconds.clip(0.1, 2.0)), seconds
    )

    # A busy hand is always shown, so that a hidden one comes to mean a hand at rest.
    busy = motions.hands_busy[frame] | plan["idle_hands_shown"]
    pointed = motions.hands_busy[rest]
    # Of two busy hands, often only one is shown; and of two idle ones, always one.
    one_only = ~pointed.any(1) | (pointed.all(1) & plan["lone_hand"])
    pointed = xp.select(one_only, plan["fallback_hand"], pointed)
    hands = xp.select(pointing, pointed, busy & among(form, "stepping", "waypoints", "handling")[:, None])
    in_use = xp.select(pointing, _FIRST_SLOT[xp][None], xp.floats(mask.any(-1).any(-1))[..., None, None])
    mask[:, :, 1:3] += in_use * hands[:, None, :, None] * plan["hand_parts"][:, None, None]
    return due, mask, seconds


def far_shift(plan: Memory, body: BodyState, motions: MotionTables) -> Array:
    """(N, 3) metres by which a distant target lies past the reference, and over or under it."""
    xp, travel = body.xp, motions.travel_w[body.inputs["frame"]]
    speed = norm(travel)[:, None]
    shift = xp.concat([travel * (speed > 0.1) * (_FAR / (speed + 1e-6)), plan["far_height"][:, None]], 1)
    return shift * among(plan["form"], "distant")[:, None]
