"""Where each body is in its episode, and random numbers that depend on nothing else."""

from __future__ import annotations

import dataclasses
import functools
import zlib

import numpy as np

from metatron_envs.arrays import Array, Namespace, namespace_of

EVALUATION_SEEDS = range(1_000_000_000, 2_000_000_000)
"""Reserved for scoring: neither training nor skill tuning may draw from it."""

# Odd 63-bit multipliers. int64 products wrap around alike in NumPy and torch.
_MIX_A, _MIX_B, _STRIDE = 0x3C79AC492BA7B653, 0x1C69B3F74AC4AE35, 0x2545F4914F6CDD1D


def _scramble(value: Array) -> Array:
    value = (value ^ (value >> 31)) * _MIX_A
    return (value ^ (value >> 29)) * _MIX_B


@functools.cache
def _counters(xp: Namespace, stream: str, size: int) -> Array:
    return xp.integers(_scramble((np.arange(size) + (zlib.crc32(stream.encode()) << 20)) * _STRIDE))


@dataclasses.dataclass(slots=True)
class Episode:
    """(N,) integer arrays that place each body in its run."""

    seed: Array
    number: Array
    """Episodes finished since the seed was set."""
    step: Array
    key: Array

    @classmethod
    def begin(cls, seed: Array, number: Array, step: Array) -> Episode:
        return cls(seed, number, step, _scramble(_scramble((seed + 1) * _STRIDE) + number))

    def advanced(self) -> Episode:
        return Episode(self.seed, self.number, self.step + 1, self.key)

    def signed(self, stream: str, size: int, draw: Array | None = None) -> Array:
        """(N, size), uniform in [-1, 1]. Constant through an episode, unless the (N,) `draw` changes."""
        xp = namespace_of(self.key)
        key = self.key if draw is None else self.key + draw * _STRIDE
        return xp.floats(_scramble(key[..., None] + _counters(xp, stream, size)) >> 40) * 2.0**-23

    def uniform(self, stream: str, size: int, draw: Array | None = None) -> Array:
        """Like `signed`, in [0, 1)."""
        return self.signed(stream, size, draw) * 0.5 + 0.5

    def normal(self, stream: str, size: int) -> Array:
        xp = namespace_of(self.key)
        draws = self.uniform(stream, 2 * size)
        return xp.sqrt(-2 * xp.log(1 - draws[..., :size])) * xp.cos(2 * np.pi * draws[..., size:])

    def spread(self) -> Array:
        """(N,) in [0, 1), and evenly spread over any run of consecutive seeds or episodes."""
        golden, silver = 0x9E3779B9, 0x6A09E667
        turns = (self.seed * golden + self.number * silver) & 0xFFFFFFFF
        return namespace_of(self.key).floats(turns >> 8) * 2.0**-24
