"""Human motion as the readers deliver it, and the steps they share."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import LARGEST_FILE, MotionError


@dataclasses.dataclass(frozen=True)
class HumanMotion:
    """Joint positions in the file's own units and axes."""

    names: list[str]
    parents: list[int]
    """-1 for the root; every parent comes before its children."""
    positions: np.ndarray
    """(T, joints, 3)"""
    fps: float


def numbered_lines(path: Path) -> list[tuple[int, list[str]]]:
    """The words of each line that has any."""
    if path.stat().st_size > LARGEST_FILE:
        raise MotionError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = [(number, words) for number, line in enumerate(text.split("\n"), 1) if (words := line.split())]
    if not lines:
        raise MotionError(f"{path} is empty")
    return lines


def parse_numbers(path: Path, line: int, words: list[str], count: int) -> np.ndarray:
    if len(words) != count:
        raise MotionError(f"{path}, line {line}: expected {count} numbers; found {len(words)}")
    try:
        numbers = np.array(words, float)
    except ValueError as error:
        raise MotionError(f"{path}, line {line}: {error}") from None
    if not np.isfinite(numbers).all():
        raise MotionError(f"{path}, line {line}: NaN or infinity")
    return numbers


def parse_rows(path: Path, rows: list[tuple[int, list[str]]], count: int) -> np.ndarray:
    """(len(rows), count), in one call where all is well, and line by line to name a fault."""
    try:
        numbers = np.array([words for _, words in rows], float).reshape(len(rows), count)
        if np.isfinite(numbers).all():
            return numbers
    except ValueError:
        pass
    return np.array([parse_numbers(path, line, words, count) for line, words in rows])


def euler_matrices(axes: str, angles: np.ndarray, degrees: bool = True) -> np.ndarray:
    """(T, 3, 3) from (T, len(axes)) angles. Upper-case axes are intrinsic, lower-case extrinsic."""
    if not axes:
        return np.broadcast_to(np.eye(3), (len(angles), 3, 3))
    return Rotation.from_euler(axes, angles, degrees=degrees).as_matrix()
