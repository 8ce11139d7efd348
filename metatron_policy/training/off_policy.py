"""A deterministic tracker that learns from one critic."""

from __future__ import annotations

import torch
from torch import Tensor

from metatron_envs.actions import RESIDUAL_SPAN
from metatron_policy.configs import TrackerTraining
from metatron_policy.training.compute import Compute, descend
from metatron_policy.training.critic import Critic, Exploration
from metatron_policy.training.replay import Replay
from metatron_policy.training.tracking import TrackerLearner


class OffPolicyLearner(TrackerLearner):
    def __init__(self, config: TrackerTraining, compute: Compute, seed: int) -> None:
        super().__init__(config, compute, seed)
        settings, joints = config.off_policy, self.policy.action_size
        self._settings = settings
        self._critic = Critic(self.truth_size + joints, settings, config.discount, compute, config.optimizer)
        self._optimizer = compute.optimizer(config.optimizer, self.policy, rate=settings.actor_rate)
        self._replay = Replay(settings.buffer, config.envs)
        self._explore = Exploration(settings, config.envs, joints, compute.device)
        self.parts.update(self._critic.parts, actor_optimizer=self._optimizer)

    def _noisy(self, features: Tensor, noise: Tensor) -> Tensor:
        return (self.policy.residual(features) + noise).clamp(-RESIDUAL_SPAN, RESIDUAL_SPAN)

    def advance(self, progress: float) -> int:
        with torch.no_grad(), self.compute.autocast():
            features, truth = self.look()
            residual = self._noisy(features, self._explore())
        self._replay.add(features=features, truth=truth, residual=residual, **self.act(residual)._asdict())  # type: ignore[arg-type]
        for _ in self._critic.updates_due(self._replay, self._optimizer, progress):
            self._update()
        return len(features)

    def _act_at(self, index: Tensor) -> Tensor:
        noise = torch.randn(len(index), self.policy.action_size, device=index.device)
        residual = self._noisy(self._replay.get("features", index), self._settings.target_noise * noise)
        return torch.cat([self.truth_normalizer(self._replay.get("truth", index)), residual], -1)

    def _update(self) -> None:
        replay, settings, critic = self._replay, self._settings, self._critic
        index = replay.sample(settings.batch, settings.return_steps)
        truth = self.truth_normalizer(replay.get("truth", index))
        done = torch.cat([truth, replay.get("residual", index)], -1)
        self.losses["critic_loss"] = critic.learn(replay, index, done, self._act_at)
        if critic.actors_turn(trained=self.config.init is not None):
            features = replay.get("features", index)
            with self.compute.autocast():
                residual = self.policy.residual(features)
            value = critic.value(torch.cat([truth, residual], -1)).mean()
            change = residual - self.policy.last_residual(features)
            penalty = settings.action_penalty * residual.square() + settings.change_penalty * change.square()
            descend(self._optimizer, penalty.mean() - value)
            self.losses["value"] = value.detach()
