"""Slow, low get-ups: roll to the front, rise to hands and knees, rock back into a squat, and stand."""

from __future__ import annotations

import dataclasses

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Keys, finish, point, turned
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_qpos

_LYING = ("prone", "side", "supine")
_BRISKEST = (0.35, 0.7, 0.55, 0.6, 0.45, 0.65)
"""Seconds to brace, to kneel, to sit back, to squat, to lift the hands, and to stand."""
_FIRST_REST, _ROLL_RADIUS, _STANCE = 0.1, 0.11, 0.12

# Rolls over the left side: their seconds, and at even steps the angle from face down and what is added
# to the joints. The one from the back was found by a search in simulation, so that motors can drive it.
_ROLLS: dict[str, tuple[float, tuple[float, ...], dict[str, tuple[float, ...]]]] = {
    "prone": (0.4, (0, 0), {}),
    "side": (
        0.7,
        (1.57, 1.0, 0),
        {"right_hip_pitch": (-0.8, -0.7, 0), "right_knee": (0.9, 0.8, 0), "left_knee": (0.2, 0.2, 0)},
    ),
    "supine": (
        1.25,
        (3.14, 2.92, 1.93, 1.0, 0),
        {
            "left_hip_pitch": (0, -0.3, -0.2, -0.5, 0),
            "left_hip_roll": (0, 0.4, -0.1, -0.3, 0),
            "left_hip_yaw": (0, 0.1, 0.4, 0.8, 0.1),
            "left_knee": (0, 0.4, 0, 0, 0),
            "right_hip_pitch": (0, -0.2, 0.6, 0.5, 0),
            "right_hip_roll": (0, -0.7, -0.4, 0.1, 0),
            "right_hip_yaw": (0, 0.1, -0.5, -1.1, -0.2),
            "right_knee": (0, 0.4, 1.1, 1.3, 0.2),
            "waist_yaw": (0, -0.2, -0.3, 0.8, 0.1),
            "left_shoulder_pitch": (0, -0.3, -0.5, -0.2, 0),
            "left_shoulder_roll": (0, 0.1, 0, -0.3, -0.1),
            "left_elbow": (0, 0.7, 0.6, -0.2, 0),
            "right_shoulder_pitch": (0, 0.2, 0.7, 0.3, 0),
            "right_shoulder_roll": (0, 0.25, 0.25, -0.2, 0),
        },
    ),
}


def get_up(robot: Robot, seed: int, pace: float | None = None) -> Clip:
    """Prone, side and supine by turns of the seed. A `pace` of 1 stands within 5 s; more is slower."""
    rng, dt = np.random.default_rng(seed), robot.control_dt
    pace = pace or max(1.0, rng.uniform(0.7, 1.8))
    # A roll lives on its momentum, so it keeps its own pace.
    roll_seconds, angles, additions = _ROLLS[_LYING[seed % len(_LYING)]]
    durations = np.array([roll_seconds, *np.multiply(_BRISKEST, pace)])
    problem = PathProblem(robot, round(max(_FIRST_REST + durations.sum() + 1.2, 5.1) / dt))
    keys = Keys(_FIRST_REST, durations, problem.frames, dt)
    rolling = Keys(_FIRST_REST, [roll_seconds / (len(angles) - 1)] * (len(angles) - 1), problem.frames, dt)

    # The toes stay at x = 0 from the moment the body is braced. Every call of `keys` gives values for:
    # lying, prone, braced, kneeling, on the heels, squatting, hands lifted, standing.
    roll, pitch = -rolling(*angles), keys(1.57, 1.57, 1.57, 1.45, 1.20, 1.20, 0.75, 0)
    pelvis = point(
        keys(0.75, 0.75, 0.74, 0.45, 0.20, -0.08, -0.13, -0.125) - 1j * _ROLL_RADIUS * roll,
        keys(0.07, 0.07, 0.07, 0.37, 0.35, 0.40, 0.47, standing_qpos(robot)[2]),
    )
    rotation = Rotation.from_euler("x", roll[:, None]).as_matrix() @ turned(0.0, pitch)
    problem.place(robot.links["pelvis"], pelvis, 6.0)
    problem.orient(robot.links["pelvis"], rotation, 3.0)
    problem.balance((-0.085, 0), keys(0, 0, 0, 0, 0, 0, 10, 0))
    grounded = Keys(keys.times[1], durations[1:2], problem.frames, dt)(0, 1)
    _set_posture(problem, keys, grounded)
    for joint, values in additions.items():
        problem.posture[:, problem.joints(joint)] += (rolling(*values) * (1 - grounded))[:, None]
    for side in SIDES:
        _add_limbs(problem, side, keys, grounded)

    quat = Rotation.from_matrix(rotation[0]).as_quat(scalar_first=True)
    clip = finish(problem, "get-up", seed, np.concatenate([pelvis[0, :2], [0.3], quat, problem.posture[0]]))
    return dataclasses.replace(clip.mirrored(), name=clip.name) if seed % 2 else clip


def _set_posture(problem: PathProblem, keys: Keys, grounded: np.ndarray) -> None:
    angles = {
        "waist_pitch": keys(0, 0, -0.1, 0.05, 0.3, 0.4, 0.2, 0),
        "shoulder_pitch": keys(0.1, 0.1, 0.9, -1.1, -1.0, -1.2, -0.8, 0.2),
        "left_shoulder_roll": keys(0.15, 0.2, 0.5, 0.3, 0.3, 0.3, 0.3, 0.2),
        "right_shoulder_roll": -keys(0.15, 0.2, 0.5, 0.3, 0.3, 0.3, 0.3, 0.2),
        "elbow": keys(1.3, 0.9, -0.1, 0.6, 1.0, 1.2, 0.8, 0.6),
        "wrist_pitch": keys(0, -0.5, -1.2, -1.0, -0.8, -0.6, 0, 0),
    }
    for joint, values in angles.items():
        problem.posture[:, problem.joints(joint)] = values[:, None]
    problem.posture[:, problem.joints("hip_pitch", "knee", "ankle_pitch")] *= grounded[:, None]
    problem.posture_weight[:] = 1.0 - 0.9 * grounded[:, None]
    problem.posture_weight[:, problem.joints("waist", "hip_yaw", "wrist")] = 1.4
    problem.posture_weight[:, problem.joints("shoulder", "elbow")] = keys(1, 1, 0.2, 0.2, 0.2, 0.2, 0.5, 2)[
        :, None
    ]


def _add_limbs(problem: PathProblem, side: str, keys: Keys, grounded: np.ndarray) -> None:
    links, points, across = problem.robot.links, problem.robot.contact_points, 1j * SIDES[side]
    toe, foot = point(_STANCE * across, 0.0), turned(0.0, keys(1.6, 1.6, 1.5, 1.2, 1.05, 0, 0, 0))
    heel = toe + foot @ np.subtract(points[f"{side}_heel"].centre, points[f"{side}_toe"].centre)
    problem.support(f"{side}_toe", toe, 10 * grounded**2, keys.clock >= keys.times[2])
    problem.support(f"{side}_heel", heel, 4 * grounded**2, keys.clock >= keys.times[5])
    problem.aim(links[f"{side}_foot"], 1, (0, 1, 0), 2 * grounded)
    knee = point(0.31 + _STANCE * across, 0.05)
    problem.support(f"{side}_knee", knee, keys(0, 0, 4, 4, 4, 0, 0, 0), keys.between(3, 4))
    ahead, height = keys(0.7, 0.7, 0.83, 0.83, 0.38, 0.38, 0.25, 0.05), keys(*[0.035] * 6, 0.35, 0.7)
    hand = point(ahead + 0.28 * across, height)
    problem.support(f"{side}_hand", hand, keys(0, 0, 5, 5, 5, 5, 1, 0), keys.between(2, 3))
    problem.aim(links[f"{side}_hand"], 0, (1, 0, 0), keys(0, 0, 1, 1, 1, 1, 0.3, 0))
