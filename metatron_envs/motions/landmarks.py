"""Finds the joints that retargeting needs in any human skeleton, and stands them upright."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path

import numpy as np

from metatron_envs.checks import check_choice
from metatron_envs.motions.clip import MotionError
from metatron_envs.motions.source import Y_UP_TO_Z_UP, HumanMotion, Up

LEG = ("hip", "knee", "ankle", "toe")
ARM = ("shoulder", "elbow", "wrist")

# Names of a limb's three joints. Whole limbs are matched, since "Leg" or "Shoulder" alone means
# different joints in different skeletons. ASF bones are named for the joint at their far end.
_LIMB_NAMES = {
    LEG: [
        ("hipjoint", "femur", "tibia"),
        ("upleg", "leg", "foot"),
        ("upperleg", "lowerleg", "foot"),
        ("hip", "knee", "ankle"),
        ("thigh", "shin", "foot"),
        ("thigh", "calf", "foot"),
        ("leg", "shin", "foot"),
    ],
    ARM: [
        ("clavicle", "humerus", "wrist"),
        ("arm", "forearm", "hand"),
        ("upperarm", "lowerarm", "hand"),
        ("upperarm", "forearm", "hand"),
        ("shoulder", "elbow", "wrist"),
        ("shldr", "forearm", "hand"),
    ],
}


def _find_limb(motion: HumanMotion, side: str, limb: tuple[str, ...]) -> list[int]:
    mapped = [(motion.joint_map or {}).get(f"{side}_{part}") for part in limb]
    if any(mapped):
        for part, name in zip(limb, mapped, strict=True):
            if name not in motion.names:
                raise MotionError(
                    f"the joint map gives {name!r} for {side}_{part}; valid: {', '.join(motion.names)}"
                )
        return [motion.names.index(name) for name in mapped]
    # Drops a rig's prefix ("mixamorig:") and any separators.
    plain = [re.sub("[^a-z0-9]", "", name.lower().rpartition(":")[2]) for name in motion.names]
    for parts in _LIMB_NAMES[limb]:
        for pattern in (side + "{}", side[0] + "{}", "{}" + side[0], "{}" + side):
            if all(pattern.format(part) in plain for part in parts):
                joints = [plain.index(pattern.format(part)) for part in parts]
                if limb == LEG and joints[-1] not in motion.parents:
                    raise MotionError(f"the {side} foot has no toe or end site")
                return [*joints, motion.parents.index(joints[-1])] if limb == LEG else joints
    known = " or ".join("/".join(parts) for parts in _LIMB_NAMES[limb][1:4])
    raise MotionError(f"found no {side} {known} among the joints {', '.join(motion.names)}; pass --joints")


def read_joint_map(path: Path) -> dict[str, str]:
    """A TOML file of lines such as `left_hip = "Thigh.L"`."""
    try:
        joint_map = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in joint_map:
            check_choice(
                "joint", key, [f"{side}_{part}" for side in ("left", "right") for part in (*LEG, *ARM)]
            )
    except ValueError as error:
        raise MotionError(f"{path}: {error}") from error
    return joint_map


def find_landmarks(motion: HumanMotion) -> dict[str, np.ndarray]:
    """(T, 2, 3) positions, left then right, for each name in `LEG` and `ARM`, with Z up."""
    marks = {}
    for limb in (LEG, ARM):
        joints = np.transpose([_find_limb(motion, side, limb) for side in ("left", "right")])
        marks.update({name: motion.positions[:, pair] for name, pair in zip(limb, joints, strict=True)})
    turn = Y_UP_TO_Z_UP if (motion.up or _find_up(marks)) == "y" else np.eye(3)
    return {name: points @ turn for name, points in marks.items()}


def _find_up(marks: dict[str, np.ndarray]) -> Up:
    """The axis along which the body stands, unless the floor's place shows that it is lying down."""
    rise = (marks["shoulder"] - marks["ankle"]).mean(1)
    size = np.linalg.norm(rise, axis=-1).max() + 1e-9
    lowest = np.concatenate(list(marks.values()), 1).min(1) / size
    _, y_floor, z_floor = (np.percentile(lowest, 5, axis=0) > -0.07) & (np.median(lowest, 0) < 0.15)
    _, y_rise, z_rise = np.percentile(rise, 90, axis=0) / size
    standing: Up = "y" if y_rise > z_rise else "z"
    other_floor = z_floor if standing == "y" else y_floor
    # Y is up in most files, so it gets the benefit of the doubt.
    if y_floor and (standing == "y" or not z_floor or z_rise < 0.5):
        return "y"
    if other_floor:
        raise MotionError("the body may be standing or lying, as Y or Z is up; pass --up y or --up z")
    return standing
