"""A distributional critic that learns from a replay of n-step returns, and the noise that explores for it."""

from __future__ import annotations

import copy
from collections.abc import Callable

import torch
from torch import Tensor

from metatron_policy.configs import OffPolicySettings
from metatron_policy.networks.layers import mlp
from metatron_policy.training.compute import Compute, decayed, descend, follow, set_rate
from metatron_policy.training.replay import Replay

_ACTOR_INTERVAL = 2


def project(probabilities: Tensor, values: Tensor) -> Tensor:
    """Share each probability between the two bins around its value, on an even grid from 0 to 1."""
    bins = probabilities.shape[-1]
    place = values.clamp(0, 1) * (bins - 1)
    below = place.floor().clamp(max=bins - 2)
    upper = probabilities * (place - below)
    projected = torch.zeros_like(probabilities).scatter_add_(1, below.long(), probabilities - upper)
    return projected.scatter_add_(1, below.long() + 1, upper)


class Exploration:
    """Action noise that lingers, and is stronger in some environments than in others."""

    def __init__(self, settings: OffPolicySettings, envs: int, joints: int, device: torch.device) -> None:
        self._kept, self._noise = settings.noise_memory, torch.zeros(envs, joints, device=device)
        self._scale = torch.linspace(*settings.exploration, envs, device=device)[torch.randperm(envs), None]

    def __call__(self) -> Tensor:
        self._noise = self._kept * self._noise + (1 - self._kept**2) ** 0.5 * torch.randn_like(self._noise)
        return self._scale * self._noise


class Critic:
    """Judges rows of a state and an action. The replay needs the columns of an `Outcome`."""

    def __init__(
        self, size: int, settings: OffPolicySettings, discount: float, compute: Compute, optimizer: str
    ) -> None:
        self._settings, self._discount, self._compute = settings, discount, compute
        self._network = mlp(size, settings.critic, settings.value_bins).to(compute.device)
        self._target = copy.deepcopy(self._network).requires_grad_(False)
        self._optimizer = compute.optimizer(optimizer, self._network, rate=settings.critic_rate)
        self._support = torch.linspace(0, 1, settings.value_bins, device=compute.device)
        self._updates = 0
        self.parts = {"critic": self._network, "target": self._target, "critic_optimizer": self._optimizer}

    def updates_due(self, replay: Replay, actor: torch.optim.Optimizer, progress: float) -> range:
        """After one step of the environments. It sets both learning rates for them."""
        settings = self._settings
        set_rate(actor, decayed(settings.actor_rate, progress))
        set_rate(self._optimizer, decayed(settings.critic_rate, progress))
        return range(settings.updates * replay.holds(settings.warmup, settings.return_steps))

    def actors_turn(self, trained: bool) -> bool:
        return self._updates % _ACTOR_INTERVAL == 0 and self._updates > self._settings.head_start * trained

    def value(self, rows: Tensor) -> Tensor:
        with self._compute.autocast():
            logits = self._network(rows)
        return logits.softmax(-1) @ self._support

    def learn(
        self, replay: Replay, index: Tensor, rows: Tensor, act_at: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """`rows` are what happened at `index`; `act_at` gives those of the present actor at later steps."""
        wanted = self._wanted(replay, index, act_at)
        with self._compute.autocast():
            logits = self._network(rows)
        loss = -((wanted * logits.log_softmax(-1)).sum(-1) * replay.get("valid", index)).mean()
        descend(self._optimizer, loss)
        follow(self._target, self._network, self._settings.target_rate)
        self._updates += 1
        return loss.detach()

    @torch.no_grad()
    def _wanted(self, replay: Replay, index: Tensor, act_at: Callable[[Tensor], Tensor]) -> Tensor:
        ahead, discount = torch.arange(self._settings.return_steps, device=index.device), self._discount
        window = replay.later(index[:, None], ahead)
        reward, terminated, ended = (replay.get(name, window) for name in ("reward", "terminated", "ended"))
        counted = ended.cumsum(1) - ended.long() == 0
        steps = counted.sum(1)
        gained = (reward * counted * discount**ahead).sum(1)
        carried = discount**steps * ~(terminated & counted).any(1)
        with self._compute.autocast():
            later = self._target(act_at(replay.later(index, steps))).softmax(-1)
        return project(later, gained[:, None] + carried[:, None] * self._support)
