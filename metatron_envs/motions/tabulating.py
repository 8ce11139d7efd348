"""What follows from a clip, frame by frame."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metatron_envs.arrays import Array
from metatron_envs.geometry import direction, from_complex, norm, pose_heading
from metatron_envs.motions.clip import Clip, key_frames
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.prompts.streams import VELOCITY_HORIZON
from metatron_envs.robots.posing import pose_robot, standing_poses

_BUSY_DISTANCE, _BUSY_SECONDS = 0.2, 0.7
_REST_SPEED, _REST_SECONDS = 0.04, 0.4


def clip_tables(clip: Clip, index: int, last_frame: int) -> MotionTables:
    posed, frames = pose_robot(clip.robot, clip.qpos), np.arange(len(clip.qpos))
    poses_w, first_frame = posed.poses_w, last_frame - frames[-1]
    canonical, key_velocity_h = key_frames(poses_w, posed.lowest_point, clip.fps)
    later = np.minimum(frames + round(VELOCITY_HORIZON * clip.fps), frames[-1])
    earlier, torso = np.minimum(frames, later - 1), poses_w[:, 1, 0, :2]
    travel_w = ((torso[later] - torso[earlier]) * (clip.fps / (later - earlier))[:, None]).astype(np.float32)
    return MotionTables(
        qpos=clip.qpos,
        qvel=clip.qvel(),
        poses_w=poses_w,
        body_pos_w=posed.body_pos_w,
        canonical=canonical,
        key_velocity_h=key_velocity_h,
        torso_direction_w=from_complex(direction(pose_heading(poses_w[:, 1]))),
        travel_w=travel_w,
        cruise=_cruise(clip, travel_w, canonical[:, 0, 0, 2]),
        hands_busy=_hands_busy(clip, canonical),
        next_rest=first_frame + _next_rest(clip, key_velocity_h),
        clip=np.full(len(frames), index),
        first_frame=np.full(len(frames), first_frame),
        last_frame=np.full(len(frames), last_frame),
    )


def _cruise(clip: Clip, travel_w: np.ndarray, height: np.ndarray) -> np.ndarray:
    cruise = np.column_stack([travel_w, np.full_like(height, np.percentile(height, 70))])
    if clip.boxes:  # A pause at a ledge is the policy's own idea: it is still asked to walk on.
        way = travel_w.sum(0)
        cruise[:, :2] = way / (norm(way) + 1e-9) * np.percentile(norm(travel_w), 75)
    return cruise


def _windows(rows: np.ndarray, before: int, after: int) -> Array:
    """Each frame's neighbours, along a new last axis."""
    padded = rows[np.arange(-before, len(rows) + after).clip(0, len(rows) - 1)]
    return sliding_window_view(padded, before + after + 1, 0)


def _hands_busy(clip: Clip, canonical: np.ndarray) -> np.ndarray:
    standing, reach = standing_poses(clip.robot)[1:, 0], round(_BUSY_SECONDS * clip.fps)
    away = norm(canonical[:, 1:3, 0] - canonical[:, :1, 0] - (standing[1:3] - standing[0])) > _BUSY_DISTANCE
    return _windows(away, reach, reach).any(-1)


def _next_rest(clip: Clip, key_velocity_h: np.ndarray) -> np.ndarray:
    span, frames = round(_REST_SECONDS * clip.fps), np.arange(len(key_velocity_h))
    pause_begins = _windows(norm(key_velocity_h).max(1) < _REST_SPEED, 0, span).all(-1)
    # A pause is left a moment early, so that a goal appears before the motion towards it.
    resting = _windows(pause_begins, 3 * span // 4, 0).any(-1)
    return np.minimum.accumulate(np.where(resting, frames, frames[-1])[::-1])[::-1]
