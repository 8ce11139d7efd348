"""Past readings, kept by the environment so that a policy can be a pure function."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.checks import check_integer
from metatron_envs.fusing import fused

DEFAULT_LAGS = (1, 2, 3, 4, 8)
LONGEST_LAG = 500


@fused
def _rows(
    step: Array, first_row: Array, lags: Array, length: int, control_dt: float
) -> tuple[Array, Array, Array]:
    """Where this step goes in the ring; where each lag's reading lies; and how old those are."""
    xp = namespace_of(step)
    age = xp.minimum(step[:, None], lags)
    past = first_row[:, None] + (step[:, None] - age) % length
    return first_row + step % length, past, xp.floats(age) * control_dt


class History:
    """A ring indexed by each body's own step count, so a reset needs no clearing."""

    def __init__(self, lags: Sequence[int], count: int, control_dt: float, xp: Namespace) -> None:
        if not isinstance(lags, Sequence):
            raise ValueError(f"history must be a sequence of lags, such as {DEFAULT_LAGS}; got {lags!r}")
        for lag in lags:
            check_integer("each lag in history", lag, 1, LONGEST_LAG)
        self._xp, self._control_dt = xp, control_dt
        self._lags = xp.integers([lags])
        self._length = int(max(lags, default=0)) + 1
        self._first_row = xp.integers(np.arange(count) * self._length)
        self._ring: Array = None

    def observe(self, readings: list[Array], step: Array) -> dict[str, Array]:
        """Record this step, and look back. Lags that reach before the reset show its first reading."""
        if self._length == 1:
            return {}
        xp, entry = self._xp, self._xp.concat(readings, 1)
        if self._ring is None:
            self._ring = xp.zeros(len(entry) * self._length, entry.shape[1])
        now, past, age = _rows(step, self._first_row, self._lags, self._length, self._control_dt)
        self._ring[now] = entry
        return {"history": xp.rows(self._ring, past).reshape(len(entry), -1), "history_age": age}
