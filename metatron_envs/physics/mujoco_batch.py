"""The CPU backend: N copies of a stage on `mujoco.batch`."""

from __future__ import annotations

import os
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from metatron_envs.arrays import Array, Namespace
from metatron_envs.geometry import heading_quat, quat_heading
from metatron_envs.physics.model import FLOOR, PARKED, POOLED_BOX, Stage
from metatron_envs.physics.presets import PRESETS
from metatron_envs.physics.randomization import Variation
from metatron_envs.physics.scene import scene_rows
from metatron_envs.physics.terrain import terrain_heights
from metatron_envs.physics.world import Surroundings, World
from metatron_envs.robots import KEY_BODIES, Robot


_VARIED_FIELDS = ("geom_friction", "geom_solref", "body_mass", "body_ipos", "actuator_delay")
_BLOW_UPS = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)
_BODIES_PER_THREAD = 4


def fresh_stage(robot: Robot) -> int:
    """Computed after each step, so that poses, contacts and any link velocities belong to the new state."""
    return int(mujoco.mjtStage.mjSTAGE_VEL if robot.is_character else mujoco.mjtStage.mjSTAGE_POS)


def _silence_log_file() -> None:
    """Divergence is reported in `info`; MuJoCo would also leave a file in the user's folder."""
    config = mujoco.MjLogConfig.get()
    if config.logfile == "MUJOCO_LOG.TXT":
        config.logto_file = False
        config.set()


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class MujocoBatch:
    """Takes joint targets and returns the `World`. Masks are (N,) booleans."""

    def __init__(self, stage: Stage, count: int, threads: int | None, xp: Namespace) -> None:
        self.stage, self.model, self._xp = stage, stage.compile(), xp
        self._count = count
        self._threads = threads or max(1, min(_processors(), count // _BODIES_PER_THREAD))
        self._substeps = PRESETS[stage.physics].substeps
        self._varied = self._pushing = False
        self._action_offset = np.zeros((count, stage.robot.joint_count))
        self.boxes = np.zeros((count, stage.box_pool, 7))
        self._locate_robot()
        self._open_batch()

    def _locate_robot(self) -> None:
        """Index the robot by name, since an outside MJCF may order it otherwise."""
        model, robot = self.model, self.stage.robot
        self._link = {name: model.body(link).id for name, link in robot.links.items()}
        self._key_bodies = np.array([self._link[name] for name in KEY_BODIES])
        root = model.joint(model.body_jntadr[self._link["pelvis"]])
        joints = [model.joint(name) for name in robot.joint_names]
        self.qpos_index = np.concatenate([root.qposadr + np.arange(7), *(joint.qposadr for joint in joints)])
        self._qvel_index = np.concatenate([root.dofadr + np.arange(6), *(joint.dofadr for joint in joints)])
        # The loose box is the last body, so its position and quaternion end the `qpos`.
        self._load_index = np.arange(model.nq - 7 * (self.stage.load > 0), model.nq)
        bodies = np.array([model.body(name).id for name in robot.body_names])
        # `read` joins these fields into one row, and then picks from it once.
        sizes = [model.nq, model.nv, *np.multiply(model.nbody, (3, 9)), model.nu, model.nsensordata]
        sizes += [6 * model.nbody, 3 * model.nbody]
        qpos, qvel, xpos, xmat, force, sensors, cvel, centre = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        xpos, xmat = xpos.reshape(-1, 3), xmat.reshape(-1, 3, 3)
        poses = np.stack([xpos[bodies], xmat[bodies, :, 0], xmat[bodies, :, 2]], 1)
        picks = [
            qpos[self.qpos_index],
            qvel[self._qvel_index],
            poses[robot.posed_body_indices].ravel(),
            xpos[bodies].ravel(),
            force,
            sensors,
            qpos[self._load_index],
        ]
        if robot.is_character:
            picks += [poses.ravel(), cvel.reshape(-1, 6)[bodies].ravel(), centre.reshape(-1, 3)[bodies[0]]]
        self._picks = np.concatenate(picks)
        ends = np.cumsum([len(pick) for pick in picks]).tolist()
        self._parts = [np.s_[:, end - len(pick) : end] for pick, end in zip(picks, ends, strict=True)]

    def _open_batch(self) -> None:
        _silence_log_file()
        batch = self.batch = Batch(self.model, self._count, self._threads)
        self._blank_state = batch.state[0].copy()
        self._qpos, self._qvel, self._ctrl = batch.qpos, batch.qvel, batch.ctrl
        self._forces = batch.xfrc_applied
        outputs = (batch.xpos, batch.xmat, batch.actuator_force, batch.sensordata)
        outputs += (batch.cvel, batch.subtree_com) if self.stage.robot.is_character else ()
        self._fields = [self._qpos, self._qvel, *(output.reshape(self._count, -1) for output in outputs)]
        self._blow_ups = batch.warning[:, _BLOW_UPS, 1]

    def step(
        self,
        targets: Array,
        force_w: Array | None = None,
        kick: Array | None = None,
        skip: Array | None = None,
    ) -> None:
        """Advance one control step. `force_w` acts on the key bodies; `kick` adds to the pelvis velocity."""
        to_numpy = self._xp.numpy
        self._ctrl[:] = to_numpy(targets) + self._action_offset if self._varied else to_numpy(targets)
        if force_w is not None or self._pushing:
            self._pushing = force_w is not None
            self._forces[:, self._key_bodies, :3] = to_numpy(force_w) if self._pushing else 0
        if kick is not None:
            self._qvel[:, self._qvel_index[:6]] += to_numpy(kick)
        ids = None if skip is None else np.flatnonzero(~to_numpy(skip))
        self.batch.step(ids, self._substeps, fresh_stage(self.stage.robot))

    def reset(
        self,
        mask: Array,
        qpos: Array,
        qvel: Array,
        variation: Variation | None = None,
        boxes: Array | None = None,
    ) -> None:
        """Start the masked simulations afresh, with the motors holding the given joint angles."""
        ids = np.flatnonzero(self._xp.numpy(mask))
        self.batch.state[ids] = self._blank_state
        if variation is not None:
            self._vary(ids, variation)
        if boxes is not None:
            self._furnish(ids, self._xp.numpy(boxes)[ids])
        if variation is not None or boxes is not None:
            self.batch.set_const(ids)
        self._blow_ups[ids] = 0
        held = self._ctrl[ids] = self._xp.numpy(qpos)[ids, 7:]
        if self.model.nhistory:
            # Each motor's buffer ends with its values. Left at zero, the first step would jolt.
            history = self.batch.history.reshape(self._count, self.model.nu, -1)
            history[ids, :, -self.model.actuator_history[0, 0] :] = held[..., None]
        self.write(mask, qpos, qvel)

    def write(self, mask: Array, qpos: Array, qvel: Array) -> None:
        ids = np.flatnonzero(self._xp.numpy(mask))
        self._qpos[ids[:, None], self.qpos_index] = self._xp.numpy(qpos)[ids]
        self._qvel[ids[:, None], self._qvel_index] = self._xp.numpy(qvel)[ids]
        self.batch.forward(ids)

    def _vary(self, ids: np.ndarray, variation: Variation) -> None:
        def rows(values: Array) -> np.ndarray:
            return self._xp.numpy(values)[ids].astype(float)

        self._varied = True
        model, floor, torso = self.model, self.model.geom(FLOOR), self._link["torso"]
        friction, solref, mass, centre, delay = map(self.batch.expand, _VARIED_FIELDS)
        friction[ids, floor.id, 0] = rows(variation.friction)[:, 0]
        # A spring-damper bounces with restitution e at this damping ratio; the stiffness is kept.
        log_bounce = np.log(rows(variation.restitution).clip(1e-300))
        damping = -log_bounce / np.hypot(np.pi, log_bounce)
        solref[ids, floor.id] = np.hstack([floor.solref[0] / damping, damping])
        hands = [self._link["left_hand"], self._link["right_hand"]]
        mass[ids[:, None], hands] = model.body_mass[hands] + rows(variation.hand_mass)
        centre[ids, torso] = model.body_ipos[torso] + rows(variation.torso_com)
        delay[ids] = np.round(rows(variation.delay) / model.opt.timestep) * model.opt.timestep
        self._action_offset[ids] = rows(variation.action_offset)

    def furnish(self, mask: Array, boxes: Array) -> None:
        """Change the masked simulations' boxes in mid-episode."""
        ids = np.flatnonzero(self._xp.numpy(mask))
        self._furnish(ids, self._xp.numpy(boxes)[ids])
        self.batch.set_const(ids)

    def _furnish(self, ids: np.ndarray, boxes: np.ndarray) -> None:
        if boxes.shape[1:] != (self.stage.box_pool, 7):
            raise ValueError(
                f"Start.boxes must have shape (N, {self.stage.box_pool}, 7); got (N, *{boxes.shape[1:]})"
            )
        self.boxes[ids] = boxes
        for slot, box in enumerate(boxes.swapaxes(0, 1)):
            body = self.model.body(f"{POOLED_BOX}{slot}")
            size, quat = box[:, 3:6].clip(2e-3), heading_quat(box[:, 6])
            self.batch.expand("geom_size")[ids, body.geomadr[0]] = size / 2
            if self.stage.is_loose(slot):
                self._qpos[ids[:, None], self._load_index] = np.hstack([box[:, :3], quat])
                spread = (size**2).sum(1, keepdims=True) - size**2
                self.batch.expand("body_inertia")[ids, body.id] = self.stage.load * spread / 12
            else:
                self.batch.mocap_pos[ids, body.mocapid[0]] = np.where(box[:, 3:4] > 0, box[:, :3], PARKED)
                self.batch.mocap_quat[ids, body.mocapid[0]] = quat

    def read(self) -> World:
        xp, count = self._xp, self._count
        row = xp.floats(np.concatenate(self._fields, 1, dtype=np.float32).take(self._picks, 1))
        qpos, qvel, poses, bodies, torque, sensors, load, *links = [row[part] for part in self._parts]
        floors = 3 * len(self.stage.floors)
        found = sensors[:, :3] if floors == 3 else sensors[:, :floors].reshape(count, -1, 3).sum(1)
        return World(
            qpos=qpos,
            qvel=qvel,
            poses_w=poses.reshape(count, -1, 3, 3),
            body_pos_w=bodies.reshape(count, -1, 3),
            joint_torque=torque,
            acceleration_b=sensors[:, floors : floors + 3],
            touch_w=sensors[:, floors + 3 :].reshape(count, len(self.stage.touches), 3),
            load_qpos=load,
            foot_contact=found[:, :2] > 0,
            fallen=found[:, 2] > found[:, 0] + found[:, 1],
            diverged=xp.asarray(self._blow_ups.any(1)),
            surroundings=self._surroundings(qpos, *links) if links else None,
        )

    def _surroundings(self, qpos: Array, poses: Array, twists: Array, centre: Array) -> Surroundings:
        xp, count = self._xp, self._count
        poses, twists = poses.reshape(count, -1, 3, 3), twists.reshape(count, -1, 2, 3)
        # MuJoCo gives each link's velocity at the body's centre of mass.
        twists[:, :, 1] += xp.linalg.cross(twists[:, :, 0], poses[:, :, 0] - centre[:, None])
        fixed = np.tile(scene_rows(self.stage.scene, len(self.stage.scene)), (count, 1, 1))
        boxes = xp.floats(np.concatenate([fixed, self.boxes], 1))
        return Surroundings(poses, twists, terrain_heights(boxes, qpos[:, :3], quat_heading(qpos[:, 3:7])))

    def snapshot(self, index: int) -> mujoco.MjData:
        """A copy of one simulation, with everything derived from its state."""
        data = self.batch.get_data(index)
        mujoco.mj_forward(self.batch.get_model(index), data)
        return data

    def __getstate__(self) -> dict[str, Any]:
        # A Batch neither pickles nor copies, and nor do the views into it.
        views = ("batch", "_qpos", "_qvel", "_ctrl", "_forces", "_fields", "_blow_ups")
        state = {name: value for name, value in self.__dict__.items() if name not in views}
        varied = {
            name: self.batch.expand(name).copy()
            for name in _VARIED_FIELDS * self._varied + ("geom_size", "body_inertia") * bool(self.boxes.size)
        }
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
