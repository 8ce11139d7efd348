"""The dense motion tracker: a residual around the reference's joint targets."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from metatron_envs.actions import RESIDUAL_SPAN
from metatron_envs.physics.terrain import MAP_SIDE
from metatron_envs.robots import Robot
from metatron_envs.sensing.character import TERRAIN_KEYS
from metatron_envs.sensing.proprioception import HISTORY_KEYS
from metatron_policy.configs import TrackerShape
from metatron_policy.networks.layers import Normalizer, Observation, PolicyNetwork, mlp

REFERENCE_KEYS = ("reference_joint_pos", "reference_joint_vel", "reference_poses_h", "reference_motion")
TRACKER_KEYS = (*HISTORY_KEYS, *REFERENCE_KEYS)
_JOINT_KEYS = ("joint_pos", "joint_vel", "last_action", *REFERENCE_KEYS[:2])


class TrackingFeatures(nn.Module):
    """The state, the reference and any terrain, with the differences that matter already taken."""

    per_scale: Tensor
    lead: Tensor
    firming: Tensor
    major: Tensor

    def __init__(self, robot: Robot, sizes: dict[str, int]) -> None:
        super().__init__()
        per_joint = {"per_scale": 1 / robot.per_joint("action_scale"), "firming": robot.per_joint("firming")}
        # The reference is a step ahead, which is no error.
        per_joint["lead"] = robot.per_joint("lead") - robot.per_joint("firming") * robot.control_dt
        for name, values in per_joint.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self._all_major = not robot.minor_joints
        self.register_buffer("major", torch.tensor(robot.major_joints), persistent=False)
        self._sees_terrain = robot.is_character
        self.inputs = {key: sizes[key] for key in (*TRACKER_KEYS, *TERRAIN_KEYS * self._sees_terrain)}
        own = {**self.inputs, **dict.fromkeys(_JOINT_KEYS, len(self.major))}
        self.size = sum(own.values()) - own.get("height_map", 0) * 3 // 4
        self.state_size = sum(own[key] for key in HISTORY_KEYS)

    def centre(self, observation: Observation) -> Tensor:
        """The joint targets that a residual of zero stands for, in action scales."""
        wanted = observation["reference_joint_pos"]
        firmed = wanted + self.firming * (wanted - observation["joint_pos"])
        return (firmed + self.lead * observation["reference_joint_vel"]) * self.per_scale

    def forward(self, observation: Observation, prefix: str = "") -> Tensor:
        """With the prefix `"true_"`, from the privileged keys."""
        keys = {key: observation[prefix + key] for key in TRACKER_KEYS}
        keys["last_action"] = keys["last_action"] - self.centre(keys)
        keys["reference_joint_pos"] = keys["reference_joint_pos"] - keys["joint_pos"]
        if not self._all_major:
            keys.update({key: keys[key].index_select(1, self.major) for key in _JOINT_KEYS})
        if self._sees_terrain:  # The reference says where to step, so a coarser map will do.
            cells = observation["height_map"].unflatten(1, (MAP_SIDE // 2, 2, MAP_SIDE // 2, 2))
            keys.update(root_height=observation["root_height"], height_map=cells.mean((2, 4)).flatten(1))
        return torch.cat(list(keys.values()), -1)


def quantize(values: Tensor, levels: int) -> Tensor:
    """Finite scalar quantisation to `levels` values in [-1, 1], with the gradient passed straight through."""
    steps = (values.tanh() + 1) * ((levels - 1) / 2)
    return (steps + (steps.round() - steps).detach()) * (2 / (levels - 1)) - 1


class Tracker(PolicyNetwork):
    kind = "tracker"
    to_joints: Tensor

    def __init__(self, robot: Robot, sizes: dict[str, int], shape: TrackerShape) -> None:
        features = TrackingFeatures(robot, sizes)
        super().__init__(robot, features.inputs, shape)
        self.features, self.feature_size = features, features.size
        self._state_size, self.action_size = features.state_size, len(features.major)
        self.register_buffer("to_joints", torch.eye(robot.joint_count)[features.major], persistent=False)
        self.normalizer = Normalizer(self.feature_size)
        self.encoder = None
        width = self.feature_size
        if shape.quantize:
            self.encoder = mlp(
                width - self._state_size, shape.hidden[1:] or shape.hidden, shape.code_size, gain=1.0
            )
            width = self._state_size + shape.code_size
        self.decoder = mlp(width, shape.hidden, self.action_size)

    def residual(self, features: Tensor) -> Tensor:
        """For the major joints, in action scales, within the span of the `"residual"` action mode."""
        rows = self.normalizer(features)
        if self.encoder is not None:
            code = quantize(self.encoder(rows[:, self._state_size :]), self.shape.code_levels)
            rows = torch.cat([rows[:, : self._state_size], code], -1)
        return RESIDUAL_SPAN * torch.tanh(self.decoder(rows) / RESIDUAL_SPAN)

    def last_residual(self, features: Tensor) -> Tensor:
        """The residual that would repeat the last action."""
        return features[:, self._state_size - self.action_size : self._state_size]

    def offsets(self, observation: Observation) -> Tensor:
        return self.features.centre(observation) + self.residual(self.features(observation)) @ self.to_joints
