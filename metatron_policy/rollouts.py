"""Records what a tracker really does, on accurate physics, when it follows clips from their first frames."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from metatron_envs import Start
from metatron_envs.episode import Episode
from metatron_envs.motions import Clip, MotionLibrary
from metatron_envs.options import Options
from metatron_envs.simulation import Simulation
from metatron_envs.tasks.tracking import Tracking
from metatron_policy.evaluation import Actor

BATCH = 256
_BATCH_FRAMES = 250_000


class Rollouts(NamedTuple):
    """Arrays are (bodies, steps + 1, ...)."""

    qpos: np.ndarray
    qvel: np.ndarray
    poses_w: np.ndarray
    only_feet: np.ndarray
    """Both feet touch the floor, and nothing else does."""
    strayed: np.ndarray
    """Past a limit of the tracking protocol, or diverged."""
    diverged: np.ndarray


class _Scripted(Tracking):
    def __init__(self, library: MotionLibrary, frames: np.ndarray, qpos: np.ndarray | None) -> None:
        super().__init__(library, shortest=library.robot.control_dt)
        self._frames, self._qpos = frames, qpos

    def start(self, episode: Episode) -> Start:
        start = self.start_at(self._frames)
        return start if self._qpos is None else start._replace(qpos=self._qpos, qvel=0 * start.qvel)


def roll_out(
    tracker: Actor, library: MotionLibrary, frames: np.ndarray, steps: int, qpos: np.ndarray | None = None
) -> Rollouts:
    """Body i follows the library from `frames[i]`; from rest at `qpos[i]`, if given. Nothing ends early."""
    task = _Scripted(library, frames, qpos)
    simulation = Simulation(library.robot, task, len(frames), Options(sensor_noise=False))
    observation, strayed, records = simulation.first_observation, np.zeros(len(frames), bool), []
    for step in range(steps + 1):
        world = simulation.world
        only_feet = world.foot_contact.all(1) & ~world.fallen
        records.append(
            (world.qpos + 0, world.qvel + 0, world.poses_w + 0, only_feet, strayed, world.diverged)
        )
        if step < steps:
            observation, _, strayed, *_ = simulation.step(tracker(observation))
    return Rollouts(*(np.stack(column, 1) for column in zip(*records, strict=True)))


def clean_up(clips: Sequence[Clip], tracker: Actor) -> Iterator[tuple[int, Clip | None]]:
    """Each clip's index, and its rollout if the tracker follows it to its end. Short clips come first."""
    order = sorted(range(len(clips)), key=lambda index: clips[index].seconds)
    while order:
        # A batch runs for as long as its longest clip, so it holds clips of like length.
        longest = 1.5 * clips[order[0]].seconds + 1
        most = max(1, min(BATCH, round(_BATCH_FRAMES * clips[0].robot.control_dt / longest)))
        batch = [index for index in order[:most] if clips[index].seconds <= longest]
        order = order[len(batch) :]
        library = MotionLibrary([clips[index] for index in batch], clips[0].robot)
        lengths = np.array([len(clip.qpos) for clip in library.clips])
        rollouts = roll_out(tracker, library, np.cumsum(lengths) - lengths, lengths.max() - 1)
        for row, (index, clip) in enumerate(zip(batch, library.clips, strict=True)):
            whole = np.s_[row, : len(clip.qpos)]
            failed = rollouts.strayed[whole].any()
            yield (
                index,
                None if failed else dataclasses.replace(clip, qpos=rollouts.qpos[whole], contacts=None),
            )
