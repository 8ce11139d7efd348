"""Slow, low get-ups: roll to the front, rise to hands and knees, rock back into a squat, and stand."""

from __future__ import annotations

import dataclasses

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Keys, finish, point
from metatron_envs.motions.synthesis.floor_poses import BRISKEST, STATIONS, Route
from metatron_envs.motions.synthesis.rolling_over import ROLLS
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES

_LYING = ("prone", "side", "supine")
_FIRST_REST, _ROLL_RADIUS = 0.1, 0.11


def _get_up(robot: Robot, seed: int, pace: float, kind: str) -> Clip:
    dt = robot.control_dt
    # A roll lives on its momentum, so it keeps its own pace.
    roll_seconds, angles, additions = ROLLS[robot.name][_LYING[seed % len(_LYING)]]
    durations = [roll_seconds, *np.multiply(BRISKEST, pace)]
    problem = PathProblem(robot, round(max(_FIRST_REST + sum(durations) + 1.2, 5.1) / dt))
    route = Route(problem, STATIONS, _FIRST_REST, durations)
    rolling = Keys(_FIRST_REST, [roll_seconds / (len(angles) - 1)] * (len(angles) - 1), problem.frames, dt)

    roll, in_place = -rolling(*angles), np.zeros((problem.frames, 3))
    tilt = Rotation.from_euler("x", roll[:, None]).as_matrix()
    pelvis, rotation = route.trunk(point(-1j * _ROLL_RADIUS * robot.size * roll, 0.0), tilt)
    for joint, values in additions.items():
        problem.posture[:, problem.joints(joint)] += (rolling(*values) * (1 - route.grounded))[:, None]
    for side in SIDES:
        route.limbs(side, in_place, in_place)

    quat = Rotation.from_matrix(rotation[0]).as_quat(scalar_first=True)
    return finish(problem, kind, seed, np.concatenate([pelvis[0, :2], [0.3], quat, problem.posture[0]]))


def _mirrored(clip: Clip) -> Clip:
    return dataclasses.replace(clip.mirrored(), name=clip.name)


def get_up(robot: Robot, seed: int, pace: float | None = None) -> Clip:
    """Prone, side and supine by turns of the seed. A `pace` of 1 stands within 5 s; more is slower."""
    clip = _get_up(robot, seed, pace or max(1.0, np.random.default_rng(seed).uniform(0.7, 1.8)), "get-up")
    return _mirrored(clip) if seed % 2 else clip


def brisk_get_up(robot: Robot, seed: int) -> Clip:
    """One way up from each posture: a policy that sees no reference would average two, and lie still."""
    clip = _get_up(robot, seed, 1.0, "brisk-get-up")
    return _mirrored(clip) if seed % 2 and _LYING[seed % len(_LYING)] != "supine" else clip
