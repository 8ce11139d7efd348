"""Runs array code as one loop of machine code, since NumPy spends longer on a call than on a few bodies.

The code is written once: a `@fused` function is traced for one body, and LLVM compiles the trace.
"""

from __future__ import annotations

import collections
import contextvars
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from metatron_envs.fusing.programs import Call, Program, batch_size
from metatron_envs.fusing.structure import Fixed, Foreign, flatten, with_leaves

__all__ = ["Fixed", "fused", "run"]

Function = TypeVar("Function", bound=Callable[..., Any])
_ACTIVE = contextvars.ContextVar("fusing", default=False)
_RECENT_CALLS = 64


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
    programs: dict[tuple[Any, ...], Program] = {}
    calls: collections.deque[Call] = collections.deque(maxlen=_RECENT_CALLS)

    def prepared(arguments: tuple[Any, ...], leaves: list[Any], layout: list[Any]) -> Call:
        count, of_rows = batch_size(leaves), list[Any]()
        first_rows = [leaf[:1] if isinstance(leaf, np.ndarray) else leaf for leaf in leaves]
        flatten(with_leaves(arguments, first_rows), [], of_rows)
        if (key := tuple(of_rows)) not in programs:
            programs[key] = run(False, Program, function, arguments, leaves)
        return Call(programs[key], count, leaves, layout)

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
                calls.appendleft(call := prepared(arguments, leaves, layout))
        except (Foreign, ValueError):  # The plain run words an error for the real batch.
            return function(*arguments)
        return call(arguments, leaves)

    return cast(Function, wrapper)
