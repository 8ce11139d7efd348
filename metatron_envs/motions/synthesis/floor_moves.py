"""From a stand to the floor: a crawl on hands and knees, and a front roll."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Keys, finish, point, turned
from metatron_envs.motions.synthesis.floor_poses import BRISKEST, KNEELING, STANDING, Route
from metatron_envs.motions.synthesis.tumbling import tucked_roll
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import pose_robot, standing_qpos

_REST, _STRIDES, _CADENCE, _SWING, _LIFT = 0.3, 8, 1.0, 0.4, 0.04

# Seconds to each key, the pelvis's way and pitch, then the pitch of hips, knees, ankles, waist,
# shoulders and elbows. They were found by a search in simulation, so that motors can drive them.
_ROLL = np.array([
    (0.0, 0.00, 0.00, -0.312, 0.669, -0.363, 0.0, 0.2, 0.6),
    (0.6, -0.06, 0.80, -1.75, 1.50, -0.55, 0.45, -1.3, 0.8),
    (0.2, -0.03, 1.16, -2.00, 1.31, -0.50, 0.5, -1.75, 0.48),
    (0.2, 0.11, 2.02, -2.40, 0.86, -0.45, 0.5, -2.65, 0.24),
    (0.2, 0.40, 2.97, -2.41, 0.15, -0.14, 0.5, -2.80, -0.45),
    (0.2, 0.73, 3.59, -2.50, 0.56, 0.18, 0.5, -2.43, -0.50),
    (0.2, 0.89, 4.72, -2.41, 2.08, 0.02, 0.17, -1.43, 0.72),
    (0.2, 0.96, 5.50, -1.84, 2.85, -0.21, 0.05, -0.14, 1.60),
    (0.2, 1.02, 6.14, -2.50, 2.82, -0.16, 0.5, -1.22, 1.03),
    (0.2, 1.02, 6.75, -2.50, 2.49, -0.45, 0.5, -1.63, 0.50),
    (0.3, 1.05, 7.10, -2.42, 2.15, -0.55, 0.5, -1.40, 1.00),
    (1.0, 1.20, 2 * np.pi, -0.312, 0.669, -0.363, 0.0, 0.2, 0.6),
])  # fmt: skip
_ROLL_JOINTS = ("hip_pitch", "knee", "ankle_pitch", "waist_pitch", "shoulder_pitch", "elbow")
_TAKE_OFF, _LANDING = 3, 9


def crawl(robot: Robot, seed: int) -> Clip:
    """Get down, crawl with each knee and the opposite hand in step, and halt."""
    stride = np.random.default_rng(seed).uniform(0.27, 0.33)
    descent = BRISKEST[KNEELING - 1 :][::-1]
    durations = [*descent, (_STRIDES + 0.5) / _CADENCE]
    problem = PathProblem(robot, round((_REST + sum(durations) + 1.5) / robot.control_dt))
    route = Route(problem, [*range(STANDING, KNEELING - 1, -1), KNEELING], _REST, durations)
    cycle = (route.keys.clock - route.keys.times[len(descent)]) * _CADENCE

    def steps(delay: float, lengths: list[float]) -> np.ndarray:
        done = ((cycle[:, None] - delay - np.arange(len(lengths))) / _SWING).clip(0, 1)
        return point(done * done * (3 - 2 * done) @ lengths, _LIFT * np.sin(np.pi * done).sum(1))

    # The pair that leads begins and ends with half a step, so that all four end abreast.
    pairs = [steps(0, [stride / 2, *[stride] * (_STRIDES - 1), stride / 2]), steps(0.5, [stride] * _STRIDES)]
    route.trunk(point(stride * (cycle - 0.2).clip(0, _STRIDES), 0.0), np.eye(3))
    for side, leg, arm in zip(SIDES, pairs, pairs[::-1], strict=True):
        route.limbs(side, leg, arm)
    return finish(problem, "crawl", seed)


def roll(robot: Robot, seed: int) -> Clip:
    """Fold, tip over the forearms and the back, and rock up onto the feet."""
    if robot.is_character:
        return tucked_roll(robot, seed)
    durations = _ROLL[1:, 0] * np.random.default_rng(seed).uniform(0.97, 1.03)
    problem = PathProblem(robot, round((_REST + durations.sum() + 1.5) / robot.control_dt))
    keys = Keys(_REST, durations, problem.frames, robot.control_dt)
    way, pitch, *angles = keys(*_ROLL[:, 1:]).T
    for joint, values in zip(_ROLL_JOINTS, angles, strict=True):
        problem.posture[:, problem.joints(joint)] = values[:, None]
    tucked = keys(0, *[1] * (len(_ROLL) - 2), 0)[:, None]
    for side, sign in SIDES.items():
        problem.posture[:, problem.joints(f"{side}_shoulder_roll")] += sign * 0.35 * tucked
    problem.posture_weight[:] = 2.0

    quat = Rotation.from_euler("y", pitch[:, None]).as_quat(scalar_first=True)
    posed = pose_robot(robot, np.hstack([point(way, 0.0), quat, problem.posture]))
    problem.place(robot.links["pelvis"], point(way, -posed.lowest_point), 6.0)
    problem.orient(robot.links["pelvis"], turned(0.0, pitch), 6.0)
    before, after = keys.clock <= keys.times[_TAKE_OFF - 1], keys.clock >= keys.times[_LANDING]
    on_feet = keys(*[not _TAKE_OFF <= key < _LANDING for key in range(len(_ROLL))]) ** 2
    for side in SIDES:
        foot = robot.body_names.index(robot.links[f"{side}_foot"])
        ankle = np.where((keys.clock < keys.times[_TAKE_OFF + 2])[:, None], *posed.body_pos_w[[0, -1], foot])
        for name in (f"{side}_heel", f"{side}_toe"):
            place = (ankle + robot.contact_points[name].centre) * (1, 1, 0)
            problem.support(name, place, 10 * on_feet, before | after)
    return finish(problem, "roll", seed, standing_qpos(robot))
