"""Arrays of recorded scalars. NumPy does their indexing and broadcasting, and `terms` their arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from metatron_envs.arrays import Namespace
from metatron_envs.fusing import terms
from metatron_envs.fusing.terms import Value


def traced(values: Any) -> Traced:
    return np.asarray(values).astype(object, copy=False).view(Traced)


def _bare(values: Any) -> np.ndarray:
    return traced(values).view(np.ndarray)


def each(function: Callable[..., Value], *arrays: Any) -> Traced:
    with np.errstate(all="ignore"):
        return traced(np.frompyfunc(function, len(arrays), 1)(*map(_bare, arrays)))


class _Tracing(Namespace):
    name = "tracing"

    def floats(self, values: Any) -> Traced:
        return each(terms.cast, values, terms.FLOAT)

    def integers(self, values: Any) -> Traced:
        return each(terms.cast, values, terms.INT)

    def asarray(self, values: Any) -> Traced:
        return traced(values)

    def zeros(self, *shape: int) -> Traced:
        return traced(np.zeros(shape))

    def where(self, mask: Any, chosen: Any, other: Any) -> Traced:
        return each(terms.where, mask, chosen, other)

    def sign(self, values: Traced) -> Traced:
        return each(terms.subtract, self.floats(values > 0), values < 0)

    def angle(self, planar: Traced) -> Traced:
        return each(terms.arctan2, planar.imag, planar.real)


class Traced(np.ndarray):
    xp = _Tracing()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arrays: Any, **options: Any) -> Traced:
        if ufunc.signature:  # Products of matrices, which NumPy writes with the scalars' own + and *.
            return traced(ufunc(*map(_bare, arrays), **options))
        function = terms.UFUNCS[ufunc.__name__]
        if method == "reduce":
            if options["axis"] in (None, 0, -self.ndim) or options.get("keepdims"):
                raise TypeError("A fused function can only reduce, and drop, an axis after the batch's")
            return traced(np.frompyfunc(function, 2, 1).reduce(_bare(self), options["axis"]))
        result = each(function, *arrays)
        for out in options.get("out", ()):
            out[...], result = result, out
        return result

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, arguments, options)
        return traced(result) if isinstance(result, np.ndarray) and result.dtype == object else result

    real: Any = property(lambda self: each(lambda value: value.real, self))
    imag: Any = property(lambda self: each(lambda value: value.imag, self))

    def clip(self, low: Any, high: Any) -> Traced:  # type: ignore[override]
        raised = self if low is None else each(terms.maximum, self, low)
        return raised if high is None else each(terms.minimum, raised, high)

    def mean(self, axis: int) -> Traced:  # type: ignore[override]
        return self.sum(axis) / self.shape[axis]
