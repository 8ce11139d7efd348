"""The stand-in's physics: MuJoCo at 500 Hz under the motor law, with a gantry and motors that heat."""

from __future__ import annotations

import mujoco
import numpy as np

from metatron_envs.geometry import heading_quat, quat_heading
from metatron_envs.physics.model import Stage
from metatron_envs.physics.scene import Scene
from metatron_envs.robots import G1
from metatron_envs.robots.posing import standing_qpos
from metatron_envs.sensing.frame import SensorFrame

GANTRY_LIFTS = {"hang": 0.1, "lower": 0.0, "slack": None}
AMBIENT = 30.0
_HEATING, _COOLING_SECONDS, _CASING_SHARE = 5.0, 300.0, 0.6
"""Degrees a second at full torque; the time constant; the casing's share of the winding's rise."""
_WINCH_SPEED = 0.3


class Body:
    def __init__(self, scene: Scene, heading: float, robot_xml: str | None = None) -> None:
        self.stage = Stage(G1, "fine", scene, robot_xml)
        model = self.model = self.stage.compile()
        data = self.data = mujoco.MjData(model)
        data.qpos[:] = standing_qpos(G1)
        data.qpos[3:7] = heading_quat(np.array(heading))
        mujoco.mj_forward(model, data)
        self._torso, self._weight = data.body(G1.links["torso"]), 9.81 * model.body_mass.sum()
        self._standing_height, self._limits = self._torso.xipos[2], G1.per_joint("torque_limit")
        self.winding = np.full(G1.joint_count, AMBIENT)
        self.push_w, self.push_until = np.zeros(3), 0.0
        self._lift: float | None = None
        self.set_gantry("lower")

    def set_gantry(self, state: str) -> None:
        if self._lift is None:
            self._hook, self._facing = self._torso.xipos.copy(), quat_heading(self.data.qpos[3:7])
        self._lift = GANTRY_LIFTS[state]

    def drive(
        self, q: np.ndarray, kp: np.ndarray, kd: np.ndarray, feed_forward: np.ndarray | float = 0.0
    ) -> None:
        """Torque = feed_forward + kp (q - angle) - kd speed, within each motor's limit."""
        self.data.ctrl[:], self.model.actuator_gainprm[:, 0] = q, kp
        bias = self.model.actuator_biasprm
        bias[:, 0], bias[:, 1], bias[:, 2] = feed_forward, -kp, -kd

    def step(self) -> None:
        data, dt, wrench = self.data, self.stage.timestep, self._torso.xfrc_applied
        wrench[:3], wrench[3:] = self.push_w * (data.time < self.push_until), 0
        if self._lift is not None:
            wrench += self._gantry(self._lift)
        mujoco.mj_step(self.model, data)
        load = (data.actuator_force / self._limits) ** 2
        self.winding += dt * (_HEATING * load - (self.winding - AMBIENT) / _COOLING_SECONDS)

    def _gantry(self, lift: float) -> np.ndarray:
        """Lowered, it steadies the robot, and carries it only as it sinks."""
        data, torso, reach = self.data, self._torso, _WINCH_SPEED * self.stage.timestep
        self._hook[2] += np.clip(self._standing_height + lift - self._hook[2], -reach, reach)
        force = (self._hook - torso.xipos) * (800, 800, 10_000) - data.qvel[:3] * (150, 150, 400)
        force[2] = np.clip(force[2], 0, 2 * self._weight)
        axes = torso.xmat.reshape(3, 3)
        turn = np.cross(axes[:, 2], (0, 0, 1)) + 0.1 * np.cross(
            axes[:, 0], (np.cos(self._facing), np.sin(self._facing), 0)
        )
        return np.concatenate([force, 150 * turn - 4 * torso.cvel[:3]])

    @property
    def temperatures(self) -> np.ndarray:
        """(joints, 2): casing and winding."""
        return np.stack([AMBIENT + _CASING_SHARE * (self.winding - AMBIENT), self.winding], 1)

    def frame(self) -> SensorFrame:
        data = self.data
        parts = (
            data.qpos[7:],
            data.qvel[6:],
            data.actuator_force,
            data.qpos[3:7],
            data.qvel[3:6],
            data.sensordata[3:6],
        )
        return SensorFrame(*(np.array([part], np.float32) for part in parts))

    def truth(self) -> dict[str, object]:
        sensors = self.data.sensordata
        return {
            "seconds": self.data.time,
            **{name: self.data.body(link).xpos.round(4).tolist() for name, link in G1.links.items()},
            "heading": float(quat_heading(self.data.qpos[3:7])),
            "fallen": bool(sensors[2] > sensors[0] + sensors[1]),
        }
