"""N bodies doing one task: the core beneath both `gym.make` and `gym.make_vec`."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple, cast

import numpy as np

from metatron_envs import fusing
from metatron_envs.actions import ActionPath
from metatron_envs.arrays import Array, Constant, Memory, Namespace, namespace, namespace_of
from metatron_envs.checks import check_declared
from metatron_envs.episode import Episode
from metatron_envs.extras import import_extra
from metatron_envs.observer import Observer
from metatron_envs.options import Options
from metatron_envs.physics.backend import Backend
from metatron_envs.physics.model import FLOOR_FRICTION, Stage
from metatron_envs.physics.mujoco_batch import MujocoBatch
from metatron_envs.physics.props import Prop
from metatron_envs.robots import KEY_BODIES, Robot
from metatron_envs.sensing.localization import exact
from metatron_envs.sensing.simulated import SensorNoise, exact_frame, with_imu_errors
from metatron_envs.tasks import Score, Step, Task

Keyed = dict[str, Array]
_TORSO_ONLY = Constant(np.eye(len(KEY_BODIES), 1))


class Transition(NamedTuple):
    observation: Keyed
    reward: Array
    terminated: Array
    truncated: Array
    info: Keyed
    """For every body, and also given at a reset."""
    step_info: Keyed
    """For the bodies that took this step."""
    last_info: Keyed
    """For the bodies whose episode ended."""


def _on_device(device: str) -> Namespace:
    cuda = import_extra("torch", "warp").cuda
    if device == "warp-cpu":
        return namespace("torch")
    index = int(device.partition(":")[2] or (cuda.current_device() if cuda.is_available() else 0))
    if index >= cuda.device_count():
        raise ValueError(f"device {device!r} cannot be used: torch finds {cuda.device_count()} CUDA GPUs")
    return namespace(f"torch:cuda:{index}")


def _fusing(method: fusing.Function) -> fusing.Function:
    @functools.wraps(method)
    def wrapper(simulation: Simulation, *arguments: Any) -> Any:
        return fusing.run(simulation.fuses, method, simulation, *arguments)

    return cast(fusing.Function, wrapper)


@fusing.fused
def _verdict(diverged: Array, score: Score, late: Array, restart: Array | None) -> tuple[Array, ...]:
    """The reward; whether the episode is terminated, or truncated; and whether it is either."""
    xp, terminated, void = namespace_of(diverged), score.terminated | diverged, diverged
    truncated = late if score.truncated is None else late | score.truncated
    if restart is not None:
        terminated, truncated, void = terminated & ~restart, truncated & ~restart, void | restart
    reward = xp.where(void, 0.0, sum(score.rewards.values(), start=xp.zeros(len(void))))
    return reward, terminated, truncated, terminated | truncated


class Simulation:
    def __init__(self, robot: Robot, task: Task, count: int, options: Options) -> None:
        xp = self.xp = namespace(options.arrays) if options.device == "cpu" else _on_device(options.device)
        self.robot, self.task, self.count, self.options = robot, task, count, options
        self.fuses = options.fuse and xp.name == "numpy"
        task.setup(robot, count, xp)
        self._randomization = options.randomization
        delay = self._randomization.delay[1] if self._randomization else options.action_delay
        stage = Stage(
            robot,
            options.physics,
            task.scene,
            options.robot_xml,
            delay,
            task.box_pool,
            task.touches,
            task.load,
            task.walkable,
            tuple(map(Prop.of, options.props)),
        )
        self.backend: Backend
        if options.device == "cpu":
            self.backend = MujocoBatch(stage, count, options.threads, xp)
        else:
            warp_batch = import_extra("metatron_envs.physics.warp_batch", "warp")
            self.backend = warp_batch.WarpBatch(stage, count, xp.device, xp)
        self.actions = ActionPath(robot, options.action_mode, xp)
        self.observer = Observer(
            robot,
            count,
            xp,
            skill=task.skill() if options.skill is None else options.skill,
            scene=task.scene,
            localization=options.localization,
            lags=options.history,
            sampling=options.sampling,
        )
        self._noise = SensorNoise(robot, xp) if options.sensor_noise and not robot.is_character else None
        self.last_step = round(task.seconds / robot.control_dt)
        self.everyone = xp.zeros(count) == 0

        self.paused: Array | None = None
        """Masks the bodies whose physics stands still, because no one needs their steps."""
        self.memory: Memory = {}
        self.force_w: Array | None = None
        """(N, 5, 3) on the key bodies, during the last step."""
        self._targets = xp.zeros(count, robot.joint_count)
        self._conditions = xp.zeros(count, 2) + xp.floats([FLOOR_FRICTION, delay])
        zero = xp.integers(np.zeros(count))
        self.episode = Episode.begin(zero, zero, zero)
        self.first_observation, _ = self.reset(self.everyone, zero)
        """From a trial reset, which gives the spaces their sizes and shows a faulty option early."""
        if options.action_mode == "residual":
            task.action_centre(self.memory)

    @_fusing
    def reset(self, mask: Array, seeds: Array | None = None) -> tuple[Keyed, Keyed]:
        """Start the masked bodies' next episodes, or their first ones where `seeds` is not negative."""
        self._commit(mask, *self._place(mask, seeds))
        self.world = self.backend.read()
        return self._observe(mask, advanced=False)

    def set_state(self, qpos: Array, qvel: Array) -> Keyed:
        """Move the bodies within their episodes."""
        self.backend.write(self.everyone, qpos, qvel)
        self.world = self.backend.read()
        return self.observe_again()

    @_fusing
    def observe_again(self) -> Keyed:
        return self._observe(None, advanced=False)[0]

    def checked(self, action: Array, batch: tuple[int, ...]) -> Array:
        return self.actions.checked(action, batch)

    @_fusing
    def step(self, action: Array, restart: Array | None = None) -> Transition:
        """Apply a checked action. Bodies in the `restart` mask start their next episode instead."""
        xp, task, memory, declared = self.xp, self.task, self.memory, len(self.memory)
        centre = task.action_centre(memory) if self.options.action_mode == "residual" else None
        targets, change = self.actions.taken(action, centre, self._targets, self.frame)
        self.force_w = self._on_key_bodies(task.force(self.episode, memory))
        kick = self._randomization.kick(self.episode, self.robot) if self._randomization else None
        idle = self.paused if restart is None else restart if self.paused is None else restart | self.paused
        self.backend.step(targets, self.force_w, kick, idle)
        self.episode = self.episode.advanced()
        placed = None if restart is None else self._place(restart, None)
        world = self.world = self.backend.read()

        self._targets = targets
        score = task.score(Step(world, self.episode, change, self.observer.prompt), memory)
        check_declared(task, memory, declared)
        late = self.episode.step >= self.last_step
        reward, terminated, truncated, ended = _verdict(world.diverged, score, late, restart)
        step_info = {f"reward_{name}": term for name, term in score.rewards.items()}
        step_info["diverged"] = world.diverged
        last_info = {}
        if xp.count_nonzero(ended):
            last_info = {"is_success": score.success & ~world.diverged, **task.metrics(memory)}

        if placed is not None:
            self._commit(restart, *placed)
        observation, info = self._observe(restart, advanced=True)
        return Transition(observation, reward, terminated, truncated, info, step_info, last_info)

    def _on_key_bodies(self, force_w: Array | None) -> Array | None:
        return force_w if force_w is None or force_w.ndim == 3 else force_w[:, None] * _TORSO_ONLY[self.xp]

    def _place(self, mask: Array, seeds: Array | None) -> tuple[Episode, Memory, Array]:
        """Put the masked bodies at their next starts, and return what `_commit` needs."""
        xp, old = self.xp, self.episode
        seed, number = old.seed, old.number + mask
        if seeds is not None:
            seeded = mask & (seeds >= 0)
            seed, number = xp.where(seeded, seeds, seed), xp.where(seeded, 0, number)
        episode = Episode.begin(seed, number, xp.where(mask, 0, old.step))
        start, variation = self.task.start(episode), None
        if self._randomization:
            variation = self._randomization.draw(episode, self.robot)
            self._conditions = xp.concat([variation.friction, variation.delay], 1)
        self.backend.reset(mask, start.qpos, start.qvel, variation, start.boxes)
        return episode, start.memory, start.qpos[:, 7:]

    def _commit(self, mask: Array, episode: Episode, memory: Memory, held: Array) -> None:
        self.episode = episode
        self.memory = self.xp.select_memory(mask, memory, self.memory)
        self._targets = self.xp.select(mask, held, self._targets)
        if self.force_w is not None:
            self.force_w = self.force_w * ~mask[:, None, None]

    def _observe(self, fresh: Array | None, advanced: bool) -> tuple[Keyed, Keyed]:
        episode, truth = self.episode, exact_frame(self.world)
        frame = truth if self._noise is None else self._noise(truth, episode)
        if self._noise is not None and self.options.localization == "onboard":
            frame = with_imu_errors(frame, episode, self.robot.control_dt)
        self.frame = frame
        """The latest readings."""
        last_action, inputs = self.actions.in_scales(self._targets), self.task.inputs(episode, self.memory)
        body, observation = self.observer(frame, last_action, episode, inputs, fresh, advanced)
        tasks_keys = self.task.observe(body, self.memory)
        observation.update(tasks_keys)
        self.body = body
        """What the latest readings say of the body."""
        if self.options.privileged:
            xp, senses = self.xp, self.observer.proprioception
            if frame is truth and self.options.localization == "exact":
                tasks_keys = {key: rows + 0 for key, rows in tasks_keys.items()}
            else:
                body = senses.sense(truth, exact, episode, inputs)
                tasks_keys = self.task.observe(body, self.memory)
            clean = {**senses.observe(body, last_action), **tasks_keys}
            observation.update({f"true_{key}": value for key, value in clean.items()})
            push_h = xp.zeros(self.count, 3) if self.force_w is None else body.to_heading(self.force_w.sum(1))
            observation["true_conditions"] = xp.concat(
                [xp.floats(self.world.foot_contact), push_h, self._conditions], 1
            )
        return observation, self.task.info(observation, self.memory)
