"""A roll, a backflip and a cartwheel, from key poses. For SOMA's joints.

The poses set the body's shape. Its path follows from them: what touches the floor does not slip, and in
flight the centre of mass falls freely.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Keys
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import hull_spheres, pose_robot

_FIRST_REST, _LAST_REST, _GRAVITY, _TURN = 0.2, 1.2, 9.81, 2 * np.pi
_SPINE = ("lumbar_{}", "waist_{}", "chest_{}")
# Seconds to each key and the pelvis's pitch; then what is added to the standing angles of these joints.
# The tables were found by a search in simulation, so that motors can drive them.
_SAGITTAL = [
    ("hip_pitch",),
    ("knee",),
    ("ankle_pitch",),
    tuple(joint.format("pitch") for joint in _SPINE),
    ("neck_pitch", "head_pitch"),
    ("shoulder_pitch",),
    ("elbow",),
]
_BACKFLIP = np.array([
    (0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00),
    (0.51, -0.41, -1.35, 2.21, -0.11, 0.22, -0.43, -0.77, -0.33),
    (0.15, -0.59, -1.14, 1.48, -1.17, 0.20, -0.11, -2.06, 0.25),
    (0.16, -0.55, 0.49, 0.07, 1.11, -0.34, -0.27, -2.46, 0.16),
    (0.18, -0.91, -0.97, 1.55, 0.48, -0.05, -0.14, -1.78, 0.60),
    (0.10, -2.65, -2.25, 2.74, 0.29, 0.66, -0.19, -0.79, -0.58),
    (0.16, -4.28, -1.80, 1.00, 0.35, 0.02, -0.16, 0.49, 0.90),
    (0.18, -5.70, -0.84, 0.91, -0.06, 0.49, 0.03, -0.87, -0.14),
    (0.16, -5.50, -1.40, 0.81, -0.28, 0.37, 0.00, -1.11, -1.10),
    (0.70, -_TURN, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00),
])  # fmt: skip
_ROLL = np.array([
    (0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00),
    (0.66, 0.95, -2.05, 1.36, -0.33, 0.21, 0.14, -1.41, -1.23),
    (0.25, 1.34, -1.90, 1.35, -0.99, 0.22, 0.32, -1.06, -0.43),
    (0.22, 2.11, -1.77, 0.91, 0.08, 0.33, 0.38, -2.07, -0.62),
    (0.21, 3.58, -1.66, -0.06, 0.40, 0.20, 0.57, -2.82, -1.58),
    (0.21, 4.46, -1.69, 1.57, 0.43, 0.17, 0.46, -1.91, -0.53),
    (0.19, 4.84, -1.91, 2.27, 0.10, 0.37, 0.18, -1.09, 0.09),
    (0.18, 5.41, -1.52, 2.15, -0.97, 0.34, 0.15, -1.50, 0.11),
    (0.24, 6.23, -2.43, 2.60, -0.52, 0.04, 0.03, -1.28, -0.12),
    (0.80, _TURN, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00),
])  # fmt: skip
# The first half, to the left. Seconds to each key, the pelvis's roll and the spine's; then for the leading
# and the trailing leg, how far it is spread, and how far bent.
_HALF_CARTWHEEL = np.array([
    (0.00, 0.00, 0.00, 0.00, 0.00, 0.00, 0.00),
    (0.60, -0.05, 0.00, 0.45, 0.18, 0.30, 0.00),
    (0.35, 0.40, 0.08, 0.72, 0.15, 0.50, -0.10),
    (0.28, 1.35, 0.24, 1.20, 0.40, 1.10, -0.20),
    (0.22, 2.30, 0.16, 0.80, 0.65, -0.10, -0.20),
    (0.22, np.pi, 0.00, 0.70, 0.70, -0.20, -0.20),
])  # fmt: skip


def _timed(robot: Robot, seed: int, durations: np.ndarray) -> tuple[PathProblem, Keys]:
    durations = durations * np.random.default_rng(seed).uniform(0.98, 1.02)
    problem = PathProblem(robot, round((_FIRST_REST + durations.sum() + _LAST_REST) / robot.control_dt))
    return problem, Keys(_FIRST_REST, durations, problem.frames, robot.control_dt)


def _perform(
    problem: PathProblem, turn: Rotation, kind: str, seed: int, flight: np.ndarray, glide: np.ndarray
) -> Clip:
    """`flight` masks the frames in the air. Where `glide` is not zero, it is the speed along x."""
    robot, dt = problem.robot, problem.robot.control_dt
    joints = problem.posture.clip(*robot.joint_range.T)
    qpos = np.hstack([np.zeros((problem.frames, 3)), turn.as_quat(scalar_first=True), joints])
    posed, (bodies, centres, radii) = pose_robot(robot, qpos), hull_spheres(robot)
    hull = posed.body_pos_w[:, bodies] + np.matvec(posed.body_rot_w[:, bodies], centres)
    masses = posed.body_pos_w + np.matvec(posed.body_rot_w, robot.model.body_ipos[1:])
    centre = np.average(masses, 1, robot.model.body_mass[1:])
    bearing = softmax((radii - hull[..., 2]) / 0.01, 1)[..., None]
    travel = (np.gradient(centre[:, None] - hull, axis=0) * bearing).sum(1)
    travel[glide != 0, 0] = dt * glide[glide != 0]
    path, resting = gaussian_filter1d(travel, 1.0, axis=0).cumsum(0), centre[:, 2] - posed.lowest_point
    path[:, 2] = resting
    if flight.any():
        air = np.flatnonzero(flight)
        ends, clock = air[[0, -1]], (air - air[0]) * dt
        path[air, 2] = np.interp(air, ends, resting[ends]) + _GRAVITY / 2 * clock * clock[::-1]
    path[:, 2] = np.maximum(resting, gaussian_filter1d(path[:, 2], 0.7))
    qpos[:, :3] = path - centre
    qpos[:, :2] -= qpos[0, :2].copy()
    return Clip(qpos, 1 / dt, f"{kind}_{seed:03d}", f"synthetic {kind}", robot.name)


def _sagittal(robot: Robot, seed: int, table: np.ndarray) -> tuple[PathProblem, Keys, Rotation]:
    problem, keys = _timed(robot, seed, table[1:, 0])
    pitch, *angles = keys(*table[:, 1:]).T
    for joints, values in zip(_SAGITTAL, angles, strict=True):
        problem.posture[:, problem.joints(*joints)] += values[:, None]
    busy = keys(0, *[1] * (len(table) - 2), 0)[:, None]
    for side, sign in SIDES.items():
        problem.posture[:, problem.joints(f"{side}_shoulder_roll")] += 0.25 * sign * busy
    return problem, keys, Rotation.from_euler("y", pitch[:, None])


def backflip(robot: Robot, seed: int) -> Clip:
    """A tucked one, from a stand to a stand."""
    problem, keys, turn = _sagittal(robot, seed, _BACKFLIP)
    # The body is already on its way up while the toes finish their push.
    flight = keys.between(2, 7) & (keys.clock > keys.times[3] - 0.1)
    return _perform(problem, turn, "backflip", seed, flight, -0.8 * flight)


def tucked_roll(robot: Robot, seed: int) -> Clip:
    problem, keys, turn = _sagittal(robot, seed, _ROLL)
    return _perform(problem, turn, "roll", seed, keys.clock < 0, 0 * keys.clock)


def cartwheel(robot: Robot, seed: int) -> Clip:
    """Sideways to the left, from a stand to a stand."""
    back = _HALF_CARTWHEEL[-2::-1][:, [0, 1, 2, 4, 3, 6, 5]] * (1, -1, -1, 1, 1, 1, 1)
    back[:, 0], back[:, 1] = _HALF_CARTWHEEL[:0:-1, 0], back[:, 1] + _TURN
    table = np.vstack([_HALF_CARTWHEEL, back])
    problem, keys = _timed(robot, seed, table[1:, 0])
    roll, side_bend, *legs = keys(*table[:, 1:]).T
    raised, posture = keys(0, *[1] * (len(table) - 2), 0), problem.posture
    posture[:, problem.joints(*(joint.format("roll") for joint in _SPINE))] -= side_bend[:, None]
    for (side, sign), spread, bent in zip(SIDES.items(), legs[:2], legs[2:], strict=True):
        # The sole stays level for as long as the ankle can keep it so.
        tilt = np.where(roll < np.pi, roll, roll - _TURN)
        level = (tilt - sign * spread).clip(-0.5, 0.5) * np.cos(tilt / 2) ** 2
        added = {
            "hip_roll": sign * spread,
            "hip_pitch": -bent / 2,
            "knee": bent,
            "ankle_pitch": -bent / 2,
            "ankle_roll": level,
            "shoulder_pitch": -3.1 * raised,
            "shoulder_roll": 0.2 * sign * raised,
            "elbow": 0.35 * raised,
        }
        for joint, values in added.items():
            posture[:, problem.joints(f"{side}_{joint}")] += values[:, None]
    never = np.zeros(problem.frames, bool)
    return _perform(problem, Rotation.from_euler("x", -roll[:, None]), "cartwheel", seed, never, 0.0 * never)
