"""Reads GMR and ProtoMotions pickles. One that names anything but arrays is refused unrun."""

from __future__ import annotations

import collections
import io
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.geometry import quat_axes
from metatron_envs.motions.clip import MotionError, check_unpacked_size
from metatron_envs.motions.readers.fields import XYZW_TO_WXYZ, Fields, agreeing_qpos, check_joint_count
from metatron_envs.motions.readers.skeletons import PROTOMOTIONS_SOMA
from metatron_envs.motions.readers.soma import soma_qpos
from metatron_envs.motions.source import HumanMotion, RobotMotion
from metatron_envs.robots import SOMA, Robot


def _plain_dtype(code: str, *flags: Any) -> _Dtype:
    if np.dtype(code).kind not in "biufSU":
        raise pickle.UnpicklingError(f"it holds an array of {np.dtype(code)}, not of numbers or text")
    return _Dtype(np.dtype(code))


class _Dtype:
    """Stands in for `numpy.dtype`, whose own state could turn a number type into one of pointers."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...] = (), order: Any = "C") -> np.ndarray:
    return np.frombuffer(bytes(memoryview(data)), dtype.dtype).reshape(shape, order=order)


class _Array:
    """Stands in for an array while it is unpickled."""

    def __init__(self, *placeholders: Any) -> None:
        self._array = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, by_columns, data = state
        self._array = _from_buffer(data, dtype, shape, "F" if by_columns else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self._array


def _tensor(
    storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *rest: Any
) -> np.ndarray:
    if np.prod(shape, dtype=float) > storage.size:
        raise pickle.UnpicklingError("a tensor is larger than its storage")
    # Unlike `as_strided`, this constructor checks the view against the buffer.
    return np.ndarray(
        shape, storage.dtype, storage, offset * storage.itemsize, [s * storage.itemsize for s in strides]
    )


_ALLOWED: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): _plain_dtype,
    ("numpy", "ndarray"): None,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): lambda dtype, data: _from_buffer(data, dtype).item(),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, codec: text.encode("latin-1"),
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    ("protomotions.simulator.base_simulator.simulator_state", "StateConversion"): lambda value: value,
    **{
        ("torch", f"{name}Storage"): code
        for name, code in {
            "Half": "<f2",
            "Float": "<f4",
            "Double": "<f8",
            "Int": "<i4",
            "Long": "<i8",
            "Bool": "?",
        }.items()
    },
}


class ArrayUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, read_storage: Callable[[str], bytes] | None = None) -> None:
        super().__init__(io.BytesIO(data))
        self._read_storage = read_storage
        self._storages: dict[str, np.ndarray] = {}

    def find_class(self, module: str, name: str) -> Any:
        key = (module.replace("numpy._core", "numpy.core"), name)
        if key not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, and only arrays are allowed")
        allowed = _ALLOWED[key]
        # A new function each time, since a pickle can set attributes on what it is given.
        return (lambda *arguments: allowed(*arguments)) if callable(allowed) else allowed

    def persistent_load(self, reference: Any) -> np.ndarray:
        if self._read_storage is None:
            raise pickle.UnpicklingError("it refers to data outside the file")
        _, code, key, *_ = reference
        if key not in self._storages:
            self._storages[key] = np.frombuffer(self._read_storage(key), code)
        return self._storages[key]


def _load(path: Path, torch_zip: bool) -> Fields:
    try:
        if not torch_zip:
            return Fields(path, ArrayUnpickler(path.read_bytes()).load())
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive)
            folder = archive.namelist()[0].split("/")[0]
            unpickler = ArrayUnpickler(
                archive.read(f"{folder}/data.pkl"), lambda key: archive.read(f"{folder}/data/{key}")
            )
            return Fields(path, unpickler.load())
    except MotionError:
        raise
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise MotionError(f"{path} was refused: {error}") from error


def read_gmr(path: Path, robot: Robot, fps: float | None) -> RobotMotion:
    fields = _load(path, torch_zip=False)
    joints = fields.frames("dof_pos", None)
    check_joint_count(path, robot, joints.shape[1])
    root = [fields.frames("root_pos", 3), fields.frames("root_rot", 4)[:, XYZW_TO_WXYZ]]
    return RobotMotion(np.hstack([*root, joints]), fields.fps(fps, "fps"))


def read_protomotions(path: Path, robot: Robot, fps: float | None) -> HumanMotion | RobotMotion:
    fields = _load(path, torch_zip=True)
    joints, bodies = fields.frames("dof_pos", None), fields.frames("rigid_body_pos", None, 3)
    soma_bodies = len(PROTOMOTIONS_SOMA.names)
    if (bodies.shape[1], joints.shape[1]) == (soma_bodies, 3 * (soma_bodies - 1)):
        if robot is not SOMA:
            return HumanMotion(*PROTOMOTIONS_SOMA, bodies, fields.fps(fps, "fps"), up="z")
        quats = fields.frames("rigid_body_rot", soma_bodies, 4)
        if (np.linalg.norm(quats, axis=-1) < 0.5).any():
            raise MotionError(f"{path}: rigid_body_rot holds a rotation that is no unit quaternion")
        turns = quat_axes(quats[..., XYZW_TO_WXYZ]).mT
        qpos = soma_qpos(robot, PROTOMOTIONS_SOMA.names, bodies[:, 0], turns, facing=-np.pi / 2)
        return RobotMotion(agreeing_qpos(path, robot, [qpos], bodies), fields.fps(fps, "fps"))
    check_joint_count(path, robot, joints.shape[1])
    qpos = np.hstack([bodies[:, 0], fields.frames("rigid_body_rot", None, 4)[:, 0, XYZW_TO_WXYZ], joints])
    return RobotMotion(agreeing_qpos(path, robot, [qpos], bodies), fields.fps(fps, "fps"))
