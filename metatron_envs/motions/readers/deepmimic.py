"""Reads DeepMimic's JSON motions for its humanoid."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import FPS_RANGE, MotionError
from metatron_envs.motions.readers.fields import Fields
from metatron_envs.motions.readers.text import euler_matrices, read_text
from metatron_envs.motions.source import HumanMotion, chain_positions

# Name, parent, numbers in a frame (a wxyz quaternion, an angle about Z, or none), and the offset
# in metres with X forward, Y up and Z right.
_JOINTS = [
    ("root", "", 4, (0, 0, 0)),
    ("chest", "root", 4, (0, 0.236, 0)),
    ("neck", "chest", 4, (0, 0.224, 0)),
] + [
    joint
    for side, sign in (("right", 1), ("left", -1))
    for joint in (
        (f"{side}_hip", "root", 4, (0, 0, 0.085 * sign)),
        (f"{side}_knee", f"{side}_hip", 1, (0, -0.422, 0)),
        (f"{side}_ankle", f"{side}_knee", 4, (0, -0.41, 0)),
        (f"{side}_toe", f"{side}_ankle", 0, (0.13, -0.05, 0)),
        (f"{side}_shoulder", "chest", 4, (-0.024, 0.244, 0.183 * sign)),
        (f"{side}_elbow", f"{side}_shoulder", 1, (0, -0.275, 0)),
        (f"{side}_wrist", f"{side}_elbow", 0, (0, -0.259, 0)),
    )
]
_WIDTH = 44


def read_deepmimic(path: Path) -> HumanMotion:
    try:
        frames = Fields(path, json.loads(read_text(path))).frames("Frames", _WIDTH)
    except MotionError:
        raise
    except (ValueError, RecursionError) as error:
        raise MotionError(f"{path} is not a DeepMimic motion: {error}") from error
    durations = frames[:-1, 0]
    if len(frames) < 2 or not ((durations >= 1 / FPS_RANGE[1]) & (durations <= 1 / FPS_RANGE[0])).all():
        raise MotionError(f"{path} needs 2 or more frames, each but the last with a plausible duration")
    turns, column = [], 4
    for name, _, size, _ in _JOINTS:
        values, column = frames[:, column : column + size], column + size
        if size == 4 and (np.linalg.norm(values, axis=1) < 0.5).any():
            raise MotionError(f"{path}: {name} has a rotation that is no unit quaternion")
        turn = Rotation.from_quat(values, scalar_first=True).as_matrix() if size == 4 else None
        turns.append(euler_matrices("z" * size, values, degrees=False) if turn is None else turn)
    names = [name for name, *_ in _JOINTS]
    parents = [names.index(parent) if parent else -1 for _, parent, *_ in _JOINTS]
    positions = chain_positions(
        parents, [frames[:, 1:4], *(np.array(joint[3]) for joint in _JOINTS[1:])], turns
    )
    # Each frame has a duration of its own.
    times = np.concatenate([[0], np.cumsum(durations)])
    even = make_interp_spline(times, positions, k=1)(np.linspace(0, times[-1], len(times)))
    return HumanMotion(names, parents, even, len(durations) / times[-1], up="y")
