"""The whole recipe: five trackers, and then the student."""

from __future__ import annotations

import concurrent.futures
import contextlib
import json
import multiprocessing
import os
import tomllib
from pathlib import Path
from typing import Any

from metatron_envs.files import asset, atomic_path
from metatron_policy.configs import FLAGSHIP, OffPolicySettings, StudentTraining, TrackerTraining
from metatron_policy.training.experts import expand
from metatron_policy.training.run import Ledger, train

_DATA = "data/g1"
_FORMS_KEPT_BY_THE_PAPER = ("policy", "motions", "weight", "fallen")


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


def _run_lane(lane: list[TrackerTraining]) -> None:
    for config in lane:
        with config.out.with_suffix(".log").open("a", buffering=1) as log, contextlib.redirect_stdout(log):
            train(config)


def write_experts(path: Path, data: Path, plain: bool) -> None:
    """The shipped list of teachers, pointed at the runs beside `path` and at `data`."""
    lines = []
    for table in _recipe("g1-experts.toml")["expert"]:
        table["motions"] = _present(table["motions"], data)
        table.update({key: str(path.parent / table[key]) for key in ("policy", "rescuer") if key in table})
        kept = [key for key in table if not plain or key in _FORMS_KEPT_BY_THE_PAPER]
        if table["motions"]:
            lines += [
                "[[expert]]",
                *(f"{key} = {json.dumps(table[key], ensure_ascii=False)}" for key in kept),
                "",
            ]
    with atomic_path(path) as partial:
        partial.write_text("\n".join(lines), encoding="utf-8")


def train_all(out: Path, data: Path, minutes: float, plain: bool, seed: int, **common: Any) -> Ledger:
    """Every stage resumes, so the same call goes on after a kill."""
    lanes, threads = _recipe("g1-trackers.toml")["lane"], max(1, (os.cpu_count() or 2) // 2)
    configs = [
        [
            _tracker(name, table, out, data, minutes, seed=seed, threads=threads, **common)
            for name, table in lane.items()
        ]
        for lane in lanes
    ]
    left = minutes - max(sum(config.minutes for config in lane) for lane in configs)
    out.mkdir(parents=True, exist_ok=True)
    print(f"Training the trackers for {minutes - left:g} min. Their progress is in {out}/*.log")
    with concurrent.futures.ProcessPoolExecutor(len(configs), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_run_lane, configs))
    write_experts(out / "experts.toml", data, plain)
    settings: dict[str, Any] = {
        **FLAGSHIP,
        **common,
        **({"deployed_share": 0.0, "losses": StudentTraining.losses} if plain else {}),
    }
    return train(
        StudentTraining(out=out / "g1", experts=out / "experts.toml", minutes=left, seed=seed, **settings)
    )
