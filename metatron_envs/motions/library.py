"""Many clips as one set of per-frame tables, so that a batch reads its references in one lookup."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from metatron_envs.motions.clip import Clip, MotionError
from metatron_envs.motions.tabulating import clip_tables
from metatron_envs.physics.scene import scene_rows
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.robots import Robot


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
