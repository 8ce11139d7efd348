"""Films episodes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

from metatron_envs.files import atomic_path
from metatron_policy.evaluation import Actor, make_for

FILM_FPS = 25
_SUFFIXES = (".mp4", ".mov", ".mkv")


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"A video's name must end in {', '.join(_SUFFIXES)}; got {path}")


def play(
    env_id: str, policy: Actor, seed: int, until: float = math.inf, /, **options: Any
) -> Iterator[np.ndarray]:
    """Run one episode, or its first `until` seconds. Yields any pictures at 25 a second."""
    with contextlib.closing(make_for(policy, env_id, 1, **options)) as env:
        observation, _ = env.reset(seed=seed)
        step, ended, rate = 0, False, env.metadata["render_fps"]
        while not ended:
            if env.render_mode == "rgb_array" and step * FILM_FPS % rate < FILM_FPS:
                yield env.render()[0]
            observation, _, terminated, truncated, _ = env.step(policy(observation))
            step, ended = step + 1, terminated[0] or truncated[0] or step >= until * rate


def write_video(path: Path, frames: Iterable[np.ndarray]) -> None:
    check_video_path(path)
    frames = iter(frames)
    first = next(frames)
    with atomic_path(path) as partial:
        size = (first.shape[1], first.shape[0])
        writer = imageio_ffmpeg.write_frames(
            str(partial.resolve()), size, fps=FILM_FPS, quality=7, macro_block_size=2
        )
        with contextlib.closing(writer):
            writer.send(None)
            writer.send(first)
            for frame in frames:
                writer.send(frame)
