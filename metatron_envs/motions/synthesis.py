"""Walks made from the steering skill's own gait plan: the built-in motions."""

from __future__ import annotations

import numpy as np

from metatron_envs.geometry import direction, heading_quat, pose_heading
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.ik import LinkPath, solve_path
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import standing_poses
from metatron_envs.skills.gait import Gait

_ARM_SWING = 1.1
"""Radians of shoulder pitch for each metre by which the opposite foot leads."""


def _commands(rng: np.random.Generator, frames: int, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """Complex world velocity and facing for each frame: stands, straight walks, arcs and sharp turns."""
    velocity, facing = np.zeros(frames, np.complex64), np.zeros(frames, np.float32)
    frame, heading = round(rng.uniform(0.2, 0.8) * fps), 0.0
    while frame < frames:
        length = min(round(rng.uniform(1.5, 4.0) * fps), frames - frame)
        along, across = rng.uniform(-0.75, 1.65), rng.uniform(-0.6, 0.6)
        local = rng.choice([0, rng.uniform(0.6, 1.4), along + 1j * across], p=[0.2, 0.25, 0.55])
        turn = rng.choice(["none", "arc", "sharp"], p=[0.3, 0.15, 0.55])
        headings = (
            heading
            + {
                "none": np.zeros(length),
                "arc": rng.uniform(-1.2, 1.2) * np.arange(length) / fps,
                "sharp": np.full(length, rng.uniform(-np.pi, np.pi)),
            }[turn]
        )
        facing[frame : frame + length], velocity[frame : frame + length] = (
            headings,
            local * direction(headings),
        )
        frame, heading = frame + length, headings[-1]
    return velocity, facing


def synthesize_walk(robot: Robot, seed: int, seconds: float = 30.0) -> Clip:
    """A walk under random commands that starts from a stand."""
    gait, fps = Gait(), 1 / robot.control_dt
    velocity, facing = _commands(np.random.default_rng(seed), round(seconds * fps) + 1, fps)
    plan = gait.start(np.zeros(1, np.complex64), np.zeros(1, np.float32))
    steps = []
    for frame in range(len(facing)):
        plan, now = gait.step(plan, velocity[frame, None], facing[frame, None], robot.control_dt, np.zeros(1))
        steps.append(now[0, 0])
    poses = np.array(steps, float)
    poses[:, :, 0, 2] += standing_poses(robot)[[0, 4, 5], 0, 2]
    paths = {
        robot.links[body]: LinkPath(
            poses[:, index, 0], cost, heading_quat(pose_heading(poses[:, index])), 3.0
        )
        for index, (body, cost) in enumerate([("pelvis", 15.0), ("left_foot", 10.0), ("right_foot", 10.0)])
    }

    posture = np.tile(robot.default_joint_pos, (len(poses), 1))
    left_lead = ((poses[:, 1, 0] - poses[:, 2, 0]) * poses[:, 0, 1]).sum(1) / 2
    for side, lead in (("left", left_lead), ("right", -left_lead)):
        posture[:, robot.joint_names.index(f"{side}_shoulder_pitch_joint")] += _ARM_SWING * lead
        posture[:, robot.joint_names.index(f"{side}_elbow_joint")] += 0.5 * _ARM_SWING * lead
    is_leg = np.array([any(part in name for part in ("hip", "knee", "ankle")) for name in robot.joint_names])
    qpos = solve_path(robot, paths, posture, np.where(is_leg, 0.1, 2.0), fps)
    return Clip(qpos, fps, f"walk_{seed:03d}", "synthetic walk", robot.name)
