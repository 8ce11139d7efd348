"""One motion of one robot, and its file format."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.checks import check_number, check_version
from metatron_envs.files import atomic_path
from metatron_envs.geometry import heading_rotation, pose_heading, quat_multiply
from metatron_envs.physics.scene import Box, Scene
from metatron_envs.prompts import canonicalize
from metatron_envs.prompts.streams import STYLE_FRAMES
from metatron_envs.robots import Robot, get_robot
from metatron_envs.robots.description import mirror_order
from metatron_envs.robots.posing import pose_robot

FORMAT_VERSION = 1
LARGEST_FILE = 512 * 2**20
"""Bytes, for any motion file, once unpacked."""
MOST_BOXES = 16
FPS_RANGE = (1.0, 2000.0)


class MotionError(ValueError):
    """A motion file or clip that cannot be used. The message names the place and the cause."""


def resample(rows: np.ndarray, fps: float, new_fps: float) -> np.ndarray:
    """Linear interpolation along the first axis, keeping the duration to within a frame."""
    position = np.arange(int((len(rows) - 1) * new_fps / fps + 1e-6) + 1) * (fps / new_fps)
    before = np.minimum(position.astype(int), len(rows) - 2)
    weight = (position - before).reshape(-1, *[1] * (rows.ndim - 1))
    return rows[before] * (1 - weight) + rows[before + 1] * weight


@dataclasses.dataclass(frozen=True, eq=False)
class Clip:
    qpos: np.ndarray
    """(T, 7 + joints): pelvis position, pelvis quaternion (wxyz), joint angles."""
    fps: float
    name: str = "clip"
    category: str = "uncategorised"
    robot_name: str = "g1"
    boxes: Scene = ()
    """The furniture that the motion uses."""
    contacts: np.ndarray | None = None
    """(T, len(robot.contact_points)) booleans: which points are planted, where that is known."""

    def __post_init__(self) -> None:
        check_number("fps", self.fps, *FPS_RANGE)
        qpos, width = np.array(self.qpos, np.float32), 7 + self.robot.joint_count
        if qpos.ndim != 2 or qpos.shape[1] != width or len(qpos) < 2:
            raise MotionError(f"{self.name}: qpos must have shape (2 or more, {width}); got {qpos.shape}")
        if not np.isfinite(qpos).all():
            raise MotionError(
                f"{self.name}: NaN or infinity in frame {np.argwhere(~np.isfinite(qpos))[0, 0]}"
            )
        quat = qpos[:, 3:7]
        length = np.linalg.norm(quat, axis=1)
        if (wrong := np.abs(length - 1) > 0.1).any():
            raise MotionError(f"{self.name}: frame {wrong.argmax()} has no unit quaternion in columns 3 to 6")
        quat /= np.where(np.abs(length - 1) > 1e-6, length, 1)[:, None]
        # q and -q are one rotation, but interpolation needs neighbours of one sign.
        quat[1:] *= np.cumprod(np.where((quat[1:] * quat[:-1]).sum(1) < 0, -1, 1))[:, None]
        object.__setattr__(self, "qpos", qpos)
        object.__setattr__(self, "boxes", tuple(self.boxes))
        if len(self.boxes) > MOST_BOXES:
            raise MotionError(f"{self.name} has {len(self.boxes)} boxes, and the limit is {MOST_BOXES}")
        shape = (len(qpos), len(self.robot.contact_points))
        if self.contacts is not None and (self.contacts.shape != shape or self.contacts.dtype != bool):
            raise MotionError(f"{self.name}: contacts must be booleans of shape {shape}")

    @property
    def robot(self) -> Robot:
        return get_robot(self.robot_name)

    @property
    def seconds(self) -> float:
        return (len(self.qpos) - 1) / self.fps

    def qvel(self) -> np.ndarray:
        """(T, 6 + joints) by central differences, in MuJoCo's frames."""
        rate = np.gradient(self.qpos, axis=0) * np.float32(self.fps)
        spin_b = (
            2 * quat_multiply(self.qpos[:, 3:7] * np.array([1, -1, -1, -1], np.float32), rate[:, 3:7])[:, 1:]
        )
        return np.hstack([rate[:, :3], spin_b, rate[:, 7:]])

    def at_rate(self, fps: float) -> Clip:
        if fps == self.fps:
            return self
        qpos = resample(self.qpos, self.fps, fps)
        qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
        contacts = None if self.contacts is None else resample(self.contacts, self.fps, fps) > 0.999
        return dataclasses.replace(self, qpos=qpos, fps=fps, contacts=contacts)

    def mirrored(self) -> Clip:
        """The motion reflected in the world's xz plane."""
        order, sign = self.robot.mirror_map
        qpos = np.hstack([self.qpos[:, :7] * (1, -1, 1, 1, -1, 1, -1), self.qpos[:, 7:][:, order] * sign])
        boxes = tuple(
            Box((x, -y, z), box.size, -box.heading) for box in self.boxes for x, y, z in [box.center]
        )
        contacts = (
            None if self.contacts is None else self.contacts[:, mirror_order(self.robot.contact_points)]
        )
        return dataclasses.replace(
            self, qpos=qpos, name=f"{self.name} (mirrored)", boxes=boxes, contacts=contacts
        )

    def key_frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Canonical (T, 5, 3, 3) poses, and (T, 5, 3) velocities in each frame's own heading."""
        posed = pose_robot(self.robot, self.qpos)
        return key_frames(posed.poses_w, posed.lowest_point, self.fps)

    def style_frames(self, count: int = STYLE_FRAMES) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced `key_frames`, for `Prompt.style(*clip.style_frames())`."""
        frames = ((np.arange(count) + 0.5) / count * len(self.qpos)).astype(int)
        poses, velocities = self.key_frames()
        return poses[frames], velocities[frames]

    def save(self, path: str | Path) -> None:
        metadata = {
            "format": "metatron-clip",
            "version": FORMAT_VERSION,
            "robot": self.robot_name,
            "joints": self.robot.joint_names,
            "fps": float(self.fps),
            "name": self.name,
            "category": self.category,
            "boxes": [dataclasses.asdict(box) for box in self.boxes],
        }
        known: dict[str, Any] = {} if self.contacts is None else {"contacts": self.contacts}
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, qpos=self.qpos, metadata=json.dumps(metadata), **known)

    @staticmethod
    def load(path: str | Path) -> Clip:
        with open_arrays(
            path, "a usable Metatron clip (`metatron motions import` converts other formats)"
        ) as arrays:
            metadata = json.loads(str(arrays["metadata"]))
            check_version("it", metadata["version"], FORMAT_VERSION)
            try:
                fps, name, category, robot = (metadata[key] for key in ("fps", "name", "category", "robot"))
                boxes = tuple(Box(**box) for box in metadata.get("boxes", ()))
                clip = Clip(arrays["qpos"], fps, name, category, robot, boxes, arrays.get("contacts"))
            except MotionError as error:
                raise MotionError(f"{path}: {error}") from None
            if tuple(metadata["joints"]) != clip.robot.joint_names:
                raise ValueError(f"its joints are not those of the {clip.robot_name}, in order")
        return clip


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
        raise ValueError(f"it unpacks to more than the limit of {LARGEST_FILE >> 20} MiB")


@contextlib.contextmanager
def open_arrays(path: str | Path, expected: str) -> Iterator[Mapping[str, np.ndarray]]:
    """An npz file's arrays, never its pickles. An error in the block is reported as the file's fault."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive)
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except MotionError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        NotImplementedError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        MemoryError,
    ) as error:
        raise MotionError(f"{path} is not {expected}: {error}") from error


def key_frames(poses_w: np.ndarray, lowest_point: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    key_poses = poses_w[:, 1:]
    velocity_w = np.gradient(key_poses[:, :, 0], axis=0) * np.float32(fps)
    return canonicalize(key_poses, lowest_point), velocity_w @ heading_rotation(pose_heading(key_poses[:, 0]))
