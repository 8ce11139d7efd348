"""Wrappers for other people's algorithms. Each takes an environment of `gym.make` or of `gym.make_vec`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from metatron_envs.arrays import Array, namespace_of
from metatron_envs.checks import check_choice
from metatron_envs.interface import noted
from metatron_envs.prompt_actions import PromptDriver
from metatron_envs.simulation import Keyed


class _Flattener:
    def __init__(self, spaces: Any, keys: Sequence[str] | None) -> None:
        self._keys = [keys] if isinstance(keys, str) else list(spaces if keys is None else keys)
        for key in self._keys or [None]:
            check_choice("observation key", key, spaces)
        low, high = (
            np.concatenate([getattr(spaces[key], end) for key in self._keys]) for end in ("low", "high")
        )
        self.space = noted(gym.spaces.Box(low, high), keys={key: spaces[key].shape[0] for key in self._keys})

    def __call__(self, observation: Keyed) -> Array:
        parts = [observation[key] for key in self._keys]
        return namespace_of(*parts).concat(parts, -1)


class _FlatVectors(VectorWrapper):
    def __init__(self, env: VectorEnv, keys: Sequence[str] | None) -> None:
        super().__init__(env)
        self._flatten = _Flattener(env.single_observation_space, keys)
        self.single_observation_space = self._flatten.space
        self.observation_space = batch_space(self._flatten.space, env.num_envs)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        return self._flatten(observation), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(actions)
        for index, final in enumerate(info.get("final_obs", ())):
            info["final_obs"][index] = final and self._flatten(final)
        return self._flatten(observation), reward, terminated, truncated, info


class FlatObservation(gym.ObservationWrapper, RecordConstructorArgs):
    """One vector: `keys` side by side, or by default every key in the observation's order."""

    def __new__(cls, env: Any = None, keys: Sequence[str] | None = None) -> Any:
        return _FlatVectors(env, keys) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any, keys: Sequence[str] | None = None) -> None:
        super().__init__(env)
        RecordConstructorArgs.__init__(self, keys=keys)
        self._flatten = _Flattener(env.observation_space, keys)
        self.observation_space = self._flatten.space

    def observation(self, observation: Keyed) -> Array:
        return self._flatten(observation)


def _install(env: Any, policy: Callable[[Keyed], Array], settings: dict[str, Any]) -> gym.spaces.Box:
    core = env.unwrapped
    if not hasattr(core, "simulation") or core.driver is not core.simulation:
        raise TypeError("PromptActions wraps a simulated Metatron environment, and only once")
    driver = core.driver = PromptDriver(core.simulation, policy, **settings)
    note = {**driver.settings, "policy": getattr(policy, "name", None)}
    return noted(gym.spaces.Box(-1, 1, (driver.action_size,), np.float32), prompt_actions=note)


class _PromptVectors(VectorWrapper):
    def __init__(self, env: VectorEnv, space: gym.spaces.Box) -> None:
        super().__init__(env)
        self.single_action_space, self.action_space = space, batch_space(space, env.num_envs)


class PromptActions(gym.Wrapper, RecordConstructorArgs):
    """Puts a frozen policy inside, so that an action is a prompt. A step's reward is the sum until the next.

    The settings are `streams`, `bodies` and `rate`. The observation still shows the task's own prompt.
    """

    def __new__(cls, env: Any = None, policy: Any = None, **settings: Any) -> Any:
        if isinstance(env, VectorEnv):
            return _PromptVectors(env, _install(env, policy, settings))
        return super().__new__(cls)

    def __init__(self, env: Any, policy: Callable[[Keyed], Array], **settings: Any) -> None:
        super().__init__(env)
        RecordConstructorArgs.__init__(self, policy=policy, _disable_deepcopy=True, **settings)
        self.action_space = _install(env, policy, settings)
