"""Sitting down and standing up, each by three static targets; and walking up to a seat.

A seat is a box whose heading is the way that one faces when sitting on it.
"""

from __future__ import annotations

from metatron_envs.arrays import Array, Constant, Memory, namespace_of
from metatron_envs.fusing import fused
from metatron_envs.geometry import direction, norm, to_complex, upright_pose
from metatron_envs.physics.scene import Box, box_rows
from metatron_envs.prompts import Boxes, Prompt, Targets
from metatron_envs.prompts.forms import MASKS
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_height, standing_poses
from metatron_envs.sensing.body import BodyState
from metatron_envs.skills.base import Skill
from metatron_envs.skills.composing import InOrder
from metatron_envs.skills.furniture import Furniture, shown_boxes
from metatron_envs.skills.go_to import GoTo
from metatron_envs.skills.steer import stance_of

FEET_FROM_EDGE = 0.15
BACK_DEPTH, BACK_HEIGHT = 0.08, 0.4
"""Of the backs that the policy met."""
_TORSO_FROM_EDGE, _TORSO_OVER_SEAT, _CLEARANCE = -0.09, 0.19, 0.45
_ACROSS = Constant([0, 0, 0, 0.11, -0.11])


def _in_front(seat: Array, metres: Array | float) -> Array:
    return to_complex(seat) + (seat[:, 3] / 2 + metres) * direction(seat[:, 6])


@fused
def _at_seat(boxes: Array, robot: Robot, seated: bool) -> tuple[Array, Boxes]:
    """One slot's poses, on the seat or standing before it; and the boxes to show."""
    xp = namespace_of(boxes)
    seat, poses = boxes[:, 0], xp.floats(standing_poses(robot)[1:, 0, 2])
    place = _in_front(seat, FEET_FROM_EDGE)[:, None] + 1j * _ACROSS[xp] * direction(seat[:, 6:])
    poses = upright_pose(place, poses, seat[:, 6:] + 0 * place.real)
    if seated:
        torso = _in_front(seat, _TORSO_FROM_EDGE)
        poses[:, 0, 0] = xp.stack(
            [torso.real, torso.imag, seat[:, 2] + seat[:, 5] / 2 + _TORSO_OVER_SEAT], -1
        )
    return poses[:, None], shown_boxes(boxes)


class _AtSeat(Skill):
    def __init__(self, seat: Box | None = None, back: Box | None = None) -> None:
        self._furniture = Furniture((seat, back), type(self).__name__)

    def start(self, body: BodyState) -> Memory:
        return {"began": body.time}

    def targets(self, body: BodyState, boxes: Array, seated: bool) -> Prompt:
        xp = body.xp
        poses, scene = _at_seat(boxes, body.robot, seated)
        return Prompt(
            world=Targets(poses, MASKS["settling"][xp][:, :1], xp.floats([[1.0]])),
            scene=scene,
        )

    def torso_height(self, body: BodyState, memory: Memory) -> Array:
        return 0 * body.heading


class SitDown(_AtSeat):
    """From a stand just in front of the seat. It is done when the task says `stand`, or else once seated."""

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        return self.targets(body, self._furniture.rows(body), seated=True)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return body.inputs.get("stand", body.time > memory["began"] + 3.5)


class StandUp(_AtSeat):
    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        return self.targets(body, self._furniture.rows(body), seated=False)

    def done(self, body: BodyState, memory: Memory) -> Array:
        risen = body.position_w("torso")[:, 2] > 0.96 * standing_height(body.robot)
        return risen & (body.time > memory["began"] + 2.5)


class LeaveAnySeat(StandUp):
    """Stands up from a seat that it infers from the pose. It is done at once if the robot is not sitting."""

    def start(self, body: BodyState) -> Memory:
        ahead, stance, height = direction(body.heading), stance_of(body), body.position_w("torso")[:, 2]
        behind = ((stance - to_complex(body.position_w())) / ahead).real
        seated = (
            (behind > 0.15)
            & (body.gravity_b[:, 2] < -0.8)
            & (abs(height - 0.56) < 0.14)
            & (norm(body.velocity_w) < 0.5)
        )
        side = 0 * height + 0.5
        seat = box_rows(
            stance - (FEET_FROM_EDGE + side / 2) * ahead,
            0.0,
            side,
            side,
            height - _TORSO_OVER_SEAT,
            body.heading,
        )
        return {**super().start(body), "seated": seated, "seat": seat[:, None]}

    def prompt(self, body: BodyState, memory: Memory) -> Prompt:
        return self.targets(body, memory["seat"], seated=False)

    def done(self, body: BodyState, memory: Memory) -> Array:
        return ~memory["seated"] | (body.time > memory["began"] + 3.0)


@fused
def _way_to(seat: Array, position: Array) -> tuple[Array, Array]:
    xp = namespace_of(seat)
    edge, ahead = _in_front(seat, 0.0), direction(seat[:, 6])
    here, half_width = (position[:, 0] - edge) / ahead, seat[:, 4] / 2
    beside = xp.where(here.imag < 0, -1j, 1j) * (half_width + _CLEARANCE + 0.1)
    lined_up = (abs(here.imag) < 0.2) & (here.real < _CLEARANCE + 0.15)
    behind = (here.real < -0.2) & (abs(here.imag) < half_width + _CLEARANCE - 0.1)
    # Corners are aimed past, so that it does not stop and turn at each.
    round_it = xp.where(behind, 2 * beside - seat[:, 3] - _CLEARANCE - 0.2, beside + _CLEARANCE + 0.5)
    in_front = (here.real > _CLEARANCE - 0.15) | (lined_up & (here.real > 0))
    place = xp.where(in_front, xp.where(lined_up, FEET_FROM_EDGE, _CLEARANCE), round_it)
    return edge + place * ahead, seat[:, 6]


class GoToSeat(GoTo):
    """Walk round the seat if it is in the way, turn, and back up to its front edge."""

    def __init__(self, seat: Box | None = None) -> None:
        super().__init__()
        self._furniture = Furniture((seat,), "GoToSeat")

    def goal(self, body: BodyState, memory: Memory) -> tuple[Array, Array]:
        return _way_to(self._furniture.rows(body)[:, 0], memory["position"])


class Sit(InOrder):
    """Walk up to a seat and sit down on it."""

    def __init__(self, seat: Box | None = None, back: Box | None = None) -> None:
        super().__init__(GoToSeat(seat), SitDown(seat, back))
