"""Lifting a box between the hands."""

from __future__ import annotations

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, to_complex, upright_pose
from metatron_envs.physics.scene import Box
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.composing import InOrder
from metatron_envs.skills.furniture import Furniture
from metatron_envs.skills.go_to import GoTo
from metatron_envs.skills.handling import Handling, eased

STAND_OFF, PALM, HAND_RADIUS = 0.4, 0.08, 0.035
"""Metres from the ankles to the box's centre, from the wrist to the palm, and from there to the skin."""
_SIDE = Constant([1, -1])
_OPEN, _CLOSE, _LIFT = 1.8, 1.0, 1.6
_SETTLE, _TOE_IN, _GRIP_HEIGHT, _GRIP_DEPTH = 0.5, 0.2, 0.01, 0.01
_ROOM, _SQUEEZE, _RISE = 0.08, 0.07, 0.31


class _StepUp(GoTo):
    def __init__(self, furniture: Furniture) -> None:
        super().__init__(speed=0.6)
        self._furniture = furniture

    def goal(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        box = self._furniture.rows(body)[:, -1]
        return to_complex(box) - STAND_OFF * direction(box[:, 6]), box[:, 6]


@fused
def _lifting(first_poses_w: Array, boxes: Array, seconds: Array) -> tuple[Array, Array]:
    xp, box, seconds = namespace_of(boxes), boxes[:, -1, :, None, None], seconds[..., None]
    closed, lifted = eased(seconds - _OPEN, _CLOSE), eased(seconds - _OPEN - _CLOSE - _SETTLE, _LIFT)
    # The arms are springs, so targets inside the box are a grip.
    aside = box[:, 4] / 2 + HAND_RADIUS + _ROOM - (_ROOM + _SQUEEZE) * closed
    place = (
        box[:, 0]
        + 1j * box[:, 1]
        + (_GRIP_DEPTH - PALM - 0.05 * lifted + 1j * _SIDE[xp] * aside) * direction(box[:, 6])
    )
    poses = upright_pose(
        place, box[:, 2] + _GRIP_HEIGHT + _RISE * lifted, box[:, 6] - _TOE_IN * _SIDE[xp] * closed
    )

    # The hands spread before they go forward, and so pass the box's near corners.
    first, opened = first_poses_w[:, None, 1:3], eased(seconds, _OPEN)[..., None, None]
    return first + opened * (poses - first), xp.zeros(len(box), 2, 4) + 1


class _Lift(Handling):
    def __init__(self, furniture: Furniture) -> None:
        self._furniture = furniture

    def hands(self, body: BodyState, memory: Memory, seconds: Array) -> tuple[Array, Array]:
        return _lifting(memory["first_poses_w"], self._furniture.rows(body), seconds)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return memory["seconds"] > _OPEN + _CLOSE + _SETTLE + _LIFT + 1.0


class PickUp(InOrder):
    """Step up to a box along its heading, clasp it, lift it and hold it. By default, the task's last box."""

    def __init__(self, box: Box | None = None) -> None:
        furniture = Furniture((box,), "PickUp")
        super().__init__(_StepUp(furniture), _Lift(furniture))
