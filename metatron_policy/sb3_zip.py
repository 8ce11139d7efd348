"""Reads a policy that Stable-Baselines3 saved. SB3's own loader would run the pickles in the file."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from metatron_envs.actions import action_span
from metatron_envs.motions.clip import check_unpacked_size
from metatron_envs.motions.readers.pickles import ArrayUnpickler
from metatron_envs.robots import get_robot
from metatron_envs.wrappers import PromptActions
from metatron_policy.export import to_onnx
from metatron_policy.runtime import joined_rows, load
from metatron_policy.stamping import stamp

_INSTEAD = "load it in a function of your own, and pass module:function"
_ACTIVATIONS = ("Tanh", "ReLU", "ELU", "SiLU", "GELU", "LeakyReLU")
# By the module of the policy's class: hidden layers, last layer, activation, and whether it squashes.
_LAYOUTS = {
    "stable_baselines3.common.policies": ("mlp_extractor.policy_net.", "action_net.", "Tanh", False),
    "stable_baselines3.sac.policies": ("actor.latent_pi.", "actor.mu.", "ReLU", True),
    "stable_baselines3.td3.policies": ("actor.mu.", None, "ReLU", True),
}


class Sb3Policy:
    """The deterministic actor of PPO, A2C, SAC, TD3 or DDPG, with SB3's own networks."""

    def __init__(self, path: Path) -> None:
        self.name, self.sha256 = str(path), hashlib.sha256(path.read_bytes()).hexdigest()
        try:
            with zipfile.ZipFile(path) as archive:
                check_unpacked_size(archive)
                data = json.loads(archive.read("data"))
                weights = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
            self._read(data, weights)
        except (
            zipfile.BadZipFile,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
            pickle.UnpicklingError,
        ) as error:
            raise ValueError(f"{path} cannot be used as an SB3 policy: {error}") from error

    def _read(self, data: dict[str, Any], weights: dict[str, torch.Tensor]) -> None:
        # Our spaces carry a note, which SB3 saves as plain JSON.
        self._note, self._inputs = (
            data["action_space"].get("metatron"),
            data["observation_space"].get("metatron"),
        )
        if self._note is None or self._inputs is None:
            raise ValueError(f"its spaces are not those of a Metatron environment or wrapper; {_INSTEAD}")
        self._inputs = self._inputs["keys"]
        if self._note.get("action_mode") == "residual":
            raise ValueError(f"its actions are residuals; {_INSTEAD}")
        if _is_normalised(data, self._inputs):
            raise ValueError(f"it was trained behind VecNormalize, whose statistics it lacks; {_INSTEAD}")
        self._network = _actor(data, weights)

    def attach(self, envs: Any) -> Any:
        if "prompt_actions" not in self._note:
            return envs
        settings = dict(self._note["prompt_actions"])
        if (frozen := settings.pop("policy")) is None:
            raise ValueError(f"{self.name} prompted a policy that has no file; {_INSTEAD}")
        return PromptActions(envs, load(frozen), **settings)

    def __call__(self, observation: Mapping[str, Any]) -> np.ndarray:
        with torch.no_grad():
            action = self._network(
                torch.from_numpy(joined_rows(observation, self._inputs, self.name))
            ).numpy()
        if "prompt_actions" in self._note:
            return action
        robot = get_robot(self._note["robot"])
        return action.clip(-1, 1) * action_span(robot, self._note["action_mode"]) / action_span(robot, "full")

    def export(self, path: Path) -> None:
        if "prompt_actions" in self._note:
            raise ValueError(
                f"{self.name} writes prompts, not joint targets; on the robot, run it as a skill"
            )
        model = to_onnx(self._network, sum(self._inputs.values()))
        stamp(model, path, get_robot(self._note["robot"]), list(self._inputs), self._note["action_mode"])


def _is_normalised(data: dict[str, Any], inputs: dict[str, int]) -> bool:
    """Going by whether gravity was a unit vector in the last observation."""
    if "gravity_b" not in inputs or not data.get("_last_obs"):
        return False
    last = ArrayUnpickler(base64.b64decode(data["_last_obs"][":serialized:"])).load()
    start = sum(list(inputs.values())[: list(inputs).index("gravity_b")])
    gravity = (
        np.asarray(last["gravity_b"]) if isinstance(last, dict) else np.asarray(last)[:, start : start + 3]
    )
    return not np.allclose(np.linalg.norm(gravity, axis=-1), 1, atol=1e-3)


def _actor(data: dict[str, Any], weights: dict[str, torch.Tensor]) -> nn.Module:
    module, settings = data["policy_class"]["__module__"], data["policy_kwargs"]
    if module not in _LAYOUTS or "features_extractor_class" in settings or data.get("use_sde"):
        raise ValueError(f"it has a policy class or a feature extractor of its own, or uses gSDE; {_INSTEAD}")
    hidden, last, activation, squashes = _LAYOUTS[module]
    if "activation_fn" in settings:
        activation = re.sub(
            r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", r"\1", settings["activation_fn"]
        )
    if activation not in _ACTIVATIONS:
        raise ValueError(f"its activation is none of {', '.join(_ACTIVATIONS)}; {_INSTEAD}")
    names = [
        name.removesuffix("weight") for name in weights if name.startswith(hidden) and name.endswith("weight")
    ]
    layers: list[nn.Module] = []
    for name in [*names, last] if last else names:
        layer = nn.Linear(*weights[f"{name}weight"].shape[::-1])
        layer.load_state_dict({part: weights[name + part] for part in ("weight", "bias")})
        layers += [layer, getattr(nn, activation)()]
    return nn.Sequential(*layers[:-1], nn.Tanh() if squashes else nn.Identity()).eval()
