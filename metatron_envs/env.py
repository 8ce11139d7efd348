"""`gym.make`: a batch of one."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

from metatron_envs.interface import METADATA, SimulationInterface
from metatron_envs.simulation import Keyed
from metatron_envs.tasks import Task


def _first(rows: Keyed) -> Keyed:
    return {key: value[0] for key, value in rows.items()}


def _plain(rows: Keyed) -> dict[str, Any]:
    return {key: value.item() if value.ndim == 1 else value[0] for key, value in rows.items()}


class MetatronEnv(SimulationInterface, gym.Env):
    metadata = METADATA

    def __init__(self, task: type[Task], robot: str = "g1", **options: Any) -> None:
        self._open(task, robot, 1, options)
        self.observation_space, self.action_space = self._spaces()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Keyed, dict]:
        observation, info = self._reset(self.simulation.everyone, [seed], options)
        super().reset(seed=None if seed is None else int(seed))
        if self.render_mode == "human":
            self.render()
        return _first(observation), _plain(info)

    def step(self, action: Any) -> tuple[Keyed, float, bool, bool, dict[str, Any]]:
        self._check_started()
        step = self.driver.step(self.driver.checked(action, ())[None])
        if self.render_mode == "human":
            self.render()
        info = _plain({**step.info, **step.step_info, **step.last_info})
        return (
            _first(step.observation),
            step.reward.item(),
            step.terminated.item(),
            step.truncated.item(),
            info,
        )

    def set_state(self, qpos: Any, qvel: Any) -> Keyed:
        """Move the robot within its episode, and return the new observation."""
        return _first(self._set_state(qpos, qvel))

    def render(self) -> np.ndarray | None:  # type: ignore[override]
        if self.render_mode is None:
            gym.logger.warn('render() needs gym.make(..., render_mode="rgb_array") or "human"')
            return None
        return self._draw(0)

    def close(self) -> None:
        self._display.close()
