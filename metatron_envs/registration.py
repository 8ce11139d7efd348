"""Gives tasks their Gymnasium ids."""

from __future__ import annotations

import gymnasium as gym

from metatron_envs.env import MetatronEnv
from metatron_envs.tasks import Task
from metatron_envs.vector_env import MetatronVectorEnv

TASKS: dict[str, type[Task]] = {}
"""Every registered task, by id."""


def task_id(robot: str, task: str) -> str:
    """Of one of Metatron's own tasks."""
    return f"Metatron/{robot.upper()}-{task}-v0"


def register_task(env_id: str, task: type[Task], robot: str = "g1") -> None:
    """Make `task` available to `gym.make`, `gym.make_vec` and `metatron eval`."""
    if not (isinstance(task, type) and issubclass(task, Task)):
        raise TypeError(f"task must be a subclass of metatron_envs.Task; got {task!r}")
    TASKS[env_id] = task
    gym.register(
        env_id,
        entry_point=f"{__name__}:{MetatronEnv.__name__}",
        vector_entry_point=f"{__name__}:{MetatronVectorEnv.__name__}",
        kwargs={"task": task, "robot": robot},
        # Contract tests cover what the passive checker would, which warns of unbounded observations.
        disable_env_checker=True,
    )
