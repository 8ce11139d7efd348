"""Runs array code as one loop of machine code, since NumPy spends longer on a call than on a few bodies.

The code is written once: a `@fused` function is traced for one body, and LLVM compiles the trace.
"""

from __future__ import annotations

import collections
import contextvars
import functools
import itertools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from metatron_envs.fusing import native
from metatron_envs.fusing.structure import Fixed, Foreign, flatten, maker
from metatron_envs.fusing.terms import FLOAT, kind_of
from metatron_envs.fusing.tracing import Traced, each, traced

__all__ = ["Fixed", "fused", "run"]

Function = TypeVar("Function", bound=Callable[..., Any])
_ACTIVE = contextvars.ContextVar("fusing", default=False)
_MOST_LAYOUTS = 64


def run(active: bool, function: Callable[..., Any], *arguments: Any) -> Any:
    """Outside an active run nothing is compiled, so a real robot never waits for the compiler."""
    token = _ACTIVE.set(active)
    try:
        return function(*arguments)
    finally:
        _ACTIVE.reset(token)


def fused(function: Function) -> Function:
    """For a function that treats each body alone, and reads nothing that can change but its arguments.

    The first array among the arguments has a row for each body, and the others that or one row for all. A
    table must come as a `Constant`, or within a `Fixed`. The function may replace entries of a dict argument.
    """
    calls: collections.deque[_Call] = collections.deque(maxlen=_MOST_LAYOUTS)

    @functools.wraps(function)
    def wrapper(*arguments: Any) -> Any:
        if not _ACTIVE.get():
            return function(*arguments)
        leaves: list[Any] = []
        layout: list[Any] = []
        try:
            flatten(arguments, leaves, layout)
            for call in tuple(calls):
                if call.layout == layout:
                    break
            else:
                calls.appendleft(call := _Call(function, arguments, leaves, layout))
        except (Foreign, ValueError):  # The plain run words an error for the real batch.
            return function(*arguments)
        return call(arguments, leaves)

    return cast(Function, wrapper)


def _rows_of(leaves: list[Any]) -> int:
    arrays = [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]
    counts = [len(array) if array.ndim and array.dtype in native.READABLE else 0 for array in arrays]
    if not counts or 0 in counts or set(counts) - {1, counts[0]}:
        raise Foreign
    return counts[0]


def _stand_in(slot: int, leaf: Any) -> Traced:
    if isinstance(leaf, float):
        return traced(native.read_float(slot))
    offsets = np.indices((1, *leaf.shape[1:])).T @ np.array(leaf.strides)
    return each(lambda offset: native.read(slot, offset, leaf.dtype), offsets.T)


class _Call:
    """The function, compiled for arguments of one layout."""

    def __init__(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], leaves: list[Any], layout: list[Any]
    ) -> None:
        self.layout, self._count = layout, _rows_of(leaves)
        arrays, slots = [_stand_in(slot, leaf) for slot, leaf in enumerate(leaves)], itertools.count()
        given = maker(arguments, lambda part: next(slots) if type(part) in (np.ndarray, float) else None)(
            arrays
        )
        before = {index: dict(argument) for index, argument in enumerate(given) if type(argument) is dict}
        result = run(False, function, *given)

        def slot_of(part: Any) -> int | None:
            """An argument that is handed back stays the caller's own array, as in a plain run."""
            if not isinstance(part, np.ndarray):
                return None
            if not any(part is array for array in arrays):
                arrays.append(traced(part))
                return len(arrays) - 1
            return [part is array for array in arrays].index(True)

        self._result = maker(result, slot_of)
        self._changes = [
            (index, name, maker(rows, slot_of))
            for index, old in before.items()
            for name, rows in given[index].items()
            if rows is not old.get(name)
        ]
        results = arrays[len(leaves) :]
        rows = [array.ravel().tolist() for array in results]
        kinds = [max(map(kind_of, row), default=FLOAT) for row in rows]
        self._kernel = native.build(len(leaves), list(zip(kinds, rows, strict=True)))
        self._blanks = [
            ((self._count, *array.shape[1:]), native.DTYPES[kind])
            for array, kind in zip(results, kinds, strict=True)
        ]
        real = [*map(np.atleast_1d, leaves), *(np.empty(*blank) for blank in self._blanks)]
        self._strides = np.array([array.strides[0] * (len(array) > 1) for array in real], np.int64).tobytes()

    def __call__(self, arguments: tuple[Any, ...], leaves: list[Any]) -> Any:
        leaves += itertools.starmap(np.empty, self._blanks)
        self._kernel(leaves, self._strides, self._count)
        for index, name, make in self._changes:
            arguments[index][name] = make(leaves)
        return self._result(leaves)
