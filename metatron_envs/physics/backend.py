"""What the simulators share: everything but the calls into MuJoCo itself."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from metatron_envs.arrays import Array, Namespace
from metatron_envs.geometry import heading_quat, quat_heading
from metatron_envs.physics.model import FLOOR, PARKED, POOLED_BOX, Stage
from metatron_envs.physics.presets import PRESETS
from metatron_envs.physics.randomization import Variation
from metatron_envs.physics.reading import Reader
from metatron_envs.physics.scene import scene_rows
from metatron_envs.physics.terrain import terrain_heights
from metatron_envs.physics.world import Surroundings, World
from metatron_envs.robots import KEY_BODIES

VARIED_FIELDS = ("geom_friction", "geom_solref", "body_mass", "body_ipos", "actuator_delay")
BOX_FIELDS = ("geom_size", "body_inertia")
_FASTEST = 400.0
"""The length of the whole velocity vector, in rad/s and m/s, past which a simulation has diverged."""
_READ_FIELDS = ("qpos", "qvel", "xpos", "xmat", "actuator_force", "sensordata", "cvel", "subtree_com")


class Backend(abc.ABC):
    """N copies of a stage. It takes joint targets and returns the `World`. Masks are (N,) booleans."""

    batch: Any
    """MuJoCo's data fields by name, each with a row for each simulation."""
    _ctrl: Array
    _qvel: Array
    _wrenches: Array
    """Three of those, kept at hand for every step."""

    def __init__(self, stage: Stage, count: int, xp: Namespace, own: Namespace) -> None:
        """Callers use the namespace `xp`; the simulator's arrays are those of `own`."""
        self.stage, self.model, self._xp, self._own = stage, stage.compile(), xp, own
        self._count, self._substeps = count, PRESETS[stage.physics].substeps
        self._varied = self._pushing = False
        self._action_offset = self._floats(np.zeros((count, stage.robot.joint_count)))
        self.boxes = self._floats(np.zeros((count, stage.box_pool, 7)))
        self._diverged = own.zeros(count) > 0
        self._fixed_boxes = xp.floats(np.tile(scene_rows(stage.scene, len(stage.scene)), (count, 1, 1)))
        self._read_fields = _READ_FIELDS[: None if stage.robot.is_character else -2]
        self._locate_robot()

    @abc.abstractmethod
    def _floats(self, values: Any) -> Array:
        """As the simulator holds them."""

    @abc.abstractmethod
    def _ids(self, mask: Array) -> Array: ...

    @abc.abstractmethod
    def _model_field(self, name: str) -> Array:
        """With a row for each simulation, to write into."""

    @abc.abstractmethod
    def _clear(self, ids: Array) -> None: ...

    @abc.abstractmethod
    def _set_const(self, ids: Array) -> None: ...

    @abc.abstractmethod
    def _forward(self, ids: Array) -> None: ...

    @abc.abstractmethod
    def _advance(self, skip: Array | None) -> None:
        """One control step. Afterwards poses, and a character's link velocities, belong to the new state."""

    @abc.abstractmethod
    def _fields(self) -> Sequence[Array]:
        """Those that are read, each flat for each simulation, in the callers' namespace."""

    @abc.abstractmethod
    def _failed(self) -> Array:
        """The simulations in which MuJoCo has found a fault since they were cleared."""

    @abc.abstractmethod
    def snapshot(self, index: int) -> mujoco.MjData:
        """A copy of one simulation, with everything derived from its state."""

    def _locate_robot(self) -> None:
        """Index the robot by name, since an outside MJCF may order it otherwise."""
        model, robot = self.model, self.stage.robot
        self._link = {name: model.body(link).id for name, link in robot.links.items()}
        root = model.joint(model.body_jntadr[self._link["pelvis"]])
        joints = [model.joint(name) for name in robot.joint_names]
        qpos_index = np.concatenate([root.qposadr + np.arange(7), *(joint.qposadr for joint in joints)])
        qvel_index = np.concatenate([root.dofadr + np.arange(6), *(joint.dofadr for joint in joints)])
        # The loose box is the last body, so its position and quaternion end the `qpos`.
        load_index = np.arange(model.nq - 7 * (self.stage.load > 0), model.nq)
        bodies = np.array([model.body(name).id for name in robot.body_names])

        blank = mujoco.MjData(model)
        sizes = [getattr(blank, name).size for name in _READ_FIELDS]
        columns = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        qpos, qvel, xpos, xmat, force, sensors, cvel, centre = columns
        xpos, xmat = xpos.reshape(-1, 3)[bodies], xmat.reshape(-1, 3, 3)[bodies]
        poses = np.stack([xpos, xmat[..., 0], xmat[..., 2]], 1)
        picks = [qpos[qpos_index], qvel[qvel_index], poses[robot.posed_body_indices], xpos]
        picks += [force, sensors, qpos[load_index]]
        if robot.is_character:
            picks += [poses, cvel.reshape(-1, 6)[bodies], centre.reshape(-1, 3)[bodies[0]]]
        picked = np.concatenate(picks, None, dtype=np.int64).tobytes()
        self._reader = Reader(picked, tuple(pick.size for pick in picks), len(self.stage.floors), self._xp)
        indices = ([self._link[name] for name in KEY_BODIES], qpos_index, qvel_index, load_index)
        self._key_bodies, self.qpos_index, self._qvel_index, self._load_index = map(
            self._own.integers, indices
        )

    def step(
        self,
        targets: Array,
        force_w: Array | None = None,
        kick: Array | None = None,
        skip: Array | None = None,
    ) -> None:
        """Advance one control step. `force_w` acts on the key bodies; `kick` adds to the pelvis velocity.

        No one will read the simulations in the `skip` mask before they are reset.
        """
        targets = self._floats(targets)
        self._ctrl[:] = targets + self._action_offset if self._varied else targets
        if force_w is not None or self._pushing:
            self._pushing = force_w is not None
            self._wrenches[:, self._key_bodies, :3] = self._floats(force_w) if self._pushing else 0
        if kick is not None:
            self._qvel[:, self._qvel_index[:6]] += self._floats(kick)
        self._advance(skip)
        # MuJoCo notices a blow-up only steps later, when it may have ruined a learner's statistics.
        broken = self._failed() | ~(self._own.linalg.vecdot(self._qvel, self._qvel) < _FASTEST**2)
        if self._own.count_nonzero(broken):
            self._clear(ids := self._ids(broken))
            self._forward(ids)
            self._diverged |= broken

    def reset(
        self,
        mask: Array,
        qpos: Array,
        qvel: Array,
        variation: Variation | None = None,
        boxes: Array | None = None,
    ) -> None:
        """Start the masked simulations afresh, with the motors holding the given joint angles."""
        ids = self._ids(mask)
        self._clear(ids)
        self._diverged[ids] = False
        if variation is not None:
            self._vary(ids, variation)
        if boxes is not None:
            self._furnish(ids, self._floats(boxes)[ids])
        if variation is not None or boxes is not None:
            self._set_const(ids)
        held = self._ctrl[ids] = self._floats(qpos)[ids, 7:]
        if self.model.nhistory:
            # Each motor's buffer ends with its values. Left at zero, the first step would jolt.
            history = self.batch.history.reshape(self._count, self.model.nu, -1)
            history[ids, :, -int(self.model.actuator_history[0, 0]) :] = held[..., None]
        self.write(mask, qpos, qvel)

    def write(self, mask: Array, qpos: Array, qvel: Array) -> None:
        ids = self._ids(mask)
        self.batch.qpos[ids[:, None], self.qpos_index] = self._floats(qpos)[ids]
        self._qvel[ids[:, None], self._qvel_index] = self._floats(qvel)[ids]
        self._forward(ids)

    def _vary(self, ids: Array, variation: Variation) -> None:
        def rows(values: Array) -> Array:
            return self._floats(values)[ids]

        self._varied = True
        own, model, floor, torso = self._own, self.model, self.model.geom(FLOOR), self._link["torso"]
        friction, solref, mass, centre, delay = map(self._model_field, VARIED_FIELDS)
        friction[ids, floor.id, 0] = rows(variation.friction)[:, 0]
        # A spring-damper bounces with restitution e at this damping ratio; the stiffness is kept.
        bounce = rows(variation.restitution)
        damping = 1 / own.sqrt(1 + (math.pi / own.log(bounce.clip(1e-30, None))) ** 2 * (bounce > 0))
        solref[ids, floor.id] = own.concat([float(floor.solref[0]) / damping, damping], 1)
        for hand, added in zip(("left_hand", "right_hand"), rows(variation.hand_mass).T, strict=True):
            mass[ids, self._link[hand]] = float(model.body_mass[self._link[hand]]) + added
        centre[ids, torso] = self._floats(model.body_ipos[torso]) + rows(variation.torso_com)
        delay[ids] = own.round(rows(variation.delay) / model.opt.timestep) * model.opt.timestep
        self._action_offset[ids] = rows(variation.action_offset)

    def furnish(self, mask: Array, boxes: Array) -> None:
        """Change the masked simulations' boxes in mid-episode."""
        ids = self._ids(mask)
        self._furnish(ids, self._floats(boxes)[ids])
        self._set_const(ids)

    def _furnish(self, ids: Array, boxes: Array) -> None:
        if (shape := tuple(boxes.shape[1:])) != (self.stage.box_pool, 7):
            raise ValueError(f"Start.boxes must have shape (N, {self.stage.box_pool}, 7); got (N, *{shape})")
        own, batch, self.boxes[ids] = self._own, self.batch, boxes
        for slot in range(self.stage.box_pool):
            body, box = self.model.body(f"{POOLED_BOX}{slot}"), boxes[:, slot]
            size, quat = box[:, 3:6].clip(2e-3, None), heading_quat(box[:, 6])
            self._model_field("geom_size")[ids, int(body.geomadr[0])] = size / 2
            if self.stage.is_loose(slot):
                batch.qpos[ids[:, None], self._load_index] = own.concat([box[:, :3], quat], 1)
                spread = (size**2).sum(1)[:, None] - size**2
                self._model_field("body_inertia")[ids, body.id] = self.stage.load * spread / 12
            else:
                place = own.where(box[:, 3:4] > 0, box[:, :3], self._floats(PARKED))
                batch.mocap_pos[ids, int(body.mocapid[0])] = place
                batch.mocap_quat[ids, int(body.mocapid[0])] = quat

    def read(self) -> World:
        world, links = self._reader(self._xp.asarray(self._diverged), *self._fields())
        if links:
            world.surroundings = self._surroundings(world.qpos, *links)
        return world

    def _surroundings(self, qpos: Array, poses: Array, twists: Array, centre: Array) -> Surroundings:
        xp, count = self._xp, self._count
        poses, twists = poses.reshape(count, -1, 3, 3), twists.reshape(count, -1, 2, 3)
        # MuJoCo gives each link's velocity at the body's centre of mass.
        twists[:, :, 1] += xp.linalg.cross(twists[:, :, 0], poses[:, :, 0] - centre[:, None])
        boxes = xp.concat([self._fixed_boxes, xp.floats(self.boxes)], 1)
        return Surroundings(poses, twists, terrain_heights(boxes, qpos[:, :3], quat_heading(qpos[:, 3:7])))

    def qpos(self, index: int) -> np.ndarray:
        """Of one whole simulation, with its props."""
        return self._own.numpy(self.batch.qpos[index])

    def set_wrenches(self, wrenches: np.ndarray) -> None:
        """(bodies of the model, 6), for every simulation. A task's forces replace those on the key bodies."""
        self._wrenches[:] = self._floats(wrenches)
