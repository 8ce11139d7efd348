"""Human motion onto a robot, keeping its contacts. It uses joint positions alone, so needs no T-pose."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import Clip, MotionError, resample
from metatron_envs.motions.contacts import Contact, Marks, find_contacts, infer_boxes, speed
from metatron_envs.motions.ik import PathProblem
from metatron_envs.motions.landmarks import find_landmarks
from metatron_envs.motions.source import HumanMotion
from metatron_envs.motions.stretching import Stretch
from metatron_envs.physics.scene import Box, Scene, surface_below
from metatron_envs.robots import Robot
from metatron_envs.robots.description import SIDES
from metatron_envs.robots.posing import pose_robot

_UP = np.array([0.0, 0.0, 1.0])
_LEG_SHARE = 0.975
"""The robot's knees stay a little bent where the human's are straight."""
_GLITCH_SPEED, _WEIGHT_AHEAD = 25.0, 0.06
_POSTURE_WEIGHT = {"waist": 0.7, "wrist": 0.6, "hip_yaw": 0.3, "shoulder_yaw": 0.25}
_JOINT_OVER_FLOOR = 0.035
"""Of the ankle of a standing foot, and of the lowest joint of a lying body."""


class _Feet(NamedTuple):
    soles: Marks
    """(T, 2, 3) points under the ankle (`heel`) and the ball (`toe`), which are at zero in a flat stance."""
    rotation: np.ndarray


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _length(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(a - b, axis=-1)))


def _frame(up: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Rotation matrices with y along `left`, and z as near `up` as that allows."""
    y = _unit(left)
    x = _unit(np.cross(y, up))
    return np.stack([x, y, np.cross(x, y)], -1)


def retarget(motion: HumanMotion, robot: Robot, name: str, box_height: float = 1.0) -> Clip:
    """A clip at the control rate that starts above the origin."""
    fps, (foot_room, arm_room) = 1 / robot.control_dt, robot.limb_room
    zero_pose = pose_robot(robot, robot.model.qpos0[None]).body_pos_w[0].astype(float)
    link = {
        part: zero_pose[robot.body_names.index(body)] - zero_pose[0]
        for part, body in {**robot.links, **robot.limb_links}.items()
    }
    leg_length = link["left_hip"][2] - link["left_foot"][2]
    # Contacts are found at the G1's size, for which their thresholds were chosen.
    marks, scale = _prepared(find_landmarks(motion), _LEG_SHARE * leg_length / robot.size, motion.fps, fps)
    flat = _flat_stance(marks, fps)
    origin = np.array([*marks["hip"][0].mean(0)[:2], _floor(marks, flat)])
    marks = {part: points - origin for part, points in marks.items()}
    feet = _feet(marks, flat)
    scene = (
        infer_boxes(feet.soles, marks, fps) if motion.boxes is None else _moved(motion.boxes, scale, origin)
    )
    contacts = find_contacts(*feet, marks, scene, fps)
    stretch = Stretch(contacts, robot.size, box_height, fps)
    marks, feet = stretch.marks(marks), feet._replace(soles=stretch.marks(feet.soles))
    scene, contacts = stretch.scene(scene), stretch.contacts()

    problem = PathProblem(robot, len(flat), scene)
    for word, weight in _POSTURE_WEIGHT.items():
        problem.posture_weight[:, problem.joints(word)] = weight
    hips = marks["hip"].mean(1)
    trunk = _unit(marks["shoulder"].mean(1) - hips)
    torso = _frame(trunk, marks["shoulder"][:, 0] - marks["shoulder"][:, 1])
    pelvis = _frame(trunk + 0.4 * _UP * trunk[:, 2:].clip(0), marks["hip"][:, 0] - marks["hip"][:, 1])
    pelvis_position = hips - pelvis @ (link["left_hip"] * (1, 0, 1))
    problem.place(robot.links["pelvis"], pelvis_position, 7.0)
    problem.orient(robot.links["pelvis"], pelvis, 1.3)
    problem.orient(robot.links["torso"], torso, 1.7)
    problem.support(
        "seat", pelvis_position + pelvis @ robot.contact_points["seat"].centre, 0.0, *contacts["seat"]
    )
    for index, (side, outward) in enumerate(SIDES.items()):
        _add_foot(problem, side, feet, contacts)
        knee = marks["knee"][:, index] + pelvis[..., 1] * outward * foot_room
        problem.support(f"{side}_knee", knee, 1.0, *contacts[f"{side}_knee"])
        shoulder, elbow, wrist = (link[f"{side}_{part}"] for part in ("shoulder", "elbow", "hand"))
        joints = [pelvis_position + pelvis @ link["torso"] + torso @ (shoulder - link["torso"])]
        for start, end, bone in (("shoulder", "elbow", elbow - shoulder), ("elbow", "wrist", wrist - elbow)):
            along = _unit(marks[end][:, index] - marks[start][:, index])
            room = torso[..., 1] * outward * arm_room * (-np.vecdot(along, trunk)).clip(0)[:, None]
            joints.append(joints[-1] + _unit(along + room) * np.linalg.norm(bone))
        problem.place(robot.limb_links[f"{side}_elbow"], joints[1], 3.0)
        hand = contacts[f"{side}_hand"]
        # A hand that bears weight goes where the human's was, and lies flat.
        bearing = gaussian_filter1d(hand.planted.astype(float), 5, mode="nearest").clip(0, 0.5)[:, None] * 2
        problem.support(
            f"{side}_hand", joints[2] + bearing * (marks["wrist"][:, index] - joints[2]), 3.0, *hand
        )
        problem.aim(robot.links[f"{side}_hand"], 0, _unit(np.cross(torso[..., 1], _UP)), 1.5 * bearing[:, 0])

    if robot.is_character:
        _keep_balance(problem, marks, feet, fps)

    quat = Rotation.from_matrix(pelvis[0]).as_quat(scalar_first=True)
    qpos = problem.solve(np.concatenate([pelvis_position[0] + 0.1 * _UP, quat, robot.default_joint_pos]))
    return Clip(qpos, fps, name, robot_name=robot.name, boxes=scene, contacts=problem.planted)


def _keep_balance(problem: PathProblem, marks: Marks, feet: _Feet, fps: float) -> None:
    """SOMA's trunk is heavy in front and its feet are short, so a human's stoop would topple it."""
    on_feet = problem.planted[:, :2].all(1) & ~problem.planted[:, 4:].any(1)
    still = gaussian_filter1d(1.0 * (on_feet & (speed(marks["hip"].mean(1)[:, :2], fps) < 0.5)), 0.15 * fps)
    middle = (marks["ankle"] + _WEIGHT_AHEAD * feet.rotation[..., 0]).mean(1)
    apart = np.linalg.norm(marks["ankle"][:, 0] - marks["ankle"][:, 1], axis=-1)
    # Between feet that are far apart, the weight may be anywhere.
    problem.balance(middle[:, :2], 25 * still**2 * np.interp(apart, (0.35, 0.6), (1, 0.2)))


def _moved(boxes: Scene, scale: float, origin: np.ndarray) -> Scene:
    """The source's boxes at the robot's size. One whose top is the floor is the ground itself."""
    moved = [
        Box(tuple(scale * np.array(box.center) - origin), tuple(scale * np.array(box.size)), box.heading)
        for box in boxes
    ]
    return tuple(box for box in moved if box.top > _JOINT_OVER_FLOOR)


def _prepared(marks: Marks, leg_length: float, fps: float, new_fps: float) -> tuple[Marks, float]:
    """Landmarks at the robot's size and rate, without glitches and jitter; and the scale applied."""
    human_leg = _length(marks["hip"], marks["knee"]) + _length(marks["knee"], marks["ankle"])
    if not human_leg > 0 or _length(*marks["hip"].swapaxes(0, 1)) == 0:
        raise MotionError("the skeleton's legs or hips have no length")
    points = np.stack(list(marks.values()), 1) * (leg_length / human_leg)
    # Captures often open with a T-pose or a few frames from elsewhere.
    pad = round(0.1 * fps) + 1
    opening = np.linalg.norm(np.diff(points[: pad + 1], axis=0), axis=-1).max((1, 2)) * fps
    points = points[np.flatnonzero(opening > _GLITCH_SPEED).max(initial=-1) + 1 :]
    if (len(points) - 1) / fps < 0.1:
        raise MotionError("a motion needs at least 0.1 s of usable frames")
    points = median_filter(points, size=3, axes=(0,), mode="nearest")
    # An odd reflection at the ends keeps their velocity through the smoothing.
    padded = np.pad(points, [(pad, pad), (0, 0), (0, 0), (0, 0)], "reflect", reflect_type="odd")
    points = resample(gaussian_filter1d(padded, 0.018 * fps, axis=0)[pad:-pad], fps, new_fps)
    return dict(zip(marks, points.swapaxes(0, 1), strict=True)), leg_length / human_leg


def _flat_stance(marks: Marks, fps: float) -> np.ndarray:
    """(T, 2): each foot's slowest, lowest frames, which show how its joints sit when it stands flat."""
    ankle, shin = marks["ankle"], _unit(marks["knee"] - marks["ankle"])
    unrest = speed(ankle, fps) + speed(marks["toe"], fps) + 10 * ankle[..., 2] + 10 * (shin[..., 2] < 0.5)
    return unrest <= np.minimum(np.percentile(unrest, 15, axis=0), unrest.min(0) + 0.6)


def _at_rest(values: np.ndarray, flat: np.ndarray) -> np.ndarray:
    return np.nanmedian(np.where(flat, values, np.nan), 0)


def _stands(marks: Marks, flat: np.ndarray) -> np.ndarray:
    """Whether each foot ever stands."""
    return _at_rest(_unit(marks["knee"] - marks["ankle"])[..., 2], flat) > 0.5


def _floor(marks: Marks, flat: np.ndarray) -> float:
    if _stands(marks, flat).any():
        return float(_at_rest(marks["ankle"][..., 2], flat).min()) - _JOINT_OVER_FLOOR
    return float(np.median(np.concatenate(list(marks.values()), 1)[..., 2].min(1))) - _JOINT_OVER_FLOOR / 2


def _feet(marks: Marks, flat: np.ndarray) -> _Feet:
    ankle, toe = marks["ankle"], marks["toe"]
    # A foot that never stands on the floor gets the proportions of an average one.
    stands = _stands(marks, flat) & (_at_rest(ankle[..., 2], flat) < 0.08)
    pointing = _unit(toe - ankle)
    rest_pitch = np.where(stands, np.arcsin(-_at_rest(pointing[..., 2], flat)).clip(0, 0.7), 0.35)[:, None]
    soles = {
        "heel": ankle - np.where(stands, _at_rest(ankle[..., 2], flat), _JOINT_OVER_FLOOR)[:, None] * _UP,
        "toe": toe - np.where(stands, _at_rest(toe[..., 2], flat), 0.01)[:, None] * _UP,
    }
    shin = _unit(marks["knee"] - ankle)
    left = _unit(np.cross(shin, pointing))
    left[..., 2] *= (1.5 - 2 * shin[..., 2]).clip(0, 1)  # Under an upright shin, the sole is level across.
    left = _unit(left)
    forward = pointing * np.cos(rest_pitch) + np.cross(pointing, left) * np.sin(rest_pitch)
    return _Feet(soles, _frame(np.cross(forward, left), left))


def _add_foot(problem: PathProblem, side: str, feet: _Feet, contacts: dict[str, Contact]) -> None:
    robot, index = problem.robot, list(SIDES).index(side)
    rotation, heel, toe = feet.rotation[:, index], feet.soles["heel"][:, index], feet.soles["toe"][:, index]
    ankle = heel + _JOINT_OVER_FLOOR * _UP + rotation[..., 1] * SIDES[side] * robot.limb_room[0]
    ends = {
        name: ankle + rotation @ robot.contact_points[name].centre for name in (f"{side}_heel", f"{side}_toe")
    }
    # The robot's foot is longer and does not bend: its lower end takes the height of the human's.
    lowest = np.minimum(heel[:, 2], toe[:, 2]).clip(surface_below(problem.scene, toe))
    rise = (lowest - np.min([end[:, 2] for end in ends.values()], 0))[:, None] * _UP
    for name, end in ends.items():
        problem.support(name, end + rise, 10.0, *contacts[name])
    problem.aim(robot.links[f"{side}_foot"], 1, rotation[..., 1], 2.0)
