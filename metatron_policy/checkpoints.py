"""Weights and training state as safetensors with JSON metadata. Loading never runs a file's code."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from metatron_envs.checks import check_version
from metatron_envs.files import asset, atomic_path
from metatron_envs.observer import OBSERVATION_VERSION, check_observation_version
from metatron_envs.robots import get_robot
from metatron_policy.configs import StudentShape, TrackerShape
from metatron_policy.networks.layers import PolicyNetwork
from metatron_policy.networks.student import Student
from metatron_policy.networks.tracker import Tracker
from metatron_policy.runtime import METADATA_KEY

FORMAT_VERSION = 1
BEST_WEIGHTS = "best.safetensors"
_KINDS: dict[str, Any] = {"tracker": (Tracker, TrackerShape), "student": (Student, StudentShape)}


def save_tree(path: Path, tree: dict[str, Any]) -> None:
    """Write nested dicts and lists of tensors and plain values."""
    tensors: dict[str, torch.Tensor] = {}

    def store(node: Any, place: str) -> Any:
        if isinstance(node, torch.Tensor):
            tensors[place] = node.detach().cpu().contiguous().clone()
            return {"tensor": place}
        if isinstance(node, dict):  # As pairs, since an optimiser's keys are integers.
            return {"items": [[key, store(value, f"{place}/{key}")] for key, value in node.items()]}
        if isinstance(node, list | tuple):
            return [store(value, f"{place}/{index}") for index, value in enumerate(node)]
        return str(node) if isinstance(node, Path) else node

    metadata = json.dumps({"version": FORMAT_VERSION, "tree": store(tree, "")})
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {METADATA_KEY: metadata}))


def load_tree(path: Path) -> dict[str, Any]:
    def restore(node: Any) -> Any:
        if isinstance(node, dict):
            if "tensor" in node:
                return file.get_tensor(node["tensor"]).clone()
            return {key: restore(value) for key, value in node["items"]}
        return tuple(map(restore, node)) if isinstance(node, list) else node

    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()[METADATA_KEY])
            check_version(path, metadata["version"], FORMAT_VERSION)
            return restore(metadata["tree"])
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a Metatron checkpoint: {error}") from error


def describe(network: PolicyNetwork) -> dict[str, Any]:
    """What it takes to build the network again."""
    return {
        "kind": network.kind,
        "robot": network.robot.name,
        "observation_version": OBSERVATION_VERSION,
        "inputs": network.inputs,
        "shape": dataclasses.asdict(network.shape),
    }


def save_network(path: Path, network: PolicyNetwork, half: bool = False) -> None:
    """With `half`, matrices are stored in float16."""
    weights = {
        name: rows.half() if half and rows.ndim == 2 else rows for name, rows in network.state_dict().items()
    }
    save_tree(path, {**describe(network), "training": network.record, "weights": weights})


def load_network(name: str | Path) -> PolicyNetwork:
    """By shipped name, from a safetensors file, or from a run's folder."""
    shipped = {path.stem: path for path in asset("checkpoints").glob("*.safetensors")}
    path = shipped.get(str(name), Path(name))
    path = path / BEST_WEIGHTS if path.is_dir() else path
    if not path.is_file():
        raise FileNotFoundError(f"No weights at {path}. Shipped weights: {', '.join(sorted(shipped))}")
    tree = load_tree(path)
    if "weights" not in tree:
        raise ValueError(f"{path} holds a run's training state; its policy is in {BEST_WEIGHTS} beside it")
    check_observation_version(path, tree["observation_version"])
    network_type, shape_type = _KINDS[tree["kind"]]
    network = network_type(get_robot(tree["robot"]), tree["inputs"], shape_type(**tree["shape"]))
    network.load_state_dict(tree["weights"])
    network.record = tree.get("training", {})
    return network.eval()
