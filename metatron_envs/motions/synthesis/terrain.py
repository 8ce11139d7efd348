"""A straight walk that meets terrain: a ledge to vault onto, one to hop off, or steps. For SOMA's size."""

from __future__ import annotations

from typing import Any

import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Footing, Keys, Walker, finish, lean, point, turned
from metatron_envs.physics.scene import Box, Scene
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_qpos

_LEDGE_LENGTH, _GRAVITY = 6.0, 9.81
_OVERLAP = 0.2
"""Seconds by which a leap begins before the last step ends: a policy might stay in a pause for ever."""
_CROUCH, _TAKE_OFF, _APEX = 1, 2, 3
# For ledges of 0.35 and 1.1 m: the seconds, and the pelvis's way, rise and pitch, at the crouch, the take-off,
# the apex and (from where the feet land) the landing; then the same for the feet at the apex, from the edge.
# They were found by a search in simulation, so that motors can drive them.
_VAULTS = np.array([
    [
        (0.68, 0.03, -0.34, 1.23),
        (0.16, 0.24, -0.08, 1.06),
        (0.29, 0.44, 0.21, 1.30),
        (0.13, -0.16, -0.26, 1.19),
        (0.00, -0.24, 0.13, 0.82),
    ],
    [
        (0.74, 0.18, -0.34, 0.24),
        (0.23, 0.42, 0.02, 1.10),
        (0.24, 0.36, 0.79, 1.59),
        (0.12, -0.22, -0.35, 0.91),
        (0.00, -0.11, 0.15, 0.71),
    ],
])  # fmt: skip


def _ledge(near: float, far: float, height: float, rng: np.random.Generator) -> Box:
    return Box(((near + far) / 2, 0, height / 2), (abs(far - near), rng.uniform(1.4, 4.0), height))


def _approach(robot: Robot, rng: np.random.Generator) -> tuple[Walker, float]:
    walker, speed = Walker(robot), rng.uniform(0.8, 1.2)
    walker.walk(speed, 0.0, rng.uniform(1.3, 2.6))
    walker.halt()
    return walker, speed


def _leap(
    walker: Walker, speed: float, scene: Scene, floors: tuple[float, float], rows: list[Any]
) -> tuple[PathProblem, Keys]:
    """Jump with both feet, and walk on.

    A row holds the seconds to a key; the pelvis's way, rise and pitch; and the feet's way, rise and pitch.
    """
    table, began = np.array([(0.0,) * 7, *rows]), walker.seconds - _OVERLAP
    walker.stand(table[:, 0].sum() - 2 * _OVERLAP)
    walker.walk(speed, 0.0, 2.0)
    keys = Keys(began, table[1:, 0], walker.frames, walker.robot.control_dt)
    way, rise, pitch, feet_way, feet_rise, feet_pitch = keys(*table[:, 1:]).T
    surface = np.where(keys.clock < keys.times[_APEX], *floors)
    shift = point(feet_way, floors[0] + feet_rise)
    problem, pelvis, heading = walker.problem(scene, Footing(shift[:, None], surface[:, None], feet_pitch))
    lean(problem, pelvis + point(way, floors[0] + rise), heading, pitch, 12.0)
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
    """Put both hands on a ledge of 0.35 to 1.1 m, and vault onto it in a tuck."""
    rng = np.random.default_rng(seed)
    height, gap = rng.uniform(0.35, 1.1), rng.uniform(0.48, 0.58)
    walker, speed = _approach(robot, rng)
    face, top, along = walker.stance().real + gap, gap + 0.2, (height - 0.35) / 0.75
    table = (1 - along) * _VAULTS[0] + along * _VAULTS[1]
    table[:3, 1] += (gap - 0.53) * np.array([0.2, 0.4, 0.8])
    crouch, take_off, apex, landing, feet = table
    rows = [
        (*crouch, 0, 0, 0),
        (*take_off, 0, 0, 0),
        (*apex, gap + feet[1], height + feet[2], feet[3]),
        (*(landing + np.array([0, top, height, 0])), top, height, 0),
        (0.22, top - 0.12, height - 0.36, 0.8, top, height, 0),
        (0.55, top, height, 0, top, height, 0),
    ]
    scene = (_ledge(face, face + _LEDGE_LENGTH, height, rng),)
    problem, keys = _leap(walker, speed, scene, (0.0, height), rows)
    grip, short = keys(0, 1, 1, 0.2, 0, 0, 0).clip(0), keys(1, 0, 0, 0, 0, 0, 0).clip(0)
    problem.posture_weight[:, problem.joints("shoulder", "elbow")] -= 1.7 * np.sqrt(grip)[:, None]
    for side, sign in SIDES.items():  # The hands come down on the ledge from above.
        place = point(face + 0.1 - 0.28 * short + 0.3j * sign, height + 0.05 + 0.15 * np.sqrt(short))
        problem.support(f"{side}_hand", place, 6 * grip, keys.between(_CROUCH, _TAKE_OFF), height)
    return _finish(problem, "climb", seed)


def drop(robot: Robot, seed: int) -> Clip:
    """Hop off a ledge of 0.35 to 1.1 m, and land in a crouch."""
    rng = np.random.default_rng(seed)
    height, gap = rng.uniform(0.35, 1.1), rng.uniform(0.24, 0.34)
    walker, speed = _approach(robot, rng)
    edge, below = walker.stance().real + gap, gap + 0.55
    fall, sink = np.sqrt(2 * (height + 0.16) / _GRAVITY), 0.25 + 0.12 * height
    rows = [
        (0.5, 0.04, -0.22, 0.55, 0, 0, 0),
        (0.17, 0.22, -0.05, 0.45, 0, 0, 0),
        (0.15, 0.22 + 0.3 * (below - 0.4), 0.06, 0.4, gap + 0.1, 0.2, 0.2),
        (fall, below - 0.18, -height - 0.1, 0.35, below, -height, 0),
        (0.2, below - 0.1, -height - sink, 0.75, below, -height, 0),
        (0.55, below, -height, 0, below, -height, 0),
    ]
    scene = (_ledge(edge - _LEDGE_LENGTH, edge, height, rng),)
    return _finish(_leap(walker, speed, scene, (height, 0.0), rows)[0], "drop", seed, height)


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
