"""A function that has been traced and compiled, and its calls on batches of one size."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from metatron_envs.fusing import native
from metatron_envs.fusing.structure import Foreign, maker, with_leaves
from metatron_envs.fusing.terms import FLOAT, kind_of
from metatron_envs.fusing.tracing import Traced, each, traced


def batch_size(leaves: list[Any]) -> int:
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


class Program:
    """For arguments whose rows are laid out like these, in a batch of any size."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], leaves: list[Any]) -> None:
        arrays = [_stand_in(slot, leaf) for slot, leaf in enumerate(leaves)]
        given = with_leaves(arguments, arrays)
        before = {index: dict(argument) for index, argument in enumerate(given) if type(argument) is dict}
        result = function(*given)

        def slot_of(part: Any) -> int | None:
            """An argument that is handed back stays the caller's own array, as in a plain run."""
            if not isinstance(part, np.ndarray):
                return None
            if not any(part is array for array in arrays):
                arrays.append(traced(part))
                return len(arrays) - 1
            return [part is array for array in arrays].index(True)

        self.result = maker(result, slot_of)
        self.changes = [
            (index, name, maker(rows, slot_of))
            for index, old in before.items()
            for name, rows in given[index].items()
            if rows is not old.get(name)
        ]
        results = arrays[len(leaves) :]
        rows = [array.ravel().tolist() for array in results]
        kinds = [max(map(kind_of, row), default=FLOAT) for row in rows]
        self.kernel = native.build(len(leaves), list(zip(kinds, rows, strict=True)))
        self.rows = [
            (array.shape[1:], native.DTYPES[kind]) for array, kind in zip(results, kinds, strict=True)
        ]


class Call:
    def __init__(self, program: Program, count: int, leaves: list[Any], layout: list[Any]) -> None:
        self.layout, self._program, self._count = layout, program, count
        self._blanks = [((count, *shape), dtype) for shape, dtype in program.rows]
        arrays = [*map(np.atleast_1d, leaves), *itertools.starmap(np.empty, self._blanks)]
        self._strides = np.array([rows.strides[0] * (len(rows) > 1) for rows in arrays], np.int64).tobytes()

    def __call__(self, arguments: tuple[Any, ...], leaves: list[Any]) -> Any:
        leaves += itertools.starmap(np.empty, self._blanks)
        self._program.kernel(leaves, self._strides, self._count)
        for index, name, make in self._program.changes:
            arguments[index][name] = make(leaves)
        return self._program.result(leaves)
