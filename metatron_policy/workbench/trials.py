"""Runs a bench's scenarios as one batch."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from metatron_envs import Bench, Box
from metatron_envs.motions import Clip
from metatron_envs.options import Options
from metatron_envs.robots import G1
from metatron_envs.simulation import Simulation
from metatron_envs.tasks.bench import BenchTask, Scenario
from metatron_policy.evaluation import Actor, wilson_interval

FIGURES = {"goal_error": "", "slip": "m/s", "jerk": "m/s^3", "energy": "J"}
_FILMED_STEP = 5


@dataclasses.dataclass(frozen=True)
class Trials:
    bench: Bench
    rows: list[dict[str, Any]]
    """For each scenario: its values, `is_success`, `fell`, `touched` and the figures."""
    qpos: np.ndarray
    boxes: np.ndarray

    def summary(self) -> dict[str, Any]:
        rows, successes = self.rows, sum(row["is_success"] for row in self.rows)
        measured = {name: [row[name] for row in rows if row[name] is not None] for name in FIGURES}
        return {
            "episodes": len(rows),
            "success_rate": successes / len(rows),
            "success_ci95": wilson_interval(successes, len(rows)),
            "metrics": {
                **{name: float(np.mean(values)) if values else None for name, values in measured.items()},
                "falls": sum(row["fell"] for row in rows),
                "touches": sum(row["touched"] for row in rows),
            },
        }

    def costs(self) -> np.ndarray:
        """For ranking: a failure is worse than any success, and a fall is worse again."""
        errors = np.array([math.inf if row["goal_error"] is None else row["goal_error"] for row in self.rows])
        flaws = np.array([(not row["is_success"]) + row["fell"] for row in self.rows])
        return flaws + 1 - 1 / (1 + errors / self.bench.tolerance)

    def worst(self, count: int) -> list[int]:
        return np.argsort(-self.costs(), kind="stable")[:count].tolist()

    def clip(self, index: int) -> Clip:
        boxes = tuple(Box(row[:3], row[3:6], row[6]) for row in self.boxes[index].tolist() if row[3])
        name = label(self.rows[index]["scenario"])
        return Clip(self.qpos[index], 1 / (_FILMED_STEP * G1.control_dt), name, boxes=boxes)


def label(scenario: Scenario) -> str:
    return " ".join(f"{name}={value:.4g}" for name, value in scenario.items()) or "the only scenario"


def run_trials(
    bench: Bench,
    policy: Actor,
    scenarios: Sequence[Scenario],
    seed: int,
    constants: Mapping[str, float] | None = None,
    **options: Any,
) -> Trials:
    task = BenchTask(bench, scenarios, constants or {})
    simulation = Simulation(G1, task, len(scenarios), Options(**options))
    observation, _ = simulation.reset(simulation.everyone, seed + np.arange(len(scenarios)))
    frames = []
    for step in range(simulation.last_step):
        transition = simulation.step(policy(observation))
        observation = transition.observation
        if step % _FILMED_STEP == 0 or step == simulation.last_step - 1:
            frames.append(simulation.world.qpos + 0)
    columns = {name: values.tolist() for name, values in transition.last_info.items()}
    rows = [
        {
            "scenario": scenario,
            **{name: values[i] if math.isfinite(values[i]) else None for name, values in columns.items()},
        }
        for i, scenario in enumerate(scenarios)
    ]
    return Trials(bench, rows, np.stack(frames, 1), task.boxes)
