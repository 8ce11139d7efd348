"""Reads BVH files, including those with position channels on any joint."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path

import numpy as np

from metatron_envs.motions.clip import FPS_RANGE, MotionError
from metatron_envs.motions.readers.text import (
    Lines,
    euler_matrices,
    numbered_lines,
    parse_numbers,
    parse_rows,
)
from metatron_envs.motions.source import HumanMotion, chain_positions

_CHANNEL = re.compile("[xyz](position|rotation)")


@dataclasses.dataclass
class _Joint:
    name: str
    parent: int
    offset: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(3))
    channels: list[str] = dataclasses.field(default_factory=list)


def read_bvh(path: Path) -> HumanMotion:
    lines = list(numbered_lines(path))
    split = next((index for index, (_, words) in enumerate(lines) if words[0].upper() == "MOTION"), None)
    if lines[0][1][0].upper() != "HIERARCHY" or split is None:
        raise MotionError(f"{path} is not a whole BVH file: it needs a HIERARCHY and a MOTION section")
    joints = _read_hierarchy(path, lines[1:split])
    fps, frames = _read_frames(path, lines[split:], sum(len(joint.channels) for joint in joints))

    offsets, rotations, column = [], [], 0
    for joint in joints:
        values = frames[:, column : column + len(joint.channels)]
        column += len(joint.channels)
        offset = np.tile(joint.offset, (len(frames), 1))
        turns = [index for index, channel in enumerate(joint.channels) if channel.endswith("rotation")]
        for index, channel in enumerate(joint.channels):
            if index not in turns:  # Position channels replace the offset.
                offset[:, "xyz".index(channel[0])] = values[:, index]
        axes = "".join(joint.channels[index][0] for index in turns).upper()
        offsets.append(offset)
        rotations.append(euler_matrices(axes, values[:, turns]))
    parents = [joint.parent for joint in joints]
    return HumanMotion(
        [joint.name for joint in joints], parents, chain_positions(parents, offsets, rotations), fps
    )


def _read_hierarchy(path: Path, lines: Lines) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints: list[int] = []
    for line, words in lines:
        words = [word for word in words if word != "{"]
        keyword = words[0].upper() if words else ""
        if keyword == "ROOT" and not joints:
            joints.append(_Joint(" ".join(words[1:]), -1))
            open_joints.append(0)
        elif keyword and not open_joints:
            raise MotionError(f"{path}, line {line}: {words[0]!r} is outside the skeleton's one ROOT")
        elif keyword in ("JOINT", "END"):
            name = " ".join(words[1:]) if keyword == "JOINT" else f"{joints[open_joints[-1]].name}_end"
            joints.append(_Joint(name, open_joints[-1]))
            open_joints.append(len(joints) - 1)
        elif keyword == "OFFSET":
            joints[open_joints[-1]].offset = parse_numbers(path, line, words[1:], 3)
        elif keyword == "CHANNELS":
            channels = [word.lower() for word in words[2:]]
            if words[1:2] != [str(len(set(channels)))] or not all(map(_CHANNEL.fullmatch, channels)):
                raise MotionError(f"{path}, line {line}: cannot read {' '.join(words)!r}")
            joints[open_joints[-1]].channels = channels
        elif keyword == "}":
            open_joints.pop()
        elif keyword:
            raise MotionError(f"{path}, line {line}: unknown keyword {words[0]!r}")
    if open_joints or not joints:
        raise MotionError(f"{path}: the HIERARCHY section is empty, or lacks a closing brace")
    return joints


def _read_frames(path: Path, lines: Lines, width: int) -> tuple[float, np.ndarray]:
    header = " ".join(word for _, words in lines[1:3] for word in words)
    match = re.fullmatch(r"Frames ?: ?(\d+) Frame Time ?: ?(\S+)", header, re.IGNORECASE)
    if match is None:
        raise MotionError(
            f"{path}, line {lines[0][0]}: MOTION must be followed by 'Frames:' and 'Frame Time:'"
        )
    frame_time = parse_numbers(path, lines[2][0], [match[2]], 1)[0]
    if not 1 / FPS_RANGE[1] <= frame_time <= 1 / FPS_RANGE[0]:
        raise MotionError(f"{path}, line {lines[2][0]}: a frame time of {frame_time:g} s is not plausible")
    if len(lines) - 3 != int(match[1]):
        raise MotionError(
            f"{path}, line {lines[-1][0]}: found {len(lines) - 3} frames of the {match[1]} declared"
        )
    return 1 / frame_time, parse_rows(path, lines[3:], width)
