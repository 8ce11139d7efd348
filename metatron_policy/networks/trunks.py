"""The two ways to turn tokens into one summary: a compact MLP, or the paper's transformer."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from metatron_policy.configs import StudentShape
from metatron_policy.networks.layers import hidden_layers
from metatron_policy.networks.tokens import Group

Shapes = dict[str, tuple[int, int]]


class MlpTrunk(nn.Module):
    def __init__(self, shapes: Shapes, shape: StudentShape) -> None:
        super().__init__()
        inputs = sum(tokens * size for tokens, size in shapes.values())
        self.layers = hidden_layers(inputs, *[shape.width] * shape.layers)

    def forward(self, groups: dict[str, Group]) -> Tensor:
        return self.layers(torch.cat([group.tokens.flatten(1).float() for group in groups.values()], -1))


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.combine = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width)
        )

    def forward(self, tokens: Tensor, bias: Tensor, kept: int) -> Tensor:
        query, key, value = self.project(tokens).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        scores = query[:, :, :kept] @ key.transpose(-1, -2) * key.shape[-1] ** -0.5 + bias
        tokens = tokens[:, :kept] + self.combine((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens)


class TransformerTrunk(nn.Module):
    """One encoder for each kind of token. Hidden tokens get no attention; the state token is the summary."""

    def __init__(self, shapes: Shapes, shape: StudentShape) -> None:
        super().__init__()
        width = shape.width
        self.encoders = nn.ModuleDict(
            {
                name: nn.Sequential(*hidden_layers(size, width), nn.Linear(width, width))
                for name, (_, size) in shapes.items()
            }
        )
        self.blocks = nn.ModuleList(_Block(width, shape.heads) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, groups: dict[str, Group]) -> Tensor:
        tokens = torch.cat([self.encoders[name](group.tokens) for name, group in groups.items()], 1)
        bias = (torch.cat([group.shown[..., 0] for group in groups.values()], 1)[:, None, None] - 1) * 1e4
        for block in self.blocks:
            tokens = block(tokens, bias, kept=1 if block is self.blocks[-1] else tokens.shape[1])
        return self.norm(tokens[:, 0])


TRUNKS = {"mlp": MlpTrunk, "transformer": TransformerTrunk}
