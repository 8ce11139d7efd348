"""Stamps an ONNX file with the robot, gains and observation that it needs, so that it can be loaded."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import onnx
from onnx import helper, numpy_helper

from metatron_envs.actions import action_span
from metatron_envs.checks import check_choice
from metatron_envs.files import atomic_path
from metatron_envs.observer import OBSERVATION_VERSION
from metatron_envs.registration import task_id
from metatron_envs.robots import Robot
from metatron_policy.runtime import FORMAT_VERSION, METADATA_KEY, Policy


def write_stamped(model: onnx.ModelProto, path: str | Path, robot: Robot, described: dict[str, Any]) -> None:
    metadata = {
        "version": FORMAT_VERSION,
        **described,
        "control_dt": robot.control_dt,
        "joint_names": robot.joint_names,
        "default_joint_pos": robot.default_joint_pos.tolist(),
        "action_span": action_span(robot, "full").tolist(),
        **{field: robot.per_joint(field).tolist() for field in ("kp", "kd", "action_scale", "torque_limit")},
    }
    helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    data = model.SerializeToString()
    _try_out(Policy(data, Path(path).name), robot)
    with atomic_path(path) as partial:
        partial.write_bytes(data)


def _try_out(policy: Policy, robot: Robot) -> None:
    inputs = policy.metadata["inputs"]
    try:
        shape = policy({key: np.zeros((3, size), np.float32) for key, size in inputs.items()}).shape
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ValueError(f"The policy must take a batch of any size, of {inputs}: {error}") from error
    if shape != (3, robot.joint_count):
        raise ValueError(
            f"The policy gives {shape[1]} numbers, and the {robot.name} has {robot.joint_count} joints"
        )


def stamp(
    model: onnx.ModelProto, path: Path, robot: Robot, keys: Sequence[str] | None, action_mode: str
) -> None:
    """For a user's graph. It has an input for each key, or one for `keys` side by side; by default, all."""
    check_choice("action_mode", action_mode, ("full", "local"))
    spaces: Any = gym.make(task_id(robot.name, "Tracking")).observation_space
    weights = {tensor.name for tensor in model.graph.initializer}
    names = [entry.name for entry in model.graph.input if entry.name not in weights]
    if not names or not model.graph.output:
        raise ValueError("The ONNX file has no inputs, or no outputs")
    by_name = len(names) > 1 or names[0] in spaces.spaces
    keys = names if by_name else keys or [key for key in spaces if not key.startswith("reference_")]
    for key in keys:
        check_choice("observation key", key, spaces)
    inputs = {key: spaces[key].shape[0] for key in keys}

    graph, width = onnx.compose.add_prefix_graph(model.graph, "user/"), sum(inputs.values())
    constants = {
        "sizes": np.array(list(inputs.values()) if by_name else [width], np.int64),
        "low": np.float32(-1),
        "high": np.float32(1),
        "to_full": np.float32(action_span(robot, action_mode) / action_span(robot, "full")),
    }
    nodes = [
        helper.make_node("Split", ["observation", "sizes"], [f"user/{name}" for name in names], axis=1),
        *graph.node,
        helper.make_node("Clip", [graph.output[0].name, "low", "high"], ["clipped"]),
        helper.make_node("Mul", ["clipped", "to_full"], ["action"]),
    ]
    takes, gives = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])]
        for name, size in (("observation", width), ("action", robot.joint_count))
    ]
    stored = [*graph.initializer, *(numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items())]
    _check_widths(graph, inputs if by_name else {names[0]: width}, robot)
    model.graph.CopyFrom(helper.make_graph(nodes, "policy", takes, gives, stored))
    described = {"kind": "policy", "robot": robot.name, "observation_version": OBSERVATION_VERSION}
    write_stamped(model, path, robot, {**described, "inputs": inputs})


def _check_widths(graph: onnx.GraphProto, widths: dict[str, int], robot: Robot) -> None:
    wanted = {f"user/{name}": width for name, width in widths.items()} | {
        graph.output[0].name: robot.joint_count
    }
    found = {
        entry.name: [size.dim_value for size in entry.type.tensor_type.shape.dim][-1:]
        for entry in (*graph.input, *graph.output)
    }
    differences = [
        f"{name.removeprefix('user/')} has {found[name][0]} numbers, not {width}"
        for name, width in wanted.items()
        if found[name] not in ([], [0], [width])
    ]
    if differences:
        raise ValueError(
            f"The policy does not fit the {robot.name} and these --keys: {'; '.join(differences)}"
        )
