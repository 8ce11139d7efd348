"""Reads a robot's motion from CSV: Unitree and LAFAN1 (xyzw), Kimodo (wxyz) and BONES-SEED."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from metatron_envs.motions.clip import MotionError
from metatron_envs.motions.readers.fields import XYZW_TO_WXYZ, asked_fps, check_joint_count, joint_order
from metatron_envs.motions.readers.text import Lines, parse_rows, read_text, table_rows
from metatron_envs.motions.source import RobotMotion
from metatron_envs.robots import Robot

_BONES_ROOT = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "xyz"]
_BONES_FPS = 120.0
_STARTS_LIKE_A_NUMBER = re.compile(r"[-+]?(\.?\d|nan$|inf)", re.IGNORECASE)


def _rows(path: Path) -> Lines:
    rows = table_rows(path, read_text(path))
    if not rows or len(rows[0][1]) < 8:
        found = f"line {rows[0][0]} has {len(rows[0][1])} columns" if rows else "it has no rows"
        raise MotionError(f"{path} is no motion table: {found}; remove any title, and use commas")
    return rows


def read_csv(path: Path, robot: Robot, fps: float | None, format: str) -> RobotMotion:
    rows = _rows(path)
    first = rows[0][1]
    header = [] if any(map(_STARTS_LIKE_A_NUMBER.match, first)) else [name.lower() for name in first]
    if first == [str(index) for index in range(len(first))]:  # The column numbers that pandas writes.
        rows = rows[1:]
    table = parse_rows(path, rows[1:] if header else rows, len(first))
    if set(_BONES_ROOT) <= set(header):
        root = table[:, [header.index(name) for name in _BONES_ROOT]]
        quat = Rotation.from_euler("xyz", root[:, 3:], degrees=True).as_quat(scalar_first=True)
        joints = np.radians(table[:, joint_order(path, robot, header)])
        return RobotMotion(np.hstack([root[:, :3] / 100, quat, joints]), fps or _BONES_FPS)

    named = any(re.search("hip|knee|elbow", name) for name in header)
    joint_columns = joint_order(path, robot, header) if named else list(range(7, len(first)))
    check_joint_count(path, robot, len(joint_columns))
    root_columns = [index for index in range(len(first)) if index not in joint_columns]
    if len(root_columns) != 7:
        raise MotionError(f"{path} needs 7 columns for the root beside its joints; found {len(root_columns)}")
    position, quat = _root(
        path, table[:, root_columns], [header[index] for index in root_columns if header], format
    )
    fps = asked_fps(path, fps, "LAFAN1 and Kimodo: 30")
    return RobotMotion(np.hstack([position, quat, table[:, joint_columns]]), fps)


def _root(path: Path, root: np.ndarray, names: list[str], format: str) -> tuple[np.ndarray, np.ndarray]:
    """Position and wxyz quaternion, by column names that end in an axis, and else by the format."""
    in_quat = [re.search(r"rot|quat|ori|q_?[wxyz]$", name) is not None for name in names]
    labels = [("q" if is_quat else "") + name[-1:] for name, is_quat in zip(names, in_quat, strict=True)]
    wanted = ["x", "y", "z", "qw", "qx", "qy", "qz"]
    if sorted(labels) == sorted(wanted):
        root = root[:, [labels.index(label) for label in wanted]]
        return root[:, :3], root[:, 3:]
    if format == "csv":
        raise MotionError(
            f"{path} does not name the order of its quaternion; pass --format unitree-csv (xyzw, also LAFAN1)"
            " or --format kimodo-csv (wxyz)"
        )
    return root[:, :3], root[:, 3:][:, XYZW_TO_WXYZ] if format == "unitree-csv" else root[:, 3:]
