"""Where every link is for given `qpos` rows. For clips and set-up, not for the control loop."""

from __future__ import annotations

import dataclasses
import functools
import itertools

import mujoco
import numpy as np

from metatron_envs.robots.description import Robot


@dataclasses.dataclass(frozen=True)
class Posed:
    robot: Robot
    body_pos_w: np.ndarray
    """(T, bodies, 3)"""
    body_rot_w: np.ndarray
    """(T, bodies, 3, 3)"""

    @property
    def poses_w(self) -> np.ndarray:
        """(T, 6, 3, 3) poses of `POSED_BODIES`."""
        bodies = self.robot.posed_body_indices
        rotation = self.body_rot_w[:, bodies]
        return np.stack([self.body_pos_w[:, bodies], rotation[..., 0], rotation[..., 2]], axis=2)

    @property
    def lowest_point(self) -> np.ndarray:
        """(T,) height of the lowest point of any collision shape."""
        body, centre, radius = hull_spheres(self.robot)
        rise = np.einsum("tsi,si->ts", self.body_rot_w[:, body, 2], centre)
        return (self.body_pos_w[:, body, 2] + rise - radius).min(1)


def pose_robot(robot: Robot, qpos: np.ndarray) -> Posed:
    model, data = robot.model, mujoco.MjData(robot.model)
    position = np.empty((len(qpos), model.nbody - 1, 3), np.float32)
    rotation = np.empty((len(qpos), model.nbody - 1, 9), np.float32)
    data_qpos, xpos, xmat = data.qpos, data.xpos[1:], data.xmat[1:]
    for frame, row in enumerate(qpos):
        data_qpos[:] = row
        mujoco.mj_kinematics(model, data)
        position[frame], rotation[frame] = xpos, xmat
    return Posed(robot, position, rotation.reshape(*position.shape, 3))


@functools.cache
def hull_spheres(robot: Robot) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Body index, local centre and radius of spheres that span the collision shapes."""
    model = robot.model
    spheres = []
    for geom in map(model.geom, np.flatnonzero(model.geom_contype)):
        if geom.type[0] == mujoco.mjtGeom.mjGEOM_BOX:
            centres, radius = np.array(list(itertools.product((-1, 1), repeat=3))) * geom.size, 0.0
        else:
            centres, radius = np.outer((-1, 1), (0, 0, geom.size[1])), geom.size[0]
        for centre in centres:
            turned = np.empty(3)
            mujoco.mju_rotVecQuat(turned, centre, geom.quat)
            spheres.append((geom.bodyid[0] - 1, geom.pos + turned, radius))
    bodies, places, radii = zip(*spheres, strict=True)
    return np.array(bodies), np.array(places, np.float32), np.array(radii, np.float32)


@functools.cache
def standing_qpos(robot: Robot) -> np.ndarray:
    """The nominal pose at the origin, with its soles on the floor."""
    qpos = np.concatenate([[0, 0, 0, 1, 0, 0, 0], robot.default_joint_pos])
    qpos[2] = -pose_robot(robot, qpos[None]).lowest_point[0]
    qpos.flags.writeable = False
    return qpos


@functools.cache
def standing_poses(robot: Robot) -> np.ndarray:
    """(6, 3, 3) poses of `POSED_BODIES` in `standing_qpos`."""
    poses = pose_robot(robot, standing_qpos(robot)[None]).poses_w[0]
    poses.flags.writeable = False
    return poses


@functools.cache
def standing_height(robot: Robot) -> float:
    """H of the protocols: the height of the torso's origin in the nominal pose."""
    return float(standing_poses(robot)[1, 0, 2])
