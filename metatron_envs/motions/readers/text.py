"""The steps that the readers of text formats share."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import MotionError

Lines = list[tuple[int, list[str]]]
"""The number and the words of each line that has any."""


def read_text(path: Path) -> str:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not text.strip():
        raise MotionError(f"{path} is empty")
    if "\0" in text:
        raise MotionError(f"{path} is not UTF-8 text; if it is UTF-16, save it again as UTF-8")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return ((number, words) for number, line in lines if (words := line.split()))


def table_rows(path: Path, text: str) -> Lines:
    """Cells between semicolons, commas or tabs, whichever the first line has."""
    first, rows = text.lstrip().partition("\n")[0], []
    delimiter = next((mark for mark in ";," if mark in first), "\t")
    try:
        for number, cells in enumerate(
            csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True), 1
        ):
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((number, cells))
    except csv.Error as error:
        raise MotionError(f"{path}: {error}") from error
    return rows


def parse_numbers(path: Path, line: int, words: Sequence[str], count: int) -> np.ndarray:
    if len(words) != count:
        raise MotionError(f"{path}, line {line}: expected {count} numbers; found {len(words)}")
    try:
        numbers = np.array(words, float)
    except ValueError as error:
        raise MotionError(f"{path}, line {line}: {error}") from None
    if not np.isfinite(numbers).all():
        raise MotionError(f"{path}, line {line}: NaN or infinity")
    return numbers


def parse_rows(path: Path, rows: Sequence[tuple[int, Sequence[str]]], count: int) -> np.ndarray:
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
