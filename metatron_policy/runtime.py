"""Runs an exported policy with ONNX Runtime, or with an engine that was checked against it."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from metatron_envs.arrays import NUMPY, Array, namespace_of
from metatron_envs.checks import check_choice, check_integer, check_version
from metatron_envs.files import asset
from metatron_envs.observer import check_observation_version
from metatron_policy.tensorrt_engine import TensorRtEngine

FORMAT_VERSION = 1
METADATA_KEY = "metatron"
BEST_POLICY = "best.onnx"
_TRIAL_ROWS, _TOLERANCE = 64, 1e-4

Engine = Callable[[np.ndarray], np.ndarray]
ENGINES: dict[str, Callable[[bytes, int, int], Engine]] = {"tensorrt": TensorRtEngine}


def shipped_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(asset("checkpoints").glob("*.onnx"))}


def load(name: str | Path, threads: int = 1, runtime: str = "onnx") -> Policy:
    """A shipped policy by name, an ONNX file, or the best policy of a training run's folder."""
    shipped = shipped_policies()
    path = shipped.get(name, Path(name)) if isinstance(name, str) else name
    if path.is_dir():
        path = path / BEST_POLICY
    if not path.is_file():
        raise FileNotFoundError(f"No policy at {path}. Shipped policies: {', '.join(shipped)}")
    return Policy(path.read_bytes(), str(name), threads, runtime)


class Policy:
    """A pure function from an observation, single or batched, to a `"full"` mode action."""

    def __init__(self, onnx: bytes, name: str, threads: int = 1, runtime: str = "onnx") -> None:
        check_choice("runtime", runtime, ("onnx", *ENGINES))
        check_integer("threads", threads, 1)
        self._onnx, self.name, self._threads, self.runtime = onnx, name, threads, runtime
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning workers would take the cores from the physics.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ValueError(f"{name} is not a readable ONNX policy: {error}") from error
        stamps = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in stamps:
            raise ValueError(f"{name} names no observation keys or joints; `metatron export` stamps them on")
        self.metadata: dict[str, Any] = json.loads(stamps[METADATA_KEY])
        """The robot, its joint names, gains and scales, and the observation keys that are read."""
        check_version(name, self.metadata["version"], FORMAT_VERSION)
        check_observation_version(name, self.metadata["observation_version"])
        self._inputs: dict[str, int] = self.metadata["inputs"]
        self._sizes = list(self._inputs.values())
        self._engine: Engine = self._reference if runtime == "onnx" else self._checked_engine()

    def _reference(self, rows: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"observation": rows})[0]

    def _checked_engine(self) -> Engine:
        """Some TensorRT releases give finite but wrong actions, with no error."""
        engine = ENGINES[self.runtime](self._onnx, sum(self._sizes), len(self.metadata["joint_names"]))
        rng, shape = np.random.default_rng(0), (_TRIAL_ROWS, sum(self._sizes))
        rows = rng.normal(size=shape) * rng.uniform(0, 0.5, (_TRIAL_ROWS, 1))
        is_mask = np.repeat([key.endswith("_mask") for key in self._inputs], self._sizes)
        is_time = np.repeat([key.endswith(("_time", "_age")) for key in self._inputs], self._sizes)
        rows = np.where(is_mask, rows > 0, np.where(is_time, abs(rows), rows)).astype(np.float32)
        difference = np.abs(engine(rows) - self._reference(rows)).max()
        if not difference <= _TOLERANCE:
            raise ValueError(
                f"The {self.runtime} engine differs from ONNX Runtime by {difference:.2g}; it is not used"
            )
        return engine

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self._onnx, self.name, self._threads, self.runtime)

    def __repr__(self) -> str:
        return f"Policy({self.name!r}, {self.metadata['kind']} for the {self.metadata['robot']})"

    @functools.cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self._onnx).hexdigest()

    def __call__(self, observation: Mapping[str, Array]) -> Array:
        row = joined_rows(observation, self._inputs, self)
        action = self._engine(row.reshape(-1, row.shape[-1]))
        return namespace_of(observation[next(iter(self._inputs))]).floats(action.reshape(*row.shape[:-1], -1))


def joined_rows(observation: Mapping[str, Array], inputs: dict[str, int], reader: object) -> np.ndarray:
    """The keys of `inputs` side by side, or an error that lists how the observation differs from them."""
    try:
        parts = [observation[key] for key in inputs]
        fits = [part.shape[-1] for part in parts] == list(inputs.values())
    except (KeyError, TypeError, IndexError, AttributeError):
        fits = False
    if not fits:
        raise ValueError(f"The observation does not fit {reader!r}: {_differences(observation, inputs)}")
    xp = namespace_of(parts[0])
    return np.concatenate(parts if xp is NUMPY else [xp.numpy(part) for part in parts], -1, dtype=np.float32)


def _differences(observation: Any, inputs: dict[str, int]) -> str:
    if not isinstance(observation, Mapping):
        return f"expected a dict of arrays; got a {type(observation).__name__}"
    found = {key: getattr(observation[key], "shape", ()) for key in inputs if key in observation}
    return "; ".join(
        f"{key} has shape {tuple(found[key])}, not (..., {size})" if key in found else f"{key} is missing"
        for key, size in inputs.items()
        if found.get(key, ())[-1:] != (size,)
    )
