"""Fits the gait plan's constants to captured walks."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.robots.posing import pose_robot

_STRIDE_SECONDS, _SPEEDS = (0.6, 1.8), (0.3, 1.6)
UNITS = {"cadence": "strides/s", "swing": "m", "lift": "m"}
"""Swing is how far a foot gets ahead of its mean place under the pelvis."""


def strides(clips: Sequence[Clip]) -> dict[str, np.ndarray]:
    """The speed and the `UNITS` of each walking stride in clips with contacts."""
    rows = []
    for clip in clips:
        if clip.contacts is None:
            continue
        posed, points = pose_robot(clip.robot, clip.qpos), clip.robot.contact_points
        for side in ("left", "right"):
            heel, toe = (list(points).index(f"{side}_{part}") for part in ("heel", "toe"))
            link = clip.robot.body_names.index(clip.robot.links[f"{side}_foot"])
            ends = np.array([points[f"{side}_{part}"].centre for part in ("heel", "toe")])
            clearance = (posed.body_pos_w[:, link, 2:] + posed.body_rot_w[:, link, 2] @ ends.T).min(1)
            landings = np.flatnonzero(np.diff(clip.contacts[:, [heel, toe]].any(1).astype(int)) > 0)
            for start, stop in itertools.pairwise(landings):
                seconds = (stop - start) / clip.fps
                speed = np.linalg.norm(clip.qpos[stop, :2] - clip.qpos[start, :2]) / seconds
                if _STRIDE_SECONDS[0] < seconds < _STRIDE_SECONDS[1] and _SPEEDS[0] < speed < _SPEEDS[1]:
                    travel = (clip.qpos[stop, :2] - clip.qpos[start, :2]) / (speed * seconds)
                    ahead = (posed.body_pos_w[start:stop, link, :2] - clip.qpos[start:stop, :2]) @ travel
                    rows.append((speed, 1 / seconds, np.ptp(ahead) / 2, clearance[start:stop].max()))
    if len(rows) < 2:
        raise ValueError(f"Fitting a gait needs at least 2 walking strides; found {len(rows)}")
    return dict(zip(("speed", *UNITS), np.transpose(rows), strict=True))


def fit_rules(found: dict[str, np.ndarray]) -> dict[str, tuple[float, float, float]]:
    """Straight lines against speed: the value at rest, the gain, and the RMS scatter about the line."""
    rules, speed = {}, found["speed"]
    for name in UNITS:
        # Strides at one speed say nothing of the gain.
        gain = np.polyfit(speed, found[name], 1)[0] if np.ptp(speed) > 0.1 else 0.0
        at_rest = found[name] - gain * speed
        rules[name] = (float(at_rest.mean()), float(gain), float(at_rest.std()))
    return rules


def fit_gait(clips: Sequence[Clip]) -> dict[str, float]:
    """`cadence`, `cadence_gain` and `lift` for `Gait`. Its swing follows from them."""
    found = strides(clips)
    cadence, gain, _ = fit_rules(found)["cadence"]
    return {"cadence": cadence, "cadence_gain": gain, "lift": float(np.median(found["lift"]))}
