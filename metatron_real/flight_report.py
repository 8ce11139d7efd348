"""What a flight log shows: figures, plots, and the motion as a clip."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from metatron_envs.arrays import NUMPY
from metatron_envs.episode import Episode
from metatron_envs.files import atomic_path
from metatron_envs.geometry import quat_axes
from metatron_envs.motions import Clip
from metatron_envs.robots import G1
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.odometry import Odometry
from metatron_real.flight_log import FRAME_FIELDS, FlightLog
from metatron_real.guard import Mode


def timing(log: FlightLog) -> dict[str, float]:
    """Of the steps within episodes. A step is late if its action missed it, or if it was skipped."""
    steps, driven = log.steps, log.steps["mode"] == Mode.EPISODE
    skipped = (np.diff(steps["seconds"]) / G1.control_dt - 0.5).astype(int)[driven[1:] & driven[:-1]]
    latency_ms = 1000 * steps["latency"][driven & ~steps["late"]]
    figures = {"steps": int(driven.sum()), "late": int(steps["late"].sum() + skipped.clip(0).sum())}
    if not len(latency_ms):
        return dict(figures)
    return {
        **figures,
        "median_ms": float(np.median(latency_ms)),
        "p99_ms": float(np.quantile(latency_ms, 0.99)),
    }


def as_clip(log: FlightLog, name: str = "flight") -> Clip:
    """The logged joints and tilt, with the pelvis placed by odometry."""
    sound = np.all([np.isfinite(log.steps[field]).all(1) for field in FRAME_FIELDS], 0)
    steps = log.steps[sound & (np.abs(np.linalg.norm(log.steps["quat_w"], axis=1) - 1) < 0.1)]
    if len(steps) < 2:
        raise ValueError("The log holds no motion: the robot was never commanded")
    odometry, episode, places = Odometry(G1, NUMPY), Episode.begin(*NUMPY.integers([[0]] * 3)), []
    for step in steps:
        places.append(odometry(SensorFrame(*(step[field][None] for field in FRAME_FIELDS)), episode)[0][0])
        episode = episode.advanced()
    return Clip(np.hstack([places, steps["quat_w"], steps["joint_pos"]]), 1 / G1.control_dt, name)


def save_plots(log: FlightLog, path: Path) -> None:
    from matplotlib.figure import Figure

    steps = log.steps
    tilt = np.degrees(np.arccos(quat_axes(steps["quat_w"])[:, 2, 2].clip(-1, 1)))
    curves = {
        "Pelvis tilt, deg": tilt,
        "Joint speed, rad/s": np.abs(steps["joint_vel"]).max(1),
        "Torque, share of limit": (np.abs(steps["joint_torque"]) / G1.per_joint("torque_limit")).max(1),
        "Casing and winding, C": steps["temperature"].max(1),
        "State to command, ms": 1000 * steps["latency"],
    }
    figure = Figure(figsize=(12, 9), layout="constrained")
    panels = figure.subplots(len(curves), sharex=True)
    for panel, (label, values) in zip(panels, curves.items(), strict=True):
        panel.plot(steps["seconds"], values, linewidth=0.8)
        panel.set_ylabel(label)
        panel.vlines(
            [event["seconds"] for event in log.events], 0, 1, "0.7", transform=panel.get_xaxis_transform()
        )
    for event in log.events:
        place = {"xy": (event["seconds"], 1.02), "xycoords": ("data", "axes fraction")}
        panels[0].annotate(event["text"].split(":")[0], rotation=60, size=8, parse_math=False, **place)
    panels[-1].set_xlabel("Seconds. Each joint curve is the largest over the joints.")
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=100)
