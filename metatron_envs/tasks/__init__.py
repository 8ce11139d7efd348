"""One file a task: scene, start, skill, reward, success."""

from metatron_envs.tasks.base import Score, Start, Step, Task

__all__ = ["Score", "Start", "Step", "Task"]
