"""Reads Acclaim motion (AMC) with its skeleton (ASF), as the CMU and HDM05 databases use."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path

import numpy as np

from metatron_envs.motions.clip import MotionError
from metatron_envs.motions.readers.fields import asked_fps
from metatron_envs.motions.readers.text import (
    euler_matrices,
    numbered_lines,
    parse_numbers,
    parse_rows,
)
from metatron_envs.motions.source import HumanMotion


@dataclasses.dataclass
class _Bone:
    direction: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(3))
    length: float = 0.0
    axis: np.ndarray = dataclasses.field(default_factory=lambda: np.eye(3))
    dofs: list[str] = dataclasses.field(default_factory=list)
    parent: str | None = None


def find_skeleton(path: Path) -> Path:
    """The ASF beside an AMC file: the one whose name begins its name, or the only one."""
    skeletons = sorted(path.parent.glob("[!.]*.[aA][sS][fF]"), key=lambda skeleton: -len(skeleton.stem))
    named = [
        skeleton for skeleton in skeletons if re.match(re.escape(skeleton.stem) + r"(\W|_|$)", path.stem)
    ]
    if not named and len(skeletons) != 1:
        raise MotionError(f"{path}: put its skeleton beside it, as {path.stem.split('_')[0]}.asf")
    return (named or skeletons)[0]


def read_amc(path: Path, fps: float | None) -> HumanMotion:
    """Each position is that of a bone's far end, under the bone's name."""
    fps = asked_fps(path, fps, "CMU and HDM05: 120")
    bones = _read_asf(find_skeleton(path))
    channels, degrees = _read_channels(path, bones)
    count = len(channels["root"])
    positions: dict[str, np.ndarray] = {}
    rotations: dict[str, np.ndarray] = {}
    for name, bone in bones.items():
        values = dict(zip(bone.dofs, channels[name].T, strict=True)) if bone.dofs else {}
        turns = [dof for dof in bone.dofs if dof in ("rx", "ry", "rz")]
        angles = np.array([values[dof] for dof in turns]).T.reshape(count, len(turns))
        rotation = bone.axis @ euler_matrices("".join(dof[1] for dof in turns), angles, degrees) @ bone.axis.T
        if bone.parent is None:
            positions[name] = np.stack([values.get(dof, np.zeros(count)) for dof in ("tx", "ty", "tz")], 1)
        else:
            rotation = rotations[bone.parent] @ rotation
            positions[name] = positions[bone.parent] + rotation @ (bone.direction * bone.length)
        rotations[name] = rotation
    names = list(bones)
    parents = [-1 if bone.parent is None else names.index(bone.parent) for bone in bones.values()]
    return HumanMotion(names, parents, np.stack(list(positions.values()), 1), fps)


def _read_asf(path: Path) -> dict[str, _Bone]:
    """Bones by name, each after its parent."""
    bone = _Bone()
    bones, children = {"root": bone}, {}
    section, degrees = "", True
    for line, (keyword, *words) in numbered_lines(path):
        if keyword.startswith(":"):
            section = keyword.lower()
        elif keyword.startswith("#"):
            continue
        elif section == ":units" and keyword == "angle":
            degrees = words[:1] != ["rad"]
        elif (section, keyword) in ((":root", "order"), (":bonedata", "dof")):
            bone.dofs = [word.lower() for word in words]
            if len(set(bone.dofs)) < len(words):
                raise MotionError(f"{path}, line {line}: a channel is listed twice")
        elif section == ":bonedata" and keyword == "begin":
            bone = _Bone()
        elif section == ":bonedata" and keyword == "name":
            if " ".join(words) in bones or any(bone is named for named in bones.values()):
                raise MotionError(f"{path}, line {line}: each bone needs one name of its own")
            bones[" ".join(words)] = bone
        elif section == ":bonedata" and keyword == "direction":
            bone.direction = parse_numbers(path, line, words, 3)
        elif section == ":bonedata" and keyword == "length":
            bone.length = parse_numbers(path, line, words, 1)[0]
        elif section == ":bonedata" and keyword == "axis":
            angles, order = parse_numbers(path, line, words[:-1], 3), words[-1].lower()
            if sorted(order) != list("xyz"):
                raise MotionError(f"{path}, line {line}: unknown axis order {words[-1]!r}")
            bone.axis = euler_matrices(order, angles[None, ["xyz".index(axis) for axis in order]], degrees)[0]
        elif section == ":hierarchy" and keyword not in ("begin", "end"):
            if unknown := [name for name in (keyword, *words) if name not in bones]:
                raise MotionError(f"{path}, line {line}: unknown bone {unknown[0]!r}")
            children[keyword] = words
    order_of_bones = ["root"]
    for name in order_of_bones:
        for child in children.pop(name, ()):
            bones[child].parent = name
            order_of_bones.append(child)
    if len(bones) < 2 or sorted(order_of_bones) != sorted(bones) or not bones["root"].dofs:
        raise MotionError(
            f"{path} is not a whole ASF file: its :root, :bonedata and :hierarchy do not form a tree"
        )
    return {name: bones[name] for name in order_of_bones}


def _read_channels(path: Path, bones: dict[str, _Bone]) -> tuple[dict[str, np.ndarray], bool]:
    rows: dict[str, list[tuple[int, tuple[str, ...]]]] = {
        name: [] for name, bone in bones.items() if bone.dofs
    }
    frames, degrees = 0, True

    def check_frame_is_whole(line: int) -> None:
        if wrong := [name for name, found in rows.items() if len(found) != frames]:
            raise MotionError(f"{path}, line {line}: frame {frames} needs one line for {wrong[0]!r}")

    for line, words in numbered_lines(path):
        if words[0] in rows:
            # Tuples, since the garbage collector would go over a million lists again and again.
            rows[words[0]].append((line, tuple(words[1:])))
        elif words[0].isdigit() and len(words) == 1:
            check_frame_is_whole(line)
            frames += 1
        elif words[0].startswith((":", "#")):
            degrees = degrees and words[0].upper() != ":RADIANS"
        else:
            raise MotionError(f"{path}, line {line}: {words[0]!r} is not a moving bone of the skeleton")
    check_frame_is_whole(line)
    return {name: parse_rows(path, found, len(bones[name].dofs)) for name, found in rows.items()}, degrees
