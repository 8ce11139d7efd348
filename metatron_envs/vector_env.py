"""`gym.make_vec`: N bodies in one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from metatron_envs.arrays import Array
from metatron_envs.checks import check_choice, check_integer
from metatron_envs.interface import METADATA, SimulationInterface
from metatron_envs.simulation import Keyed
from metatron_envs.tasks import Task


def _masked(entries: Keyed, mask: Array) -> dict[str, Any]:
    """Gymnasium's layout: each entry, zero where it is absent, and `_name` to say where it is present."""
    absent = entries and not mask.all()
    info = {}
    for key, value in entries.items():
        if absent:
            value = value + False
            value[~mask] = 0
        info[key], info[f"_{key}"] = value, mask
    return info


class MetatronVectorEnv(SimulationInterface, VectorEnv):
    metadata = METADATA
    _reset_options = ("reset_mask",)

    def __init__(
        self,
        task: type[Task],
        robot: str = "g1",
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        check_integer("num_envs", num_envs, 1)
        check_choice(
            "autoreset_mode", autoreset_mode, [*AutoresetMode, *(mode.value for mode in AutoresetMode)]
        )
        self._open(task, robot, num_envs, options)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended: Array = ~self.simulation.everyone

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Keyed, dict[str, Any]]:
        """An integer seed gives body i the seed `seed + i`, as `SyncVectorEnv` does."""
        mask = self._reset_mask((options or {}).get("reset_mask"))
        observation, info = self._reset(mask, self._seeds(seed), options)
        super().reset(seed=seed if isinstance(seed, int) else None)
        self._ended = self._ended & ~mask
        if self.render_mode == "human":
            self.render()
        return observation, _masked(info, mask)

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            check_integer("seed", seed, 0)
            return [int(seed) + index for index in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise ValueError(f"seed must be one integer or a list of {self.num_envs}; got {len(seed)}")
        return list(seed)

    def _reset_mask(self, mask: Any) -> Array:
        if mask is None:
            return self.simulation.everyone
        mask = self.simulation.xp.numpy(mask)
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans; got {mask.dtype} of shape {mask.shape}"
            )
        if not self._started and not mask.all():
            raise gym.error.ResetNeeded("The first reset() must reset every environment")
        return self.simulation.xp.asarray(mask)

    def step(self, actions: Any) -> tuple[Keyed, Array, Array, Array, dict[str, Any]]:
        self._check_started()
        simulation = self.simulation
        actions = self.driver.checked(actions, (self.num_envs,))
        restart = self._ended if simulation.xp.count_nonzero(self._ended) else None
        if restart is not None and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded('An episode has ended: call reset(options={"reset_mask": ...}) first')
        step = self.driver.step(actions, restart)
        stepped, ended = ~self._ended, step.terminated | step.truncated
        observation, self._ended = step.observation, ended

        info = _masked(step.last_info, ended)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and step.last_info:
            final = {**_masked(step.info, ended), **_masked(step.step_info, ended), **info}
            info = {"final_obs": self._final(observation, ended), "_final_obs": ended}
            info.update(final_info=final, _final_info=ended)
            observation, fresh_info = simulation.reset(ended)
            step, stepped, self._ended = step._replace(info=fresh_info), ~ended, ended & False
        info.update(_masked(step.info, simulation.everyone))
        if stepped.any():
            info.update(_masked(step.step_info, stepped))
        if self.render_mode == "human":
            self.render()
        return observation, step.reward, step.terminated, step.truncated, info

    def _final(self, observation: Keyed, ended: Array) -> np.ndarray:
        final = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(self.simulation.xp.numpy(ended)):
            final[index] = {key: rows[index] + 0 for key, rows in observation.items()}
        return final

    def set_state(self, qpos: Any, qvel: Any) -> Keyed:
        """Move the robots within their episodes, and return the new observation."""
        return self._set_state(qpos, qvel)

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each body, or with `"human"` a window on the first."""
        if self.render_mode == "rgb_array":
            return tuple(self._draw(index) for index in range(self.num_envs))
        if self.render_mode == "human":
            self._draw(0)
        return None

    def close_extras(self, **kwargs: Any) -> None:
        self._display.close()
