"""Walking to a place."""

from __future__ import annotations

import dataclasses

from metatron_envs.arrays import Array, Memory, namespace_of
from metatron_envs.fusing import fused
from metatron_envs.geometry import from_complex, wrap_angle
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.gait import Gait
from metatron_envs.skills.steer import Steer

_NEAR, _THERE, _TURNED = 0.5, 0.02, 0.02


def approach(gap: Array, facing: Array, speed: float) -> tuple[Array, Array]:
    """The complex velocity and the facing that close a gap: look where it goes, and turn at the last."""
    xp, distance = namespace_of(gap), abs(gap)
    velocity = (
        gap / distance.clip(1e-6, None) * (0.1 + 1.6 * distance).clip(0.0, speed) * (distance > _THERE / 2)
    )
    return velocity, xp.where(distance > _NEAR, xp.angle(gap), facing)


@fused
def _command(position: Array, place: Array, facing: Array, speed: float) -> tuple[Array, Array]:
    velocity, facing = approach(place - position[:, 0], facing, speed)
    return from_complex(velocity), facing


@fused
def _arrived(plan: Memory, gait: Gait, place: Array, facing: Array) -> Array:
    there = abs(place - plan["position"][:, 0]) < _THERE
    turned = abs(wrap_angle(facing - plan["heading"][:, 0])) < _TURNED
    return there & turned & gait.at_rest(plan)


@dataclasses.dataclass(init=False)
class GoTo(Steer):
    """Walk to `place`, turn to `facing`, and stand. It is done once the feet are at rest."""

    place: tuple[float, float] | None = None
    speed: float = 0.8

    def __init__(
        self, place: tuple[float, float] | None = None, facing: float | None = None, speed: float = 0.8
    ):
        super().__init__(facing=facing)
        self.place, self.speed = place, speed

    def goal(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        """The (N,) complex place, and the facing. Override this to choose them by your own rule."""
        here, heading = memory["position"][:, 0], memory["heading"][:, 0]
        place = here if self.place is None else 0 * here + complex(*self.place)
        return place, heading if self.facing is None else 0 * heading + self.facing

    def command(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        return _command(memory["position"], *self.goal(body, memory), self.speed)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return _arrived(memory, self.gait, *self.goal(body, memory))
