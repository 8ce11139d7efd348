"""The observation as groups of tokens, with everything hidden set to zero."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from metatron_envs.arrays import NUMPY
from metatron_envs.prompts.streams import BOXES, FEATURES_SHOWN, SLOTS, STYLE_FRAMES
from metatron_envs.robots import KEY_BODIES
from metatron_envs.sensing.character import LINK_KEYS, TERRAIN_KEYS
from metatron_envs.sensing.proprioception import HISTORY_KEYS
from metatron_policy.networks.layers import Normalizer, Observation, hidden_layers

STATE_KEYS = (*HISTORY_KEYS, "body_poses_h")
_STYLE_WIDTH = 64
_BOX_WIDTH = 16
_SUMMARY_WIDTH, _PAST_WIDTH = 96, 24
_CHARACTER_GROUPS = {"links": LINK_KEYS, "terrain": TERRAIN_KEYS}
_POSE_NUMBERS = 45
_FASTEST, _LATEST, _HIGHEST_STEP = 2.0, 10.0, 1.0
_FARTHEST_RISE, _DEEPEST_DROP = 1.5, 0.3


class Group(NamedTuple):
    tokens: Tensor
    """(N, tokens, size)"""
    shown: Tensor
    """(N, tokens, 1)"""


def _compress(values: Tensor) -> Tensor:
    """Keeps centimetres distinct, and metres within reach; zero stays zero."""
    return 2 * values * (values.abs() + 0.05).rsqrt()


def _within(vectors: Tensor, length: Tensor | float) -> Tensor:
    """A goal beyond anything in training keeps its direction, and so cannot swamp the other inputs."""
    return vectors * (length * ((vectors * vectors).sum(-1, keepdim=True) + 1e-8).rsqrt()).clamp(max=1)


def _joined(observation: Observation, keys: tuple[str, ...]) -> Tensor:
    return torch.cat([observation[key] for key in keys], -1)


class _Summary(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.normalizer, self.layers = Normalizer(size), hidden_layers(size, _SUMMARY_WIDTH)

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(self.normalizer(rows))


class Tokenizer(nn.Module):
    features_shown: Tensor
    is_foot: Tensor
    is_torso: Tensor

    def __init__(self, sizes: dict[str, int], world_only: bool = False) -> None:
        super().__init__()
        state_size = sum(sizes[key] for key in STATE_KEYS)
        self._lags = sizes["history_age"]
        self.state_normalizer = Normalizer(state_size)
        self.history_normalizer = Normalizer(sizes["history"])
        self.style_encoder = hidden_layers(sizes["style_frames"] // STYLE_FRAMES + 1, _STYLE_WIDTH)
        # It starts at zero, so a policy that never met a box ignores boxes rather than being upset by them.
        self.box_encoder = nn.Linear(sizes["box_corners"] // BOXES + 1, _BOX_WIDTH, bias=False)
        nn.init.zeros_(self.box_encoder.weight)
        self.register_buffer("features_shown", torch.tensor(FEATURES_SHOWN[NUMPY]), persistent=False)
        for part in ("foot", "torso"):
            is_part = torch.tensor([[name.endswith(part)] for name in KEY_BODIES]).float()
            self.register_buffer(f"is_{part}", is_part, persistent=False)
        target = (sizes["world_targets"] + sizes["world_mask"]) // SLOTS + 1
        self.shapes = {
            "state": (1, state_size),
            "history": (self._lags, sizes["history"] // self._lags + 1),
            "world": (SLOTS, target),
            "canonical": (SLOTS, target),
            "velocity": (1, 3),
            "style": (1, _STYLE_WIDTH),
            "boxes": (BOXES, _BOX_WIDTH),
        }
        """Tokens and their size, for each group."""
        self._blind_to = ("canonical_mask", "velocity_mask", "style_mask") * world_only
        self.summaries = nn.ModuleDict()
        if "height_map" in sizes:  # A character's readings are so many that each kind is condensed first.
            for name, keys in _CHARACTER_GROUPS.items():
                self.summaries[name] = _Summary(sum(sizes[key] for key in keys))
                self.shapes[name] = (1, _SUMMARY_WIDTH)
            self.past_encoder = nn.Linear(sizes["history"] // self._lags, _PAST_WIDTH)
            self.shapes["history"] = (self._lags, _PAST_WIDTH + 1)

    def update(self, observation: Observation) -> None:
        self.state_normalizer.update(_joined(observation, STATE_KEYS))
        self.history_normalizer.update(observation["history"])
        for name, summary in self.summaries.items():
            summary.get_submodule("normalizer").update(_joined(observation, _CHARACTER_GROUPS[name]))  # type: ignore[operator]

    def forward(self, observation: Observation) -> dict[str, Group]:
        observation = {**observation, **{key: 0 * observation[key] for key in self._blind_to}}
        state = self.state_normalizer(_joined(observation, STATE_KEYS))[:, None]
        past = self.history_normalizer(observation["history"]).unflatten(1, (self._lags, -1))
        past = self.past_encoder(past).float() if self.summaries else past
        age = observation["history_age"][..., None]
        velocity_shown = observation["velocity_mask"][:, None]
        velocity = 2 * _within(observation["velocity_target"][:, None], _FASTEST) * velocity_shown
        box_shown = observation["box_mask"][..., None]
        corners = observation["box_corners"].unflatten(1, (BOXES, -1)).clamp(-4, 4) * box_shown
        always = torch.ones_like(velocity_shown)
        return {
            "state": Group(state, always),
            "history": Group(torch.cat([past, 10 * age], -1), torch.ones_like(age)),
            "world": self._targets(observation, "world"),
            "canonical": self._targets(observation, "canonical"),
            "velocity": Group(torch.cat([velocity, velocity_shown], -1), velocity_shown),
            "style": self._style(observation),
            "boxes": Group(self.box_encoder(torch.cat([corners, box_shown], -1)), box_shown),
            **{
                name: Group(summary(_joined(observation, _CHARACTER_GROUPS[name]))[:, None], always)
                for name, summary in self.summaries.items()
            },
        }

    def _targets(self, observation: Observation, stream: str) -> Group:
        mask = observation[f"{stream}_mask"].unflatten(1, (SLOTS, -1))
        # No motion takes a foot that far up or down, and trying to would topple the body.
        rise = observation[f"{stream}_targets"].unflatten(1, (SLOTS, -1, 9))[..., 2:3]
        bits = mask.unflatten(2, (-1, 4))
        mask = (bits * (rise.abs() * bits[..., 1:2] * self.is_foot < _HIGHEST_STEP)).flatten(2)
        numbers_shown = (mask.reshape(-1, 4) @ self.features_shown).reshape(-1, SLOTS, _POSE_NUMBERS)
        values = observation[f"{stream}_targets"].unflatten(1, (SLOTS, -1)) * numbers_shown
        shown = mask.amax(-1, keepdim=True)
        seconds = (observation[f"{stream}_time"][..., None] * shown).clamp(max=_LATEST)
        poses = values.unflatten(-1, (-1, 9))
        planar = _within(poses[..., :2], 0.5 + _FASTEST * seconds[..., None].clamp(max=1))
        # Asked for a greater drop, and for nothing else, the body squats until it sits down.
        limbs_shown = mask[..., 4:].amax(-1, keepdim=True)[..., None]
        lowest = (1 - limbs_shown) * self.is_torso * (_FARTHEST_RISE - _DEEPEST_DROP) - _FARTHEST_RISE
        rise = poses[..., 2:3].clamp(max=_FARTHEST_RISE).maximum(lowest)
        values = torch.cat([planar, rise, poses[..., 3:]], -1).flatten(2)
        return Group(torch.cat([_compress(values), 0.5 * mask, _compress(seconds)], -1), shown)

    def _style(self, observation: Observation) -> Group:
        frames = observation["style_frames"].unflatten(1, (STYLE_FRAMES, -1))
        shown, moving = observation["style_mask"].unflatten(1, (STYLE_FRAMES, 2)).split(1, -1)
        frames = torch.cat([frames[..., :_POSE_NUMBERS], frames[..., _POSE_NUMBERS:] * moving, moving], -1)
        pooled = (self.style_encoder(frames * shown) * shown).sum(1, keepdim=True)
        return Group(pooled / shown.sum(1, keepdim=True).clamp(min=1), shown.amax(1, keepdim=True))
