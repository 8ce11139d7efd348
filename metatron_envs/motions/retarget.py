"""Human motion onto a robot, from joint positions alone, so the source needs no T-pose."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import MotionError, resample
from metatron_envs.motions.ik import LinkPath, solve_path
from metatron_envs.motions.landmarks import find_landmarks
from metatron_envs.motions.source import HumanMotion
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import hull_spheres, pose_robot

_SIDES = ("left", "right")
_OUTWARD = np.array([1.0, -1.0])[:, None]
_UP = np.array([0.0, 0.0, 1.0])
_LEG_SHARE = 0.975
"""The robot's knees stay a little bent where the human's are straight."""
# The robot's hips are wide for its height: feet and arms keep this much more room.
_FOOT_ROOM, _ARM_ROOM = 0.04, 0.16
_GLITCH_SPEED = 25.0
_POSTURE_COST = {"waist": 0.7, "wrist": 1.0, "hip_yaw": 0.3, "shoulder_yaw": 0.25}


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _length(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(a - b, axis=-1)))


def _frame(up: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Rotation matrices with y along `left`, and z as near `up` as that allows."""
    y = _unit(left)
    x = _unit(np.cross(y, up))
    return np.stack([x, y, np.cross(x, y)], -1)


def _quat(matrices: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(matrices).as_quat(scalar_first=True)


def retarget(motion: HumanMotion, robot: Robot) -> np.ndarray:
    """(T, 7 + joints) `qpos` at the control rate, starting above the origin and standing on the floor."""
    fps = 1 / robot.control_dt
    zero_pose = pose_robot(robot, robot.model.qpos0[None]).body_pos_w[0].astype(float)
    link = dict(zip(robot.body_names, zero_pose - zero_pose[0], strict=True))
    leg_length = link["left_hip_pitch_link"][2] - link["left_ankle_roll_link"][2]
    marks = _prepared(find_landmarks(motion), _LEG_SHARE * leg_length, motion.fps, fps)

    hips, shoulders = marks["hip"].mean(1), marks["shoulder"].mean(1)
    trunk = _unit(shoulders - hips)
    torso = _frame(trunk, marks["shoulder"][:, 0] - marks["shoulder"][:, 1])
    pelvis = _frame(trunk + 0.4 * _UP * trunk[:, 2:].clip(0), marks["hip"][:, 0] - marks["hip"][:, 1])
    feet, foot_rotation, floor = _feet(marks, robot, fps)
    pelvis_position = hips - floor * _UP - pelvis[..., 2] * link["left_hip_pitch_link"][2]
    torso_position = pelvis_position + pelvis @ link["torso_link"]
    paths = {
        robot.links["pelvis"]: LinkPath(pelvis_position, 5.0, _quat(pelvis), 1.5),
        robot.links["torso"]: LinkPath(torso_position, 0.0, _quat(torso), 2.0),
    }
    for index, side in enumerate(_SIDES):
        paths[robot.links[f"{side}_foot"]] = LinkPath(
            feet[:, index], 20.0, _quat(foot_rotation[:, index]), 2.5
        )
        knee = marks["knee"][:, index] - floor * _UP + pelvis[..., 1] * _OUTWARD[index] * _FOOT_ROOM
        paths[f"{side}_knee_link"] = LinkPath(knee, 1.0)
        chain = [link[f"{side}_{name}_link"] for name in ("shoulder_roll", "elbow", "wrist_yaw")]
        point = torso_position + torso @ (chain[0] - link["torso_link"])
        for number, (start, end, target) in enumerate(
            (("shoulder", "elbow", "elbow"), ("elbow", "wrist", "wrist_yaw"))
        ):
            along = _unit(marks[end][:, index] - marks[start][:, index])
            hanging = (-np.vecdot(along, trunk)).clip(0)[:, None]
            along = _unit(along + torso[..., 1] * _OUTWARD[index] * _ARM_ROOM * hanging)
            point = point + along * np.linalg.norm(chain[number + 1] - chain[number])
            paths[f"{side}_{target}_link"] = LinkPath(point, 3.0)

    cost = [
        next((cost for part, cost in _POSTURE_COST.items() if part in name), 0.08)
        for name in robot.joint_names
    ]
    qpos = solve_path(robot, paths, np.tile(robot.default_joint_pos, (len(hips), 1)), np.array(cost), fps)
    qpos[:, :2] -= qpos[0, :2]
    # Lifts the body over anything that the feet's path did not foresee, such as knees on the floor.
    depth = (-pose_robot(robot, qpos).lowest_point).clip(0)
    qpos[:, 2] += gaussian_filter1d(maximum_filter1d(depth, 5), 1.5, mode="nearest")
    return qpos


def _prepared(
    marks: dict[str, np.ndarray], leg_length: float, fps: float, new_fps: float
) -> dict[str, np.ndarray]:
    """Landmarks at the robot's size and rate, without glitches and jitter."""
    human_leg = _length(marks["hip"], marks["knee"]) + _length(marks["knee"], marks["ankle"])
    if not human_leg > 0 or _length(*marks["hip"].swapaxes(0, 1)) == 0:
        raise MotionError("the skeleton's legs or hips have no length")
    points = np.stack(list(marks.values()), 1) * (leg_length / human_leg)
    # Captures often open with a T-pose or a few frames from elsewhere.
    opening = np.linalg.norm(np.diff(points[: round(0.1 * fps) + 2], axis=0), axis=-1).max((1, 2)) * fps
    points = points[np.flatnonzero(opening > _GLITCH_SPEED).max(initial=-1) + 1 :]
    if (len(points) - 1) / fps < 0.1:
        raise MotionError("a motion needs at least 0.1 s of usable frames")
    points = median_filter(points, size=3, axes=(0,), mode="nearest")
    # An odd reflection at the ends keeps their velocity through the smoothing.
    pad = round(0.1 * fps) + 1
    padded = np.pad(points, [(pad, pad), (0, 0), (0, 0), (0, 0)], "reflect", reflect_type="odd")
    points = resample(gaussian_filter1d(padded, 0.018 * fps, axis=0)[pad:-pad], fps, new_fps)
    return dict(zip(marks, points.swapaxes(0, 1), strict=True))


def _feet(marks: dict[str, np.ndarray], robot: Robot, fps: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The robot's (T, 2, 3) ankle positions and (T, 2, 3, 3) foot rotations, and the source's floor."""
    ankle, toe = marks["ankle"], marks["toe"]
    toe_speed, ankle_speed = (
        np.linalg.norm(np.gradient(point, axis=0), axis=-1) * fps for point in (toe, ankle)
    )
    # Each foot's slowest, lowest frames show how its joints sit when it stands flat.
    unrest = ankle_speed + toe_speed + 10 * ankle[..., 2]
    flat = unrest <= np.percentile(unrest, 15, axis=0)

    def at_rest(values: np.ndarray) -> np.ndarray:
        return np.nanmedian(np.where(flat, values, np.nan), 0)

    pointing = _unit(toe - ankle)
    rest_pitch = np.arcsin(-at_rest(pointing[..., 2])).clip(0, 0.7)[:, None]
    left = _unit(np.cross(marks["knee"] - ankle, pointing))
    clearance = np.minimum(ankle[..., 2] - at_rest(ankle[..., 2]), toe[..., 2] - at_rest(toe[..., 2]))
    left[..., 2] *= (clearance / 0.15 - 0.5).clip(
        0, 1
    )  # Near the floor, the sole is level from side to side.
    left = _unit(left)
    forward = pointing * np.cos(rest_pitch) + np.cross(pointing, left) * np.sin(rest_pitch)
    rotation = _frame(np.cross(forward, left), left)

    planted = (1.5 - np.minimum(toe_speed, ankle_speed) / 0.4).clip(0, 1) * (2.5 - clearance / 0.02).clip(
        0, 1
    )
    clearance = gaussian_filter1d(clearance.clip(0) * (1 - planted), 1.0, axis=0, mode="nearest")
    body, corners, _ = hull_spheres(robot)
    sole = corners[body == robot.body_names.index(robot.links["left_foot"])]
    position = ankle + left * _OUTWARD * _FOOT_ROOM
    position[..., 2] = clearance - (rotation[..., 2, :] @ sole.T).min(-1)
    return position, rotation, float(at_rest(ankle[..., 2]).min() + sole[:, 2].min())
