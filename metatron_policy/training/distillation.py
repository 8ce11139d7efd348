"""Masked on-policy distillation: frozen trackers label the states that the student visits."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from metatron_envs.registration import task_id
from metatron_policy.configs import StudentTraining
from metatron_policy.evaluation import evaluate
from metatron_policy.networks.layers import Observation, PolicyNetwork
from metatron_policy.networks.student import Context, Gaussian, Guide, Student
from metatron_policy.networks.tracker import TrackingFeatures
from metatron_policy.training.arena import step_all, validation_seed
from metatron_policy.training.compute import Compute, decayed, descend, follow, set_rate
from metatron_policy.training.experts import read_experts, shares
from metatron_policy.training.learner import Learner, initialise
from metatron_policy.training.replay import Replay

_PAIR_SHARE = 8
"""One sample in this many comes with its successor, for the temporal losses."""
_RATE_RAMP_UPDATES = 200
_FULL_SCALE = 0.35
_DISTINCT = 0.1
"""Action scales, RMS, by which the actions of two latents should differ."""


class DistillationLearner(Learner):
    policy: Student

    def __init__(self, config: StudentTraining, compute: Compute, seed: int) -> None:
        self._config, self._compute = config, compute
        experts = [
            dataclasses.replace(expert, sampler=dataclasses.replace(expert.sampler, modes=config.mode_masks))
            for expert in read_experts(config.experts, config.robot)
            if config.recovery_data or not expert.options.get("fallen")
        ]
        if not experts:
            raise ValueError("Without recovery data, no expert is left")
        counts = shares(config.envs, experts)
        self._arenas = [
            expert.arena(config, count, seed + int(end), expert.teacher())
            for expert, count, end in zip(experts, counts, np.cumsum(counts), strict=True)
        ]
        robot, sizes, device = self._arenas[0].task.robot, self._arenas[0].sizes, compute.device
        self._student = Student(robot, sizes, config.network)
        initialise(self._student, config.init)
        self._student.to(device)
        self.policy = copy.deepcopy(self._student).requires_grad_(False)
        self._reference = TrackingFeatures(robot, sizes).to(device)
        self._guide = Guide(self._reference.size, sizes, config.network).to(device)
        self._optimizer = compute.optimizer(config.optimizer, self._student, self._guide, rate=config.rate)
        self._replay = Replay(config.buffer, sum(counts))
        self._driver_draws = torch.rand(sum(counts), 2, device=device)
        self._guidance = compute.tensor(np.repeat([expert.guidance for expert in experts], counts)).float()
        self._ended = torch.ones(sum(counts), dtype=torch.bool, device=device)
        # A wrist's scale is tiny, so unweighted its errors would drown those of the legs.
        self._joint_weights = compute.tensor(
            (robot.per_joint("action_scale") / _FULL_SCALE).clip(0, 1)
        ).float()
        self._losses: dict[str, Tensor] = {}
        self._updates = 0
        self.parts = {
            "student": self._student,
            "policy": self.policy,
            "guide": self._guide,
            "optimizer": self._optimizer,
        }
        self.parts.update({f"arena_{index}": arena for index, arena in enumerate(self._arenas)})

    def starts_anew(self, part: str, saved: dict[str, Any]) -> bool:
        """An expert may be new."""
        return part.startswith("arena") and part not in saved

    def _think(
        self, student: Student, observation: Observation, reference: Tensor, deployed: Tensor
    ) -> tuple[Context, Gaussian | None, Tensor]:
        """The fused features: from the prior's mean where `deployed`, and else from a posterior sample."""
        context = student.encode(observation)
        if context.prior is None:
            return context, None, student.fuse(context, None)
        posterior = self._guide.posterior(context, context.prior, reference)
        latent = torch.where(
            deployed[:, None], context.prior.mean, posterior.sample(observation["latent_noise"])
        )
        return context, posterior, student.fuse(context, latent)

    def advance(self, progress: float) -> int:
        config = self._config
        self._gather()
        if self._replay.holds(config.warmup, 1):
            for _ in range(config.updates):
                self._updates += 1
                set_rate(
                    self._optimizer,
                    decayed(config.rate, progress) * min(1, self._updates / _RATE_RAMP_UPDATES),
                )
                self._update(float(np.interp(progress, (0, 0.5), config.losses.kl)))
        return len(self._ended)

    @torch.no_grad()
    def _gather(self) -> None:
        config, student, arenas, tensor = self._config, self._student, self._arenas, self._compute.tensor
        concat = arenas[0].task.xp.concat
        observation = {key: tensor(concat([a.observation[key] for a in arenas])) for key in arenas[0].sizes}
        label = tensor(concat([arena.info["teacher_action"] for arena in arenas])) / student.scales_to_action
        reference = self._reference(observation, "true_")
        student.tokenizer.update(observation)
        self._guide.normalizer.update(reference)

        # One controller drives for a whole episode.
        self._driver_draws = torch.where(
            self._ended[:, None], torch.rand_like(self._driver_draws), self._driver_draws
        )
        by_teacher, deployed = (
            self._driver_draws < tensor([config.teacher_share, config.deployed_share])
        ).unbind(1)
        with self._compute.autocast():
            context, _, fused = self._think(student, observation, reference, deployed)
            offsets = student.decode(context, fused).float()
        offsets = offsets.lerp(label, torch.where(by_teacher, 1.0, self._guidance)[:, None])
        outcome = step_all(arenas, student.to_action(offsets))
        self._ended, continues = tensor(outcome.ended), tensor(outcome.valid)
        self._replay.add(
            observation=student.pack(observation), reference=reference, label=label, continues=continues
        )

    def _update(self, kl_weight: float) -> None:
        config, replay, student, weights = self._config, self._replay, self._student, self._config.losses
        pairs = max(1, config.batch // _PAIR_SHARE)
        index = replay.sample(config.batch - pairs, 1)
        deployed = torch.rand(len(index), device=index.device) < config.deployed_share
        continues = replay.get("continues", index[:pairs])
        # The last rows are the successors of the first.
        index, deployed = (
            torch.cat([index, replay.later(index[:pairs], 1)]),
            torch.cat([deployed, deployed[:pairs]]),
        )

        def temporal(first: Tensor, second: Tensor) -> Tensor:
            return ((first.float() - second.float()).square().mean(-1) * continues).mean()

        with self._compute.autocast():
            observation = student.unpack(replay.get("observation", index))
            context, posterior, fused = self._think(
                student, observation, replay.get("reference", index), deployed
            )
            offsets, predicted = student.decode(context, fused), self._guide.dynamics(fused[:pairs])
        weighted = offsets * self._joint_weights
        losses = {
            "imitation": (1.0, self._imitation(offsets - replay.get("label", index))),
            "action_smoothness": (weights.action_smoothness, temporal(weighted[:pairs], weighted[-pairs:])),
            "latent_smoothness": (weights.latent_smoothness, temporal(fused[:pairs], fused[-pairs:])),
            "dynamics": (weights.dynamics, temporal(predicted, context.condition[-pairs:].detach())),
        }
        if posterior and context.prior:
            losses["kl"] = (kl_weight, posterior.kl_from(context.prior).mean())
            losses["unit_mean"] = (weights.unit_mean, (context.prior.mean.norm(dim=-1) - 1).square().mean())
            if weights.diversity:
                losses["diversity"] = (weights.diversity, self._sameness(context, context.prior, pairs))
        descend(
            self._optimizer, torch.stack([weight * loss for weight, loss in losses.values()]).sum(), clip=1.0
        )
        follow(self.policy, student, max(config.averaging, 0 if config.init else 10 / (10 + self._updates)))
        self._losses = {name: loss.detach() for name, (_, loss) in losses.items()}

    def _sameness(self, context: Context, prior: Gaussian, rows: int) -> Tensor:
        """By how much two draws from the prior fall short of giving different actions."""
        twice = torch.arange(rows, device=prior.mean.device).repeat(2)
        context = Context(context.state[twice], context.condition[twice], None)
        latent = prior.mean[twice] + prior.log_std[twice].exp() * torch.randn_like(prior.mean[twice])
        with self._compute.autocast():
            first, second = self._student.decode(context, self._student.fuse(context, latent)).chunk(2)
        return (_DISTINCT - ((first - second).square().mean(-1) + 1e-8).sqrt()).relu().mean()

    def _imitation(self, error: Tensor) -> Tensor:
        """Squared error in action scales, growing only linearly past one of them."""
        return 2 * (((error * self._joint_weights).square() + 1).sqrt() - 1).mean()

    def figures(self) -> dict[str, float]:
        figures = {name: loss.item() for name, loss in self._losses.items()}
        for index, arena in enumerate(self._arenas):
            figures.update({f"expert_{index}/{name}": value for name, value in arena.figures().items()})
        return figures

    def validate(self, network: PolicyNetwork) -> dict[str, float]:
        config = self._config
        tasks = config.tasks or ("Steering", *("PushTest",) * (config.robot == "g1"))
        results = {}
        for task in tasks:
            result = evaluate(
                task_id(config.robot, task),
                self._compute.actor(network),
                config.eval_episodes,
                validation_seed(config),
                threads=config.threads,
            )
            metrics = result["metrics"]
            results[task] = result["success_rate"]
            results["reward"] = results.get("reward", 0) + metrics["return"] / metrics[
                "seconds"
            ] * network.robot.control_dt / len(tasks)
        return {"score": sum(results.values()), **results, **self._reconstruction(network)}

    def _reconstruction(self, network: PolicyNetwork) -> dict[str, float]:
        """How well the posterior, which sees the whole reference, follows the built-in motions."""
        config, student = self._config, cast(Student, network)
        if student.prior is None:
            return {}

        @torch.no_grad()
        def act(rows: dict[str, np.ndarray]) -> np.ndarray:
            observation = self._compute.tensors(rows)
            never = torch.zeros(len(rows["joint_pos"]), dtype=torch.bool, device=self._compute.device)
            context, _, fused = self._think(student, observation, self._reference(observation), never)
            return student.to_action(student.decode(context, fused)).cpu().numpy()

        result = evaluate(
            task_id(config.robot, "Distill"),
            act,
            config.eval_episodes,
            validation_seed(config),
            threads=config.threads,
            leash=True,
        )
        return {
            "posterior_success": result["success_rate"],
            "posterior_mpjpe_mm": result["metrics"]["mpjpe_mm"],
        }
