"""The array namespace that lets tasks, skills and sensing run on NumPy or on torch."""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np

from metatron_envs.extras import import_extra

Array: TypeAlias = Any
"""A NumPy array or a torch tensor. The first axis is the batch."""

Memory: TypeAlias = dict[str, Array]
"""State that lasts for an episode. Replace an entry; never write into its array."""


class Namespace:
    """Functions that NumPy and torch spell alike (`xp.where`, `xp.concat`), and bridges for the rest.

    This base class is NumPy.
    """

    module: Any = np
    name = "numpy"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        function = self.__dict__[name] = getattr(self.module, name)
        return function

    def __reduce__(self) -> tuple[Any, ...]:
        return namespace, (self.name,)

    def floats(self, values: Any) -> Array:
        return np.asarray(values, np.float32)

    def integers(self, values: Any) -> Array:
        return np.asarray(values, np.int64)

    def asarray(self, values: Any) -> Array:
        return np.asarray(values)

    def zeros(self, *shape: int) -> Array:
        return np.zeros(shape, np.float32)

    def numpy(self, values: Array) -> np.ndarray:
        return np.asarray(values)

    def linear(self, rows: Array, matrix: Array) -> Array:
        """`rows @ matrix`, row by row: BLAS starts no threads, and the batch size cannot change a result."""
        return np.vecmat(rows, matrix)

    def rows(self, table: Array, indices: Array) -> Array:
        """`table[indices]`, several times faster."""
        return table.take(indices, 0)

    def columns(self, rows: Array, indices: Array) -> Array:
        return rows.take(indices, 1)

    def take_along(self, values: Array, indices: Array, axis: int) -> Array:
        return np.take_along_axis(values, indices, axis)

    def select(self, mask: Array, chosen: Array, other: Array) -> Array:
        """Rows of `chosen` where the (N,) mask is set, and of `other` elsewhere."""
        return self.where(mask.reshape((-1,) + (1,) * (chosen.ndim - 1)), chosen, other)

    def select_memory(self, mask: Array, chosen: Memory, other: Memory) -> Memory:
        return {key: self.select(mask, value, other.get(key, value)) for key, value in chosen.items()}


class _TorchNamespace(Namespace):
    def __init__(self, device: str) -> None:
        self.module = import_extra("torch", "train")
        self.name = f"torch:{device}"
        self.device = device

    def floats(self, values: Any) -> Array:
        return self.asarray(values).to(self.module.float32)

    def integers(self, values: Any) -> Array:
        return self.asarray(values).to(self.module.int64)

    def asarray(self, values: Any) -> Array:
        if not isinstance(values, self.module.Tensor):
            values = np.array(values)
        return self.module.as_tensor(values, device=self.device)

    def zeros(self, *shape: int) -> Array:
        return self.module.zeros(shape, device=self.device)

    def numpy(self, values: Array) -> np.ndarray:
        return self.asarray(values).detach().cpu().numpy()

    def linear(self, rows: Array, matrix: Array) -> Array:
        return rows @ matrix

    def rows(self, table: Array, indices: Array) -> Array:
        return table[indices]

    def columns(self, rows: Array, indices: Array) -> Array:
        return rows.index_select(1, indices)

    def take_along(self, values: Array, indices: Array, axis: int) -> Array:
        return self.module.take_along_dim(values, indices, axis)


NUMPY = Namespace()


@functools.cache
def namespace(name: str) -> Namespace:
    """The namespace called `"numpy"`, `"torch"` or `"torch:<device>"`."""
    if name == "numpy":
        return NUMPY
    library, _, device = name.partition(":")
    if library != "torch":
        raise ValueError(f"Unknown arrays {name!r}; valid: 'numpy', 'torch'")
    return _TorchNamespace(device) if device else namespace("torch:cpu")


def namespace_of(*values: Any) -> Namespace:
    """The namespace of the first torch tensor or traced array among `values`, or else NumPy's."""
    for value in values:
        if type(value) is not np.ndarray:
            if hasattr(value, "is_cuda"):
                return namespace(f"torch:{value.device}")
            if hasattr(value, "xp"):
                return value.xp
    return NUMPY


class Constant:
    """A float32 table, copied once to each namespace that asks for it: `table[xp]`."""

    def __init__(self, values: Any) -> None:
        self._copies = {NUMPY: np.ascontiguousarray(values, np.float32)}

    def __getitem__(self, xp: Namespace) -> Array:
        if xp not in self._copies:
            self._copies[xp] = xp.floats(self._copies[NUMPY])
        return self._copies[xp]
