"""A trained network as an ONNX file that says which robot, gains and observation it needs."""

from __future__ import annotations

import copy
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from metatron_policy.checkpoints import describe
from metatron_policy.networks.layers import PolicyNetwork
from metatron_policy.stamping import write_stamped


def export_onnx(network: PolicyNetwork, path: str | Path) -> None:
    """The graph takes `observation`, the keys of the metadata's `inputs` side by side, and gives `action`."""
    model = to_onnx(network, sum(network.inputs.values()))
    trained = {"training": network.record} if network.record else {}
    write_stamped(model, path, network.robot, {**describe(network), **trained})


def to_onnx(network: torch.nn.Module, width: int) -> onnx.ModelProto:
    network = copy.deepcopy(network).cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            (torch.zeros(2, width),),
            input_names=["observation"],
            output_names=["action"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, and so the paths of this machine.
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.value_info,
        *model.graph.input,
        *model.graph.output,
    ):
        part.ClearField("metadata_props")
    _store_matrices_in_half(model.graph)
    return model


def _store_matrices_in_half(graph: onnx.GraphProto) -> None:
    """Only those that lose nothing by it, as when they were loaded from float16."""
    for stored in graph.initializer:
        values = onnx.numpy_helper.to_array(stored)
        if values.dtype == np.float32 and values.ndim == 2 and (values.astype(np.float16) == values).all():
            cast = onnx.helper.make_node(
                "Cast", [f"{stored.name}.half"], [stored.name], to=onnx.TensorProto.FLOAT
            )
            stored.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), cast.input[0]))
            graph.node.insert(0, cast)
