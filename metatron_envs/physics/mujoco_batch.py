"""The CPU backend, on `mujoco.batch`."""

from __future__ import annotations

import os
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from metatron_envs.arrays import NUMPY, Array, Namespace
from metatron_envs.physics.backend import BOX_FIELDS, VARIED_FIELDS, Backend
from metatron_envs.physics.model import Stage

_BLOW_UPS = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)
_BODIES_PER_THREAD = 4


def _silence_log_file() -> None:
    """Divergence is reported in `info`; MuJoCo would also leave a file in the user's folder."""
    config = mujoco.MjLogConfig.get()
    if config.logfile == "MUJOCO_LOG.TXT":
        config.logto_file = False
        config.set()


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class MujocoBatch(Backend):
    def __init__(self, stage: Stage, count: int, threads: int | None, xp: Namespace) -> None:
        super().__init__(stage, count, xp, NUMPY)
        self._threads = threads or max(1, min(_processors(), count // _BODIES_PER_THREAD))
        self.fresh_stage = int(
            mujoco.mjtStage.mjSTAGE_VEL if stage.robot.is_character else mujoco.mjtStage.mjSTAGE_POS
        )
        """Computed again after each step."""
        self._open_batch()

    def _open_batch(self) -> None:
        _silence_log_file()
        batch = self.batch = Batch(self.model, self._count, self._threads)
        self._blank_state = batch.state[0].copy()
        self._views = [getattr(batch, name).reshape(self._count, -1) for name in self._read_fields]
        self._ctrl, self._qvel, self._wrenches = batch.ctrl, batch.qvel, batch.xfrc_applied
        self._blow_ups = batch.warning[:, _BLOW_UPS, 1]

    def _floats(self, values: Any) -> np.ndarray:
        return np.asarray(self._xp.numpy(values), float)

    def _ids(self, mask: Array) -> np.ndarray:
        return np.flatnonzero(self._xp.numpy(mask))

    def _model_field(self, name: str) -> np.ndarray:
        return self.batch.expand(name)

    def _clear(self, ids: np.ndarray) -> None:
        self.batch.state[ids], self._blow_ups[ids] = self._blank_state, 0

    def _set_const(self, ids: np.ndarray) -> None:
        self.batch.set_const(ids)

    def _forward(self, ids: np.ndarray) -> None:
        self.batch.forward(ids)

    def _advance(self, skip: Array | None) -> None:
        self.batch.step(None if skip is None else self._ids(~skip), self._substeps, self.fresh_stage)

    def _fields(self) -> list[Array]:
        return self._views if self._xp is NUMPY else list(map(self._xp.floats, self._views))

    def _failed(self) -> np.ndarray:
        return self._blow_ups.any(1)

    def snapshot(self, index: int) -> mujoco.MjData:
        data = self.batch.get_data(index)
        mujoco.mj_forward(self.batch.get_model(index), data)
        return data

    def __getstate__(self) -> dict[str, Any]:
        # A Batch neither pickles nor copies, and nor do the views into it.
        views = ("batch", "_views", "_ctrl", "_qvel", "_wrenches", "_blow_ups")
        state = {name: value for name, value in vars(self).items() if name not in views}
        names = VARIED_FIELDS * self._varied + BOX_FIELDS * bool(self.boxes.size)
        varied = {name: self.batch.expand(name).copy() for name in names}
        return {**state, "saved": (self.batch.state.copy(), self._blow_ups.copy(), varied)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows, blow_ups, varied = state.pop("saved")
        self.__dict__.update(state)
        self._open_batch()
        for name, values in varied.items():
            self.batch.expand(name)[:] = values
        if varied:
            self.batch.set_const()
        self.batch.state[:] = rows
        self.batch.forward()
        self.batch.state[:], self._blow_ups[:] = rows, blow_ups
