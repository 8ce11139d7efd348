"""Finds the joints that retargeting needs in any human skeleton, and stands them upright."""

from __future__ import annotations

import re

import numpy as np

from metatron_envs.motions.clip import MotionError
from metatron_envs.motions.skeleton import HumanMotion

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
    raise MotionError(f"found no {side} {known} among the joints {', '.join(motion.names)}")


def find_landmarks(motion: HumanMotion) -> dict[str, np.ndarray]:
    """(T, 2, 3) positions, left then right, for each name in `LEG` and `ARM`. Z is up; units are the file's."""
    if len(motion.positions) < 2:
        raise MotionError(f"a motion needs at least 2 frames; found {len(motion.positions)}")
    marks = {}
    for limb in (LEG, ARM):
        joints = np.transpose([_find_limb(motion, side, limb) for side in ("left", "right")])
        marks.update({name: motion.positions[:, pair] for name, pair in zip(limb, joints, strict=True)})
    turn = _to_z_up(marks)
    return {name: points @ turn for name, points in marks.items()}


def _to_z_up(marks: dict[str, np.ndarray]) -> np.ndarray:
    """Files are Y up or Z up. A floor is flat, so the lowest joint barely moves along the true axis."""
    points = np.concatenate(list(marks.values()), 1)
    size = np.linalg.norm(marks["shoulder"] - marks["ankle"], axis=-1).max()
    rise = (marks["shoulder"] - marks["ankle"]).mean(1)[:, 1:] / size
    lowest = points[..., 1:].min(1) / size
    # Standing up is the best evidence; for a body that only lies, so is a floor near zero.
    evidence = np.median(rise, 0) + rise.max(0) - 4 * lowest.std(0) - 2 * np.abs(np.median(lowest, 0)).clip(0, 1)
    y_up = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]], float)
    return y_up if evidence[0] >= evidence[1] else np.eye(3)
