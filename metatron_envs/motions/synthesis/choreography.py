"""What the makers share: stepping about by the gait plan, key frames, and the goals that follow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from metatron_envs.geometry import direction, pose_heading, wrap_angle
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import PathProblem
from metatron_envs.physics.scene import Scene
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import standing_poses, standing_qpos
from metatron_envs.skills.gait import Gait
from metatron_envs.skills.go_to import approach

FOOT_CENTRE = 0.03
"""Metres ahead of the ankles, over which a standing body keeps its weight."""
_ARM_SWING = 1.1
"""Radians of shoulder pitch for each metre by which the opposite foot leads."""


class Keys:
    """Smooth curves through key frames, which never overshoot and hold their ends."""

    def __init__(self, start: float, durations: ArrayLike, frames: int, dt: float) -> None:
        self.times = start + np.concatenate([[0], np.cumsum(durations)])
        self.clock = np.arange(frames) * dt

    def __call__(self, *values: Any) -> np.ndarray:
        rows = np.array([values[0], *values, values[-1]], float)
        times = [self.times[0] - 1, *self.times, self.times[-1] + 1]
        return PchipInterpolator(times, rows)(self.clock.clip(self.times[0], self.times[-1]))

    def between(self, first: int, last: int) -> np.ndarray:
        return (self.clock >= self.times[first]) & (self.clock <= self.times[last])


def turned(heading: Any, pitch: Any = 0.0) -> np.ndarray:
    """Rotation matrices that face `heading` and lean forward by `pitch`."""
    return Rotation.from_euler("ZY", np.stack(np.broadcast_arrays(heading, pitch), -1)).as_matrix()


def point(planar: Any, height: Any) -> np.ndarray:
    return np.stack(np.broadcast_arrays(np.real(planar), np.imag(planar), height), -1)


class Footing(NamedTuple):
    """How terrain changes the steps of a walk."""

    shift: np.ndarray
    """(T, 2, 3), added to each ankle's path."""
    surface: np.ndarray
    """(T, 2) heights under the feet."""
    pitch: Any


class Walker:
    """Records the gait plan under a script of commands. Planar vectors are complex."""

    def __init__(self, robot: Robot, gait: Gait | None = None) -> None:
        self.robot, self._gait = robot, (gait or Gait()).sized(robot.size)
        self._plan = self._gait.start(np.zeros(1, np.complex64), np.zeros(1, np.float32))
        self._poses: list[np.ndarray] = []

    @property
    def place(self) -> complex:
        return complex(self._plan["position"][0, 0])

    @property
    def heading(self) -> float:
        return float(self._plan["heading"][0, 0])

    @property
    def frames(self) -> int:
        return len(self._poses)

    @property
    def seconds(self) -> float:
        return self.frames * self.robot.control_dt

    def poses(self) -> np.ndarray:
        """(T, 3, 3, 3) of the trunk and the feet, with heights measured from those of standing."""
        return np.array(self._poses, float)

    def step(self, velocity: complex, facing: float) -> None:
        command = np.array([velocity], np.complex64), np.array([facing], np.float32)
        self._plan, now = self._gait.step(self._plan, *command, self.robot.control_dt, np.zeros(1))
        self._poses.append(now[0, 0])

    def walk(self, velocity: complex, facing: float, seconds: float) -> None:
        """`velocity` is along the facing and to its left."""
        for _ in range(round(seconds / self.robot.control_dt)):
            self.step(velocity * np.exp(1j * facing), facing)

    def stand(self, seconds: float) -> None:
        self.walk(0, self.heading, seconds)

    def halt(self) -> None:
        """Come to rest. The next step is the left foot's, so that there is one way to set off."""
        while not self._gait.at_rest(self._plan):
            self.step(0, self.heading)
        self._plan = self._gait.start(self._plan["position"][:, 0], self._plan["heading"][:, 0])

    def go_to(self, place: complex, facing: float, speed: float) -> None:
        """Walk there, turn to `facing` over the last stretch, and come to rest."""
        while abs(gap := place - self.place) > 0.02 or abs(wrap_angle(facing - self.heading)) > 0.02:
            self.step(*approach(np.array(gap), np.array(facing), speed))
        while len(self._poses) < 5 or np.abs(self._poses[-1] - self._poses[-5]).max() > 1e-5:
            self.step(0, self.heading)

    def stance(self) -> complex:
        """Midway between the ankles."""
        return complex(*self._poses[-1][1:, 0, :2].mean(0))

    def problem(
        self, scene: Scene = (), footing: Footing | None = None
    ) -> tuple[PathProblem, np.ndarray, np.ndarray]:
        """Goals for the feet and the arms' swing; and the pelvis's path and heading."""
        robot, poses = self.robot, self.poses()
        shift, surface, pitch = footing or (0.0, 0.0, 0.0)
        ankles, surface = poses[:, 1:, 0] + shift, np.broadcast_to(surface, (len(poses), 2))
        problem, standing = PathProblem(robot, len(poses), scene), standing_poses(robot)
        left_lead = np.vecdot(poses[:, 1, 0] - poses[:, 2, 0], poses[:, 0, 1]) / (2 * robot.size)
        for index, (side, sign) in enumerate(SIDES.items(), 1):
            sole, below = ankles[:, index - 1], surface[:, index - 1]
            ankle, rotation = sole + point(0, standing[4, 0, 2]), turned(pose_heading(poses[:, index]), pitch)
            planted = (poses[:, index, 0, 2] < 1e-4) & (abs(sole[:, 2] - below) < 1e-4)
            for name in (f"{side}_heel", f"{side}_toe"):
                position = ankle + rotation @ robot.contact_points[name].centre
                problem.support(name, position, 8.0, planted, below)
            problem.aim(robot.links[f"{side}_foot"], 1, rotation[..., 1], 2.0)
            problem.posture[:, problem.joints(f"{side}_shoulder_pitch")] += (
                sign * _ARM_SWING * left_lead[:, None]
            )
            problem.posture[:, problem.joints(f"{side}_elbow")] += sign * _ARM_SWING * left_lead[:, None] / 2
        problem.posture_weight[:, problem.joints("waist", "shoulder", "elbow", "wrist")] = 2.0
        return problem, poses[:, 0, 0] + (0, 0, standing[0, 0, 2]), pose_heading(poses[:, 0])


def lean(
    problem: PathProblem, pelvis: np.ndarray, heading: np.ndarray, pitch: np.ndarray, weight: Any
) -> None:
    """Place the pelvis, and fold the trunk forward, mostly at the hips."""
    links = problem.robot.links
    problem.place(links["pelvis"], pelvis, weight)
    problem.orient(links["pelvis"], turned(heading, 0.8 * pitch), 2.5)
    problem.posture[:, problem.joints("waist_pitch")] = 0.2 * pitch[:, None]


def hang_arms(problem: PathProblem, drop: np.ndarray, pitch: np.ndarray) -> None:
    """Under a lowered, leaning trunk, free arms hang and stay clear of the knees."""
    problem.posture[:, problem.joints("shoulder_pitch")] -= 0.4 * pitch[:, None]
    for side, sign in SIDES.items():
        problem.posture[:, problem.joints(f"{side}_shoulder_roll")] += sign * 0.7 * drop[:, None]


def balance_over(problem: PathProblem, stance: complex, heading: float, weight: np.ndarray) -> None:
    problem.balance(point(stance + FOOT_CENTRE * direction(np.array(heading)), 0)[:2], weight)


def finish(problem: PathProblem, kind: str, seed: int, start: np.ndarray | None = None) -> Clip:
    robot = problem.robot
    qpos = problem.solve(standing_qpos(robot) if start is None else start)
    name, category = f"{kind}_{seed:03d}", f"synthetic {kind}"
    return Clip(qpos, 1 / robot.control_dt, name, category, robot.name, problem.scene, problem.planted)
