"""Checks on what users pass in. Each error names the argument and what would be valid."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from typing import Any

from metatron_envs.arrays import Array, Memory, Namespace


def check_choice(name: str, value: Any, valid: Collection[Any]) -> None:
    if value not in list(valid):
        raise ValueError(f"Unknown {name} {value!r}; valid: {', '.join(map(repr, valid))}")


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    if not isinstance(value, numbers.Real) or not math.isfinite(value) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a finite number from {low:g} to {high:g}; got {value!r}")


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}; got {value!r}")


def check_flag(name: str, value: Any) -> None:
    check_choice(name, value, (True, False))


def check_version(file: object, found: int, known: int) -> None:
    if found > known:
        raise ValueError(f"{file} has format version {found}; upgrade metatron to read it")


def check_declared(owner: object, memory: Memory, declared: int) -> None:
    """An entry that `start` did not make could not be reset for one body alone."""
    if len(memory) > declared:
        raise ValueError(
            f"{type(owner).__name__}.start() must give a first value for {list(memory)[declared:]}"
        )


def batched(xp: Namespace, name: str, value: Any, shape: tuple[int, ...]) -> Array:
    """`value` as finite floats of shape (1 or N, *shape)."""
    try:
        array = xp.floats(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers of shape {shape}; got {value!r}") from error
    if tuple(array.shape) == shape:
        array = array[None]
    elif array.ndim == 0 or tuple(array.shape[1:]) != shape:
        raise ValueError(f"{name} must have shape {shape}, or one such row a body; got {tuple(array.shape)}")
    if not xp.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity")
    return array
