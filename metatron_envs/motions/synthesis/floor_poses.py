"""The poses between lying and standing, which get-ups and crawls pass through."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.synthesis.choreography import Keys, point, turned
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_qpos

LYING, PRONE, BRACED, KNEELING, ON_HEELS, SQUATTING, HANDS_LIFTED, STANDING = STATIONS = range(8)
BRISKEST = (0.35, 0.7, 0.55, 0.6, 0.45, 0.65)
"""Seconds from each station to the next, from `PRONE` on."""
_STANCE = 0.12


class Route:
    """Passes through stations. The toes are at x = 0 from the moment the body is braced."""

    def __init__(
        self, problem: PathProblem, stations: Sequence[int], start: float, durations: Sequence[float]
    ):
        self.problem, self._stations = problem, stations
        self.keys = Keys(start, durations, problem.frames, problem.robot.control_dt)
        self._station = self(*STATIONS).round(6)
        self.grounded = self(0, 0, 1, 1, 1, 1, 1, 1)

    def __call__(self, *values: float) -> np.ndarray:
        """The curve through a value for each station."""
        return self.keys(*(values[station] for station in self._stations))

    def between(self, first: int, last: int = STANDING) -> np.ndarray:
        return (self._station >= first) & (self._station <= last)

    def trunk(self, shift: np.ndarray, tilt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Goals for the pelvis and the posture. Returns the pelvis's position and rotation."""
        problem, robot = self.problem, self.problem.robot
        size, toe = robot.size, robot.contact_points["left_toe"].centre[0]
        pelvis = shift + size * point(
            self(0.75, 0.75, 0.74, 0.45, 0.20, -0.08, -0.13, -toe / size),
            self(0.07, 0.07, 0.07, 0.37, 0.35, 0.40, 0.47, standing_qpos(robot)[2] / size),
        )
        rotation = tilt @ turned(0.0, self(1.57, 1.57, 1.57, 1.45, 1.20, 1.20, 0.75, 0))
        problem.place(robot.links["pelvis"], pelvis, 6.0)
        problem.orient(robot.links["pelvis"], rotation, 3.0)
        problem.balance(shift[:, :2] + (-0.085, 0), self(0, 0, 0, 0, 0, 0, 10, 0))
        self._set_posture()
        return pelvis, rotation

    def _set_posture(self) -> None:
        problem, grounded = self.problem, self.grounded[:, None]
        angles = {
            "waist_pitch": self(0, 0, -0.1, 0.05, 0.3, 0.4, 0.2, 0),
            "shoulder_pitch": self(0.1, 0.1, 0.9, -1.1, -1.0, -1.2, -0.8, 0.2),
            "left_shoulder_roll": self(0.15, 0.2, 0.5, 0.3, 0.3, 0.3, 0.3, 0.2),
            "right_shoulder_roll": -self(0.15, 0.2, 0.5, 0.3, 0.3, 0.3, 0.3, 0.2),
            "elbow": self(1.3, 0.9, -0.1, 0.6, 1.0, 1.2, 0.8, 0.6),
            "wrist_pitch": self(0, -0.5, -1.2, -1.0, -0.8, -0.6, 0, 0),
        }
        for joint, values in angles.items():
            problem.posture[:, problem.joints(joint)] = values[:, None]
        problem.posture[:, problem.joints("hip_pitch", "knee", "ankle_pitch")] *= grounded
        problem.posture_weight[:] = 1.0 - 0.9 * grounded
        problem.posture_weight[:, problem.joints("waist", "hip_yaw", "wrist")] = 1.4
        arms = self(1, 1, 0.2, 0.2, 0.2, 0.2, 0.5, 2)
        problem.posture_weight[:, problem.joints("shoulder", "elbow")] = arms[:, None]

    def limbs(self, side: str, leg_shift: np.ndarray, arm_shift: np.ndarray) -> None:
        """Goals for one leg and one arm. A limb bears no weight while its (T, 3) shift lifts it."""
        problem, grounded = self.problem, self.grounded
        links, points, across = problem.robot.links, problem.robot.contact_points, 1j * SIDES[side]
        size = problem.robot.size
        leg_down, arm_down = leg_shift[:, 2] < 1e-4, arm_shift[:, 2] < 1e-4
        toe = leg_shift + point(_STANCE * across, 0.0)
        foot = turned(0.0, self(1.6, 1.6, 1.5, 1.2, 1.05, 0, 0, 0))
        heel = toe + foot @ np.subtract(points[f"{side}_heel"].centre, points[f"{side}_toe"].centre)
        problem.support(f"{side}_toe", toe, 10 * grounded**2, self.between(BRACED) & leg_down)
        problem.support(f"{side}_heel", heel, 4 * grounded**2, self.between(SQUATTING))
        problem.aim(links[f"{side}_foot"], 1, (0, 1, 0), 2 * grounded)
        knee, kneels = (
            leg_shift + point(0.31 * size + _STANCE * across, 0.05),
            self.between(KNEELING, ON_HEELS),
        )
        problem.support(f"{side}_knee", knee, self(0, 0, 4, 4, 4, 0, 0, 0), kneels & leg_down)
        ahead, height = self(0.7, 0.7, 0.83, 0.83, 0.38, 0.38, 0.25, 0.05), self(*[0.035] * 6, 0.35, 0.7)
        hand, leans = (
            arm_shift + point(size * ahead + 0.28 * across, size * height),
            self.between(BRACED, KNEELING),
        )
        problem.support(f"{side}_hand", hand, self(0, 0, 5, 5, 5, 5, 1, 0), leans & arm_down)
        problem.aim(links[f"{side}_hand"], 0, (1, 0, 0), self(0, 0, 1, 1, 1, 1, 0.3, 0))
