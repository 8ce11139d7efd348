"""A trained network as an ONNX file that says which robot, gains and observation it needs."""

from __future__ import annotations

import copy
import json
import logging
import warnings
from pathlib import Path

import onnx
import torch

from metatron_envs.actions import action_span
from metatron_envs.files import atomic_path
from metatron_policy.checkpoints import describe
from metatron_policy.networks.layers import PolicyNetwork
from metatron_policy.runtime import FORMAT_VERSION, METADATA_KEY


def export_onnx(network: PolicyNetwork, path: str | Path) -> None:
    """The graph takes `observation`, the keys of the metadata's `inputs` side by side, and gives `action`."""
    network = copy.deepcopy(network).cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            (torch.zeros(2, sum(network.inputs.values())),),
            input_names=["observation"],
            output_names=["action"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model, robot = program.model_proto, network.robot
    # The exporter's notes hold stack traces, and so the paths of this machine.
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.value_info,
        *model.graph.input,
        *model.graph.output,
    ):
        part.ClearField("metadata_props")
    metadata = {
        "version": FORMAT_VERSION,
        **describe(network),
        "control_dt": robot.control_dt,
        "joint_names": robot.joint_names,
        "default_joint_pos": robot.default_joint_pos.tolist(),
        "action_span": action_span(robot, "full").tolist(),
        **{field: robot.per_joint(field).tolist() for field in ("kp", "kd", "action_scale", "torque_limit")},
    }
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    with atomic_path(path) as partial:
        partial.write_bytes(model.SerializeToString())
