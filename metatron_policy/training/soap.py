"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_GATHER_STEPS, _REFRESH_STEPS, _MEMORY = 8, 200, 0.97
_FIRST_REFRESHES = (8, 32, 80)


class _Basis:
    """The rotations that decorrelate one matrix's rows and its columns."""

    def __init__(self, weight: Tensor, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._moments = [weight.new_zeros(size, size) for size in weight.shape]
        self._left, self._right = (torch.eye(size).to(weight.device, dtype) for size in weight.shape)

    def gather(self, gradient: Tensor) -> None:
        rows = (gradient / (gradient.norm() + 1e-20)).to(self._dtype)
        for moment, product in zip(self._moments, (rows @ rows.T, rows.T @ rows), strict=True):
            moment.mul_(_MEMORY).add_(product)

    def refresh(self) -> None:
        # The ramp on the diagonal keeps inputs that are always zero apart, and in their order.
        self._left, self._right = (
            torch.linalg.eigh(moment + torch.linspace(1e-7, 2e-7, len(moment)).to(moment).diag())[1]
            .to(self._dtype)
            .contiguous()
            for moment in self._moments
        )

    def into(self, matrix: Tensor) -> Tensor:
        return self._left.T @ matrix.to(self._dtype) @ self._right

    def back(self, matrix: Tensor) -> Tensor:
        return self._left @ matrix.to(self._dtype) @ self._right.T


class Soap(torch.optim.AdamW):
    """Its saved state is AdamW's. The bases are found again within a few steps of a resume."""

    def __init__(self, weights: Sequence[Tensor], dtype: torch.dtype, **settings: Any) -> None:
        super().__init__(weights, **settings)
        self._bases = {weight: _Basis(weight, dtype) for weight in weights if weight.ndim == 2}
        self._steps = 0

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        self._steps += 1
        settings, kept = self.param_groups[0], {}
        for weight, basis in self._bases.items():
            if weight.grad is None:
                continue
            if self._steps < _GATHER_STEPS or self._steps % _GATHER_STEPS == 0:
                basis.gather(weight.grad)
            if self._steps in _FIRST_REFRESHES or self._steps % _REFRESH_STEPS == 0:
                basis.refresh()
                self.state[weight]["exp_avg"].zero_()
            weight.grad.copy_(basis.into(weight.grad))
            # From zero, Adam leaves its step in the weight, and that step is rotated back.
            kept[weight] = weight * (1 - settings["lr"] * settings["weight_decay"])
            weight.zero_()
        super().step()
        for weight, before in kept.items():
            torch.add(before, self._bases[weight].back(weight), out=weight)
