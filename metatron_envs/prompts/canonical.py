"""Poses freed of their place in the world."""

from __future__ import annotations

from metatron_envs.arrays import Array
from metatron_envs.geometry import heading_rotation, pose_heading


def canonicalize(poses_w: Array, lowest_point: Array) -> Array:
    """(..., 5, 3, 3) key-body poses, relative to their own torso's place and heading.

    Heights are measured from `lowest_point`, the (...,) height of the body's lowest point.
    """
    torso = poses_w[..., 0, :, :]
    moved = poses_w + 0
    moved[..., 0, :2] -= torso[..., None, 0, :2]
    moved[..., 0, 2] -= lowest_point[..., None]
    return moved @ heading_rotation(pose_heading(torso))[..., None, :, :]
