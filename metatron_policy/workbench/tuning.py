"""Searches a skill's constants on half of its scenarios, and reports on the other half."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import optuna

from metatron_envs import Bench
from metatron_policy.evaluation import Actor
from metatron_policy.workbench.trials import Trials, run_trials


class Tuned(NamedTuple):
    constants: dict[str, float]
    before: Trials
    after: Trials
    """Both are of the scenarios that the search never saw."""


def tune(
    bench: Bench,
    policy: Actor,
    tries: int,
    seed: int,
    progress: Callable[[], None] = lambda: None,
    **options: Any,
) -> Tuned:
    declared, grid = bench.constants, bench.grid
    if not declared or len(grid) < 2:
        raise ValueError(
            "Tuning needs two scenarios or more, and a default such as speed=Tunable(0.8, 0.4, 1.2)"
        )
    order = np.random.default_rng(seed).permutation(len(grid))
    seen, unseen = ([grid[index] for index in sorted(half)] for half in np.array_split(order, 2))

    def rounded(values: dict[str, float]) -> dict[str, float]:
        return {
            name: float(min(max(float(f"{values[name]:.3g}"), c.low), c.high)) for name, c in declared.items()
        }

    def cost(trial: optuna.Trial) -> float:
        constants = rounded({name: trial.suggest_float(name, c.low, c.high) for name, c in declared.items()})
        found = run_trials(bench, policy, seen, seed, constants, **options).costs().mean()
        progress()
        return float(found)

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32))
    study.enqueue_trial({name: float(constant) for name, constant in declared.items()})
    study.optimize(cost, n_trials=tries)
    best = rounded(study.best_params)
    return Tuned(
        best, *(run_trials(bench, policy, unseen, seed + len(seen), each, **options) for each in ({}, best))
    )
