"""Whole recipes: trackers, the student and its refinement; and the students of the comparison."""

from __future__ import annotations

import concurrent.futures
import contextlib
import json
import multiprocessing
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from metatron_envs.checks import check_choice
from metatron_envs.files import asset, write_text
from metatron_policy.configs import (
    COMPARISON,
    FLAGSHIP,
    METHODS,
    WALKING,
    OffPolicySettings,
    Refinement,
    StudentTraining,
    TrackerTraining,
)
from metatron_policy.training.experts import expand
from metatron_policy.training.run import Config, Ledger, train

_DATA = "data/g1"
_REFINING_SHARE = 0.2
_FORMS_KEPT_BY_THE_PAPER = ("policy", "motions", "weight", "fallen")
_RECIPES = {
    "all": ("g1-trackers.toml", "g1-experts.toml", FLAGSHIP),
    "walking": ("g1-walking.toml", "g1-walking.toml", WALKING),
}
"""The file of the trackers, that of the teachers, and the student's settings."""


def _recipe(name: str) -> dict[str, Any]:
    return tomllib.loads(asset("recipes", name).read_text())


def _present(motions: list[str], data: Path) -> tuple[str, ...]:
    """Without capture, the recipe trains on what was synthesised."""
    return tuple(path for path in expand(motions, (_DATA, data)) if os.path.exists(path))


def _tracker(
    name: str, table: dict[str, Any], out: Path, data: Path, minutes: float, **common: Any
) -> TrackerTraining:
    settings = {**table, "motions": _present(table["motions"], data), "minutes": minutes * table["share"]}
    if not settings["motions"]:
        raise FileNotFoundError(f"{data} holds none of the motions for {name}: {', '.join(table['motions'])}")
    del settings["share"]
    settings["off_policy"] = OffPolicySettings(**table.get("off_policy", {}))
    settings["init"] = str(out / table["init"]) if "init" in table else None
    return TrackerTraining(out=out / name, **settings, **common)


def _run_lanes(lanes: Sequence[Sequence[Config]], workers: int | None) -> None:
    with concurrent.futures.ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_run_lane, lanes))


def _run_lane(lane: Sequence[Config]) -> None:
    for config in lane:
        config.out.parent.mkdir(parents=True, exist_ok=True)
        with config.out.with_suffix(".log").open("a", buffering=1) as log, contextlib.redirect_stdout(log):
            train(config)


def write_experts(path: Path, data: Path, plain: bool, recipe: str = "g1-experts.toml") -> None:
    """A shipped list of teachers, pointed at `data`, and at the runs beside `path` where those exist."""
    lines = []
    for table in _recipe(recipe)["expert"]:
        table["motions"] = _present(table["motions"], data)
        runs = {key: path.parent / table[key] for key in ("policy", "rescuer") if key in table}
        table.update({key: str(run) for key, run in runs.items() if run.is_dir()})
        kept = [key for key in table if not plain or key in _FORMS_KEPT_BY_THE_PAPER]
        if table["motions"]:
            lines += [
                "[[expert]]",
                *(f"{key} = {json.dumps(table[key], ensure_ascii=False)}" for key in kept),
                "",
            ]
    write_text(path, "\n".join(lines))


def train_all(
    out: Path, data: Path, minutes: float, skills: str, plain: bool, seed: int, **common: Any
) -> tuple[Ledger, Path]:
    """Gives the last stage's ledger and folder. Every stage resumes after a kill."""
    if plain or skills == "walking":
        return _distil(out, data, minutes, skills, plain, seed, **common), out / "g1"
    _distil(out, data, (1 - _REFINING_SHARE) * minutes, skills, plain, seed, **common)
    # A larger budget changes the student, and a refinement stays with the student that it began from.
    folder = out / f"g1-refined-{minutes:g}"
    settings = {"init": str(out / "g1"), "experts": out / "experts.toml", "seed": seed, **common}
    return train(Refinement(out=folder, minutes=_REFINING_SHARE * minutes, **settings)), folder


def _distil(
    out: Path, data: Path, minutes: float, skills: str, plain: bool, seed: int, **common: Any
) -> Ledger:
    trackers, experts, student = _RECIPES[skills]
    lanes = _recipe(trackers)["lane"]
    threads = max(1, (os.cpu_count() or 2) // len(lanes))
    configs = [
        [
            _tracker(name, table, out, data, minutes, seed=seed, threads=threads, **common)
            for name, table in lane.items()
        ]
        for lane in lanes
    ]
    left = minutes - max(sum(config.minutes for config in lane) for lane in configs)
    print(f"Training the trackers for {minutes - left:g} min. Their progress is in {out}/*.log")
    _run_lanes(configs, len(configs))
    write_experts(out / "experts.toml", data, plain, experts)
    settings: dict[str, Any] = {
        **student,
        **common,
        **({"deployed_share": 0.0, "losses": StudentTraining.losses} if plain else {}),
    }
    return train(
        StudentTraining(out=out / "g1", experts=out / "experts.toml", minutes=left, seed=seed, **settings)
    )


def train_methods(
    out: Path, data: Path, methods: Sequence[str], seeds: Sequence[int], workers: int | None, **common: Any
) -> None:
    """Each method and seed in `out`/method/seed-N, on one core apiece."""
    for method in methods:
        check_choice("method", method, METHODS)
    write_experts(out / "experts.toml", data, False, "g1-comparison.toml")
    settings = {**COMPARISON, "experts": out / "experts.toml", "threads": 1, **common}
    configs = [
        StudentTraining(**{**settings, **METHODS[method]}, out=out / method / f"seed-{seed}", seed=seed)
        for seed in seeds
        for method in methods
    ]
    print(f"Training {len(configs)} students. Their progress is in {out}/*/*.log")
    _run_lanes([[config] for config in configs], workers)
