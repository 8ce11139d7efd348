"""A deterministic actor and one distributional critic, learning from a replay of n-step returns."""

from __future__ import annotations

import copy

import torch
from torch import Tensor

from metatron_envs.actions import RESIDUAL_SPAN
from metatron_policy.configs import TrackerTraining
from metatron_policy.networks.layers import mlp
from metatron_policy.training.compute import Compute, decayed, descend, follow, set_rate
from metatron_policy.training.replay import Replay
from metatron_policy.training.tracking import TrackerLearner

_ACTOR_INTERVAL = 2


def project(probabilities: Tensor, values: Tensor) -> Tensor:
    """Share each probability between the two bins around its value, on an even grid from 0 to 1."""
    bins = probabilities.shape[-1]
    place = values.clamp(0, 1) * (bins - 1)
    below = place.floor().clamp(max=bins - 2)
    upper = probabilities * (place - below)
    projected = torch.zeros_like(probabilities).scatter_add_(1, below.long(), probabilities - upper)
    return projected.scatter_add_(1, below.long() + 1, upper)


class OffPolicyLearner(TrackerLearner):
    def __init__(self, config: TrackerTraining, compute: Compute, seed: int) -> None:
        super().__init__(config, compute, seed)
        settings = self._settings = config.off_policy
        device, joints = compute.device, self.policy.action_size
        self._critic = mlp(self.truth_size + joints, settings.critic, settings.value_bins).to(device)
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        self._actor_optimizer = compute.optimizer(config.optimizer, self.policy, rate=settings.actor_rate)
        self._critic_optimizer = compute.optimizer(config.optimizer, self._critic, rate=settings.critic_rate)
        self._replay = Replay(settings.buffer, config.envs)
        self._support = torch.linspace(0, 1, settings.value_bins, device=device)
        self._exploration = torch.linspace(*settings.exploration, config.envs, device=device)[:, None]
        self._noise = torch.zeros(config.envs, joints, device=device)
        self._updates = 0
        self.parts.update(
            critic=self._critic,
            target=self._target,
            actor_optimizer=self._actor_optimizer,
            critic_optimizer=self._critic_optimizer,
        )

    def _noisy(self, features: Tensor, noise: Tensor) -> Tensor:
        return (self.policy.residual(features) + noise).clamp(-RESIDUAL_SPAN, RESIDUAL_SPAN)

    def advance(self, progress: float) -> int:
        settings, kept = self._settings, self._settings.noise_memory
        self._noise = kept * self._noise + (1 - kept**2) ** 0.5 * torch.randn_like(self._noise)
        with torch.no_grad(), self.compute.autocast():
            features, truth = self.look()
            residual = self._noisy(features, self._exploration * self._noise)
        self._replay.add(features=features, truth=truth, residual=residual, **self.act(residual)._asdict())  # type: ignore[arg-type]
        if self._replay.holds(settings.warmup, settings.return_steps):
            set_rate(self._actor_optimizer, decayed(settings.actor_rate, progress))
            set_rate(self._critic_optimizer, decayed(settings.critic_rate, progress))
            for _ in range(settings.updates):
                self._update()
        return len(features)

    @torch.no_grad()
    def _target_distribution(self, index: Tensor) -> Tensor:
        replay, discount = self._replay, self.config.discount
        ahead = torch.arange(self._settings.return_steps, device=index.device)
        window = replay.later(index[:, None], ahead)
        reward, terminated, ended = (replay.get(name, window) for name in ("reward", "terminated", "ended"))
        counted = ended.cumsum(1) - ended.long() == 0
        steps = counted.sum(1)
        arrival = replay.later(index, steps)
        gained = (reward * counted * discount**ahead).sum(1)
        carried = discount**steps * ~(terminated & counted).any(1)
        with self.compute.autocast():
            noise = self._settings.target_noise * torch.randn(
                len(index), self._noise.shape[1], device=index.device
            )
            residual = self._noisy(replay.get("features", arrival), noise)
            truth = self.truth_normalizer(replay.get("truth", arrival))
            later = self._target(torch.cat([truth, residual], -1)).softmax(-1)
        return project(later, gained[:, None] + carried[:, None] * self._support)

    def _update(self) -> None:
        replay, settings = self._replay, self._settings
        index = replay.sample(settings.batch, settings.return_steps)
        wanted, truth = self._target_distribution(index), self.truth_normalizer(replay.get("truth", index))
        with self.compute.autocast():
            logits = self._critic(torch.cat([truth, replay.get("residual", index)], -1))
        critic_loss = -((wanted * logits.log_softmax(-1)).sum(-1) * replay.get("valid", index)).mean()
        descend(self._critic_optimizer, critic_loss)
        follow(self._target, self._critic, settings.target_rate)
        self._updates += 1
        if self._updates % _ACTOR_INTERVAL == 0:
            features = replay.get("features", index)
            with self.compute.autocast():
                residual = self.policy.residual(features)
                logits = self._critic(torch.cat([truth, residual], -1))
            value = (logits.softmax(-1) @ self._support).mean()
            change = residual - self.policy.last_residual(features)
            penalty = settings.action_penalty * residual.square() + settings.change_penalty * change.square()
            descend(self._actor_optimizer, penalty.mean() - value)
            self.losses = {"critic_loss": critic_loss.detach(), "value": value.detach()}
