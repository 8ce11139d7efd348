"""Past readings, kept by the environment so that a policy can be a pure function."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from metatron_envs.arrays import Array, Namespace
from metatron_envs.checks import check_integer

DEFAULT_LAGS = (1, 2, 3, 4, 8)
LONGEST_LAG = 500


class History:
    """A ring indexed by each body's own step count, so a reset needs no clearing."""

    def __init__(self, lags: Sequence[int], count: int, control_dt: float, xp: Namespace) -> None:
        if not isinstance(lags, Sequence):
            raise ValueError(f"history must be a sequence of lags, such as {DEFAULT_LAGS}; got {lags!r}")
        for lag in lags:
            check_integer("each lag in history", lag, 1, LONGEST_LAG)
        self._xp, self._control_dt = xp, control_dt
        self._lags = xp.integers(lags)
        self._length = max(lags, default=0) + 1
        self._first_row = xp.integers(np.arange(count) * self._length)
        self._ring: Array = None

    def observe(self, readings: list[Array], step: Array) -> dict[str, Array]:
        """Record this step, and look back. Lags that reach before the reset show its first reading."""
        if self._length == 1:
            return {}
        xp, entry = self._xp, self._xp.concat(readings, 1)
        if self._ring is None:
            self._ring = xp.zeros(len(entry) * self._length, entry.shape[1])
        self._ring[self._first_row + step % self._length] = entry
        step = step[:, None]
        age = xp.minimum(step, self._lags)
        past = xp.rows(self._ring, self._first_row[:, None] + (step - age) % self._length)
        return {"history": past.reshape(len(entry), -1), "history_age": xp.floats(age) * self._control_dt}
