"""Scores a policy on a task: one episode for each seed, in batches."""

from __future__ import annotations

import importlib.metadata
import math
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from metatron_envs import EVALUATION_SEEDS, Task
from metatron_envs.checks import check_integer

RESULT_VERSION = 1
Z_95 = 1.959964
_BATCH = 256

Actor = Callable[[dict[str, Any]], Any]
Trial = dict[str, Any]


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a rate."""
    z = Z_95
    centre = successes + z * z / 2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0.0, (centre - spread) / (trials + z * z)), min(1.0, (centre + spread) / (trials + z * z))


def versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in ("metatron", "mujoco", "gymnasium", "numpy")}


def make_for(policy: Actor, env_id: str, count: int, **options: Any) -> Any:
    """`gym.make_vec`, inside whatever wrapper the policy's `attach` method gives, if it has one."""
    envs = gym.make_vec(env_id, count, **options)
    return policy.attach(envs) if hasattr(policy, "attach") else envs


def evaluate(
    env_id: str, policy: Actor, episodes: int = 200, seed: int = EVALUATION_SEEDS.start, **options: Any
) -> dict[str, Any]:
    """Run seeds `seed` to `seed + episodes - 1`. `policy` takes batches; `options` go to the environment."""
    check_integer("episodes", episodes, 1)
    check_integer("seed", seed, 0)
    batch = math.ceil(episodes / math.ceil(episodes / _BATCH))
    envs = make_for(policy, env_id, batch, **options)
    try:
        task = envs.unwrapped.task
        trials = [
            trial
            for first in range(0, episodes, batch)
            for trial in _first_episodes(envs, policy, seed + first)
        ]
    finally:
        envs.close()
    trials = trials[:episodes]
    return {
        "format_version": RESULT_VERSION,
        "env": env_id,
        "options": {
            key: value if isinstance(value, str | int | float) else repr(value)
            for key, value in options.items()
        },
        "policy": getattr(policy, "name", getattr(policy, "__name__", type(policy).__name__)),
        "checkpoint_sha256": getattr(policy, "sha256", None),
        "seed": seed,
        "reserved_seeds": seed in EVALUATION_SEEDS and seed + episodes - 1 in EVALUATION_SEEDS,
        **_summary(trials),
        "groups": _groups(trials, task),
        "failed_seeds": [seed + index for index, trial in enumerate(trials) if not trial["is_success"]],
        "versions": versions(),
    }


def _first_episodes(envs: Any, policy: Actor, seed: int) -> Iterator[Trial]:
    simulation = envs.unwrapped.simulation
    to_numpy, simulation.paused = simulation.xp.numpy, ~simulation.everyone
    observation, _ = envs.reset(seed=seed)
    trials: dict[int, Trial] = {}
    returns = np.zeros(envs.num_envs)
    while len(trials) < envs.num_envs:
        observation, reward, terminated, truncated, info = envs.step(policy(observation))
        returns, simulation.paused = returns + to_numpy(reward), simulation.paused | terminated | truncated
        for index in set(np.flatnonzero(to_numpy(terminated | truncated)).tolist()) - trials.keys():
            figures = [
                key for key, rows in info.items() if not key.startswith(("_", "reward_")) and rows.ndim == 1
            ]
            trials[index] = {key: info[key][index].item() for key in figures}
            seconds = int(simulation.episode.step[index]) * simulation.robot.control_dt
            trials[index].update({"return": float(returns[index]), "seconds": seconds})
    return (trials[index] for index in range(envs.num_envs))


def _summary(trials: list[Trial]) -> dict[str, Any]:
    successes = sum(trial["is_success"] for trial in trials)
    metrics: dict[str, Any] = {}
    medians: dict[str, float] = {}
    for key, example in trials[0].items():
        values = [trial[key] for trial in trials if math.isfinite(trial[key])]
        if key == "is_success" or type(example) is int:
            continue
        metrics[key] = float(np.mean(values)) if values else None
        if type(example) is bool:
            metrics[f"{key}_ci95"] = wilson_interval(sum(values), len(values))
        elif values:
            medians[key] = float(np.median(values))
    return {
        "episodes": len(trials),
        "success_rate": successes / len(trials),
        "success_ci95": wilson_interval(successes, len(trials)),
        "metrics": metrics,
        "medians": medians,
    }


def _groups(trials: list[Trial], task: Task) -> dict[str, Any]:
    groups = {}
    for key in [key for key, example in trials[0].items() if type(example) is int]:
        members: dict[str, list[Trial]] = {}
        for trial in sorted(trials, key=lambda trial: trial[key]):
            members.setdefault(task.group_name(key, trial[key]), []).append(trial)
        groups[key] = {name: _summary(group) for name, group in members.items()}
    return groups
