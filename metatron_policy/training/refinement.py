"""Reinforcement of a student's decoder. The rest is frozen, so prompts and latents keep their meaning."""

from __future__ import annotations

import copy
import dataclasses
import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metatron_envs.files import asset
from metatron_envs.prompts.streams import SLOTS
from metatron_policy.checkpoints import load_network
from metatron_policy.configs import Refinement
from metatron_policy.evaluation import evaluate
from metatron_policy.networks.layers import Normalizer, Observation, PolicyNetwork
from metatron_policy.networks.student import Student
from metatron_policy.networks.tokens import STATE_KEYS
from metatron_policy.training.arena import step_all, validation_seed
from metatron_policy.training.compute import Compute, descend, follow
from metatron_policy.training.critic import Critic, Exploration
from metatron_policy.training.drills import Practice, read_drills
from metatron_policy.training.experts import read_experts, shares
from metatron_policy.training.learner import Learner
from metatron_policy.training.replay import Replay

_TRUTH_KEYS = (*(f"true_{key}" for key in STATE_KEYS), "true_conditions")
_REHEARSAL_STEPS, _REHEARSAL_STRIDE = 150, 2
_NEAR = 0.15
_MAGNIFIED = 4.0
"""Departures are small beside the critic's other inputs."""


class RefinementLearner(Learner):
    """The critic judges departures from the first decoder's action."""

    policy: Student

    def __init__(self, config: Refinement, compute: Compute, seed: int) -> None:
        self._config, self._compute, settings, device = config, compute, config.off_policy, compute.device
        first = load_network(config.init or config.robot)
        if not isinstance(first, Student) or first.robot.name != config.robot:
            raise ValueError(
                f"init must be a student for {config.robot}; it is a {first.kind} for {first.robot.name}"
            )
        self._first = first.to(device).requires_grad_(False)
        self.policy, self._decoder = copy.deepcopy(first), copy.deepcopy(first.decoder).requires_grad_(True)
        self._drills = read_drills(config.drills or asset("recipes", f"{config.robot}-drills.toml"))
        counts = shares(config.envs, self._drills)
        envs = sum(counts)
        self._practices = [
            Practice(drill, config, count, seed + int(end))
            for drill, count, end in zip(self._drills, counts, np.cumsum(counts), strict=True)
        ]
        # Rewards differ between drills, so the critic is told which one it is in.
        self._which = compute.tensor(np.eye(len(counts), dtype=np.float32).repeat(counts, 0))
        restraints = np.array([drill.restraint for drill in self._drills], np.float32)
        self._restraint = compute.tensor(restraints.repeat(counts))
        self._major = torch.tensor(first.robot.major_joints, device=device)
        size = self._look()[2].shape[1]
        self._normalizer = Normalizer(size).to(device)
        self._critic = Critic(size + len(self._major), settings, config.discount, compute, config.optimizer)
        self._optimizer = compute.optimizer(
            config.optimizer, self._decoder, rate=settings.actor_rate, decay=0.0
        )
        self._replay = Replay(settings.buffer, envs)
        self._explore = Exploration(settings, envs, len(self._major), device)
        self._experts = read_experts(config.experts, config.robot)
        self._rehearsal_seed = seed + envs + max(counts)
        self._losses: dict[str, Tensor] = {}
        self.parts = {
            "first": self._first,
            "policy": self.policy,
            "decoder": self._decoder,
            "normalizer": self._normalizer,
            "optimizer": self._optimizer,
            **self._critic.parts,
        }

    def starts_anew(self, part: str, saved: dict[str, Any]) -> bool:
        """Other drills change what the critic reads. It is learnt again in its head start."""
        outdated = saved["normalizer"]["mean"].shape != self._normalizer.mean.shape
        return outdated and part in ("normalizer", *self._critic.parts)

    def _joined(self, observations: list[dict[str, np.ndarray]]) -> Observation:
        keys, tensor = (*self._first.inputs, *_TRUTH_KEYS), self._compute.tensor
        return {key: torch.cat([tensor(rows[key]) for rows in observations]) for key in keys}

    @torch.no_grad()
    def _encode(self, observation: Observation) -> tuple[Tensor, Tensor, Tensor]:
        """What the decoder reads, the first decoder's offsets, and the condition."""
        with self._compute.autocast():
            context = self._first.encode(observation)
            features = self._first.features(context, observation["latent_noise"])
            return features, self._first.decoder(features), context.condition.float()

    def _look(self) -> tuple[Tensor, Tensor, Tensor]:
        """As `_encode`, with the critic's view last."""
        observation = self._joined([practice.observation for practice in self._practices])
        features, first, condition = self._encode(observation)
        truth = [observation[key] for key in _TRUTH_KEYS]
        # The condition blurs a miss of a few centimetres, and knows nothing of the latent.
        misses = observation["world_targets"].unflatten(1, (SLOTS, -1, 9))[:, 0, :, :3].flatten(1)
        plain = [(misses / _NEAR).tanh(), misses.clamp(-2, 2), observation["latent_noise"]]
        return features, first, torch.cat([condition, self._which, *truth, *plain], -1)

    @functools.cached_property
    def _rehearsal(self) -> Replay:
        """What the first student does under its teachers' prompts. Made late, since a resume replaces it."""
        config, seed = self._config, self._rehearsal_seed
        experts = [
            dataclasses.replace(expert, push=0.0, options={**expert.options, "fallen": 0.0})
            for expert in self._experts
        ]
        counts = shares(config.rehearsed * _REHEARSAL_STRIDE // _REHEARSAL_STEPS, experts)
        arenas = [
            expert.arena(config, count, seed + int(end), teacher=None)
            for expert, count, end in zip(experts, counts, np.cumsum(counts), strict=True)
        ]
        rehearsal = Replay(sum(counts) * _REHEARSAL_STEPS // _REHEARSAL_STRIDE, sum(counts))
        sampled = self._compute.tensor(np.arange(sum(counts))[:, None] % 4 == 0)
        for step in range(_REHEARSAL_STEPS):
            observation = self._joined([arena.observation for arena in arenas])
            observation["latent_noise"] *= sampled
            features, first, _ = self._encode(observation)
            if step % _REHEARSAL_STRIDE == 0:
                rehearsal.add(features=features, first=first)
            step_all(arenas, self._first.to_action(first))
        return rehearsal

    def _departure(self, replay: Replay, index: Tensor) -> Tensor:
        with self._compute.autocast():
            return self._decoder(replay.get("features", index)) - replay.get("first", index)

    def advance(self, progress: float) -> int:
        self._gather()
        for _ in self._critic.updates_due(self._replay, self._optimizer, progress):
            self._update()
        return len(self._which)

    @torch.no_grad()
    def _gather(self) -> None:
        features, first, truth = self._look()
        self._normalizer.update(truth)
        with self._compute.autocast():
            offsets = self._decoder(features).index_add(1, self._major, self._explore())
        outcome = step_all(self._practices, self._first.to_action(offsets))
        outcome = outcome._replace(reward=outcome.reward * (1 - self._config.discount))
        self._replay.add(
            features=features,
            first=first,
            truth=truth,
            restraint=self._restraint,
            departure=(offsets - first)[:, self._major],
            **self._compute.tensors(outcome._asdict()),
        )

    def _act_at(self, index: Tensor) -> Tensor:
        departure = self._departure(self._replay, index)[:, self._major]
        departure += self._config.off_policy.target_noise * torch.randn_like(departure)
        return torch.cat([self._normalizer(self._replay.get("truth", index)), _MAGNIFIED * departure], -1)

    def _update(self) -> None:
        config, settings, replay, critic = self._config, self._config.off_policy, self._replay, self._critic
        index = replay.sample(settings.batch, settings.return_steps)
        truth = self._normalizer(replay.get("truth", index))
        done = torch.cat([truth, _MAGNIFIED * replay.get("departure", index)], -1)
        self._losses["critic_loss"] = critic.learn(replay, index, done, self._act_at)
        if not critic.actors_turn(trained=True):
            return
        departure = self._departure(replay, index)
        value = critic.value(torch.cat([truth, _MAGNIFIED * departure[:, self._major]], -1)).mean()
        drift = self._departure(self._rehearsal, self._rehearsal.sample(settings.batch, 0)).square().mean()
        departed = departure.square().mean(1)
        penalty = settings.action_penalty * (replay.get("restraint", index) * departed).mean()
        descend(self._optimizer, penalty + config.loyalty * drift - value)
        follow(self.policy.decoder, self._decoder, config.averaging)
        self._losses.update(
            value=value.detach(), departure=departed.detach().mean().sqrt(), drift=drift.detach().sqrt()
        )

    def figures(self) -> dict[str, float]:
        figures = {name: loss.item() for name, loss in self._losses.items()}
        for index, practice in enumerate(self._practices):
            figures.update(
                {f"drill_{index}/{name}": value for name, value in practice.tally.figures().items()}
            )
        return figures

    def validate(self, network: PolicyNetwork) -> dict[str, float]:
        """Each drill's task, as it is scored."""
        config = self._config
        results = {
            f"{index}_{drill.task}": evaluate(
                drill.env_id(config.robot),
                self._compute.actor(network),
                config.eval_episodes,
                validation_seed(config),
                threads=config.threads,
                **drill.env_options(),
            )["success_rate"]
            for index, drill in enumerate(self._drills)
        }
        return {"score": sum(results.values()), **results}
