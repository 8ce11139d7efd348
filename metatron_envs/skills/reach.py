"""Bringing one wrist to a point."""

from __future__ import annotations

from collections.abc import Callable

from metatron_envs.arrays import NUMPY, Array, Memory, namespace_of
from metatron_envs.checks import batched, check_choice
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, to_complex, within
from metatron_envs.robots.description import SIDES
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.composing import InOrder
from metatron_envs.skills.go_to import GoTo
from metatron_envs.skills.handling import Handling, eased, working_distance
from metatron_envs.skills.steer import stance_of

Aim = Callable[[BodyState], tuple[Array, Array]]
ASIDE = 0.17
"""Metres from the midline at which a hand works best."""
_CORRECTION_RATE, _LARGEST_CORRECTION, _LONGEST_REACH = 1.5, 0.15, 0.65
_HEIGHT_RANGE = (0.15, 1.45)


class _StepUp(GoTo):
    def __init__(self, aim: Aim) -> None:
        super().__init__(speed=1.0)
        self._aim = aim

    def start(self, body: BodyState) -> Memory:
        target, sign = self._aim(body)
        best = working_distance(target[:, 2], body.xp) + 1j * ASIDE * sign
        facing = body.xp.angle(to_complex(target) - stance_of(body)) - 0.45 * sign
        return {
            **super().start(body),
            "place": to_complex(target) - best * direction(facing),
            "facing": facing,
        }

    def goal(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        return memory["place"], memory["facing"]


def _duration(target: Array) -> Array:
    return 1.2 + 1.5 * (0.8 - target[:, 2]).clip(0.0, 0.6)


@fused
def _reaching(
    poses_w: Array, target: Array, sign: Array, memory: Memory, seconds: Array, control_dt: float
) -> tuple[Array, Array]:
    xp, first = namespace_of(poses_w), memory["first_poses_w"]
    used, duration = xp.floats(xp.stack([sign > 0, sign < 0], -1))[..., None], _duration(target)
    # Once the hand has arrived, ask for more by what is still missing.
    miss = (target - (poses_w[:, 2:4, 0] * used).sum(1)) * (memory["seconds"] > duration)[:, None]
    correction = memory["correction_w"] + _CORRECTION_RATE * control_dt * miss
    memory["correction_w"] = within(correction, _LARGEST_CORRECTION)

    goal, stance = target + memory["correction_w"], first[:, 3:, 0, :2].mean(1)
    goal[:, :2], goal[:, 2] = (
        stance + within(goal[:, :2] - stance, _LONGEST_REACH),
        goal[:, 2].clip(*_HEIGHT_RANGE),
    )
    poses = first[:, None, 1:3] + 0 * seconds[..., None, None, None]
    poses[..., 0, :] += (
        eased(seconds, duration[:, None])[..., None, None] * (goal[:, None] - first[:, 1:3, 0])[:, None]
    )
    return poses, used * xp.floats([1, 1, 0, 0])


class _Extend(Handling):
    def __init__(self, aim: Aim) -> None:
        self._aim = aim

    def start(self, body: BodyState) -> Memory:
        return {**super().start(body), "correction_w": 0 * body.velocity_w}

    def hands(self, body: BodyState, memory: Memory, seconds: Array) -> tuple[Array, Array]:
        return _reaching(body.poses_w, *self._aim(body), memory, seconds, body.robot.control_dt)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return memory["seconds"] > _duration(self._aim(body)[0]) + 1.0


class Reach(InOrder):
    """Step up to a point, and hold a wrist on it. By default, the task's `target_w` and `side`."""

    def __init__(self, target: tuple[float, float, float] | None = None, hand: str = "right") -> None:
        check_choice("hand", hand, SIDES)
        self._target = None if target is None else batched(NUMPY, "target", [target], (3,))
        self._sign = SIDES[hand]
        super().__init__(_StepUp(self._aim), _Extend(self._aim))

    def _aim(self, body: BodyState) -> tuple[Array, Array]:
        """The (N, 3) point, and 1 for the left hand or -1 for the right."""
        if self._target is None:
            return body.input("target_w", "Reach(target=...)"), body.inputs["side"]
        return 0 * body.velocity_w + body.xp.floats(self._target), 0 * body.heading + self._sign
