"""Reads npz files, told apart by their keys: mjlab and BeyondMimic, holosoma, Kimodo, AMASS."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import Clip, MotionError, open_arrays
from metatron_envs.motions.readers.fields import Fields, agreeing_qpos, check_joint_count, joint_order
from metatron_envs.motions.readers.skeletons import KIMODO_SOMA, SMPL, SMPL_OFFSETS
from metatron_envs.motions.readers.soma import soma_qpos
from metatron_envs.motions.source import Y_UP_TO_Z_UP, HumanMotion, RobotMotion, chain_positions
from metatron_envs.robots import SOMA, Robot

_KIMODO_FPS = 30.0
# Kimodo's G1 has a toe after each leg and a hand after each arm.
_KIMODO_G1_LINKS = [index for index in range(34) if index not in (7, 14, 25, 33)]


def read_npz(path: Path, robot: Robot, fps: float | None) -> HumanMotion | RobotMotion:
    with open_arrays(path, "a readable npz file") as arrays:
        fields = Fields(path, arrays)
        if "metadata" in fields and "qpos" in fields:
            clip = Clip.load(path)
            return RobotMotion(clip.qpos, clip.fps)
        if "joint_pos" in fields:
            return _read_tracking(fields, robot, fps)
        if "posed_joints" in fields:
            return _read_kimodo(fields, robot)
        if "trans" in fields:
            return _read_amass(fields, fps)
        raise MotionError(f"{path} is in no known npz layout; it holds {', '.join(arrays)}")


def _breadth_first(robot: Robot) -> np.ndarray:
    """Where each joint is in Isaac Lab's order, which walks the tree level by level."""
    depth = np.zeros(robot.model.nbody, int)
    for body in range(1, robot.model.nbody):
        depth[body] = depth[robot.model.body_parentid[body]] + 1
    return np.argsort(np.argsort(depth[robot.model.jnt_bodyid[1:]], kind="stable"))


def _read_tracking(fields: Fields, robot: Robot, fps: float | None) -> RobotMotion:
    path, joints = fields.path, fields.frames("joint_pos", None)
    bodies = fields.frames("body_pos_w", None, 3)
    names = fields.names("joint_names") if "joint_names" in fields else None
    if joints.shape[1] == 7 + (robot.joint_count if names is None else len(names)):
        root, joints = joints[:, :7], joints[:, 7:]
    else:
        root = np.hstack([bodies[:, 0], fields.frames("body_quat_w", None, 4)[:, 0]])
    if names is not None and len(names) == joints.shape[1]:
        readings = [joints[:, joint_order(path, robot, names)]]
    else:
        check_joint_count(path, robot, joints.shape[1])
        readings = [joints, joints[:, _breadth_first(robot)]]
    qpos = agreeing_qpos(path, robot, [np.hstack([root, reading]) for reading in readings], bodies)
    return RobotMotion(qpos, fields.fps(fps, "fps"))


def _read_kimodo(fields: Fields, robot: Robot) -> HumanMotion | RobotMotion:
    positions, fps = fields.frames("posed_joints", None, 3), fields.fps(_KIMODO_FPS, "fps")
    if positions.shape[1] == len(KIMODO_SOMA.names):
        if robot is not SOMA:
            return HumanMotion(*KIMODO_SOMA, positions, fps, up="y")
        turns = Y_UP_TO_Z_UP.T @ fields.frames("global_rot_mats", len(KIMODO_SOMA.names), 3, 3) @ Y_UP_TO_Z_UP
        positions = positions @ Y_UP_TO_Z_UP
        qpos = soma_qpos(robot, KIMODO_SOMA.names, positions[:, 0], turns, facing=0.0)
        return RobotMotion(agreeing_qpos(fields.path, robot, [qpos], positions), fps)
    if positions.shape[1] != 34:
        raise MotionError(
            f"{fields.path} has {positions.shape[1]} joints; Kimodo's G1 has 34, and its SOMA 30"
        )
    check_joint_count(fields.path, robot, len(_KIMODO_G1_LINKS) - 1)
    model, positions = robot.model, positions @ Y_UP_TO_Z_UP
    turns = Y_UP_TO_Z_UP.T @ fields.frames("global_rot_mats", 34, 3, 3)[:, _KIMODO_G1_LINKS] @ Y_UP_TO_Z_UP
    angles = []
    for joint in range(1, model.njnt):
        body = model.jnt_bodyid[joint]
        local = Rotation.from_matrix(turns[:, model.body_parentid[body] - 1].mT @ turns[:, body - 1])
        hinge = Rotation.from_quat(model.body_quat[body], scalar_first=True).inv() * local
        angles.append(hinge.as_rotvec() @ model.jnt_axis[joint])
    quat = Rotation.from_matrix(turns[:, 0]).as_quat(scalar_first=True)
    qpos = np.hstack([positions[:, 0], quat, np.transpose(angles)])
    return RobotMotion(agreeing_qpos(fields.path, robot, [qpos], positions), fps)


def _read_amass(fields: Fields, fps: float | None) -> HumanMotion:
    """On a skeleton of average build: the body model that gives `betas` a meaning may not be shared."""
    travel, width = fields.frames("trans", 3), 3 * len(SMPL.names)
    if "poses" in fields:
        poses = fields.frames("poses", None)
    else:
        poses = np.hstack([fields.frames("root_orient", 3), fields.frames("pose_body", None)])
    if poses.shape[1] < width:
        raise MotionError(f"{fields.path}: a pose needs at least {width} numbers; found {poses.shape[1]}")
    turns = [Rotation.from_rotvec(poses[:, start : start + 3]).as_matrix() for start in range(0, width, 3)]
    positions = chain_positions(SMPL.parents, [travel, *SMPL_OFFSETS[1:]], turns)
    return HumanMotion(*SMPL, positions, fields.fps(fps, "mocap_frame_rate", "mocap_framerate"), up="z")
