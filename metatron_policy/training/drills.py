"""Drills: the tasks on which a student is refined, made harder than they are when scored."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.arrays import Array, Memory
from metatron_envs.checks import check_choice, check_flag, check_number
from metatron_envs.episode import Episode
from metatron_envs.registration import TASKS, task_id
from metatron_envs.tasks import Score, Step, Task
from metatron_envs.tasks.disturbances import PUSH_SECTORS, random_push
from metatron_envs.vector_env import MetatronVectorEnv
from metatron_policy.configs import RunSettings
from metatron_policy.training.arena import Outcome, Tally, training_options
from metatron_policy.training.experts import expand, read_tables

_RETRIED = 0.7


@dataclasses.dataclass(frozen=True)
class Drill:
    task: str
    weight: float = 1.0
    push: float = 0.0
    """Up to this many newtons, about every 3 s, in place of the task's own forces."""
    bearings: Sequence[float] = (-180.0, 180.0)
    """The range of a push's direction, in degrees to the left of the way the body faced at the start."""
    joint_speed: float | None = None
    """A step earns nothing from the task while a joint passes this many rad/s."""
    survival: float = 0.0
    """The share of the reward that is paid for not failing."""
    restraint: float = 1.0
    """Multiplies the penalty on departing from the first student. About 10 keeps what it does well."""
    until_success: bool = False
    """End the episode as soon as it has succeeded, and run most of those that fail again."""
    options: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        check_number("weight", self.weight, 1e-6)
        check_number("push", self.push, 0)
        if np.shape(self.bearings) != (2,):
            raise ValueError(f"bearings must be [least, most] degrees; got {self.bearings!r}")
        check_number("bearings[0]", self.bearings[0], -360, 360)
        check_number("bearings[1]", self.bearings[1], self.bearings[0], 360)
        if self.joint_speed is not None:
            check_number("joint_speed", self.joint_speed, 0)
        check_number("survival", self.survival, 0, 1)
        check_number("restraint", self.restraint, 0)
        check_flag("until_success", self.until_success)
        if not isinstance(self.options, dict):
            raise ValueError(f"options must be a table, such as {{ force = 600 }}; got {self.options!r}")

    def env_id(self, robot: str) -> str:
        """A bare name stands for one of Metatron's tasks."""
        env_id = self.task if self.task in TASKS else task_id(robot, self.task)
        check_choice("task", env_id, TASKS)
        return env_id

    def env_options(self) -> dict[str, Any]:
        return {key: expand(value) if key == "motions" else value for key, value in self.options.items()}


def read_drills(path: Path) -> list[Drill]:
    return read_tables(path, "drill", lambda table: Drill(**table))


def _drilled(task: Any, drill: Drill) -> type[Task]:
    least, most = map(math.radians, drill.bearings)
    middle, spread = (least + most) / 2, (most - least) / 2

    class Drilled(task):
        def force(self, episode: Episode, memory: Memory) -> Array | None:
            if not drill.push:
                return super().force(episode, memory)
            newtons, heading = self.xp.zeros(PUSH_SECTORS) + drill.push, self.start_heading(episode) + middle
            return random_push(episode, newtons, heading, self.robot.control_dt, spread)[0]

        def score(self, step: Step, memory: Memory) -> Score:
            score = super().score(step, memory)
            if drill.joint_speed is not None:
                calm = (abs(step.world.qvel[:, 6:]) <= drill.joint_speed).all(1)
                score = score._replace(rewards={name: term * calm for name, term in score.rewards.items()})
            return score._replace(truncated=score.success) if drill.until_success else score

    return Drilled


class Practice:
    """The environments of one drill."""

    def __init__(self, drill: Drill, settings: RunSettings, count: int, seed: int) -> None:
        task = _drilled(TASKS[drill.env_id(settings.robot)], drill)
        options = {**training_options(settings), **drill.env_options()}
        self._envs = MetatronVectorEnv(task, settings.robot, count, **options)
        self.observation, _ = self._envs.reset(seed=seed)
        self.count, self._drill, self._rng = count, drill, np.random.default_rng(seed)
        self._ended, self.tally = np.zeros(count, bool), Tally()

    def step(self, action: np.ndarray) -> Outcome:
        simulation = self._envs.simulation
        self.observation, *results, info = self._envs.step(action)
        reward, terminated, truncated = map(simulation.xp.numpy, results)
        valid, self._ended = ~self._ended, terminated | truncated
        failed = self._ended & ~simulation.xp.numpy(info.get("is_success", simulation.everyone))
        if self._drill.until_success:  # An episode is drawn from its number, which the reset raises by one.
            again = failed & (self._rng.random(len(failed)) < _RETRIED)
            simulation.episode.number = simulation.episode.number - simulation.xp.integers(again)
        self.tally.add(outcome := Outcome(reward, terminated, self._ended, valid), failed)
        return outcome._replace(reward=reward + self._drill.survival * (1 - reward))
