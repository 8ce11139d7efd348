"""Opens whatever `motions=` may be: clips, files, folders, a pack, or the built-in motions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from metatron_envs.files import asset
from metatron_envs.motions.clip import Clip, MotionError
from metatron_envs.motions.library import MotionLibrary
from metatron_envs.motions.packs import PACK_INDEX, Pack
from metatron_envs.robots import Robot

BUILT_IN = "builtin"
"""As a source: the motions that ship with the library."""


MotionSource: TypeAlias = "str | Path | Clip | MotionLibrary | Sequence[str | Path | Clip] | None"


def open_motions(
    source: MotionSource, robot: Robot, mirror: bool = False, shard: tuple[int, int] = (0, 1)
) -> MotionLibrary:
    only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if isinstance(only, str | Path) and Path(only, PACK_INDEX).is_file():
        return Pack(Path(only), robot, mirror, shard)
    if isinstance(source, MotionLibrary) and not mirror and shard[1] == 1:
        return source
    parts = _clips_and_files(source, robot)
    parts = parts[shard[0] :: shard[1]] if len(parts) >= shard[1] else parts
    clips = [part if isinstance(part, Clip) else Clip.load(part) for part in parts]
    return MotionLibrary(clips + [clip.mirrored() for clip in clips if mirror], robot)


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
