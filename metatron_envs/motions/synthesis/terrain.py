"""A straight walk that meets terrain: a ledge to vault onto, one to hop off, or steps. For SOMA's size."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Footing, Keys, Walker, finish, lean, point, turned
from metatron_envs.physics.scene import Box, Scene
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_qpos

_LEDGE_LENGTH, _GRAVITY = 6.0, 9.81
_HEIGHTS = (0.4, 1.05)
_OVERLAP = 0.2
"""Seconds by which a leap begins before the last step ends: a policy might stay in a pause for ever."""
_CROUCH, _TAKE_OFF, _APEX, _LANDING = 1, 2, 3, 4


class _Jump(NamedTuple):
    """Each triple is the pelvis's way, rise and pitch, from standing."""

    crouch: np.ndarray
    take_off: np.ndarray
    landing: np.ndarray
    """From standing where the feet land."""
    apex: np.ndarray
    """How far the feet are ahead of the pelvis, how far it has risen in flight, and its pitch."""


_LOW_VAULT, _HIGH_VAULT, _HOP = np.array([
    [(0.03, -0.34, 1.00), (0.25, -0.05, 0.95), (-0.20, -0.30, 1.05), (-0.06, 0.30, 1.10)],
    [(0.06, -0.35, 0.65), (0.23, -0.02, 0.70), (-0.22, -0.42, 1.15), (-0.12, 0.70, 1.20)],
    [(0.01, -0.23, 0.40), (0.24, -0.03, 0.38), (-0.13, -0.10, 0.35), (0.00, 0.07, 0.38)],
])  # fmt: skip


def _ledge(near: float, far: float, height: float, rng: np.random.Generator) -> Box:
    return Box(((near + far) / 2, 0, height / 2), (abs(far - near), rng.uniform(1.4, 4.0), height))


def _approach(robot: Robot, rng: np.random.Generator) -> tuple[Walker, float]:
    walker, speed = Walker(robot), rng.uniform(0.8, 1.2)
    walker.walk(speed, 0.0, rng.uniform(1.3, 2.6))
    walker.halt()
    return walker, speed


def _leap(
    walker: Walker, speed: float, scene: Scene, floors: tuple[float, float], distance: float, jump: _Jump
) -> tuple[PathProblem, Keys]:
    """Jump with both feet from one floor to the other, in free flight, and walk on."""
    lift = floors[1] - floors[0]
    end, (feet_ahead, rise, apex_pitch) = np.array([distance, lift, 0]), jump.apex
    landing, peak = jump.landing + end, jump.take_off[1] + rise
    up, down = (np.sqrt(2 * max(height, 0.03) / _GRAVITY) for height in (rise, peak - landing[1]))
    forward = (landing[0] - jump.take_off[0]) / (up + down)
    apex = np.array([jump.take_off[0] + forward * up, peak, apex_pitch])
    squat = end + np.array([-0.11, min(jump.landing[1] - 0.03, -0.25 - 0.25 * down), 0.85])
    push = 2 * (jump.take_off[1] - jump.crouch[1]) / (_GRAVITY * up)
    durations, began = [0.65, push, up, down, 0.2, 0.55], walker.seconds - _OVERLAP
    walker.stand(sum(durations) - 2 * _OVERLAP)
    walker.walk(speed, 0.0, 2.0)

    keys = Keys(began, durations, walker.frames, walker.robot.control_dt)
    stops = np.array([0 * end, jump.crouch, jump.take_off, apex, landing, squat, end])
    rates = np.zeros((len(stops), 2))
    rates[_TAKE_OFF : _LANDING + 1] = [(forward, _GRAVITY * seconds) for seconds in (up, 0, -down)]
    path = CubicHermiteSpline(keys.times, stops[:, :2], rates)(keys.clock.clip(*keys.times[[0, -1]]))
    # In flight the feet go with the pelvis, and are drawn up over the higher floor.
    tucked = (feet_ahead, max(lift, 0) + 0.18 - peak)
    legs = [-stops[_TAKE_OFF, :2]] * 3 + [tucked] + [-jump.landing[:2]] * 3
    before = keys.clock < keys.times[_APEX]
    feet = np.where(
        keys.between(_TAKE_OFF, _LANDING)[:, None], path + keys(*legs), ~before[:, None] * end[:2]
    )
    surface, pitch = np.where(before, *floors), keys(*stops[:, 2])
    shift = point(feet[:, 0], np.maximum(floors[0] + feet[:, 1], surface))
    footing = Footing(shift[:, None], surface[:, None], keys(0, 0, 0, 0.3, 0, 0, 0))
    problem, pelvis, heading = walker.problem(scene, footing)
    lean(problem, pelvis + point(path[:, 0], floors[0] + path[:, 1]), heading, pitch, 12.0)
    problem.orient(problem.robot.links["torso"], turned(heading, pitch), 3.0)
    problem.posture[:, problem.joints("shoulder_pitch")] -= pitch[:, None]
    problem.posture[:, problem.joints("lower_neck_pitch", "head_pitch")] -= 0.2 * pitch[:, None]
    for side, sign in SIDES.items():
        problem.posture[:, problem.joints(f"{side}_shoulder_roll")] += 0.25 * sign * pitch[:, None]
    return problem, keys


def _finish(problem: PathProblem, kind: str, seed: int, floor: float = 0.0) -> Clip:
    start = standing_qpos(problem.robot).copy()
    start[2] += floor
    return finish(problem, kind, seed, start)


def climb(robot: Robot, seed: int) -> Clip:
    """Put both hands on a ledge of 0.4 to 1.05 m, and vault onto it in a tuck."""
    rng = np.random.default_rng(seed)
    # High ledges are drawn more often, and from nearer, so that the hands get well past the edge.
    along = rng.random() ** 0.7
    height, gap = np.interp(along, (0, 1), _HEIGHTS), rng.uniform(0.52, 0.6) - 0.1 * along
    walker, speed = _approach(robot, rng)
    face = walker.stance().real + gap
    scene = (_ledge(face, face + _LEDGE_LENGTH, height, rng),)
    jump = _Jump(*((1 - along) * _LOW_VAULT + along * _HIGH_VAULT))
    problem, keys = _leap(walker, speed, scene, (0.0, height), gap + 0.16, jump)
    grip, short = keys(0, 1, 1, 0.1, 0, 0, 0).clip(0), keys(1, 0, 0, 0, 0, 0, 0).clip(0)
    problem.posture_weight[:, problem.joints("shoulder", "elbow")] -= 1.7 * np.sqrt(grip)[:, None]
    for side, sign in SIDES.items():  # The hands come down on the ledge from above.
        place = point(face + 0.2 - 0.55 * short + 0.3j * sign, height + 0.05 + 0.15 * np.sqrt(short))
        problem.support(
            f"{side}_hand",
            place,
            6 * np.where(short > 0, np.sqrt(grip), grip),
            keys.between(_CROUCH, _TAKE_OFF),
            height,
        )
    return _finish(problem, "climb", seed)


def drop(robot: Robot, seed: int) -> Clip:
    """Hop off such a ledge, and land in a crouch."""
    rng = np.random.default_rng(seed)
    height, gap = rng.uniform(*_HEIGHTS), rng.uniform(0.22, 0.32)
    walker, speed = _approach(robot, rng)
    edge = walker.stance().real + gap
    scene = (_ledge(edge - _LEDGE_LENGTH, edge, height, rng),)
    problem, _ = _leap(walker, speed, scene, (height, 0.0), gap + 0.5 + 0.25 * height, _Jump(*_HOP))
    return _finish(problem, "drop", seed, height)


def steps(robot: Robot, seed: int) -> Clip:
    """Up one to four steps of 5 to 18 cm, and down again. Their edges fall between the footholds."""
    rng, walker, dt = np.random.default_rng(seed), Walker(robot), robot.control_dt
    walker.walk(rng.uniform(0.85, 1.15), 0.0, 8.0)
    ankles = walker.poses()[:, 1:, 0]
    down = ankles[..., 2] < 1e-4
    holds = np.unique(ankles[..., 0][down].round(2))
    count, rise = rng.integers(1, 5), rng.uniform(0.05, 0.18)
    first = np.searchsorted(holds, rng.uniform(1.2, 2.0))
    last = first + 2 * count - 1 + rng.integers(1, 4)
    # A foot reaches from 3 cm behind its ankle to 18 cm ahead, and its toes may overhang on the way down.
    ups = [rng.uniform(holds[first + i - 1] + 0.22, holds[first + i] - 0.03) for i in range(count)]
    downs = [rng.uniform(holds[last - i - 1] + 0.1, holds[last - i] - 0.13) for i in range(count)]
    scene = tuple(_ledge(*ends, rise * (i + 1), rng) for i, ends in enumerate(zip(ups, downs, strict=True)))
    surface = rise * ((ankles[..., :1] > ups) & (ankles[..., :1] < downs)).sum(-1)
    clock, level = np.arange(len(down)), np.zeros(down.shape)
    for foot, planted in enumerate(down.T):
        straight = np.interp(clock, clock[planted], surface[planted, foot])
        lifted = ankles[:, foot, 2] / ankles[:, foot, 2].max()
        level[:, foot] = straight + lifted * abs(np.gradient(straight)) * (0.17 / dt)
    problem, pelvis, heading = walker.problem(scene, Footing(point(0 * level, level), surface, 0.0))
    half = round(0.25 / dt)
    lower = np.pad(0.75 * level.min(1) + 0.25 * level.max(1) - 0.1 * np.ptp(level, axis=1), half, "edge")
    rising = np.convolve(lower, np.full(2 * half + 1, 1 / (2 * half + 1)), "valid")
    lean(problem, pelvis + point(0.0, rising), heading, 0 * heading, 5.0)
    return _finish(problem, "steps", seed)
