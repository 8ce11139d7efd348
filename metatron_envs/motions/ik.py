"""Whole-body inverse kinematics along a path, for retargeting and synthesis."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt

from metatron_envs.motions.pose_solver import FrameGoals, PoseSolver
from metatron_envs.physics.scene import Scene
from metatron_envs.robots import Robot

PLANTED_WEIGHT = 120.0
_LANDING_FRAMES, _RELEASE_DECAY = 5, 0.75


class PathProblem:
    """Collect goals, then `solve`. Every target and weight is one for all frames, or one for each."""

    def __init__(self, robot: Robot, frames: int, scene: Scene = ()) -> None:
        self.robot, self.frames, self.scene = robot, frames, scene
        self.posture = np.tile(robot.default_joint_pos, (frames, 1))
        """Preferred joint angles, which a caller may change; and so their weights."""
        self.posture_weight = np.full((frames, robot.joint_count), 0.1)
        self.planted = np.zeros((frames, len(robot.contact_points)), bool)
        self._goals: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]] = []
        self._supports: dict[int, int] = {}
        self.balance(0.0, 0.0)

    def joints(self, *words: str) -> list[int]:
        """The joints whose names hold any of these words."""
        return [
            index for index, name in enumerate(self.robot.joint_names) if any(word in name for word in words)
        ]

    def _add(self, link: str, local: Any, target: Any, weight: Any) -> None:
        weights = np.broadcast_to(weight, self.frames)[:, None] * np.ones(3)
        self._goals.append(
            (link, np.array(local, float), np.broadcast_to(target, (self.frames, 3)).copy(), weights)
        )

    def place(self, link: str, position: Any, weight: Any, local: Any = (0, 0, 0)) -> None:
        self._add(link, (*local, 1), position, weight)

    def aim(self, link: str, axis: int, direction: Any, weight: Any) -> None:
        self._add(link, np.eye(4)[axis], direction, weight)

    def orient(self, link: str, rotation: np.ndarray, weight: Any) -> None:
        for axis in (1, 2):
            self.aim(link, axis, rotation[..., axis], weight)

    def balance(self, above: Any, weight: Any) -> None:
        """Keep the centre of mass over a point in the plane."""
        self._balance = np.broadcast_to(above, (self.frames, 2)), np.broadcast_to(weight, self.frames)

    def support(self, name: str, position: Any, weight: Any, planted: np.ndarray, surface: Any = 0.0) -> None:
        """A contact point follows `position`, but while `planted` it stays where it landed, on `surface`."""
        point, column = self.robot.contact_points[name], list(self.robot.contact_points).index(name)
        self.place(point.link, position, weight, point.centre)
        if not planted.any():
            return
        self.planted[:, column], self._supports[len(self._goals) - 1] = planted, column
        _, _, target, weights = self._goals[-1]
        distance, (nearest,) = distance_transform_edt(~planted, return_indices=True)
        nearness = (1 - distance / _LANDING_FRAMES).clip(0)
        resting = np.broadcast_to(surface, self.frames)[nearest] + point.radius
        target[:, 2] += nearness * (resting - target[nearest, 2])
        weights[:, 2] += nearness**3 * (PLANTED_WEIGHT - weights[:, 2])

    def solve(self, start: np.ndarray) -> np.ndarray:
        """(T, 7 + joints) `qpos`. `start` is a guess at the first frame."""
        for word, least in self.robot.minor_joints.items():
            self.posture_weight[:, self.joints(word)] = self.posture_weight[:, self.joints(word)].clip(least)
        links, local, targets, weights = zip(*self._goals, strict=True)
        solver = PoseSolver(self.robot, self.scene, links, np.array(local), start)
        target, weight = np.stack(targets, 1), np.stack(weights, 1)
        rows, planted = list(self._supports), self.planted[:, list(self._supports.values())]
        anchor, offset, grip = np.zeros((3, len(rows), 2))
        above, pull = self._balance
        qpos = np.empty((self.frames, len(start)))
        for frame in range(self.frames):
            # A point is held from the frame after it lands. Once let go, it eases back to its path.
            held = (planted[frame] & planted[frame - 1] & (frame > 0))[:, None]
            offset = np.where(held, anchor - target[frame, rows, :2], offset * _RELEASE_DECAY)
            grip = np.where(held, PLANTED_WEIGHT, grip * _RELEASE_DECAY**2)
            target[frame, rows, :2] += offset
            weight[frame, rows, :2] += grip
            posture, balance = (self.posture[frame], self.posture_weight[frame]), (above[frame], pull[frame])
            qpos[frame] = solver.follow(FrameGoals(target[frame], weight[frame], *posture, *balance))
            anchor = np.where(held, anchor, solver.points()[rows, :2])
        return qpos
