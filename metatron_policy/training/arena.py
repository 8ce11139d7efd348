"""Training environments on a motion library, with their curricula."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np

from metatron_envs import EVALUATION_SEEDS, Randomization
from metatron_envs.tasks.tracking import Tracking
from metatron_envs.vector_env import MetatronVectorEnv
from metatron_policy.configs import RunSettings

_BIN_FRAMES = 50
_REWEIGHT_STEPS = 200
_FIRST_PUSH, _PUSH_STEP, _PUSHES_JUDGED, _SURVIVAL_NEEDED = 60.0, 10.0, 300, 0.75
_PUSH_BLAME_SECONDS = 2.0


def fresh_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(EVALUATION_SEEDS.stop, 2**62))


def validation_seed(settings: RunSettings) -> int:
    """The same for every evaluation of a run, and outside the reserved range."""
    return fresh_seed(np.random.default_rng(settings.seed))


class Outcome(NamedTuple):
    reward: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray
    valid: np.ndarray
    """False where the step only reset the environment."""


class Arena:
    """Half the starts go where the policy fails; pushes grow while three in four are survived."""

    def __init__(
        self, task: str, settings: RunSettings, count: int, strongest_push: float, seed: int, **options: Any
    ) -> None:
        envs = gym.make_vec(
            f"Metatron/{settings.robot.upper()}-{task}-v0",
            count,
            physics=settings.physics,
            threads=settings.threads,
            randomize=Randomization(share=settings.randomize) if settings.randomize else False,
            privileged=True,
            mirror=True,
            leash=True,
            start_noise=True,
            shortest=0.5,
            body_limit=0.25,
            push=min(strongest_push, _FIRST_PUSH),
            **options,
        )
        self._envs = cast(MetatronVectorEnv, envs)
        self.task = cast(Tracking, self._envs.task)
        self.observation, self.info = self._envs.reset(seed=seed)
        self.sizes = {key: rows.shape[1] for key, rows in self.observation.items()}
        self._strongest_push = strongest_push
        self._ended = np.zeros(count, bool)
        self._visits, self._failures = np.zeros((2, self.task.library.frame_count // _BIN_FRAMES + 1))
        self._steps = self._pushes = self._push_failures = 0
        self._totals = np.zeros(4)

    def step(self, action: np.ndarray) -> Outcome:
        self.observation, reward, terminated, truncated, self.info = self._envs.step(action)
        valid, self._ended = ~self._ended, terminated | truncated
        memory = self._envs.simulation.memory
        self._adapt_starts(memory["frame"] // _BIN_FRAMES, terminated)
        if self._strongest_push:
            self._adapt_pushes(memory["since_push"], terminated)
        self._totals += (reward.sum(), valid.sum(), terminated.sum(), self._ended.sum())
        return Outcome(reward, terminated, self._ended, valid)

    def _adapt_starts(self, bins: np.ndarray, failed: np.ndarray) -> None:
        np.add.at(self._visits, bins, 1 / _BIN_FRAMES)
        np.add.at(self._failures, bins[failed], 1)
        self._steps += 1
        if self._steps % _REWEIGHT_STEPS == 0:
            rate = (self._failures / (self._visits + 1)).clip(0, 0.5) + 1e-6
            # A failure has its cause in the second before it.
            rate[:-1] += rate[1:].copy()
            self.task.weight_starts(
                np.repeat(1 + rate / rate.mean(), _BIN_FRAMES)[: self.task.library.frame_count]
            )
            self._visits *= 0.9
            self._failures *= 0.9

    def _adapt_pushes(self, since_push: np.ndarray, failed: np.ndarray) -> None:
        self._pushes += int((since_push == 0).sum())
        self._push_failures += int((failed & (since_push < _PUSH_BLAME_SECONDS)).sum())
        if self._pushes >= _PUSHES_JUDGED:
            change = _PUSH_STEP if 1 - self._push_failures / self._pushes >= _SURVIVAL_NEEDED else -_PUSH_STEP
            self.task.push = min(self._strongest_push, max(_FIRST_PUSH, self.task.push + change))
            self._pushes = self._push_failures = 0

    def figures(self) -> dict[str, float]:
        """Means since the last call."""
        reward, steps, failures, episodes = self._totals.tolist()
        self._totals = np.zeros(4)
        figures = {"reward": reward / max(steps, 1), "failure_rate": failures / max(episodes, 1)}
        return {**figures, "push": self.task.push} if self._strongest_push else figures

    def state_dict(self) -> dict[str, float]:
        return {"push": self.task.push}

    def load_state_dict(self, state: dict[str, float]) -> None:
        self.task.push = min(self._strongest_push, max(_FIRST_PUSH, state["push"]))
