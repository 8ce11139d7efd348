"""Training environments on a motion library, with their curricula."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from torch import Tensor

from metatron_envs import EVALUATION_SEEDS, Randomization
from metatron_envs.registration import task_id
from metatron_envs.robots import get_robot
from metatron_envs.tasks.disturbances import PUSH_SECTORS
from metatron_envs.tasks.tracking import PUSH_GRACE, Tracking
from metatron_envs.vector_env import MetatronVectorEnv
from metatron_policy import ranks
from metatron_policy.configs import RunSettings

_BIN_FRAMES = 50
_REWEIGHT_STEPS = 200
_LEAST_PUSH = 60.0
_WATCHED = ("frame", "since_push", "push_sector")


def fresh_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(EVALUATION_SEEDS.stop, 2**62))


def validation_seed(settings: RunSettings) -> int:
    """The same for every evaluation of a run, and outside the reserved range."""
    return fresh_seed(np.random.default_rng(settings.seed))


def training_options(settings: RunSettings) -> dict[str, Any]:
    varies = settings.randomize and not get_robot(settings.robot).is_character
    on_device = "warp-cpu" if settings.device == "cpu" else "cuda"
    return {
        "physics": settings.physics,
        "threads": settings.threads,
        "randomize": Randomization(share=settings.randomize) if varies else False,
        "device": on_device if settings.simulate_on_device else "cpu",
        "privileged": True,
    }


class Pushing(NamedTuple):
    strongest: float
    survived: float
    """The share of pushes that must be survived for them to grow."""
    first: float = _LEAST_PUSH
    step: float = 1.0
    """By which each fall weakens the pushes from its side."""


class Outcome(NamedTuple):
    reward: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray
    valid: np.ndarray
    """False where the step only reset the environment."""


def step_all(groups: Sequence[Any], actions: Tensor) -> Outcome:
    """Steps arenas or practices, each with its own rows of the actions."""
    parts = actions.cpu().split([group.count for group in groups])
    outcomes = [group.step(part.numpy()) for group, part in zip(groups, parts, strict=True)]
    return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


class Tally:
    def __init__(self) -> None:
        self._totals = np.zeros(4)

    def add(self, outcome: Outcome, failed: np.ndarray) -> None:
        self._totals += (outcome.reward.sum(), outcome.valid.sum(), failed.sum(), outcome.ended.sum())

    def figures(self) -> dict[str, float]:
        """Means since the last call."""
        reward, steps, failures, episodes = self._totals.tolist()
        self._totals = np.zeros(4)
        return {"reward": reward / max(steps, 1), "failure_rate": failures / max(episodes, 1)}


class Arena:
    """Half the starts go where the policy fails; pushes from each side grow while most are survived."""

    def __init__(
        self, task: str, settings: RunSettings, count: int, pushing: Pushing, seed: int, **options: Any
    ) -> None:
        robot = get_robot(settings.robot)
        envs = gym.make_vec(
            task_id(settings.robot, task),
            count,
            **training_options(settings),
            leash=True,
            start_noise=True,
            shortest=0.5,
            # A leap that comes a moment late must be seen through to its landing.
            body_limit=0.45 if robot.is_character else 0.25,
            push=pushing.strongest,
            # Every rank needs the get-ups, if it is to start from falls.
            shard=(0, 1) if options.get("fallen") else (ranks.rank(), ranks.count()),
            **{"mirror": True, **options},
        )
        self._envs = cast(MetatronVectorEnv, envs)
        self.task = cast(Tracking, self._envs.task)
        self.observation, self.info = self._envs.reset(seed=seed)
        self.sizes = {key: rows.shape[1] for key, rows in self.observation.items()}
        self.count, self._pushing = count, pushing
        self._ended = np.zeros(count, bool)
        self._visits, self._failures = np.zeros((2, self.task.library.frame_count // _BIN_FRAMES + 1))
        self._steps = 0
        self._set_pushes(np.full(PUSH_SECTORS, pushing.first))
        self._tally = Tally()

    def step(self, action: np.ndarray) -> Outcome:
        self.observation, *results, self.info = self._envs.step(action)
        reward, terminated, truncated = map(self.task.xp.numpy, results)
        valid, self._ended = ~self._ended, terminated | truncated
        memory = {key: self.task.xp.numpy(self._envs.simulation.memory[key]) for key in _WATCHED}
        self._adapt_starts(memory["frame"] // _BIN_FRAMES, terminated)
        if self._pushing.strongest:
            self._adapt_pushes(memory["since_push"], memory["push_sector"], terminated)
        self._tally.add(outcome := Outcome(reward, terminated, self._ended, valid), terminated)
        return outcome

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

    def _set_pushes(self, newtons: np.ndarray) -> None:
        self._newtons = np.minimum(self._pushing.strongest, np.maximum(_LEAST_PUSH, newtons))
        self.task.push_shares = self.task.xp.floats(self._newtons / (self._pushing.strongest or 1))

    def _adapt_pushes(self, since_push: np.ndarray, sector: np.ndarray, failed: np.ndarray) -> None:
        pushes = np.bincount(sector[since_push == 0], minlength=PUSH_SECTORS)
        falls = np.bincount(sector[failed & (since_push < PUSH_GRACE)], minlength=PUSH_SECTORS)
        self._set_pushes(self._newtons + self._pushing.step * ((1 - self._pushing.survived) * pushes - falls))

    def figures(self) -> dict[str, float]:
        figures = self._tally.figures()
        pushes = zip(("push_ahead", "push_sideways", "push_back"), self._newtons[::2].tolist(), strict=True)
        return {**figures, **dict(pushes)} if self._pushing.strongest else figures

    def state_dict(self) -> dict[str, Any]:
        return {"push": self._newtons.tolist()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._set_pushes(np.broadcast_to(state["push"], PUSH_SECTORS))
