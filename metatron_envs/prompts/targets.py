"""Builds and merges timed targets."""

from __future__ import annotations

from typing import Any

import numpy as np

from metatron_envs.arrays import Array, namespace_of
from metatron_envs.checks import batched, check_choice
from metatron_envs.geometry import norm, quat_axes
from metatron_envs.prompts.streams import FEATURES_SHOWN, PROPERTIES, SLOTS, Targets
from metatron_envs.robots import KEY_BODIES

_SHAPES = {"position": (3,), "xy": (2,), "height": (), "heading": (), "rotation": (4,), "seconds": ()}
_SETS = {"position": (0, 1), "xy": (0,), "height": (1,), "heading": (2,), "rotation": (2, 3)}


def batch_size(arrays: list[Array]) -> int:
    sizes = {len(array) for array in arrays} - {1}
    if len(sizes) > 1:
        raise ValueError(f"The parts of a prompt are for different numbers of bodies: {sorted(sizes)}")
    return sizes.pop() if sizes else 1


def single_target(body: str, seconds: Any, **properties: Any) -> Targets:
    """One slot with one body in it. Properties that are None stay hidden."""
    check_choice("body", body, KEY_BODIES)
    given = {name: value for name, value in properties.items() if value is not None}
    bits = [bit for name in given for bit in _SETS[name]]
    if not bits:
        raise ValueError(f"The target for {body} needs at least one of: {', '.join(_SETS)}")
    if len(set(bits)) < len(bits):
        raise ValueError(f"The target for {body} sets one property twice, among: {', '.join(given)}")
    xp = namespace_of(seconds, *given.values())
    given = {
        name: batched(xp, name, value, _SHAPES[name]) for name, value in {**given, "seconds": seconds}.items()
    }
    if (given["seconds"] < 0).any():
        raise ValueError(f"seconds is the time left until the target, and cannot be negative; got {seconds}")

    count, index = batch_size(list(given.values())), KEY_BODIES.index(body)
    poses, mask = (
        xp.zeros(count, 1, len(KEY_BODIES), 3, 3),
        xp.zeros(count, 1, len(KEY_BODIES), len(PROPERTIES)),
    )
    pose = poses[:, 0, index]
    mask[:, 0, index, bits] = 1
    for name, columns in (("position", np.s_[:]), ("xy", np.s_[:2]), ("height", 2)):
        if name in given:
            pose[:, 0, columns] = given[name]
    if "heading" in given:
        pose[:, 1, 0], pose[:, 1, 1] = xp.cos(given["heading"]), xp.sin(given["heading"])
    if "rotation" in given:
        length = norm(given["rotation"])[:, None]
        if (abs(length - 1) > 0.05).any():
            raise ValueError(f"rotation must be a unit quaternion (w, x, y, z); got {properties['rotation']}")
        pose[:, 1:] = quat_axes(given["rotation"] / length)[:, ::2]
    return Targets(poses, mask, (xp.zeros(count) + given["seconds"])[:, None])


def _shown(targets: Targets) -> Array:
    shown = targets.mask @ FEATURES_SHOWN[namespace_of(targets.mask)]
    return targets.poses * shown.reshape(*shown.shape[:-1], 3, 3)


def merge_targets(first: Targets, second: Targets) -> Targets:
    """Both sets of targets. Those due at the same time share a slot."""
    xp, count = namespace_of(*first, *second), batch_size([*first, *second])
    if first.seconds is second.seconds and not (first.mask * second.mask).any():  # Two sliding prompts.
        return Targets(_shown(first) + _shown(second), first.mask + second.mask, first.seconds)
    slots: list[Targets] = []
    for source in (first, second):
        _, mask, seconds = whole = Targets(
            *(xp.zeros(count, *part.shape[1:]) + xp.floats(part) for part in source)
        )
        poses = _shown(whole)
        for index in range(seconds.shape[1]):
            if mask[:, index].any():
                _add_slot(slots, Targets(poses[:, index], mask[:, index], seconds[:, index]))
    if not slots:
        return first
    if len(slots) > SLOTS:
        raise ValueError(f"A prompt holds targets for at most {SLOTS} different times; got {len(slots)}")
    merged = Targets(*(xp.stack(parts, 1) for parts in zip(*slots, strict=True)))
    order = xp.argsort(merged.seconds, stable=True)
    return Targets(*(xp.take_along(part, order[(..., *[None] * (part.ndim - 2))], 1) for part in merged))


def _add_slot(slots: list[Targets], new: Targets) -> None:
    for index, old in enumerate(slots):
        if (abs(old.seconds - new.seconds) < 1e-5).all():
            clashes = np.argwhere(namespace_of(new.mask).numpy(old.mask * new.mask))
            if len(clashes):
                row, body, bit = clashes[0]
                raise ValueError(
                    f"Two targets set the {PROPERTIES[bit]} part of {KEY_BODIES[body]}"
                    f" at {float(new.seconds[row]):g} s"
                )
            slots[index] = Targets(old.poses + new.poses, old.mask + new.mask, old.seconds)
            return
    slots.append(new)
