"""Keeps a moving goal near the body, so that after a push it walks on rather than hurrying back."""

from metatron_envs.arrays import Array

LEASH = 0.2


def leash_pull(goal: Array, body: Array) -> Array:
    """The shift that brings `goal` within `LEASH` metres of `body`. All three are complex."""
    gap = body - goal
    return gap * (1 - LEASH / abs(gap).clip(LEASH, None))
