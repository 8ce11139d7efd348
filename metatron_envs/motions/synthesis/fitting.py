"""Fits the gait plan's constants to captured walks."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from metatron_envs.motions.clip import Clip
from metatron_envs.robots.posing import pose_robot

_STRIDE_SECONDS, _SPEEDS = (0.6, 1.8), (0.3, 1.6)


def fit_gait(clips: Sequence[Clip]) -> dict[str, float]:
    """`cadence`, `cadence_gain` and `lift` for `Gait`, from the strides of clips with contacts."""
    strides = []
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
                    strides.append((speed, 1 / seconds, clearance[start:stop].max()))
    if len(strides) < 2:
        raise ValueError(f"Fitting a gait needs at least 2 walking strides; found {len(strides)}")
    speeds, cadences, lifts = np.transpose(strides)
    gain, cadence = np.polyfit(speeds, cadences, 1)
    return {"cadence": float(cadence), "cadence_gain": float(gain), "lift": float(np.median(lifts))}
