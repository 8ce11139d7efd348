"""What the single and the vector environment share: spaces, seeds, MuJoCo's objects, rendering."""

from __future__ import annotations

from typing import Any, TypeVar

import gymnasium as gym
import mujoco
import numpy as np

from metatron_envs.arrays import Array
from metatron_envs.checks import batched, check_choice, check_integer
from metatron_envs.episode import EVALUATION_SEEDS
from metatron_envs.options import RENDER_MODES, split_options
from metatron_envs.physics.rendering import Display
from metatron_envs.robots import Robot, get_robot
from metatron_envs.simulation import Keyed, Simulation
from metatron_envs.tasks import Task

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 50}
Space = TypeVar("Space", bound=gym.Space)
_KEEP_SEED = -1
_LARGEST_SEED = 2**63 - 1


def _key_space(key: str, size: int) -> gym.spaces.Box:
    if key.endswith("_mask"):
        return gym.spaces.Box(0, 1, (size,), np.float32)
    return gym.spaces.Box(0 if key.endswith(("_time", "_age")) else -np.inf, np.inf, (size,), np.float32)


def noted(space: Space, **facts: Any) -> Space:
    """Says what a space's numbers mean. SB3 saves the note with a policy, so that the file can be scored."""
    space.metatron = facts  # type: ignore[attr-defined]
    return space


def spaces(
    observation: Keyed, robot: Robot, action_mode: str = "full"
) -> tuple[gym.spaces.Dict, gym.spaces.Box]:
    sizes = {key: rows.shape[-1] for key, rows in observation.items()}
    keyed = gym.spaces.Dict([(key, _key_space(key, size)) for key, size in sizes.items()])
    actions = gym.spaces.Box(-1, 1, (robot.joint_count,), np.float32)
    return noted(keyed, keys=sizes), noted(actions, robot=robot.name, action_mode=action_mode)


class SimulationInterface:
    def _open(self, task_type: type[Task], robot: str, count: int, given: dict[str, Any]) -> None:
        task, options = split_options(task_type, given)
        self.simulation = Simulation(get_robot(robot), task, count, options)
        self.driver: Any = self.simulation
        """Checks and takes the actions. `PromptActions` puts its own here."""
        self.robot, self.task = self.simulation.robot, task
        self.render_mode = options.render_mode
        self.metadata = {**METADATA, "render_fps": round(1 / self.robot.control_dt)}
        self._display = Display(self.simulation.backend.stage, options.render_size, options.meshes)
        self._started = False

    def _spaces(self) -> tuple[gym.spaces.Dict, gym.spaces.Box]:
        return spaces(self.simulation.first_observation, self.robot, self.simulation.options.action_mode)

    def _reset(
        self, mask: Array, seeds: list[int | None], options: dict[str, Any] | None
    ) -> tuple[Keyed, Keyed]:
        for name in options or ():
            check_choice("reset option", name, self._reset_options)
        for seed in seeds:
            if seed is not None:
                check_integer("seed", seed, 0, _LARGEST_SEED)
        unseeded = np.full(len(seeds), _KEEP_SEED)
        if not self._started:
            unseeded = np.random.default_rng().integers(EVALUATION_SEEDS.stop, _LARGEST_SEED, len(seeds))
        chosen = [int(spare if seed is None else seed) for seed, spare in zip(seeds, unseeded, strict=True)]
        self._started = True
        return self.simulation.reset(mask, self.simulation.xp.integers(chosen))

    _reset_options: tuple[str, ...] = ()

    def _check_started(self) -> None:
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step()")

    def _set_state(self, qpos: Any, qvel: Any) -> Keyed:
        xp, count, joints = self.simulation.xp, self.simulation.count, self.robot.joint_count
        rows = []
        for name, value, size in (("qpos", qpos, 7 + joints), ("qvel", qvel, 6 + joints)):
            if len(batched(xp, name, value, (size,))) not in (1, count):
                raise ValueError(f"{name} must have one row, or {count}; got {len(value)}")
            # Kept in double precision, so that writing back `data.qpos` changes nothing.
            rows.append(np.broadcast_to(xp.numpy(value), (count, size)))
        return self.simulation.set_state(*rows)

    @property
    def model(self) -> mujoco.MjModel:
        """The stepped model, before any randomisation."""
        return self.simulation.backend.model

    @property
    def data(self) -> mujoco.MjData:
        """A snapshot of the first body's simulation. Write through `set_state`."""
        return self.simulation.backend.snapshot(0)

    def _draw(self, index: int) -> np.ndarray | None:
        simulation = self.simulation
        xp = simulation.xp
        targets = simulation.observer.prompt.padded("world", simulation.count, xp)
        return self._display.draw(
            simulation.backend.qpos(index),
            goals_w=xp.numpy(targets.poses[index, :, :, 0]),
            shown=xp.numpy(targets.mask[index, :, :, :2]) > 0,
            force_w=None if simulation.force_w is None else xp.numpy(simulation.force_w[index]),
            boxes=xp.numpy(simulation.backend.boxes[index]).astype(float),
            window=self.render_mode == "human",
        )
