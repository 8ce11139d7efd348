"""Any environment as a `dm_env.Environment`, which dm_control's viewer can run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from metatron_envs.extras import import_extra
from metatron_envs.physics.appearance import visual_model

if TYPE_CHECKING:
    import dm_env
else:
    dm_env = import_extra("dm_env", "dm_control")
dm_mujoco, specs = import_extra("dm_control.mujoco", "dm_control"), import_extra("dm_env.specs", "dm_control")


class DmEnv(dm_env.Environment):
    """Wraps an environment of `gym.make`. `info` holds what its last reset or step gave."""

    def __init__(self, env: gym.Env, seed: int | None = None) -> None:
        self._env, self._seed, self._ended = env, seed, True
        core: Any = env.unwrapped
        self._simulation, options = core.simulation, core.simulation.options
        model = visual_model(self._simulation.backend.stage, options.render_size, options.meshes)
        self.physics = dm_mujoco.Physics.from_model(dm_mujoco.wrapper.MjModel(model))
        """A copy to look at. Forces that the viewer's mouse puts on it act on the robot."""
        self.info: dict[str, Any] = {}

    def _show(self) -> None:
        simulation, data = self._simulation, self.physics.data
        data.qpos[:] = simulation.backend.qpos(0)
        data.time = int(simulation.episode.step[0]) * simulation.robot.control_dt
        self.physics.forward()

    def reset(self) -> dm_env.TimeStep:
        observation, self.info = self._env.reset(seed=self._seed)
        self._seed, self._ended = None, False
        self._show()
        return dm_env.restart(observation)

    def step(self, action: Any) -> dm_env.TimeStep:
        if self._ended:
            return self.reset()
        self._simulation.backend.set_wrenches(self.physics.data.xfrc_applied)
        observation, reward, terminated, truncated, self.info = self._env.step(action)
        self._ended = terminated or truncated
        self._show()
        kind = dm_env.termination if terminated else dm_env.truncation if truncated else dm_env.transition
        return kind(float(reward), observation)

    def observation_spec(self) -> Any:
        space: Any = self._env.observation_space
        if isinstance(space, gym.spaces.Box):
            return specs.Array(space.shape, np.float32, "observation")
        return {key: specs.Array(box.shape, np.float32, key) for key, box in space.items()}

    def action_spec(self) -> Any:
        return specs.BoundedArray(self._env.action_space.shape, np.float32, -1, 1, "action")

    def close(self) -> None:
        self._env.close()
