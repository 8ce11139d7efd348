"""Plots of the results, and films of the failures."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from metatron_envs.arrays import NUMPY
from metatron_envs.files import write_figure
from metatron_envs.tasks.reach_grid import GRID
from metatron_policy.benchmark.statistics import Results, outcomes, rate
from metatron_policy.resolving import find_policy
from metatron_policy.video import play, write_video

_FILM_SIZE = (400, 300)


def _slug(*texts: str) -> str:
    return "_".join(re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[-40:] for text in texts)


def _against_force(table: Results, pushes: list[int]) -> Figure:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes, forces = figure.subplots(), [table["columns"][index]["options"]["force"] for index in pushes]
    for row in table["rows"]:
        value, low, high = 100 * np.transpose([rate(row["cells"][index]) for index in pushes])
        axes.plot(forces, value, "o-")
        axes.fill_between(forces, low, high, alpha=0.15)
    axes.set(title=table["title"], xlabel="Push, N", ylabel="Success, %", ylim=(-2, 102))
    figure.legend(axes.lines, [row["label"] for row in table["rows"]], loc="outside right upper")
    return figure


def _by_direction(table: Results, pushes: list[int]) -> Figure:
    figure = Figure(figsize=(2.6 * len(pushes) + 1.8, 3), layout="constrained")
    panels = figure.subplots(1, len(pushes), subplot_kw={"projection": "polar"}, squeeze=False)[0]
    for axes, index in zip(panels, pushes, strict=True):
        for row in table["rows"]:
            groups = [each["groups"]["push_bearing_deg"] for each in row["cells"][index]]
            around = [*groups[0], next(iter(groups[0]))]
            won, trials = np.sum([[group[bearing] for bearing in around] for group in groups], 0).T
            axes.plot(np.radians(np.array(around, float)), 100 * won / trials, ".-")
        axes.set(
            title=table["columns"][index]["label"], theta_zero_location="N", ylim=(0, 102), yticks=(50, 100)
        )
        axes.set_thetagrids((0, 90, 180, 270), ("ahead", "left", "back", "right"))
    figure.legend(panels[0].lines, [row["label"] for row in table["rows"]], loc="outside right upper")
    return figure


def _reach_map(table: Results, index: int, seed: int) -> Figure:
    """From above, with the robot at the origin facing up: a panel for each policy and height."""
    distance, height, bearing, side = GRID[NUMPY].T
    heights, rows = np.unique(height)[::-1], table["rows"]
    # The two hands share the targets straight ahead, so each is drawn a little to its own side.
    place = distance / 100 * np.exp(1j * side * np.radians(bearing)) + 0.12j * side
    figure = Figure(figsize=(2.1 * len(rows) + 1, 4.2), layout="constrained")
    panels = figure.subplots(len(heights), len(rows), sharex=True, sharey=True, squeeze=False)
    for column, row in zip(panels.T, rows, strict=True):
        won = outcomes(row["cells"][index]).mean(0)
        target = (seed + np.arange(len(won))) % len(place)
        trials = np.bincount(target, minlength=len(place))
        share = 100 * np.bincount(target, won, len(place)) / np.where(trials, trials, np.nan)
        for axes, level in zip(column, heights, strict=True):
            at = height == level
            dots = axes.scatter(
                -place.imag[at], place.real[at], 40, share[at], vmin=0, vmax=100, cmap="viridis"
            )
            axes.set(aspect="equal", xlim=(-2.2, 2.2), ylim=(-0.3, 2.1))
        column[0].set_title(row["label"], size=10)
    for axes, level in zip(panels[:, 0], heights, strict=True):
        axes.set_ylabel(f"{level:.0f} cm high")
    figure.colorbar(dots, ax=panels, label="Reached, %")
    return figure


def _figures(table: Results, seed: int) -> Iterator[tuple[str, Figure]]:
    columns = list(enumerate(table["columns"]))
    pushes = [index for index, each in columns if "PushTest" in each["env"] and "force" in each["options"]]
    pushes.sort(key=lambda index: table["columns"][index]["options"]["force"])
    if len(pushes) > 1:
        yield "force", _against_force(table, pushes)
    if pushed := [index for index in pushes if table["columns"][index]["options"]["force"]]:
        yield "direction", _by_direction(table, pushed)
    for index, column in columns:
        if "ReachGrid" in column["env"] and column["options"].get("targets", "grid") == "grid":
            yield f"reach {index + 1}", _reach_map(table, index, seed)


def save_plots(results: Results, out: Path) -> None:
    with rc_context({"text.parse_math": False}):
        for table in results["tables"]:
            for name, figure in _figures(table, results["seed"]):
                write_figure(out / f"{_slug(table['title'].partition(':')[0], name)}.png", figure, dpi=80)


def film_failures(results: Results, out: Path, most: int) -> None:
    """For each row of each table, its first failures, in the first column that has any."""
    for table in results["tables"]:
        for number, row in enumerate(table["rows"], 1):
            failures = [
                (column, row["policies"][policy], results["seed"] + int(trial))
                for column, cell in zip(table["columns"], row["cells"], strict=True)
                for policy, trial in np.argwhere(~outcomes(cell))
            ]
            for column, policy, seed in failures[:most]:
                name = _slug(
                    table["title"].partition(":")[0], f"{number} {row['label']}", column["label"], str(seed)
                )
                options = {**column["options"], "render_mode": "rgb_array", "render_size": _FILM_SIZE}
                write_video(out / f"{name}.mp4", play(column["env"], find_policy(policy), seed, **options))
