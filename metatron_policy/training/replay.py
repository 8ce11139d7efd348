"""A ring of recent steps, kept in time order so that a sample's successors can be looked up."""

from __future__ import annotations

import torch
from torch import Tensor


class Replay:
    def __init__(self, capacity: int, envs: int) -> None:
        self._length, self._envs = max(capacity // envs, 8), envs
        self._columns: dict[str, Tensor] = {}
        self._written = 0

    def __len__(self) -> int:
        return min(self._written, self._length) * self._envs

    def add(self, **step: Tensor) -> None:
        """One step of every environment. Vectors are kept in half precision."""
        first = self._written % self._length * self._envs
        for name, rows in step.items():
            if name not in self._columns:
                dtype = torch.float16 if rows.ndim > 1 else rows.dtype
                self._columns[name] = rows.new_empty(
                    (self._length * self._envs, *rows.shape[1:]), dtype=dtype
                )
            self._columns[name][first : first + self._envs] = rows.clamp(-6e4, 6e4) if rows.ndim > 1 else rows
        self._written += 1

    def holds(self, samples: int, successors: int) -> bool:
        """Whether there are that many samples, or as many as fit, and `sample` can be called."""
        return self._written > successors and len(self) >= min(samples, self._length * self._envs)

    def sample(self, count: int, successors: int) -> Tensor:
        """Indices of steps for which that many later steps are stored."""
        oldest = max(0, self._written - self._length)
        device = next(iter(self._columns.values())).device
        return torch.randint(
            oldest * self._envs, (self._written - successors) * self._envs, (count,), device=device
        )

    def later(self, index: Tensor, steps: Tensor | int) -> Tensor:
        return index + steps * self._envs

    def get(self, name: str, index: Tensor) -> Tensor:
        column = self._columns[name]
        place = index % len(column)
        return column.index_select(0, place).float() if column.ndim > 1 else column[place]
