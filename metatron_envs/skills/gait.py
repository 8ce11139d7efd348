"""A rough plan of where the pelvis and the feet go, given a velocity and a facing.

The steering skill prompts with it, and the built-in motions are made from it, so that the prompts
at run time look like the prompts in training. Planar vectors are complex.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import NamedTuple

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.geometry import direction, upright_pose, wrap_angle

FORWARD_RANGE, SIDEWAYS_RANGE = (-0.8, 1.7), (-0.65, 0.65)
"""Commands are held to these speeds, in m/s."""

_IDLE_SPEED = 0.05
# In a foot's own cycle, from 0 to 1.
_LIFT_OFF, _SWING, _MID_STANCE = 0.05, 0.4, 0.75
_SIDE = Constant([1, -1])
_FOOT_PHASE = Constant([0, 0.5])
_TWO_STEPS = Constant([[[[0]]], [[[1]]]])
# Four footholds are foreseen: each foot's landing in this cycle, and in the next.
_FOOTHOLD_SIDE = Constant([1, -1, 1, -1])
_FOOTHOLD_CYCLE = Constant([_MID_STANCE] * 2 + [1 + _MID_STANCE] * 2)


class _Intent(NamedTuple):
    """What follows from the plan and the command. Every array is (N, 1)."""

    speed_change: Array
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

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def sized(self, size: float) -> Gait:
        """For a body `size` times as long as the G1, which takes longer and slower steps."""
        return dataclasses.replace(
            self,
            cadence=self.cadence / math.sqrt(size),
            cadence_gain=self.cadence_gain / size,
            lift=self.lift * size,
            sway=self.sway * size,
        )

    def start(self, position: Array, heading: Array) -> Memory:
        """A plan at rest under (N,) positions and headings. Feet are kept relative to the position."""
        xp = namespace_of(heading)
        position, heading = position[:, None], heading[:, None]
        feet, feet_heading = 1j * self.half_width * _SIDE[xp] * direction(heading), heading + xp.zeros(2)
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

    def at_rest(self, plan: Memory) -> Array:
        """(N,) bool: the cycle has halted, with both feet down under the trunk."""
        halted = (plan["phase"] % 0.5 > 0.48) & (abs(plan["velocity"]) < _IDLE_SPEED)
        return (halted & ~self._astray(plan, direction(plan["heading"])))[:, 0]

    def _astray(self, plan: Memory, ahead: Array) -> Array:
        place = ahead * (1j * self.half_width * _SIDE[namespace_of(ahead)])
        astray = (abs(plan["landing"] - place) > 0.04) | (
            abs(plan["landing_heading"] - plan["heading"]) > 0.12
        )
        return astray[:, :1] | astray[:, 1:]

    def step(
        self, plan: Memory, velocity_w: Array, facing: Array, dt: float, seconds: Array
    ) -> tuple[Memory, Array]:
        """The plan `dt` later, and (N, T, 3, 3, 3) poses of the trunk and the feet at the (T,) times ahead.

        Heights are measured from those of standing.
        """
        xp, intent = namespace_of(facing), self._intent(plan, velocity_w, facing)
        cycle_now = (plan["phase"] + _FOOT_PHASE[xp]) % 1
        # One pass along the path serves the four footholds, the next step and the times asked for.
        times = xp.zeros(len(facing), 5 + len(seconds))
        times[:, :4] = (_FOOTHOLD_CYCLE[xp] - xp.concat([cycle_now, cycle_now], 1)) / intent.cadence
        times[:, 4], times[:, 5:] = dt, seconds
        travel, velocity, heading = self._path(plan, intent, times.clip(0.0, None))
        left = 1j * direction(heading)
        footholds = travel[:, :4] + left[:, :4] * (intent.half_width * _FOOTHOLD_SIDE[xp])
        phase = xp.minimum(plan["phase"] + intent.cadence * times[:, 4:], intent.last_phase)
        cycle = cycle_now[:, None] + (phase - plan["phase"])[..., None]
        swings = _swing_progress(cycle - _TWO_STEPS[xp])
        this_step, next_step = swings[0, :, 1:], swings[1, :, 1:]

        def feet(takeoff: Array, landing: Array, following: Array) -> Array:
            landing = landing[:, None]
            return (
                landing
                + (takeoff[:, None] - landing) * (1 - this_step)
                + (following[:, None] - landing) * next_step
            )

        def joined(trunk: Array, both_feet: Array) -> Array:
            return xp.concat([trunk[..., None], both_feet], -1)

        trunk = travel[:, 5:] - left[:, 5:] * (self.sway * xp.sin(math.tau * phase[:, 1:]))
        lift = self.lift * abs(xp.sin(math.pi * (this_step + next_step))) ** 0.75
        poses = upright_pose(
            plan["position"][..., None]
            + joined(trunk, feet(plan["takeoff"], plan["landing"], footholds[:, 2:])),
            joined(-self.crouch_gain * abs(velocity[:, 5:]) ** 2, lift),
            joined(heading[:, 5:], feet(plan["takeoff_heading"], plan["landing_heading"], heading[:, 2:4])),
        )

        moved, new_step = travel[:, 4:5], cycle[:, 0] >= 1
        landing, landing_heading = plan["landing"], plan["landing_heading"]
        # A landing spot follows the command early in the swing, and is fixed by its end.
        freedom = (1 - xp.where(new_step, swings[1, :, 0], swings[0, :, 0])) ** 2
        later = {
            "position": plan["position"] + moved,
            "velocity": velocity[:, 4:5],
            "heading": heading[:, 4:5],
            "phase": phase[:, :1] % 1,
            "takeoff": xp.where(new_step, landing, plan["takeoff"]) - moved,
            "landing": landing
            + freedom * (xp.where(new_step, footholds[:, 2:], footholds[:, :2]) - landing)
            - moved,
            "takeoff_heading": xp.where(new_step, landing_heading, plan["takeoff_heading"]),
            "landing_heading": landing_heading
            + freedom * (xp.where(new_step, heading[:, 2:4], heading[:, :2]) - landing_heading),
        }
        return later, poses

    def _intent(self, plan: Memory, velocity_w: Array, facing: Array) -> _Intent:
        xp, ahead = namespace_of(facing), direction(plan["heading"])
        asked = velocity_w[:, None] / ahead
        allowed = asked.real.clip(*FORWARD_RANGE) + 1j * asked.imag.clip(*SIDEWAYS_RANGE)
        turn = wrap_angle(facing[:, None] - plan["heading"])

        speed, sideways = abs(plan["velocity"]), abs((plan["velocity"] / ahead).imag)
        turning = abs(turn).clip(0.0, 1.0)
        cadence = self.cadence + self.cadence_gain * (speed + sideways + turning).clip(0.0, 2.0)
        # Side steps and turns need room between the feet.
        half_width = self.half_width + (sideways / (4 * cadence) + 0.03 * turning - 0.02).clip(0.0, 1.0)

        moving = (speed + abs(allowed) > _IDLE_SPEED) | (turning > 0.1) | self._astray(plan, ahead)
        last_phase = xp.where(moving, math.inf, xp.floor(2 * plan["phase"]) / 2 + 0.49)
        return _Intent(
            allowed * ahead - plan["velocity"],
            turn,
            cadence,
            half_width,
            xp.maximum(last_phase, plan["phase"]),
        )

    def _path(self, plan: Memory, intent: _Intent, seconds: Array) -> tuple[Array, Array, Array]:
        """Travel, velocity and heading, each changing as fast as it may until it meets the command."""
        xp = namespace_of(seconds)
        ramp = abs(intent.speed_change) / self.acceleration + 1e-6
        done = xp.minimum(seconds, ramp) / ramp
        velocity = plan["velocity"] + intent.speed_change * done
        travel = velocity * seconds - intent.speed_change * (0.5 * ramp * done * done)
        reach = self.turn_rate * seconds
        return travel, velocity, plan["heading"] + xp.minimum(xp.maximum(intent.turn, -reach), reach)


def _swing_progress(cycle: Array) -> Array:
    fraction = ((cycle - _LIFT_OFF) / _SWING).clip(0.0, 1.0)
    return fraction * fraction * (3 - 2 * fraction)
