"""Moves a pose towards soft goals by small quadratic programs, frame after frame.

Joint ranges, joint speeds and non-penetration of the floor, the furniture and the body are constraints.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import daqp
import mujoco
import numpy as np

from metatron_envs.physics.model import Stage
from metatron_envs.physics.scene import Scene
from metatron_envs.robots import Robot

_FIRST_FRAME_PASSES, _LEAST_PASSES, _MOST_PASSES = 80, 2, 8
_SETTLED_STEP, _LARGEST_STEP = 0.02, 0.25
_DAMPING, _STEADINESS = 0.2, 0.3
_FIRMEST_PULL = 1.2
"""The weighted error past which a goal pulls no harder, so that one out of reach cannot wreck the rest."""
_RANGE_MARGIN, _LEAST_KNEE_BEND, _SPEED_SHARE = 0.02, 0.12, 0.7
_LOOK_AHEAD, _ALLOWED_DEPTH, _DEEPEST, _LARGEST_PUSH = 0.04, 0.001, 0.006, 0.02
_SOFT_CONSTRAINT = 8

# For a point (x, y, z, 1) or a direction (x, y, z, 0): its velocity under each of six unit twists.
_TWIST = np.zeros((4, 3, 6))
_TWIST[:3, :, :3] = np.cross(np.eye(3)[None], np.eye(3)[:, None]).transpose(0, 2, 1)
_TWIST[3, :, 3:] = np.eye(3)


class FrameGoals(NamedTuple):
    target: np.ndarray
    """(goals, 3), and so is the next."""
    weight: np.ndarray
    posture: np.ndarray
    posture_weight: np.ndarray
    balance: np.ndarray
    balance_weight: float


class PoseSolver:
    """Goal i is for the point (x, y, z, 1) or direction (x, y, z, 0) `local[i]` on `links[i]`."""

    def __init__(
        self, robot: Robot, scene: Scene, links: Sequence[str], local: np.ndarray, start: np.ndarray
    ) -> None:
        model = self._model = Stage(robot, "accurate", scene).compile()
        model.geom_margin[:] = _LOOK_AHEAD / 2
        data = self._data = mujoco.MjData(model)
        self._qpos, self._xpos, self._xmat = data.qpos, data.xpos, data.xmat.reshape(-1, 3, 3)
        self._centre, self._twists = data.subtree_com[1], data.cdof.T
        self._bodies, self._local = np.array([model.body(link).id for link in links]), local
        self._moved_by = np.zeros((model.nbody, model.nv))
        for body in range(1, model.nbody):
            self._moved_by[body] = self._moved_by[model.body_parentid[body]] + (model.dof_bodyid == body)
        self._goal_moved_by = self._moved_by[self._bodies, None]
        self._range = robot.joint_range.T + np.array([[_RANGE_MARGIN], [-_RANGE_MARGIN]])
        # A straight knee is a dead centre, from which no pull on the foot can bend it.
        self._range[0, ["knee" in name for name in robot.joint_names]] = _LEAST_KNEE_BEND
        self._travel = robot.per_joint("speed_limit") * _SPEED_SHARE * robot.control_dt
        self._previous: np.ndarray | None = None
        self._qpos[:] = np.concatenate([start[:7], start[7:].clip(*self._range)])
        self._pose()

    def _pose(self) -> None:
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_collision):
            stage(self._model, self._data)
        self._depth = -self._data.contact.dist.min(initial=0)

    def points(self) -> np.ndarray:
        local = self._local
        return np.matvec(self._xmat[self._bodies], local[:, :3]) + self._xpos[self._bodies] * local[:, 3:]

    def follow(self, goals: FrameGoals) -> np.ndarray:
        """The next frame's `qpos`."""
        previous, (low, high), joints = self._previous, self._range, self._qpos[7:]
        if previous is not None:
            low, high = np.maximum(low, joints - self._travel), np.minimum(high, joints + self._travel)
        for count in range(1, 1 + (_FIRST_FRAME_PASSES if previous is None else _MOST_PASSES)):
            step = self._step(goals, low, high)
            mujoco.mj_integratePos(self._model, self._qpos, step, 1.0)
            np.clip(joints, low, high, out=joints)
            self._pose()
            settled = np.abs(step).max() < _SETTLED_STEP and self._depth < _DEEPEST
            if settled and count >= _LEAST_PASSES and previous is not None:
                break
        # The last frame was clear, so some part of the way from it is too.
        for _ in range(6):
            if previous is None or self._depth <= _DEEPEST:
                break
            self._qpos[:] = (self._qpos + previous) / 2
            mujoco.mj_normalizeQuat(self._model, self._qpos)
            self._pose()
        self._previous = self._qpos.copy()
        return self._previous

    def _twist_rows(self, points: np.ndarray, is_point: np.ndarray) -> np.ndarray:
        """(P, 3, 6). MuJoCo gives each joint's twist about the centre of mass."""
        homogeneous = np.concatenate([points - self._centre * is_point, is_point], 1)
        return (homogeneous @ _TWIST.reshape(4, -1)).reshape(-1, 3, 6)

    def _objective(self, goals: FrameGoals) -> tuple[np.ndarray, np.ndarray]:
        """The curvature and the slope of the weighted squared errors."""
        points, joints, size = self.points(), self._qpos[7:], self._model.nv
        motion = (self._twist_rows(points, self._local[:, 3:]).reshape(-1, 6) @ self._twists).reshape(
            -1, 3, size
        )
        motion *= self._goal_moved_by
        errors = points - goals.target
        weight = goals.weight / np.sqrt(np.maximum(1, np.abs(errors) * goals.weight / _FIRMEST_PULL))
        rows, forces = (motion * weight[..., None]).reshape(-1, size), errors * weight**2
        curvature, slope = rows.T @ rows, forces.ravel() @ motion.reshape(-1, size)
        # A joint under load swings its points on an arc, which the linear model misses: it would chatter.
        diagonal = np.sqrt(np.vecdot(forces, forces)) @ np.sqrt((motion * motion).sum(1))
        diagonal[:3] = 0
        diagonal[6:] += goals.posture_weight**2
        slope[6:] += goals.posture_weight**2 * (joints - goals.posture)
        if self._previous is not None:
            diagonal[6:] += _STEADINESS**2
            slope[6:] += _STEADINESS**2 * (joints - self._previous[7:])
        if goals.balance_weight:
            centre_rows = np.zeros((3, size))
            mujoco.mj_jacSubtreeCom(self._model, self._data, centre_rows, 1)
            curvature += goals.balance_weight**2 * centre_rows[:2].T @ centre_rows[:2]
            slope += goals.balance_weight**2 * (self._centre[:2] - goals.balance) @ centre_rows[:2]
        return curvature + np.diag(diagonal + _DAMPING**2), slope

    def _step(self, goals: FrameGoals, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        contact, joints, size = self._data.contact, self._qpos[7:], self._model.nv
        first, second = self._moved_by[self._model.geom_bodyid[contact.geom.T]]
        twists = np.vecmat(contact.frame[:, :3], self._twist_rows(contact.pos, np.ones((len(first), 1))))
        parting = twists @ self._twists * (second - first)
        least = np.minimum(-contact.dist - _ALLOWED_DEPTH, _LARGEST_PUSH)
        root = np.full(6, _LARGEST_STEP)
        upper = np.concatenate([root, np.minimum(high - joints, _LARGEST_STEP), np.full(len(least), 1e30)])
        lower = np.concatenate([-root, np.maximum(low - joints, -_LARGEST_STEP), least])
        objective, sense = self._objective(goals), np.zeros(len(upper), np.intc)
        step, _, status, _ = daqp.solve(*objective, parting, upper, lower, sense)
        if status < 0:  # Wedged: it cannot get clear of everything at once.
            sense[size:] = _SOFT_CONSTRAINT
            step, _, status, _ = daqp.solve(*objective, parting, upper, lower, sense)
        return step if status > 0 else np.zeros(size)
