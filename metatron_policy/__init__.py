"""Policies for `metatron_envs`: running, scoring and training them. Only training needs torch."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metatron_policy.evaluation import evaluate
    from metatron_policy.runtime import Policy, load

__all__ = ["Policy", "evaluate", "load"]

_HOMES = {"Policy": "runtime", "load": "runtime", "evaluate": "evaluation"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `metatron --help` need not wait for MuJoCo.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
