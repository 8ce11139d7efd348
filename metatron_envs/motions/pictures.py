"""Pictures of clips: contact sheets, film frames, and plots of what a library covers."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from metatron_envs.files import write_figure
from metatron_envs.geometry import quat_heading
from metatron_envs.motions.clip import Clip
from metatron_envs.motions.library import MotionLibrary
from metatron_envs.physics.model import Stage
from metatron_envs.physics.rendering import Display

_CELL = (180, 220)
_DPI = 100


def _frames(clips: Sequence[Clip], size: tuple[int, int], distance: float) -> Iterator[np.ndarray]:
    with contextlib.closing(Display(Stage(clips[0].robot, "fast"), size)) as display:
        display.camera.distance = distance * clips[0].robot.size
        for clip, boxes in zip(clips, MotionLibrary(clips, clips[0].robot).boxes.astype(float), strict=True):
            display.camera.azimuth = np.degrees(quat_heading(clip.qpos[0, 3:7])) + 120
            for row in clip.qpos:
                yield np.asarray(display.draw(row, boxes=boxes))


def film_frames(clips: Sequence[Clip], fps: float) -> Iterator[np.ndarray]:
    return _frames([clip.at_rate(fps) for clip in clips], (640, 480), distance=2.5)


def save_contact_sheet(clips: Sequence[Clip], columns: int, path: Path) -> None:
    """A row of evenly spaced frames for each clip."""
    picked = [clip.qpos[np.linspace(0, len(clip.qpos) - 1, columns).astype(int)] for clip in clips]
    stills = [
        dataclasses.replace(clip, qpos=qpos, contacts=None) for qpos, clip in zip(picked, clips, strict=True)
    ]
    cells = np.reshape(list(_frames(stills, _CELL, distance=2.1)), (len(clips), columns, *_CELL[::-1], 3))
    sheet = np.vstack([np.hstack(row) for row in cells])
    figure = Figure(figsize=(sheet.shape[1] / _DPI, sheet.shape[0] / _DPI), dpi=_DPI)
    figure.figimage(sheet, zorder=-1)
    for row, clip in enumerate(clips):
        label = f" {clip.name}"
        for column, seconds in enumerate(np.linspace(0, clip.seconds, columns)):
            figure.text(column / columns, 1 - (row + 0.98) / len(clips), f" {seconds:.1f} s", size=8)
        figure.text(0, 1 - (row + 0.02) / len(clips), label, va="top", size=9, parse_math=False)
    write_figure(path, figure, _DPI)


def save_coverage(library: MotionLibrary, path: Path) -> None:
    tables = library.tables
    travel_h = (tables.travel_w @ (1, 1j)) / (tables.torso_direction_w @ (1, 1j))
    hands = tables.canonical[:, 1:3, 0].reshape(-1, 3)
    figure = Figure(figsize=(15, 3.8), layout="constrained")
    velocity, above, side, height = figure.subplots(1, 4)
    for axes, title, labels, x, y in (
        (velocity, "Torso velocity, m/s", ("forward", "left"), travel_h.real, travel_h.imag),
        (above, "Hands from above, m", ("forward", "left"), hands[:, 0], hands[:, 1]),
        (side, "Hands from the side, m", ("forward", "height"), hands[:, 0], hands[:, 2]),
    ):
        cells = axes.hexbin(x, y, gridsize=40, bins="log", mincnt=1, linewidths=0)
        figure.colorbar(cells, label="frames")
        axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    height.hist(tables.poses_w[:, 1, 0, 2].astype(float), bins=50, log=True)
    height.set(title="Torso height, m", ylabel="frames")
    write_figure(path, figure, _DPI)
