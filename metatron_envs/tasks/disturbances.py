"""Outside forces: pushes on the torso, and pulls on the hands."""

from __future__ import annotations

import math

from metatron_envs.arrays import Array, Constant, namespace_of
from metatron_envs.episode import Episode

PUSH_SECONDS = 0.1
PUSH_SECTORS = 5
"""Ahead, ahead to either side, sideways, back to either side, and back."""
_PUSH_PERIOD, _TUG_PERIOD, _TUG_RAMP = 3.0, 3.0, 0.4
_LEFT_OR_RIGHT = Constant([[1, 0], [0, 1]])


def level_force(newtons: Array, angle: Array) -> Array:
    xp = namespace_of(angle)
    return xp.stack([newtons * xp.cos(angle), newtons * xp.sin(angle), xp.zeros_like(angle)], -1)


def pulse(force_w: Array, steps_since: Array, control_dt: float) -> Array:
    """The (N, 3) force during the 100 ms from its start, and else zero."""
    return force_w * ((steps_since >= 0) & (steps_since < round(PUSH_SECONDS / control_dt)))[:, None]


def random_push(
    episode: Episode, newtons: Array, heading: Array, dt: float, spread: float = math.pi
) -> tuple[Array, Array, Array]:
    """One push about every 3 s, of up to its sector's `newtons`: force, sector, and whether it begins now.

    It points at most `spread` radians from the heading.
    """
    xp, period = namespace_of(heading), round(_PUSH_PERIOD / dt)
    draws = episode.uniform("push", 3, episode.step // period)
    steps_since = episode.step % period - xp.integers(period * (0.15 + 0.2 * draws[:, 0]))
    bearing = spread * (2 * draws[:, 2] - 1)
    sector = xp.integers(abs(bearing) * ((PUSH_SECTORS - 1) / math.pi) + 0.5)
    force = level_force(newtons[sector] * draws[:, 1] ** (1 / 3), heading + bearing)
    return pulse(force, steps_since, dt), sector, steps_since == 0


def hand_forces(episode: Episode, tug: float, lead_w: Array, dt: float) -> Array:
    """(N, 2, 3): a lasting tug on each hand half the time, and the planar `lead_w` on one of them."""
    xp, period = namespace_of(lead_w), round(_TUG_PERIOD / dt)
    draws = episode.signed("tug", 8, episode.step // period).reshape(-1, 2, 4)
    seconds = xp.floats(episode.step % period) * dt
    ramp = (xp.minimum(seconds, _TUG_PERIOD - seconds) / _TUG_RAMP).clip(0.0, 1.0)
    forces = draws[..., :3] * (draws[..., 3:] > 0) * (tug / math.sqrt(3) * ramp)[:, None, None]
    led = _LEFT_OR_RIGHT[xp][xp.integers(episode.uniform("led hand", 1)[:, 0] * 2)]
    forces[..., :2] += led[..., None] * lead_w[:, None]
    return forces
