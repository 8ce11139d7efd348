"""From MuJoCo's fields to the `World`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from metatron_envs.arrays import Array, Namespace, namespace_of
from metatron_envs.fusing import Fixed, fused
from metatron_envs.physics.world import World


class Reader(Fixed):
    """Joins the fields into one row, and picks from it once."""

    def __init__(self, picks: bytes, sizes: Sequence[int], floors: int, xp: Namespace) -> None:
        """`picks` are the int64 columns of each part in turn, as bytes, which are quick to compare."""
        ends = np.cumsum(sizes).tolist()
        self._parts = [np.s_[:, end - size : end] for size, end in zip(sizes, ends, strict=True)]
        self._picks, self._floor_sensors = xp.integers(np.frombuffer(picks, np.int64)), 3 * floors

    @fused
    def __call__(self, diverged: Array, *fields: Array) -> tuple[World, tuple[Array, ...]]:
        """The world without its surroundings, and any further parts."""
        xp, count, floors = namespace_of(diverged), len(diverged), self._floor_sensors
        row = xp.floats(xp.columns(xp.concat(fields, 1), self._picks))
        qpos, qvel, poses, bodies, torque, sensors, load, *further = [row[part] for part in self._parts]
        found = sensors[:, :floors].reshape(count, -1, 3).sum(1)
        world = World(
            qpos=qpos,
            qvel=qvel,
            poses_w=poses.reshape(count, -1, 3, 3),
            body_pos_w=bodies.reshape(count, -1, 3),
            joint_torque=torque,
            acceleration_b=sensors[:, floors : floors + 3],
            touch_w=sensors[:, floors + 3 :].reshape(count, (sensors.shape[1] - floors) // 3 - 1, 3),
            load_qpos=load,
            foot_contact=found[:, :2] > 0,
            fallen=found[:, 2] > found[:, 0] + found[:, 1],
            diverged=diverged | False,
        )
        return world, tuple(further)
