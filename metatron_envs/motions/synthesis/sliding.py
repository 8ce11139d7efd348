"""A sprint, a dive and a slide on the chest. For SOMA's size.

A dive from a stand will not do: on this floor, landing alone takes 2 m/s of the speed.
"""

from __future__ import annotations

import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Keys, finish, point, turned
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_poses

_FIRST_REST, _LAST_REST, _TAKE_OFF = 0.2, 0.6, 6
# Seconds to each key; the pelvis's speed, its drop from standing, and its pitch.
_PELVIS = np.array([
    (0.00, 0.0, 0.00, 0.00),
    (0.40, 0.5, 0.08, 0.35),
    (0.28, 1.4, 0.13, 0.55),
    (0.54, 2.9, 0.13, 0.50),
    (0.50, 4.0, 0.14, 0.48),
    (0.38, 4.7, 0.19, 0.65),
    (0.30, 5.1, 0.40, 1.15),
    (0.24, 5.1, 0.79, 1.50),
    (0.10, 3.1, 0.84, 1.57),
    (0.40, 0.0, 0.84, 1.57),
])  # fmt: skip
# When each foot lands and lifts, in seconds from the first key.
_STANCES = {
    "left": np.array([(-0.2, 0.40), (0.68, 0.92), (1.26, 1.44), (1.76, 1.92), (2.24, 2.40)]),
    "right": np.array([(-0.2, 0.68), (0.98, 1.18), (1.52, 1.69), (2.00, 2.15)]),
}
_TRAILING, _LIFT, _ARM_SWING = 0.15, 0.2, 1.1
"""Metres by which a toe pushes from behind the pelvis, and swings over the floor; radians a metre."""
# Added to the standing angles, once the body is stretched out.
_PRONE = {"hip_pitch": 0.2, "knee": -0.2, "ankle_pitch": 0.8, "neck_pitch": -0.22, "head_pitch": -0.22}


def _toe_path(clock: np.ndarray, stances: np.ndarray, travel: np.ndarray, first: float) -> np.ndarray:
    """(T,) complex: how far along, and how high."""
    holds = [first, *np.interp(stances[1:].mean(1), clock, travel) - _TRAILING]
    step = np.interp(clock, stances.ravel(), np.arange(len(stances)).repeat(2))
    swing = step % 1
    eased = step - swing + swing * swing * (3 - 2 * swing)
    return np.interp(eased, range(len(holds)), holds) + 1j * _LIFT * np.sin(np.pi * swing**0.8)


def slide(robot: Robot, seed: int) -> Clip:
    """From a stand, to lying face down."""
    dt, standing = robot.control_dt, standing_poses(robot)
    problem = PathProblem(robot, round((_FIRST_REST + _PELVIS[:, 0].sum() + _LAST_REST) / dt))
    keys = Keys(_FIRST_REST, _PELVIS[1:, 0], problem.frames, dt)
    speed, drop, pitch = keys(*_PELVIS[:, 1:]).T
    clock, travel = (
        keys.clock - _FIRST_REST,
        dt * speed.cumsum() * np.random.default_rng(seed).uniform(0.98, 1.02),
    )
    problem.place(robot.links["pelvis"], point(travel, standing[0, 0, 2] - drop), 8.0)
    problem.orient(robot.links["pelvis"], turned(0.0, pitch), 5.0)
    problem.posture_weight[:] = 2.0
    diving = np.interp(keys.clock, keys.times[_TAKE_OFF] + (-0.3, 0.1), (0, 1))
    running = np.interp(keys.clock, keys.times[:2], (0, 1)) - diving
    for (side, sign), ankle in zip(SIDES.items(), standing[4:, 0], strict=True):
        stances, toe = _STANCES[side], f"{side}_toe"
        path = _toe_path(clock, stances, travel, ankle[0] + robot.contact_points[toe].centre[0])
        planted = np.any([(clock >= down) & (clock <= up) for down, up in stances], axis=0)
        # After its last stance, a leg trails behind.
        trailing = np.interp(clock, stances[-1, 1] + (0, 0.25), (0, 1))
        place = point(path.real + 1j * ankle[1] * (1 - 0.25 * running * (clock > stances[0, 1])), path.imag)
        problem.support(toe, place, 8.0 * (trailing == 0), planted)
        lead = (path.real - travel + _TRAILING).clip(-0.6, 0.5)
        foot_pitch = running * (0.15 - 1.5 * lead).clip(0.1, 1.0) + diving
        problem.orient(robot.links[f"{side}_foot"], turned(0.0, foot_pitch), 1.5 * (trailing == 0))
        added = {
            "shoulder_pitch": _ARM_SWING * lead * running * (1 - trailing) - 2.6 * diving,
            "shoulder_roll": 0.25 * sign * diving,
            "elbow": 0.2 * diving - running,
        }
        for joint, angles in added.items():
            problem.posture[:, problem.joints(f"{side}_{joint}")] += angles[:, None]
        legs = problem.joints(*(f"{side}_{joint}" for joint in ("hip_pitch", "hip_roll", "knee", "ankle")))
        problem.posture_weight[:, legs] = 0.1 + 2 * trailing[:, None] ** 2
    for joint, angle in _PRONE.items():
        problem.posture[:, problem.joints(joint)] += angle * diving[:, None]
    return finish(problem, "slide", seed)
