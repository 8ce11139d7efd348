"""Refuses settings that could only fail later, or train nothing."""

from __future__ import annotations

import dataclasses
from typing import Any

from metatron_envs.checks import check_number
from metatron_envs.robots import get_robot

_SHARES = {
    "randomize",
    "fallen",
    "clutter",
    "anchor",
    "survival",
    "survived",
    "noise_memory",
    "teacher_share",
    "deployed_share",
    "discount",
    "gae_lambda",
    "averaging",
    "target_rate",
}
_LEAST = {
    "minutes": 1e-6,
    "seed": 0,
    "warmup": 0,
    "head_start": 0,
    "batch": 2,
    "value_bins": 2,
    "code_levels": 2,
}


def check_settings(settings: Any) -> None:
    """Counts and sizes are at least 1; shares lie between 0 and 1; no other number is negative."""
    for field in dataclasses.fields(settings):
        name, value = field.name, getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            check_settings(value)
        if value == ():
            raise ValueError(f"{name} needs at least one value")
        for number in value if isinstance(value, tuple) else (value,):
            if type(number) in (int, float):
                least = _LEAST.get(name, 1 if "int" in str(field.type) else 0)
                check_number(name, number, least, 1 if name in _SHARES else float("inf"))
    if hasattr(settings, "robot"):
        get_robot(settings.robot)
    if getattr(settings, "anchor", 0) and settings.init is None:
        raise ValueError("anchor needs init, the weights to stay near")
    if getattr(settings, "trunk", None) == "transformer" and settings.width % settings.heads:
        raise ValueError(f"width ({settings.width}) must be a multiple of heads ({settings.heads})")
