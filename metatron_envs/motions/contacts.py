"""Finds where a human's feet, hands, knees and seat are planted, and the furniture that this implies.

Landmarks are at the robot's size, with the floor at zero. Pairs are left, then right.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from metatron_envs.geometry import to_complex
from metatron_envs.motions.clip import MOST_BOXES
from metatron_envs.physics.scene import Box, Scene, surface_below

Marks = dict[str, np.ndarray]

_STILL = {"heel": 0.2, "toe": 0.25, "knee": 0.12, "hand": 0.15, "seat": 0.08}
"""m/s under which a part may be planted."""
_NEAR = {"heel": 0.025, "toe": 0.03, "knee": 0.085, "hand": 0.085, "seat": 0.12}
"""Metres above a surface, for the joint behind each part; for the feet, above where it is when they stand."""
_BRIEFEST = {"heel": 0.06, "toe": 0.06, "knee": 0.15, "hand": 0.15, "seat": 0.5}
_HIP_OVER_SEAT = 0.05
_LOWEST_STEP, _SAME_STEP = 0.07, 0.04


class Contact(NamedTuple):
    planted: np.ndarray
    surface: np.ndarray
    """(T,) height of what it is planted on."""


def speed(points: np.ndarray, fps: float) -> np.ndarray:
    return np.linalg.norm(np.gradient(points, axis=0), axis=-1) * fps


def _spans(mask: np.ndarray, shortest: float, fps: float) -> list[slice]:
    """Runs of at least `shortest` seconds, with one-frame gaps closed."""
    closed = mask | ndimage.binary_closing(mask, np.ones(2, bool))
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(closed)[0])]
    return [run for run in runs if run.stop - run.start >= shortest * fps]


def _mask(spans: list[slice], frames: int) -> np.ndarray:
    mask = np.zeros(frames, bool)
    for span in spans:
        mask[span] = True
    return mask


def find_contacts(
    soles: Marks, foot_rotation: np.ndarray, marks: Marks, scene: Scene, fps: float
) -> dict[str, Contact]:
    """By the names of `Robot.contact_points`. `soles` holds the points under the `heel` and `toe` joints."""
    parts = {"seat": marks["hip"].mean(1)}
    for part, pair in {**soles, "knee": marks["knee"], "hand": marks["wrist"]}.items():
        parts.update({f"left_{part}": pair[:, 0], f"right_{part}": pair[:, 1]})
    contacts = {}
    for name, points in parts.items():
        part = name.rpartition("_")[2]
        below, surface = surface_below(scene, points, margin=0.05 * (part == "heel")), np.zeros(len(points))
        touching = (speed(points, fps) < _STILL[part]) & (points[:, 2] - below < _NEAR[part])
        if part == "seat":  # On the floor, a body lying on its front has low hips too.
            left, trunk = marks["hip"][:, 0] - marks["hip"][:, 1], marks["shoulder"].mean(1) - points
            touching &= (below > 0) | (np.cross(left, trunk)[:, 2] > 0)
        if part in soles:  # A foot on its side or its instep has no sole contact.
            _, tilt, uprightness = foot_rotation[:, int(name.startswith("right")), 2].T
            touching &= (np.abs(tilt) < 0.4) & (uprightness > (0.5 if part == "heel" else -0.2))
        spans = _spans(touching, _BRIEFEST[part], fps)
        for span in spans:
            surface[span] = np.sort(below[span])[len(below[span]) // 2]
        contacts[name] = Contact(_mask(spans, len(points)), surface)
    return contacts


def infer_boxes(soles: Marks, marks: Marks, fps: float) -> Scene:
    seats, seated = _seats(soles, marks, fps)
    legs = np.concatenate([*soles.values(), marks["knee"]], 1).reshape(-1, 3)
    standing = ~seated & ((marks["hip"] - marks["ankle"])[..., 2].max(1) > 0.3)
    return tuple(_solid(top, legs) for top in (*seats, *_steps(soles, standing, fps))[:MOST_BOXES])


def _solid(top: Box, legs: np.ndarray) -> Box:
    """The box, continued down to the floor or to just above legs that pass under it, as under a stool."""
    under = legs[top.covers(legs, margin=0.0) & (legs[:, 2] < top.top - 0.08), 2]
    bottom = min(under.max(initial=-0.05) + 0.05, top.top - 0.03)
    return Box((*top.center[:2], (top.top + bottom) / 2), (*top.size[:2], top.top - bottom), top.heading)


def _seats(soles: Marks, marks: Marks, fps: float) -> tuple[list[Box], np.ndarray]:
    """Hips that rest well behind both heels, off the floor, must be on something."""
    hips = marks["hip"].mean(1)
    left = to_complex(marks["hip"][:, 0] - marks["hip"][:, 1])
    ahead = -1j * left / np.abs(left).clip(1e-9)
    behind = (to_complex(soles["heel"] - hips[:, None]) / ahead[:, None]).real.min(1)
    trunk = marks["shoulder"].mean(1) - hips
    upright = trunk[:, 2] > 0.5 * np.linalg.norm(trunk, axis=-1)
    knees_raised = (hips[:, None] - marks["knee"])[..., 2].max(1) < 0.24
    resting = (speed(hips, fps) < _STILL["seat"]) & upright & knees_raised & (hips[:, 2] > 0.2)
    seats: list[Box] = []
    spans = [span for span in _spans(resting, 0.8, fps) if np.percentile(behind[span], 75) > 0.1]
    for span in sorted(spans, key=lambda span: span.start - span.stop):
        x, y, z = np.median(hips[span], 0)
        if not any(seat.covers(np.array([x, y, z]), 0.05) for seat in seats):
            heading, top = np.angle(ahead[span].mean()), z - _HIP_OVER_SEAT
            centre = complex(x, y) - 0.07 * np.exp(1j * heading)
            seats.append(Box((centre.real, centre.imag, top - 0.02), (0.24, 0.28, 0.04), heading))
    on_seat = np.zeros(len(hips), bool)
    for seat in seats:
        on_seat |= seat.covers(hips, 0.1)
    return seats, on_seat


def _steps(soles: Marks, standing: np.ndarray, fps: float) -> list[Box]:
    """A foot that rests off the floor while the other leaves the ground, or is no lower, is on a step."""
    heel, toe = soles["heel"], soles["toe"]
    height, still = np.minimum(heel[..., 2], toe[..., 2]), speed(toe, fps) < 0.12
    level = np.abs(heel[..., 2] - toe[..., 2]) < 0.06
    footprints: list[tuple[float, complex, complex]] = []
    for foot in range(2):
        for span in _spans(
            still[:, foot] & level[:, foot] & (height[:, foot] > _LOWEST_STEP) & standing, 0.3, fps
        ):
            top = np.median(height[span, foot])
            if (height[span, 1 - foot] > top - _SAME_STEP).any():
                footprints.append(
                    (top, *(to_complex(np.median(part[span, foot], 0)) for part in (heel, toe)))
                )
    groups: list[list[tuple[float, complex, complex]]] = []
    for footprint in sorted(footprints, key=lambda footprint: footprint[0]):
        near = (
            g for g in groups if footprint[0] - g[0][0] < _SAME_STEP and abs(footprint[2] - g[0][2]) < 0.6
        )
        if (group := next(near, None)) is None:
            groups.append(group := [])
        group.append(footprint)
    steps = []
    for group in groups:
        tops, heels, toes = map(np.array, zip(*group, strict=True))
        heading, top = np.angle(toes[0] - heels[0]), float(np.median(tops))
        local = np.concatenate([heels, toes]) * np.exp(-1j * heading)
        low, high = (complex(pick(local.real), pick(local.imag)) for pick in (np.min, np.max))
        centre, size = (low + high) / 2 * np.exp(1j * heading), high - low + (0.04 + 0.2j)
        steps.append(Box((centre.real, centre.imag, top - 0.015), (size.real, size.imag, 0.03), heading))
    return steps
