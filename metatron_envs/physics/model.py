"""Assembles robot, motors, floor and furniture into a MuJoCo model."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path

import mujoco
import numpy as np

from metatron_envs.geometry import heading_quat
from metatron_envs.physics.presets import PRESETS
from metatron_envs.physics.props import Prop
from metatron_envs.physics.scene import Scene
from metatron_envs.robots import Robot

FLOOR = "floor"
FLOOR_FRICTION = 0.8
POOLED_BOX = "pooled_box_"
PARKED = (0, 0, -10)
"""Where a pooled box waits while it is not in use."""
BOX_COLOUR = (0.75, 0.6, 0.42, 1)


@dataclasses.dataclass(frozen=True)
class Touch:
    """Asks for the force with which a pooled box presses on a link."""

    box: int
    link: str
    whole_limb: bool = False
    """Count every link that hangs from this one, too."""


@dataclasses.dataclass(frozen=True)
class Stage:
    """Everything that decides the model."""

    robot: Robot
    physics: str
    scene: Scene = ()
    robot_xml: str | Path | None = None
    delay: float = 0.0
    """Seconds between a command and its effect: the fixed delay, or the longest random one."""
    box_pool: int = 0
    """Boxes that each episode may place and size for itself."""
    touches: tuple[Touch, ...] = ()
    load: float = 0.0
    """With a mass here, in kilograms, the last box of the pool is loose."""
    walkable: bool = False
    """The pooled boxes count as floor."""
    props: tuple[Prop, ...] = ()

    @property
    def timestep(self) -> float:
        return self.robot.control_dt / PRESETS[self.physics].substeps

    @property
    def floors(self) -> list[str]:
        return [FLOOR, *(f"{POOLED_BOX}{slot}" for slot in range(self.box_pool * self.walkable))]

    def is_loose(self, slot: int) -> bool:
        return self.load > 0 and slot == self.box_pool - 1

    def spec(self) -> mujoco.MjSpec:
        """The whole world, with its visual shapes."""
        spec = (
            self.robot.spec() if self.robot_xml is None else _outside_spec(self.robot, Path(self.robot_xml))
        )
        # The higher priority makes the world's friction the friction of the contact.
        surface = {"priority": 1, "friction": (FLOOR_FRICTION, 0.005, 0.0001), "condim": 3}
        spec.worldbody.add_geom(name=FLOOR, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **surface)
        for box in self.scene:
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=box.center,
                size=np.divide(box.size, 2),
                quat=heading_quat(np.array(float(box.heading))),
                rgba=BOX_COLOUR,
                **surface,
            )
        for index, prop in enumerate(self.props):
            prop.add_to(spec, f"prop_{index}/")
        for slot in range(self.box_pool):
            loose = self.is_loose(slot)
            body = spec.worldbody.add_body(name=f"{POOLED_BOX}{slot}", mocap=not loose, pos=PARKED)
            shape = body.add_geom(name=body.name, type=mujoco.mjtGeom.mjGEOM_BOX, size=(0.1,) * 3, **surface)
            shape.group = 3
            if loose:
                body.add_freejoint(name=body.name)
                shape.mass = self.load
        return spec

    def compile(self) -> mujoco.MjModel:
        """The model that is stepped: motors and sensors, and nothing that is only to be seen."""
        spec, preset = self.spec(), PRESETS[self.physics]
        spec.compiler.discardvisual = True
        option = spec.option
        option.timestep = self.timestep
        # A character's gains are so stiff that contacts must be solved together with them.
        kind = mujoco.mjtIntegrator
        option.integrator = kind.mjINT_DISCRETE if self.robot.is_character else kind.mjINT_IMPLICITFAST
        option.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE
        option.solver = mujoco.mjtSolver.mjSOL_NEWTON if self.robot.is_character else preset.solver
        option.iterations, option.tolerance = preset.iterations, preset.tolerance
        # One robot is one island, and the midphase only pays off for bodies with many shapes.
        option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
        self._add_motors(spec)
        self._add_sensors(spec)
        return spec.compile()

    def _add_motors(self, spec: mujoco.MjSpec) -> None:
        delay_steps = round(self.delay / self.timestep)
        for name, motor in self.robot.motors.items():
            spec.joint(name).armature = motor.armature
            actuator = spec.add_actuator(
                name=name,
                target=name,
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                forcerange=(-motor.torque_limit, motor.torque_limit),
                # A clamped motor loses its implicit damping, and a character's light links then blow up.
                forcelimited=not self.robot.is_character,
                ctrllimited=False,
                nsample=delay_steps,
                delay=delay_steps * self.timestep,
            )
            actuator.set_to_position(kp=motor.kp, kv=motor.kd)

    def _add_sensors(self, spec: mujoco.MjSpec) -> None:
        """`sensordata`: contacts of each foot and the whole body with each floor; accelerometer; touches."""
        links, kind = self.robot.links, mujoco.mjtObj
        found, no_reduction, one_slot = 1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1
        for floor, body in itertools.product(self.floors, ("left_foot", "right_foot", "pelvis")):
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=kind.mjOBJ_GEOM,
                objname=floor,
                reftype=kind.mjOBJ_XBODY,
                refname=links[body],
                intprm=(found, no_reduction, one_slot),
            )
        spec.body(links["pelvis"]).add_site(name="metatron_imu", pos=self.robot.imu_position, group=5)
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_ACCELEROMETER, objtype=kind.mjOBJ_SITE, objname="metatron_imu"
        )
        force, net = 1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), 3
        for touch in self.touches:
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=kind.mjOBJ_GEOM,
                objname=f"{POOLED_BOX}{touch.box}",
                reftype=kind.mjOBJ_XBODY if touch.whole_limb else kind.mjOBJ_BODY,
                refname=links.get(touch.link, touch.link),
                intprm=(force, net, one_slot),
            )


def _outside_spec(robot: Robot, path: Path) -> mujoco.MjSpec:
    """A user's MJCF, stripped of what `Stage` supplies."""
    if not path.is_file():
        raise FileNotFoundError(f"robot_xml: no such file: {path}")
    spec = mujoco.MjSpec.from_file(str(path))
    missing = [name for name in robot.joint_names if spec.joint(name) is None]
    missing += [name for name in robot.body_names if spec.body(name) is None]
    if missing:
        raise ValueError(f"robot_xml {path} lacks these joints and bodies of the {robot.name}: {missing}")
    root_joints = spec.body(robot.links["pelvis"]).joints
    if not root_joints or root_joints[0].type != mujoco.mjtJoint.mjJNT_FREE:
        raise ValueError(f"robot_xml {path}: {robot.links['pelvis']} needs a free joint")
    for element in (*spec.keys, *spec.actuators, *spec.sensors, *spec.pairs, *spec.worldbody.geoms):
        spec.delete(element)
    return spec
