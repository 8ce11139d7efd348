"""Rates and paired differences. A cell is a list with an entry for each training seed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metatron_policy.evaluation import Z_95, wilson_interval

Results = dict[str, Any]
Cell = Sequence[Results]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def outcomes(cell: Cell) -> np.ndarray:
    """(training seeds, trials) booleans."""
    return np.array([[mark == "1" for mark in each["outcomes"]] for each in cell])


def rate(cell: Cell) -> Estimate:
    """Over all seeds' trials. The interval is that of these policies, not of another training run."""
    won = outcomes(cell)
    return Estimate(won.mean(), *wilson_interval(int(won.sum()), won.size))


def paired_difference(cell: Cell, other: Cell) -> Estimate:
    """Trial by trial. Half a trial is added to each of the four outcomes (Agresti and Min, 2005)."""
    gaps = outcomes(cell).mean(0) - outcomes(other).mean(0)
    trials = len(gaps) + 2
    centre = gaps.sum() / trials
    spread = Z_95 * np.sqrt((((gaps**2).sum() + 1) / trials - centre**2) / trials)
    return Estimate(gaps.mean(), max(-1.0, centre - spread), min(1.0, centre + spread))


def mean_metric(cell: Cell, name: str) -> float | None:
    """Over the seeds for which it was measured."""
    values = [value for each in cell if (value := each["metrics"].get(name)) is not None]
    return float(np.mean(values)) if values else None
