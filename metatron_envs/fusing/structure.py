"""Takes arguments and results apart into arrays and the rest, and puts them together again."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from metatron_envs.arrays import Constant

Maker = Callable[[Sequence[Any]], Any]


class Foreign(Exception):
    """An argument that cannot be traced, such as a tensor or an instance of a user's class."""


class Fixed:
    """Never changes, and is decided by its constructor's arguments. Its arrays are compiled in."""

    made_from: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> Self:
        fixed = super().__new__(cls)
        fixed.made_from = arguments
        return fixed


@functools.cache
def _parts_of(kind: type) -> Callable[[Any], Iterable[Any]] | None:
    """What lists a container's parts; None for a type whose values the code is specialised to."""
    if kind in (bool, int, str, type(None), Constant):
        return None
    if kind is dict:
        return dict.values
    if kind is tuple or kind.__module__.startswith("metatron_envs."):
        if issubclass(kind, tuple):
            return iter
        if issubclass(kind, Fixed):
            return None
        if dataclasses.is_dataclass(kind):
            # One that is compared by identity, like a robot, stands for itself.
            return None if kind.__eq__ is object.__eq__ else operator.attrgetter(*_fields(kind))
    raise Foreign


def _fields(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def flatten(values: Iterable[Any], leaves: list[Any], layout: list[Any]) -> None:
    """Appends the arrays and floats to `leaves`, and to `layout` all else that the code may depend on."""
    for value in values:
        kind: Any = type(value)
        if kind is np.ndarray:
            leaves.append(value)
            layout += value.shape, value.strides, value.dtype
        elif kind is float:
            leaves.append(value)
            layout.append(float)
        elif (parts := _parts_of(kind)) is None:
            layout += kind, getattr(value, "made_from", value)
        else:
            layout.append(tuple(value) if kind is dict else kind)
            flatten(parts(value), leaves, layout)
            layout.append(...)


def maker(value: Any, slot_of: Callable[[Any], int | None]) -> Maker:
    """What makes the like of `value` from a list, where `slot_of` says which entry each leaf is."""
    if (slot := slot_of(value)) is not None:
        return operator.itemgetter(slot)
    kind: Any = type(value)
    if kind is float or (parts := _parts_of(kind)) is None:
        return lambda _: value
    makers = [maker(part, slot_of) for part in parts(value)]
    if issubclass(kind, tuple):
        return lambda leaves: tuple.__new__(kind, [make(leaves) for make in makers])
    named = list(zip(value if kind is dict else _fields(kind), makers, strict=True))
    if kind is dict:
        return lambda leaves: {name: make(leaves) for name, make in named}
    return lambda leaves: kind(**{name: make(leaves) for name, make in named})


def with_leaves(value: Any, leaves: Sequence[Any]) -> Any:
    """The like of `value`, with these in place of what `flatten` finds."""
    slots = itertools.count()
    return maker(value, lambda part: next(slots) if type(part) in (np.ndarray, float) else None)(leaves)
