"""A library whose tables lie on disk and are memory-mapped, so that it opens at once at any size."""

from __future__ import annotations

import dataclasses
import functools
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.checks import check_version
from metatron_envs.motions.clip import Clip, MotionError
from metatron_envs.motions.library import MotionLibrary, check_robot
from metatron_envs.motions.tabulating import clip_tables
from metatron_envs.physics.scene import Box
from metatron_envs.prompts.motion_tables import MotionTables
from metatron_envs.robots import Robot

FORMAT_VERSION = 1
PACK_INDEX = "pack.json"


def write_pack(files: Sequence[Path], robot: Robot, out: Path) -> int:
    """The clips and then their mirrors, with one clip in memory at a time. Returns the frames written."""
    if out.exists():
        raise ValueError(f"{out} exists; choose a new folder for --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(prefix=f".{out.name}.", dir=out.parent))
    try:
        frames = _write(_with_mirrors(files, robot), robot, partial)
        partial.chmod(0o755)
        partial.rename(out)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return frames


def _with_mirrors(files: Sequence[Path], robot: Robot) -> Iterator[Clip]:
    for mirrored in (False, True):
        for file in files:
            (clip,) = MotionLibrary([Clip.load(file)], robot).clips
            yield clip.mirrored() if mirrored else clip


def _write(clips: Iterable[Clip], robot: Robot, folder: Path) -> int:
    entries, layout, frames = list[dict[str, Any]](), {}, 0
    for clip in clips:
        frames += len(clip.qpos)
        for name, rows in clip_tables(clip, len(entries), frames - 1)._asdict().items():
            layout[name] = (rows.dtype.str, rows.shape[1:])
            with (folder / f"{name}.bin").open("ab") as file:
                file.write(rows.tobytes())
        boxes = [dataclasses.asdict(box) for box in clip.boxes]
        entries.append(
            {"name": clip.name, "category": clip.category, "frames": len(clip.qpos), "boxes": boxes}
        )
    index = {"version": FORMAT_VERSION, "robot": robot.name, "tables": layout, "clips": entries}
    (folder / PACK_INDEX).write_text(json.dumps(index))
    return frames


class _Clips(Sequence[Clip]):
    """Each is read when it is asked for."""

    def __init__(self, pack: Pack, entries: list[dict[str, Any]]) -> None:
        self._pack, self._entries, self._ends = pack, entries, np.cumsum(pack.lengths)

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        entry, end, robot = self._entries[index], self._ends[index], self._pack.robot
        qpos, boxes = self._pack.tables.qpos[end - entry["frames"] : end], self._pack.scenes[index]
        return Clip(qpos, 1 / robot.control_dt, entry["name"], entry["category"], robot.name, boxes)


class Pack(MotionLibrary):
    """A shard maps the whole of it, and starts episodes only in its own clips."""

    def __init__(self, path: Path, robot: Robot, mirror: bool, shard: tuple[int, int]) -> None:
        self._path, self.robot, self._mirror, self._shard = path, robot, mirror, shard
        try:
            index = json.loads((path / PACK_INDEX).read_text())
            check_version("it", index["version"], FORMAT_VERSION)
            check_robot(str(path), index["robot"], robot)
            entries, self._layout = index["clips"][: len(index["clips"]) // (2 - mirror)], index["tables"]
            self.lengths = np.array([entry["frames"] for entry in entries])
            self.scenes = [tuple(Box(**box) for box in entry["boxes"]) for entry in entries]
            self.clips = _Clips(self, entries)
            self.tables  # noqa: B018  # So that a short file shows now.
        except (KeyError, TypeError, ValueError, OSError) as error:
            raise MotionError(f"{path} is not a usable pack: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Pack, (self._path, self.robot, self._mirror, self._shard)

    @functools.cached_property
    def tables(self) -> MotionTables:
        def mapped(name: str) -> np.ndarray:
            dtype, shape = self._layout[name]
            if np.dtype(dtype).kind not in "bif":
                raise ValueError(f"{name} holds {dtype}, not numbers")
            return np.memmap(self._path / f"{name}.bin", dtype, "r", shape=(self.frame_count, *shape))

        return MotionTables(*map(mapped, MotionTables._fields))

    def frames_left(self) -> np.ndarray:
        index, count = self._shard
        mine = (np.arange(len(self.lengths)) % count == index) | (len(self.lengths) < count)
        return np.where(np.repeat(mine, self.lengths), super().frames_left(), -1)
