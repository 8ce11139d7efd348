"""A rough plan of where the pelvis and the feet go, given a velocity and a facing.

The steering skill prompts with it, and the built-in motions are made from it, so that the prompts
at run time look like the prompts in training. Planar vectors are complex.
"""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.geometry import direction, upright_pose, wrap_angle

FORWARD_RANGE, SIDEWAYS_RANGE = (-0.8, 1.7), (-0.65, 0.65)
"""Commands are held to these speeds, in m/s."""

_IDLE_SPEED = 0.05
_SIDE = Constant([1, -1])
_FOOT_PHASE = Constant([0, 0.5])
# In a foot's own cycle, from 0 to 1.
_LIFT_OFF, _SWING, _MID_STANCE = 0.05, 0.4, 0.75


class Intent(NamedTuple):
    """What follows from the plan's state and the command. Every array is (N, 1)."""

    speed_change: Array
    ramp_seconds: Array
    turn: Array
    cadence: Array
    half_width: Array
    last_phase: Array
    """Where the cycle halts, once the feet are at rest."""


@dataclasses.dataclass(frozen=True)
class Gait:
    """The plan's constants, in SI units."""

    acceleration: float = 2.5
    turn_rate: float = 2.5
    cadence: float = 1.1
    """Strides a second at a crawl."""
    cadence_gain: float = 0.35
    """Further strides a second, for each m/s."""
    lift: float = 0.07
    half_width: float = 0.11
    sway: float = 0.02
    crouch_gain: float = 0.022
    """Metres by which the pelvis sinks, for each (m/s)^2, so that long steps stay in reach."""

    def start(self, position: Array, heading: Array) -> Memory:
        """A plan at rest under (N,) positions and headings."""
        xp = namespace_of(heading)
        position, heading = position[:, None], heading[:, None]
        feet = position + 1j * self.half_width * _SIDE[xp] * direction(heading)
        feet_heading = heading + xp.zeros(2)
        return {
            "position": position,
            "velocity": position * 0,
            "heading": heading,
            "phase": heading * 0 + 0.99,
            "takeoff": feet,
            "landing": feet,
            "takeoff_heading": feet_heading,
            "landing_heading": feet_heading,
        }

    def intent(self, plan: Memory, velocity_w: Array, facing: Array) -> Intent:
        xp, ahead = namespace_of(facing), direction(plan["heading"])
        asked = velocity_w[:, None] / ahead
        allowed = asked.real.clip(*FORWARD_RANGE) + 1j * asked.imag.clip(*SIDEWAYS_RANGE)
        change = allowed * ahead - plan["velocity"]
        turn = wrap_angle(facing[:, None] - plan["heading"])

        speed, sideways = abs(plan["velocity"]), abs((plan["velocity"] / ahead).imag)
        turning = abs(turn).clip(0.0, 1.0)
        cadence = self.cadence + self.cadence_gain * (speed + sideways + turning).clip(0.0, 2.0)
        # Side steps and turns need room between the feet.
        half_width = (self.half_width - 0.02 + sideways / (4 * cadence) + 0.03 * turning).clip(self.half_width, 1.0)

        rest = plan["position"] + 1j * self.half_width * _SIDE[xp] * ahead
        misplaced = (abs(plan["landing"] - rest) > 0.04) | (abs(plan["landing_heading"] - plan["heading"]) > 0.12)
        moving = (speed + abs(allowed) > _IDLE_SPEED) | (turning > 0.1) | misplaced[:, :1] | misplaced[:, 1:]
        last_phase = xp.floor(2 * plan["phase"]) / 2 + 0.49 + xp.floats(moving) * 10
        return Intent(change, abs(change) / self.acceleration + 1e-6, turn, cadence, half_width, last_phase)

    def advance(self, plan: Memory, intent: Intent, dt: float) -> Memory:
        """The plan `dt` seconds later."""
        xp = namespace_of(intent.turn)
        phase = xp.minimum(plan["phase"] + intent.cadence * dt, intent.last_phase)
        cycle = (phase + _FOOT_PHASE[xp]) % 1
        new_step = cycle < (plan["phase"] + _FOOT_PHASE[xp]) % 1 - 0.5
        # A landing spot follows the command early in the swing, and is fixed by its end.
        freedom = (1 - _swing_progress(cycle)) ** 2
        landing, landing_heading = self._foothold(plan, intent, dt + (_MID_STANCE - cycle) / intent.cadence)
        position, heading = self._path(plan, intent, xp.zeros(1) + dt)
        return {
            "position": position,
            "velocity": plan["velocity"] + intent.speed_change * (dt / intent.ramp_seconds).clip(0.0, 1.0),
            "heading": heading,
            "phase": phase % 1,
            "takeoff": xp.where(new_step, plan["landing"], plan["takeoff"]),
            "landing": plan["landing"] + freedom * (landing - plan["landing"]),
            "takeoff_heading": xp.where(new_step, plan["landing_heading"], plan["takeoff_heading"]),
            "landing_heading": plan["landing_heading"] + freedom * (landing_heading - plan["landing_heading"]),
        }

    def poses(self, plan: Memory, intent: Intent, seconds: Array) -> tuple[Array, Array]:
        """Trunk (N, T, 3, 3) and feet (N, T, 2, 3, 3) at the (T,) times ahead; heights are from standing."""
        xp = namespace_of(seconds)
        phase = xp.minimum(plan["phase"] + intent.cadence * seconds, intent.last_phase)
        position, heading = self._path(plan, intent, seconds)
        velocity = plan["velocity"] + intent.speed_change * (seconds / intent.ramp_seconds).clip(0.0, 1.0)
        sway = -1j * self.sway * xp.sin(math.tau * phase) * direction(heading)
        trunk = upright_pose(position + sway, -self.crouch_gain * abs(velocity) ** 2, heading)

        cycle_now = (plan["phase"] + _FOOT_PHASE[xp]) % 1
        following = self._foothold(plan, intent, (1 + _MID_STANCE - cycle_now) / intent.cadence)
        cycle = cycle_now[:, None] + (phase - plan["phase"])[..., None]
        this_step, next_step = _swing_progress(cycle), _swing_progress(cycle - 1)
        place, turn = (
            first[:, None] + (second - first)[:, None] * this_step + (third - second)[:, None] * next_step
            for first, second, third in (
                (plan["takeoff"], plan["landing"], following[0]),
                (plan["takeoff_heading"], plan["landing_heading"], following[1]),
            )
        )
        lift = self.lift * abs(xp.sin(math.pi * (this_step + next_step))) ** 0.75
        return trunk, upright_pose(place, lift, turn)

    def _path(self, plan: Memory, intent: Intent, seconds: Array) -> tuple[Array, Array]:
        xp = namespace_of(seconds)
        ramping = xp.minimum(seconds, intent.ramp_seconds)
        gained = ramping * ramping / (2 * intent.ramp_seconds) + seconds - ramping
        reach = self.turn_rate * seconds
        heading = plan["heading"] + xp.minimum(xp.maximum(intent.turn, -reach), reach)
        return plan["position"] + plan["velocity"] * seconds + intent.speed_change * gained, heading

    def _foothold(self, plan: Memory, intent: Intent, seconds: Array) -> tuple[Array, Array]:
        """Each foot's place beside the path, at its own (N, 2) time ahead."""
        position, heading = self._path(plan, intent, seconds.clip(0.0, None))
        return position + 1j * intent.half_width * _SIDE[namespace_of(seconds)] * direction(heading), heading


def shifted(plan: Memory, shift: Array) -> Memory:
    """The plan moved in the plane by (N, 1) `shift`."""
    return {**plan, **{key: plan[key] + shift for key in ("position", "takeoff", "landing")}}


def _swing_progress(cycle: Array) -> Array:
    fraction = ((cycle - _LIFT_OFF) / _SWING).clip(0.0, 1.0)
    return fraction * fraction * (3 - 2 * fraction)
