"""What the two tracker learners share: the actor, its environments and its score."""

from __future__ import annotations

import copy

import torch
from torch import Tensor

from metatron_envs.registration import task_id
from metatron_policy.configs import TrackerTraining
from metatron_policy.evaluation import evaluate
from metatron_policy.networks.layers import Normalizer, PolicyNetwork
from metatron_policy.networks.tracker import Tracker
from metatron_policy.training.arena import Arena, Outcome, Pushing, validation_seed
from metatron_policy.training.compute import Compute, follow
from metatron_policy.training.learner import Learner, initialise


class TrackerLearner(Learner):
    """The actor reads only what the robot can sense; the critic reads the truth."""

    policy: Tracker

    def __init__(self, config: TrackerTraining, compute: Compute, seed: int) -> None:
        self.config, self.compute = config, compute
        self.arena = Arena(
            "Tracking",
            config,
            config.envs,
            Pushing(config.push, config.survived),
            seed,
            motions=config.motions,
            mirror=config.mirror,
            skill="free",
            fallen=config.fallen,
            clutter=config.clutter,
            tug=config.tug,
        )
        self.policy = Tracker(self.arena.task.robot, self.arena.sizes, config.network)
        initialise(self.policy, config.init)
        self._first = copy.deepcopy(self.policy.to(compute.device))
        self.truth_size = self.policy.feature_size + self.arena.sizes["true_conditions"]
        self.truth_normalizer = Normalizer(self.truth_size).to(compute.device)
        self.parts = {"policy": self.policy, "truth_normalizer": self.truth_normalizer, "arena": self.arena}
        self.losses: dict[str, Tensor] = {}

    def candidate(self) -> PolicyNetwork:
        blend = copy.deepcopy(self._first)
        follow(blend, self.policy, 1 - self.config.anchor)
        return blend

    def look(self) -> tuple[Tensor, Tensor]:
        """The actor's features and the critic's, not yet normalised."""
        observation = self.compute.tensors(self.arena.observation)
        features = self.policy.features(observation)
        truth = torch.cat([self.policy.features(observation, "true_"), observation["true_conditions"]], -1)
        self.policy.normalizer.update(features)
        self.truth_normalizer.update(truth)
        return features, truth

    def act(self, residual: Tensor) -> Outcome:
        """Step the environments. Rewards are scaled so that values lie between 0 and 1."""
        centre = self.policy.features.centre(self.compute.tensors(self.arena.observation))
        outcome = self.arena.step(
            self.policy.to_action(centre + residual @ self.policy.to_joints).cpu().numpy()
        )
        reward = outcome.reward + self.config.survival * (1 - outcome.reward)
        outcome = outcome._replace(reward=reward * (1 - self.config.discount))
        return Outcome(*map(self.compute.tensor, outcome))  # type: ignore[arg-type]

    def figures(self) -> dict[str, float]:
        return {**self.arena.figures(), **{name: loss.item() for name, loss in self.losses.items()}}

    def validate(self, network: PolicyNetwork) -> dict[str, float]:
        config, library = self.config, self.arena.task.library
        result = evaluate(
            task_id(config.robot, "Tracking"),
            self.compute.actor(network),
            config.eval_episodes,
            validation_seed(config),
            motions=library,
            shortest=min(2.0, library.longest),
            threads=config.threads,
            push=config.push,
            fallen=config.fallen,
            leash=config.push > 0,
        )
        success, metrics = result["success_rate"], result["metrics"]
        reward = metrics["return"] / metrics["seconds"] * network.robot.control_dt
        return {
            "score": success + reward,
            "success": success,
            "reward": reward,
            "mpjpe_mm": metrics["mpjpe_mm"],
        }
