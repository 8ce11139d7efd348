"""Many clips as one set of per-frame tables, so that a batch reads its references in one lookup."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metatron_envs.arrays import Array, Namespace
from metatron_envs.files import asset
from metatron_envs.geometry import direction, from_complex, norm, pose_heading
from metatron_envs.motions.clip import Clip, MotionError, key_frames
from metatron_envs.physics.scene import scene_rows
from metatron_envs.prompts.sampling import VELOCITY_HORIZON
from metatron_envs.robots import Robot
from metatron_envs.robots.posing import pose_robot, standing_poses

BUILT_IN = "builtin"
"""As a source: the motions that ship with the library."""

PACK_INDEX = "pack.json"
_BUSY_DISTANCE, _BUSY_SECONDS = 0.2, 0.7
_REST_SPEED, _REST_SECONDS = 0.04, 0.4

MotionSource: TypeAlias = "str | Path | Clip | MotionLibrary | Sequence[str | Path | Clip] | None"


class MotionTables(NamedTuple):
    """One row for each frame of every clip, at the control rate."""

    qpos: Array
    qvel: Array
    poses_w: Array
    body_pos_w: Array
    canonical: Array
    key_velocity_h: Array
    torso_direction_w: Array
    travel_w: Array
    """The torso's mean planar velocity over the next half second."""
    cruise: Array
    """(frames, 3): the planar velocity and the torso height that one would ask for, to get this motion."""
    hands_busy: Array
    """(frames, 2): around now, the hand is away from where it hangs."""
    next_rest: Array
    """The next frame at which the body pauses."""
    clip: Array
    first_frame: Array
    last_frame: Array

    def on(self, xp: Namespace) -> MotionTables:
        return MotionTables(*map(xp.asarray, self))


class MotionLibrary:
    def __init__(self, clips: Sequence[Clip], robot: Robot) -> None:
        if not clips:
            raise MotionError("A motion library needs at least one clip")
        for clip in clips:
            check_robot(clip.name, clip.robot_name, robot)
        self.robot = robot
        self.clips: Sequence[Clip] = [clip.at_rate(1 / robot.control_dt) for clip in clips]
        self.lengths = np.array([len(clip.qpos) for clip in self.clips])
        """Frames in each clip."""
        self.scenes = [clip.boxes for clip in self.clips]

    @staticmethod
    def open(
        source: MotionSource, robot: Robot, mirror: bool = False, shard: tuple[int, int] = (0, 1)
    ) -> MotionLibrary:
        only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
        if isinstance(only, str | Path) and Path(only, PACK_INDEX).is_file():
            from metatron_envs.motions.packs import Pack

            return Pack(Path(only), robot, mirror, shard)
        if isinstance(source, MotionLibrary) and not mirror and shard[1] == 1:
            return source
        parts = _clips_and_files(source, robot)
        parts = parts[shard[0] :: shard[1]] if len(parts) >= shard[1] else parts
        clips = [part if isinstance(part, Clip) else Clip.load(part) for part in parts]
        return MotionLibrary(clips + [clip.mirrored() for clip in clips if mirror], robot)

    @property
    def frame_count(self) -> int:
        return int(self.lengths.sum())

    @property
    def longest(self) -> float:
        """Seconds."""
        return float(self.lengths.max() - 1) * self.robot.control_dt

    def frames_left(self) -> np.ndarray:
        """In its clip, for each frame; negative where no episode may start."""
        return np.repeat(np.cumsum(self.lengths) - 1, self.lengths) - np.arange(self.frame_count)

    @functools.cached_property
    def boxes(self) -> np.ndarray:
        """(clips, most boxes in one, 7), as `Start.boxes` takes them."""
        pool = max(map(len, self.scenes))
        return np.stack([scene_rows(scene, pool) for scene in self.scenes])

    @functools.cached_property
    def tables(self) -> MotionTables:
        ends = np.cumsum(self.lengths) - 1
        parts = [clip_tables(clip, index, ends[index]) for index, clip in enumerate(self.clips)]
        return MotionTables(
            *(np.ascontiguousarray(np.concatenate(table)) for table in zip(*parts, strict=True))
        )


def check_robot(name: str, robot_name: str, robot: Robot) -> None:
    if robot_name != robot.name:
        raise MotionError(f"{name} is a motion of the {robot_name}, not of the {robot.name}")


def _clips_and_files(source: MotionSource, robot: Robot) -> list[Clip | Path]:
    if source is None or source == BUILT_IN:
        source = asset("motions") / robot.name
    if isinstance(source, Clip):
        return [source]
    if isinstance(source, MotionLibrary):
        return list(source.clips)
    if isinstance(source, list | tuple):
        return [entry for part in source for entry in _clips_and_files(part, robot)]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"motions must be a path, a Clip or a list of those; got {source!r}")
    return list(clip_files(Path(source)))


def clip_files(path: Path) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"motions: no such file or folder: {path}")
    if (path / PACK_INDEX).is_file():
        raise MotionError(f"{path} is a pack, which must be the only source of motions")
    files = sorted(path.rglob("[!.]*.npz")) if path.is_dir() else [path]
    if not files:
        raise MotionError(
            f"{path} holds no clips (.npz). Convert motion capture with `metatron motions import`"
        )
    return files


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
