"""The skeletons of formats that store no joint names."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Skeleton(NamedTuple):
    names: list[str]
    parents: list[int]


def _chains(*chains: str) -> Skeleton:
    """Each chain is a parent, then its line of descendants. Joints are numbered as they appear."""
    names, parents = [chains[0].split()[0]], [-1]
    for chain in chains:
        parent, *joints = chain.split()
        for joint in joints:
            parents.append(names.index(parent))
            names.append(parent := joint)
    return Skeleton(names, parents)


def _arm(side: str) -> str:
    return f"Chest {side}Shoulder {side}Arm {side}ForeArm {side}Hand"


def _leg(side: str) -> str:
    return f"Hips {side}Leg {side}Shin {side}Foot {side}ToeBase"


_SOMA_SPINE = "Hips Spine1 Spine2 Chest Neck1 Neck2 Head"
KIMODO_SOMA = _chains(
    f"{_SOMA_SPINE} Jaw",
    "Head LeftEye",
    "Head RightEye",
    f"{_arm('Left')} LeftThumbEnd",
    "LeftHand LeftMiddleEnd",
    f"{_arm('Right')} RightThumbEnd",
    "RightHand RightMiddleEnd",
    _leg("Left"),
    _leg("Right"),
)
PROTOMOTIONS_SOMA = _chains(_SOMA_SPINE, _arm("Right"), _arm("Left"), _leg("Right"), _leg("Left"))
HOLOSOMA = _chains(
    *(f"Hips {side}Arm {side}ForeArm {side}Hand" for side in ("Left", "Right")), _leg("Left"), _leg("Right")
)
HOLOSOMA_COLUMNS = [0, 6, 7, 8, 25, 26, 27, *range(43, 51)]
"""Where those joints are among the file's 53."""

# Name, parent, and offset in metres with X left, Y up and Z forward.
_SMPL = [
    ("pelvis", -1, (0, 0, 0)),
    ("left_hip", 0, (0.065, -0.09, -0.01)),
    ("right_hip", 0, (-0.065, -0.09, -0.01)),
    ("spine1", 0, (0, 0.115, -0.03)),
    ("left_knee", 1, (0.04, -0.38, 0)),
    ("right_knee", 2, (-0.04, -0.38, 0)),
    ("spine2", 3, (0, 0.135, 0.01)),
    ("left_ankle", 4, (-0.015, -0.41, -0.04)),
    ("right_ankle", 5, (0.015, -0.41, -0.04)),
    ("spine3", 6, (0, 0.055, 0.015)),
    ("left_foot", 7, (0.03, -0.06, 0.12)),
    ("right_foot", 8, (-0.03, -0.06, 0.12)),
    ("neck", 9, (0, 0.21, -0.04)),
    ("left_collar", 9, (0.075, 0.12, -0.025)),
    ("right_collar", 9, (-0.075, 0.12, -0.025)),
    ("head", 12, (0, 0.08, 0.05)),
    ("left_shoulder", 13, (0.1, 0.035, -0.015)),
    ("right_shoulder", 14, (-0.1, 0.035, -0.015)),
    ("left_elbow", 16, (0.26, -0.015, -0.025)),
    ("right_elbow", 17, (-0.26, -0.015, -0.025)),
    ("left_wrist", 18, (0.255, 0.01, 0)),
    ("right_wrist", 19, (-0.255, 0.01, 0)),
]
SMPL = Skeleton([name for name, _, _ in _SMPL], [parent for _, parent, _ in _SMPL])
SMPL_OFFSETS = np.array([offset for _, _, offset in _SMPL])
