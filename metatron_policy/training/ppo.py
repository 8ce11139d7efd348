"""Proximal policy optimisation, the paper's learner for trackers."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from metatron_policy import ranks
from metatron_policy.configs import TrackerTraining
from metatron_policy.networks.layers import mlp
from metatron_policy.training.compute import Compute, descend, set_rate
from metatron_policy.training.tracking import TrackerLearner

_RATE_RANGE = (1e-5, 3e-3)


def advantages(
    reward: Tensor, value: Tensor, terminated: Tensor, ended: Tensor, discount: float, mix: float
) -> Tensor:
    """Generalised advantages for (T, N) steps. `value` has a row more; after an end, the last state's."""
    surprise = reward + discount * value[1:] * ~terminated - value[:-1]
    for step in reversed(range(len(reward) - 1)):
        surprise[step] += discount * mix * ~ended[step] * surprise[step + 1]
    return surprise


class PpoLearner(TrackerLearner):
    def __init__(self, config: TrackerTraining, compute: Compute, seed: int) -> None:
        super().__init__(config, compute, seed)
        settings = self._settings = config.ppo
        self._critic = mlp(self.truth_size, settings.critic, 1).to(compute.device)
        log_std = torch.full((self.policy.action_size,), math.log(settings.action_std))
        self._spread = nn.ParameterDict({"log_std": log_std}).to(compute.device)
        self._actor_optimizer = compute.optimizer(
            "adamw", self.policy, self._spread, rate=settings.rate, decay=0.0
        )
        self._critic_optimizer = compute.optimizer("adamw", self._critic, rate=settings.rate)
        self.parts.update(
            critic=self._critic,
            spread=self._spread,
            actor_optimizer=self._actor_optimizer,
            critic_optimizer=self._critic_optimizer,
        )

    def _distribution(self, features: Tensor) -> Normal:
        with self.compute.autocast():
            mean = self.policy.residual(features)
        return Normal(mean, self._spread["log_std"].exp(), validate_args=False)

    def _value(self, truth: Tensor) -> Tensor:
        with self.compute.autocast():
            return self._critic(self.truth_normalizer(truth))[..., 0]

    @torch.no_grad()
    def _gather(self) -> dict[str, Tensor]:
        steps = []
        for _ in range(self._settings.rollout):
            features, truth = self.look()
            distribution = self._distribution(features)
            residual = distribution.sample()
            step = {
                "features": features,
                "truth": truth,
                "residual": residual,
                **self.act(residual)._asdict(),
            }
            steps.append({**step, "mean": distribution.mean, "std": distribution.stddev})
        rollout = {name: torch.stack([step[name] for step in steps]) for name in steps[0]}
        value = self._value(torch.cat([rollout["truth"], self.look()[1][None]]))
        advantage = advantages(
            rollout["reward"],
            value,
            rollout["terminated"],
            rollout["ended"],
            self.config.discount,
            self._settings.gae_lambda,
        )
        rollout.update(advantage=advantage, target=advantage + value[:-1])
        return {name: rows[rollout["valid"]] for name, rows in rollout.items()}

    def advance(self, progress: float) -> int:
        settings, samples = self._settings, self._gather()
        advantage = samples["advantage"]
        samples["advantage"] = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
        for _ in range(settings.epochs):
            for index in torch.randperm(len(advantage), device=advantage.device).tensor_split(
                settings.minibatches
            ):
                self._update({name: rows[index] for name, rows in samples.items()})
        ranks.average([self.losses["kl"]])
        rate, kl = self._actor_optimizer.param_groups[0]["lr"], self.losses["kl"].item()
        rate *= 1 / 1.5 if kl > 1.5 * settings.target_kl else 1.2 if kl < settings.target_kl / 1.5 else 1
        set_rate(self._actor_optimizer, min(max(rate, _RATE_RANGE[0]), _RATE_RANGE[1]))
        return settings.rollout * self.config.envs

    def _update(self, batch: dict[str, Tensor]) -> None:
        settings, advantage = self._settings, batch["advantage"]
        old, new = (
            Normal(batch["mean"], batch["std"], validate_args=False),
            self._distribution(batch["features"]),
        )
        ratio = (new.log_prob(batch["residual"]) - old.log_prob(batch["residual"])).sum(-1).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantage)
        kl = kl_divergence(old, new).sum(-1).mean().detach()
        descend(
            self._actor_optimizer, -gain.mean() - settings.entropy * new.entropy().sum(-1).mean(), clip=1.0
        )
        critic_loss = (self._value(batch["truth"]) - batch["target"]).square().mean()
        descend(self._critic_optimizer, critic_loss, clip=1.0)
        self.losses = {"critic_loss": critic_loss.detach(), "kl": kl}
