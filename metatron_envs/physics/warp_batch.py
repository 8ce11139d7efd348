"""The GPU backend, on MuJoCo Warp. Its fields are torch views, so nothing leaves the device."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Iterator
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from metatron_envs.arrays import Array, Namespace
from metatron_envs.geometry import quat_axes
from metatron_envs.physics.backend import BOX_FIELDS, VARIED_FIELDS, Backend
from metatron_envs.physics.model import Stage

_DERIVED_FIELDS = ("geom_rbound", "geom_aabb", "body_subtreemass", "body_invweight0", "dof_invweight0")
_WRITTEN_FIELDS = ("ctrl", "xfrc_applied", "history", "mocap_pos", "mocap_quat", "overflow")
_CONTACTS, _CONSTRAINTS = 96, 512
"""Room for each simulation. One that needs more ends as diverged, rather than lose contacts unseen."""
_OUT_OF_ROOM = ~int(mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS)


class WarpBatch(Backend):
    def __init__(self, stage: Stage, count: int, device: str, xp: Namespace) -> None:
        super().__init__(stage, count, xp, xp)
        wp.config.log_level = max(wp.config.log_level, wp.LOG_WARNING)
        self._device, option = wp.get_device(device), self.model.opt
        option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)  # Warp refuses this flag.
        if option.solver == mujoco.mjtSolver.mjSOL_PGS:  # Warp has none.
            option.solver = mujoco.mjtSolver.mjSOL_NEWTON
        with wp.ScopedDevice(self._device):
            varied = dict.fromkeys(VARIED_FIELDS + BOX_FIELDS + _DERIVED_FIELDS, count)
            self._model = mjw.put_model(self.model, varied)
            self._data = mjw.make_data(self.model, count, nconmax=_CONTACTS, njmax=_CONSTRAINTS)
        names = {*self._read_fields, *_WRITTEN_FIELDS, "xquat"} - {"xmat"}
        self.batch = types.SimpleNamespace(**{name: wp.to_torch(getattr(self._data, name)) for name in names})
        self._ctrl, self._qvel, self._wrenches = self.batch.ctrl, self.batch.qvel, self.batch.xfrc_applied
        self._graph: Any = None

    def _floats(self, values: Any) -> Array:
        return self._xp.floats(values)

    def _ids(self, mask: Array) -> Array:
        return mask.nonzero()[:, 0]

    def _model_field(self, name: str) -> Array:
        return wp.to_torch(getattr(self._model, name))

    def _mask(self, ids: Array) -> Array:
        return (self._diverged & False).index_fill(0, ids, True)

    def _clear(self, ids: Array) -> None:
        with wp.ScopedDevice(self._device):
            mjw.reset_data(self._model, self._data, wp.from_torch(self._mask(ids)))

    @contextlib.contextmanager
    def _only(self, ids: Array) -> Iterator[None]:
        """Warp computes every simulation. The others keep the readings that their last step gave."""
        others = ~self._mask(ids)
        kept = [(field, field[others]) for field in (self.batch.sensordata, self.batch.actuator_force)]
        with wp.ScopedDevice(self._device):
            yield
        for field, rows in kept:
            field[others] = rows

    def _set_const(self, ids: Array) -> None:
        with self._only(ids):
            mjw.set_const(self._model, self._data)

    def _forward(self, ids: Array) -> None:
        with self._only(ids):
            mjw.forward(self._model, self._data)

    def _control_step(self) -> None:
        for _ in range(self._substeps):
            mjw.step(self._model, self._data)
        for stage in (mjw.kinematics, mjw.com_pos, mjw.com_vel):
            stage(self._model, self._data)

    def _advance(self, skip: Array | None) -> None:
        with wp.ScopedDevice(self._device):
            if self._graph is not None:
                wp.capture_launch(self._graph)
            else:
                self._control_step()
                if self._device.is_cuda:  # After one plain step, which has compiled every kernel.
                    with wp.ScopedCapture() as capture:
                        self._control_step()
                    self._graph = capture.graph

    def _fields(self) -> list[Array]:
        self.batch.xmat = quat_axes(self.batch.xquat).mT  # Warp keeps only the quaternions.
        return [getattr(self.batch, name).flatten(1) for name in self._read_fields]

    def _failed(self) -> Array:
        return self.batch.overflow & _OUT_OF_ROOM != 0

    def snapshot(self, index: int) -> mujoco.MjData:
        data = mujoco.MjData(self.model)
        for name in ("qpos", "qvel", "ctrl", "mocap_pos", "mocap_quat"):
            np.copyto(getattr(data, name), self._xp.numpy(getattr(self.batch, name)[index]))
        mujoco.mj_forward(self.model, data)
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("An environment on MuJoCo Warp cannot be copied or pickled")
