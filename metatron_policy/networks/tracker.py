"""The dense motion tracker: a residual around the reference's joint targets."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from metatron_envs.actions import RESIDUAL_SPAN
from metatron_envs.robots import Robot
from metatron_envs.sensing.proprioception import HISTORY_KEYS
from metatron_envs.tasks.tracking import RESIDUAL_LEAD
from metatron_policy.configs import TrackerShape
from metatron_policy.networks.layers import Normalizer, Observation, PolicyNetwork, mlp

REFERENCE_KEYS = ("reference_joint_pos", "reference_joint_vel", "reference_poses_h", "reference_motion")
TRACKER_KEYS = (*HISTORY_KEYS, *REFERENCE_KEYS)


class TrackingFeatures(nn.Module):
    """The state, then the reference, with the differences that matter already taken."""

    per_scale: Tensor

    def __init__(self, robot: Robot) -> None:
        super().__init__()
        per_scale = torch.tensor(1 / robot.per_joint("action_scale"), dtype=torch.float32)
        self.register_buffer("per_scale", per_scale, persistent=False)

    def centre(self, observation: Observation) -> Tensor:
        return (
            observation["reference_joint_pos"] + RESIDUAL_LEAD * observation["reference_joint_vel"]
        ) * self.per_scale

    def forward(self, observation: Observation, prefix: str = "") -> Tensor:
        """With the prefix `"true_"`, from the privileged keys."""
        keys = {key: observation[prefix + key] for key in TRACKER_KEYS}
        keys["last_action"] = keys["last_action"] - self.centre(keys)
        keys["reference_joint_pos"] = keys["reference_joint_pos"] - keys["joint_pos"]
        return torch.cat(list(keys.values()), -1)


def quantize(values: Tensor, levels: int) -> Tensor:
    """Finite scalar quantisation to `levels` values in [-1, 1], with the gradient passed straight through."""
    steps = (values.tanh() + 1) * ((levels - 1) / 2)
    return (steps + (steps.round() - steps).detach()) * (2 / (levels - 1)) - 1


class Tracker(PolicyNetwork):
    kind = "tracker"

    def __init__(self, robot: Robot, sizes: dict[str, int], shape: TrackerShape) -> None:
        super().__init__(robot, {key: sizes[key] for key in TRACKER_KEYS}, shape)
        self.feature_size = sum(self.inputs.values())
        self._state_size = sum(sizes[key] for key in HISTORY_KEYS)
        self.features = TrackingFeatures(robot)
        self.normalizer = Normalizer(self.feature_size)
        self.encoder = None
        width = self.feature_size
        if shape.quantize:
            self.encoder = mlp(
                width - self._state_size, shape.hidden[1:] or shape.hidden, shape.code_size, gain=1.0
            )
            width = self._state_size + shape.code_size
        self.decoder = mlp(width, shape.hidden, robot.joint_count)

    def residual(self, features: Tensor) -> Tensor:
        """In action scales, within the span of the `"residual"` action mode."""
        rows = self.normalizer(features)
        if self.encoder is not None:
            code = quantize(self.encoder(rows[:, self._state_size :]), self.shape.code_levels)
            rows = torch.cat([rows[:, : self._state_size], code], -1)
        return RESIDUAL_SPAN * torch.tanh(self.decoder(rows) / RESIDUAL_SPAN)

    def last_residual(self, features: Tensor) -> Tensor:
        """The residual that would repeat the last action."""
        return self.unpack(features)["last_action"]

    def offsets(self, observation: Observation) -> Tensor:
        return self.features.centre(observation) + self.residual(self.features(observation))
