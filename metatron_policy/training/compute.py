"""Where the networks run, and at what precision."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from metatron_policy import ranks
from metatron_policy.evaluation import Actor
from metatron_policy.networks.layers import Observation, PolicyNetwork
from metatron_policy.training.soap import Soap


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Emulated bfloat16 is many times slower than float32.
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Compute:
    def __init__(self, device: str | None, threads: int | None) -> None:
        try:
            self.device = torch.device(
                device or (f"cuda:{ranks.local_rank()}" if torch.cuda.is_available() else "cpu")
            )
            torch.zeros(1, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device {device!r} cannot be used: {error}") from error
        if self.device.type == "cuda" and self.device.index is not None:
            torch.cuda.set_device(self.device)
        self.bfloat16 = _has_fast_bfloat16(self.device)
        if threads:
            torch.set_num_threads(threads)
        # Optimiser moments of unused inputs decay into denormals, which are very slow.
        torch.set_flush_denormal(True)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def tensor(self, rows: Any) -> Tensor:
        return torch.as_tensor(rows, device=self.device)

    def tensors(self, observation: dict[str, np.ndarray]) -> Observation:
        return {key: self.tensor(rows) for key, rows in observation.items()}

    def actor(self, network: PolicyNetwork) -> Actor:
        """The network as it would be deployed."""

        @torch.no_grad()
        def act(observation: dict[str, np.ndarray]) -> np.ndarray:
            return network(network.pack(self.tensors(observation))).cpu().numpy()

        return act

    def optimizer(
        self, name: str, *modules: nn.Module, rate: float, decay: float = 0.01
    ) -> torch.optim.AdamW:
        weights = [weight for module in modules for weight in module.parameters()]
        settings: dict[str, Any] = {"lr": rate, "betas": (0.9, 0.95), "weight_decay": decay, "fused": True}
        if name == "adamw":
            return torch.optim.AdamW(weights, **settings)
        return Soap(weights, torch.bfloat16 if self.bfloat16 else torch.float32, **settings)


def set_rate(optimizer: torch.optim.Optimizer, rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate


def decayed(rate: float, progress: float) -> float:
    """Constant for the first half of a run, then falling to a twentieth."""
    return rate * min(1.0, max(0.05, 2 * (1 - progress)))


def descend(optimizer: torch.optim.Optimizer, loss: Tensor, clip: float | None = None) -> None:
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    optimizer.zero_grad()
    loss.backward(inputs=weights)
    ranks.average([weight.grad for weight in weights if weight.grad is not None])
    if clip is not None:
        nn.utils.clip_grad_norm_(weights, clip, foreach=True)
    optimizer.step()


@torch.no_grad()
def follow(average: nn.Module, module: nn.Module, rate: float) -> None:
    """Move `average` towards `module`."""
    torch._foreach_lerp_(list(average.parameters()), list(module.parameters()), rate)
    for kept, current in zip(average.buffers(), module.buffers(), strict=True):
        kept.copy_(current)
