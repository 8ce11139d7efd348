"""Standing, crouching and walking while the hands go anywhere in reach; and a stealthy walk."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d

from metatron_envs.geometry import direction, to_complex
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import (
    FOOT_CENTRE,
    Keys,
    Walker,
    finish,
    hang_arms,
    lean,
    point,
    turned,
)
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.skills.gait import Gait
from metatron_envs.skills.steer import DEEPEST_STANDING, DEEPEST_WALKING

SECONDS = 24.0
_SHOULDER = (0.0, 0.15, 0.29)
"""From the pelvis."""
_PITCH_PER_DROP = 1.7
_SNEAKING = Gait(cadence=0.7, cadence_gain=0.2, lift=0.12, acceleration=1.0, turn_rate=1.0, sway=0.04)


def _stooping(
    walker: Walker, drop: np.ndarray, pitch: np.ndarray
) -> tuple[PathProblem, np.ndarray, np.ndarray]:
    """The walker's steps with a lowered, leaning trunk; and roughly the pelvis's position and rotation."""
    problem, path, heading = walker.problem()
    ahead = direction(heading)
    pelvis = path - point(0.12 * np.sin(pitch) * ahead, drop)
    lean(problem, pelvis, heading, pitch, 6.0)
    problem.balance(point(to_complex(path) + FOOT_CENTRE * ahead, 0)[:, :2], 20.0)
    hang_arms(problem, drop, pitch)
    return problem, pelvis, turned(heading, pitch)


def _hand_offset(rng: np.random.Generator) -> np.ndarray:
    """A place for the left wrist, from its shoulder."""
    if rng.random() < 0.3:  # Around something carried.
        return np.array([rng.uniform(0.2, 0.34), rng.uniform(-0.09, 0.1), rng.uniform(-0.22, 0.05)])
    azimuth, rise = rng.uniform(-0.4, 1.8), rng.uniform(-0.85, 0.97)
    return rng.uniform(0.24, 0.4) * point(np.sqrt(1 - rise**2) * np.exp(1j * azimuth), rise)


def _wander(
    rng: np.random.Generator, draw: Callable[[], tuple], quickest: float, frames: int, dt: float
) -> np.ndarray:
    """A smooth curve through random values of `draw()`, which it sometimes holds."""
    values, durations = [draw()], list[float]()
    while sum(durations) < SECONDS:
        values.append(values[-1] if rng.random() < 0.35 else draw())
        durations.append(rng.uniform(quickest, 2.4))
    return Keys(0, durations, frames, dt)(*values)


def gesture(robot: Robot, seed: int) -> Clip:
    rng, walker, dt = np.random.default_rng(seed), Walker(robot), robot.control_dt
    stepping: list[bool] = []
    while walker.seconds < SECONDS:
        walks, began = rng.random() < 0.4, walker.seconds
        velocity = rng.choice(
            [rng.uniform(0.3, 1.1), complex(rng.uniform(-0.5, 0.9), rng.uniform(-0.4, 0.4))]
        )
        facing = walker.heading + rng.choice([0, rng.uniform(-2, 2)]) * walks
        walker.walk(velocity * walks, facing, rng.uniform(2.5, 4.5))
        stepping += [walks] * round((walker.seconds - began) / dt)
    frames, second = len(stepping), round(1 / dt)
    near_steps = maximum_filter1d(np.array(stepping, float), 3 * second)
    near_steps = np.convolve(np.pad(near_steps, second // 2, "edge"), np.ones(second) / second, "valid")[
        :frames
    ]

    crouch, tilt = _wander(rng, lambda: (rng.uniform(-1.2, 1), rng.normal(0, 0.1)), 1.2, frames, dt).T
    drop = crouch.clip(0) * (DEEPEST_STANDING + (DEEPEST_WALKING - DEEPEST_STANDING) * near_steps)
    problem, pelvis, rotation = _stooping(walker, drop, (_PITCH_PER_DROP * drop + tilt).clip(-0.08))

    def arm() -> tuple[float, ...]:
        return (float(rng.random() < 0.8), *_hand_offset(rng), *rng.normal(0, 0.45, 3) * (seed % 3 == 0))

    curves = [_wander(rng, arm, 0.7, frames, dt) for _ in SIDES]
    _move_arms(problem, pelvis, rotation, curves[:1] * 2 if seed % 4 == 0 else curves)
    return finish(problem, "gesture", seed)


def _move_arms(
    problem: PathProblem, pelvis: np.ndarray, rotation: np.ndarray, curves: list[np.ndarray]
) -> None:
    """Each arm's curve holds how busy it is, the wrist's place from the shoulder, and its three angles."""
    for (side, sign), curve in zip(SIDES.items(), curves, strict=True):
        busy, offset, wrist = curve[:, 0], curve[:, 1:4], curve[:, 4:]
        goal = pelvis + np.matvec(rotation, (offset + _SHOULDER) * (1, sign, 1))
        problem.place(problem.robot.links[f"{side}_hand"], goal, 12 * busy**2)
        problem.posture_weight[:, problem.joints(f"{side}_shoulder", f"{side}_elbow")] -= 1.7 * busy[:, None]
        problem.posture[:, problem.joints(f"{side}_wrist")] = wrist * busy[:, None]


def poses(robot: Robot, seed: int) -> Clip:
    """On the spot, straight from one held pose to the next: many ways to have a hand at one place."""
    rng, walker, hanging = np.random.default_rng(seed), Walker(robot), (0, 0.1, 0.06, -0.32, 0, 0, 0)
    stops, durations = [np.array([0, 0, *hanging, *hanging])], list[float]()
    while sum(durations) < SECONDS / 2:
        drop = DEEPEST_STANDING * max(0.0, rng.uniform(-1.0, 1.0))
        arms = [(1, *_hand_offset(rng), 0, 0, 0) if rng.random() < 0.65 else hanging for _ in SIDES]
        stop = np.array([drop, _PITCH_PER_DROP * drop * rng.uniform(0.8, 1.8), *arms[0], *arms[1]])
        stop = stops[0] if len(stops) > 1 and rng.random() < 0.25 else stop
        durations += [1.0 + 2 * abs(stop[0] - stops[-1][0]), rng.uniform(0.8, 1.6)]
        stops += [stop, stop]
    walker.stand(sum(durations) + 0.1)
    curve = Keys(0.1, durations, round(walker.seconds / robot.control_dt), robot.control_dt)(*stops)
    problem, pelvis, rotation = _stooping(walker, curve[:, 0], curve[:, 1])
    _move_arms(problem, pelvis, rotation, np.split(curve[:, 2:], 2, 1))
    return finish(problem, "poses", seed)


def sneak(robot: Robot, seed: int) -> Clip:
    """Low and slow, with high steps and the hands held up."""
    rng, walker = np.random.default_rng(seed), Walker(robot, _SNEAKING)
    walker.stand(0.8)
    while walker.seconds < SECONDS / 2:
        walker.walk(rng.uniform(0.25, 0.6), walker.heading + rng.uniform(-0.8, 0.8), rng.uniform(2, 4))
    low = Keys(0.2, [1.0], round(walker.seconds / robot.control_dt), robot.control_dt)(0, 1)
    problem, _, _ = _stooping(walker, 0.15 * low, 0.5 * low)
    problem.posture[:, problem.joints("elbow")] -= 1.2 * low[:, None]
    return finish(problem, "sneak", seed)


def stoop(robot: Robot, seed: int) -> Clip:
    """Walk about at one lowered height."""
    rng, walker = np.random.default_rng(seed), Walker(robot)
    while walker.seconds < SECONDS / 2:
        speed = rng.choice([0, rng.uniform(0.3, 1.1)], p=[0.2, 0.8])
        walker.walk(speed, walker.heading + rng.uniform(-1, 1), rng.uniform(2, 3))
    depth = rng.uniform(0.3, 1.0) * DEEPEST_WALKING
    low = Keys(0.0, [1.0], walker.frames, robot.control_dt)(0, depth)
    return finish(_stooping(walker, robot.size * low, 2.5 * low)[0], "stoop", seed)
