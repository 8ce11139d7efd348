"""What a flight log shows: its timing, and plots."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from metatron_envs.files import write_figure
from metatron_envs.geometry import quat_axes
from metatron_envs.motions.flights import FlightLog
from metatron_envs.robots import G1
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
    write_figure(path, figure)
