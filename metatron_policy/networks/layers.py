"""Parts that the networks share."""

from __future__ import annotations

import abc
import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from metatron_envs.actions import action_span
from metatron_envs.robots import Robot
from metatron_policy import ranks

Observation = dict[str, Tensor]


def hidden_layers(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.SiLU()]
    return nn.Sequential(*layers)


class Head(nn.Linear):
    """An output layer that starts near zero, and stays in float32 where bfloat16 would coarsen it."""

    def __init__(self, inputs: int, outputs: int, gain: float = 0.1) -> None:
        super().__init__(inputs, outputs)
        self.weight.data *= gain
        self.bias.data.zero_()

    def forward(self, features: Tensor) -> Tensor:
        if features.dtype == torch.float32 and not self.training:
            return super().forward(features)
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.float())


def mlp(inputs: int, hidden: Sequence[int], outputs: int, gain: float = 0.1) -> nn.Sequential:
    return nn.Sequential(*hidden_layers(inputs, *hidden), Head(hidden[-1], outputs, gain))


class Normalizer(nn.Module):
    """Standardises by the first samples of training, and is fixed from then on."""

    _SAMPLES = 500_000
    _LEAST_STD, _LARGEST = 0.05, 40.0
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros(()))

    @torch.no_grad()
    def update(self, rows: Tensor) -> None:
        if self.count >= self._SAMPLES:
            return
        rows = ranks.gathered(rows).clamp(-self._LARGEST, self._LARGEST)
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(0) - self.mean
        self.variance.lerp_(rows.var(0, correction=0) + (1 - share) * shift**2, share)
        self.mean += share * shift

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) * (self.variance + self._LEAST_STD**2).rsqrt()).clamp(-10, 10)


class PolicyNetwork(nn.Module, abc.ABC):
    """A network that can be deployed. Calling it on `pack`ed rows gives `"full"` mode actions."""

    kind: ClassVar[str]
    scales_to_action: Tensor

    def __init__(self, robot: Robot, inputs: dict[str, int], shape: Any) -> None:
        super().__init__()
        self.robot, self.inputs, self.shape = robot, inputs, shape
        self.record: dict[str, Any] = {}
        """How it was trained: samples, minutes and validation results."""
        ratio = robot.per_joint("action_scale") / action_span(robot, "full")
        self.register_buffer("scales_to_action", torch.tensor(ratio, dtype=torch.float32), persistent=False)

    @abc.abstractmethod
    def offsets(self, observation: Observation) -> Tensor:
        """Joint targets, in action scales from the nominal pose."""

    def pack(self, observation: Observation) -> Tensor:
        return torch.cat([observation[key] for key in self.inputs], -1)

    def unpack(self, rows: Tensor) -> Observation:
        return dict(zip(self.inputs, rows.split(list(self.inputs.values()), -1), strict=True))

    def to_action(self, offsets: Tensor) -> Tensor:
        return (offsets * self.scales_to_action).clamp(-1, 1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.to_action(self.offsets(self.unpack(rows)))
