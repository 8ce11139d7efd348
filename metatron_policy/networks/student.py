"""The generative student: a conditional VAE whose prior, fusion and decoder are deployed."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from metatron_envs.prompts.encoding import PROMPT_SIZES
from metatron_envs.robots import Robot
from metatron_envs.sensing.character import LINK_KEYS, TERRAIN_KEYS
from metatron_policy.configs import StudentShape
from metatron_policy.networks.layers import Head, Normalizer, Observation, PolicyNetwork, hidden_layers, mlp
from metatron_policy.networks.tokens import STATE_KEYS, Tokenizer
from metatron_policy.networks.trunks import TRUNKS

STUDENT_KEYS = (*STATE_KEYS, "history", "history_age", *PROMPT_SIZES, "latent_noise")
_FIRST_LOG_STD = -2.0


class Gaussian(NamedTuple):
    mean: Tensor
    log_std: Tensor

    @staticmethod
    def from_head(values: Tensor, centre: Tensor | float = 0.0) -> Gaussian:
        mean, spread = values.chunk(2, -1)
        return Gaussian(centre + mean, _FIRST_LOG_STD + 3 * torch.tanh(spread / 3))

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + self.log_std.exp() * noise

    def kl_from(self, other: Gaussian) -> Tensor:
        """KL(self || other), summed over the latent."""
        log_ratio = self.log_std - other.log_std
        distance = (self.mean - other.mean) * (-other.log_std).exp()
        return (((2 * log_ratio).exp() + distance**2 - 1) / 2 - log_ratio).sum(-1)


class Context(NamedTuple):
    state: Tensor
    condition: Tensor
    prior: Gaussian | None

    def beside(self, fused: Tensor) -> Tensor:
        return torch.cat([fused.float(), self.state], -1)


class Student(PolicyNetwork):
    kind = "student"

    def __init__(self, robot: Robot, sizes: dict[str, int], shape: StudentShape) -> None:
        keys = (*STUDENT_KEYS, *(*LINK_KEYS, *TERRAIN_KEYS) * robot.is_character)
        super().__init__(robot, {key: sizes[key] for key in keys}, shape)
        latent = sizes["latent_noise"]
        self.tokenizer = Tokenizer(self.inputs, shape.streams == "world")
        self.trunk = TRUNKS[shape.trunk](self.tokenizer.shapes, shape)
        self.condition = nn.Linear(shape.width, shape.condition)
        self.prior = None if shape.latent == "none" else Head(shape.width, 2 * latent, gain=0.5)
        fused = {"sphere": shape.condition + latent, "gaussian": latent, "none": shape.condition}
        self.fusion = hidden_layers(fused[shape.latent], shape.condition)
        self.decoder = mlp(
            shape.condition + self.tokenizer.shapes["state"][1], shape.decoder, robot.joint_count
        )

    def encode(self, observation: Observation) -> Context:
        groups = self.tokenizer(observation)
        summary = self.trunk(groups)
        prior = None if self.prior is None else Gaussian.from_head(self.prior(summary))
        return Context(groups["state"].tokens[:, 0], self.condition(summary), prior)

    def fuse(self, context: Context, latent: Tensor | None) -> Tensor:
        if latent is None or self.shape.latent == "gaussian":
            return self.fusion(context.condition if latent is None else latent)
        on_sphere = latent * ((latent * latent).sum(-1, keepdim=True) + 1e-8).rsqrt()
        # Scaled so that each of its numbers counts for as much as one of the condition's.
        return self.fusion(torch.cat([context.condition.float(), on_sphere * latent.shape[-1] ** 0.5], -1))

    def decode(self, context: Context, fused: Tensor) -> Tensor:
        return self.decoder(context.beside(fused))

    def features(self, context: Context, noise: Tensor) -> Tensor:
        """What the decoder reads when deployed."""
        return context.beside(self.fuse(context, context.prior and context.prior.sample(noise)))

    def offsets(self, observation: Observation) -> Tensor:
        return self.decoder(self.features(self.encode(observation), observation["latent_noise"]))


class Guide(nn.Module):
    """What only training needs: the posterior, which sees the whole reference, and the dynamics predictor."""

    def __init__(self, reference: int, sizes: dict[str, int], shape: StudentShape) -> None:
        super().__init__()
        self.normalizer = Normalizer(reference)
        self.correction = mlp(reference + shape.condition, shape.posterior, 2 * sizes["latent_noise"])
        self.dynamics = mlp(shape.condition, (shape.condition,), shape.condition)

    def posterior(self, context: Context, prior: Gaussian, reference: Tensor) -> Gaussian:
        """Its mean is a correction to the prior's."""
        rows = torch.cat([self.normalizer(reference), context.condition.float()], -1)
        return Gaussian.from_head(self.correction(rows), prior.mean)
