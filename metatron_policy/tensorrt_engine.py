"""Runs an ONNX policy with TensorRT, as one CUDA graph. It has never run on a GPU."""

from __future__ import annotations

import ctypes
import importlib
from typing import Any

import numpy as np


def _checked(result: tuple[Any, ...]) -> Any:
    code, *values = result
    if int(code):
        raise OSError(f"CUDA failed: {code!r}")
    return values[0] if values else None


class TensorRtEngine:
    """Built for one body. A batch is run row by row."""

    def __init__(self, onnx: bytes, inputs: int, outputs: int) -> None:
        cuda = self._cuda = importlib.import_module("cuda.bindings.runtime")
        self._build(onnx, inputs)
        self._stream = _checked(cuda.cudaStreamCreate())
        self._observation, host_in, device_in = self._buffers("observation", inputs)
        self._action, host_out, device_out = self._buffers("action", outputs)

        def enqueue() -> None:
            kinds, stream = cuda.cudaMemcpyKind, self._stream
            _checked(
                cuda.cudaMemcpyAsync(device_in, host_in, 4 * inputs, kinds.cudaMemcpyHostToDevice, stream)
            )
            if not self._context.execute_async_v3(int(stream)):
                raise OSError("TensorRT could not run the engine")
            _checked(
                cuda.cudaMemcpyAsync(host_out, device_out, 4 * outputs, kinds.cudaMemcpyDeviceToHost, stream)
            )

        enqueue()  # The first run allocates, which a capture forbids.
        _checked(cuda.cudaStreamSynchronize(self._stream))
        _checked(
            cuda.cudaStreamBeginCapture(self._stream, cuda.cudaStreamCaptureMode.cudaStreamCaptureModeRelaxed)
        )
        enqueue()
        self._graph = _checked(
            cuda.cudaGraphInstantiate(_checked(cuda.cudaStreamEndCapture(self._stream)), 0)
        )

    def _build(self, onnx: bytes, inputs: int) -> None:
        trt = importlib.import_module("tensorrt")
        logger = self._logger = trt.Logger(trt.Logger.WARNING)
        builder = trt.Builder(logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, logger)
        if not parser.parse(onnx):
            raise ValueError(f"TensorRT cannot read the policy: {parser.get_error(0)}")
        network.get_input(0).shape = (1, inputs)
        config = builder.create_builder_config()
        config.clear_flag(trt.BuilderFlag.TF32)  # Its 10-bit mantissas would fail the comparison.
        plan = builder.build_serialized_network(network, config)
        self._runtime = trt.Runtime(logger)
        self._engine = None if plan is None else self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            raise OSError("TensorRT could not build an engine for this GPU")
        self._context = self._engine.create_execution_context()

    def _buffers(self, tensor: str, size: int) -> tuple[np.ndarray, int, int]:
        """A view of pinned memory, its address, and that of the tensor on the device."""
        host, device = (
            int(_checked(make(4 * size))) for make in (self._cuda.cudaMallocHost, self._cuda.cudaMalloc)
        )
        self._context.set_tensor_address(tensor, device)
        view = np.ctypeslib.as_array((ctypes.c_float * size).from_address(host))
        view[:] = 0
        return view, host, device

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        actions = np.empty((len(rows), len(self._action)), np.float32)
        for row, action in zip(rows, actions, strict=True):
            self._observation[:] = row
            _checked(self._cuda.cudaGraphLaunch(self._graph, self._stream))
            _checked(self._cuda.cudaStreamSynchronize(self._stream))
            action[:] = self._action
        return actions
