"""What the commands take for a policy, and for an environment."""

from __future__ import annotations

import importlib
import re
import sys
from pathlib import Path
from typing import Any

import gymnasium as gym

from metatron_envs.checks import check_choice
from metatron_envs.registration import TASKS
from metatron_policy.evaluation import Actor
from metatron_policy.planner import PIPELINES, Pipeline
from metatron_policy.runtime import load


def import_from_here(module: str) -> Any:
    sys.path.insert(0, ".")
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ValueError(f"Cannot import {module!r}: {error}") from error


def find_env(name: str) -> str:
    """The id for `Metatron/G1-PushTest-v0`, `G1-PushTest-v0` or `my_module:MyTask-v0`."""
    module, _, env_id = name.rpartition(":")
    if module:
        import_from_here(module)
    env_id = env_id if env_id in gym.registry or "/" in env_id else f"Metatron/{env_id}"
    check_choice("environment", env_id, TASKS)
    return env_id


def find_policy(name: str) -> Actor:
    """A shipped name, a planner, an ONNX file, a run's folder, an SB3 zip, or `module:callable`."""
    if name in PIPELINES:
        return Pipeline(name)
    if name.endswith(".zip") and Path(name).is_file():
        from metatron_policy.sb3_zip import Sb3Policy

        return Sb3Policy(Path(name))
    if Path(name).exists() or not re.fullmatch(r"\w[\w.]*:\w+", name):
        return load(name)
    module, _, attribute = name.partition(":")
    policy = getattr(import_from_here(module), attribute, None)
    if not callable(policy) or isinstance(policy, type):
        raise ValueError(f"{module} has no {attribute} that takes a batch of observations and gives actions")
    return policy
