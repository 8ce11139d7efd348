"""A Stable-Baselines3 `VecEnv` over the batched core."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from metatron_envs.extras import import_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = import_extra("stable_baselines3.common.vec_env", "sb3").VecEnv


class Sb3VecEnv(VecEnv):
    """Wraps an environment of `gym.make_vec`, and sets it to reset within the step, as SB3 expects."""

    def __init__(self, envs: VectorEnv) -> None:
        core: Any = envs.unwrapped
        if (
            not hasattr(core, "num_envs")
            or not hasattr(core, "simulation")
            or core.simulation.xp.name != "numpy"
        ):
            raise TypeError("Sb3VecEnv wraps a Metatron environment of gym.make_vec, with NumPy arrays")
        core.autoreset_mode = core.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP
        self.envs, self._core = envs, core
        self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = {**self.metadata, "render_fps": core.metadata["render_fps"]}

    def reset(self) -> Any:
        observation, _ = self.envs.reset(seed=self._seeds)  # type: ignore[arg-type]
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observation, reward, terminated, truncated, info = self.envs.step(self._actions)
        self._returns += reward
        self._lengths += 1
        ended, infos = terminated | truncated, [dict[str, Any]() for _ in range(self.num_envs)]
        for index in np.flatnonzero(ended):
            figures = info["final_info"].items()
            infos[index] = {
                **{key: rows[index].tolist() for key, rows in figures if not key.startswith("_")},
                "terminal_observation": info["final_obs"][index],
                "TimeLimit.truncated": not terminated[index],
                "episode": {"r": self._returns[index], "l": self._lengths[index]},
            }
        self._returns[ended] = self._lengths[ended] = 0
        return observation, reward, ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render()

    # There is one environment object behind all the bodies.
    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._core, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._check_all(indices)
        setattr(self._core, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        self._check_all(indices)
        return [getattr(self._core, method_name)(*arguments, **keywords)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        # It reports episodes as a Monitor would.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def _check_all(self, indices: Any) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError("The bodies share one environment, so this cannot be done for only some of them")
