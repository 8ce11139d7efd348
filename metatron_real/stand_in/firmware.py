"""The stand-in's side of DDS: states, commands, the motion switcher, the battery and the remote."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import io
import json
import time

import numpy as np

from metatron_envs.arrays import NUMPY
from metatron_envs.episode import Episode
from metatron_envs.geometry import heading_quat, quat_axes, quat_multiply
from metatron_envs.robots import G1
from metatron_envs.sensing.simulated import JOINT_SPEED_NOISE, SensorNoise, with_imu_errors
from metatron_real.dds.link import DAMPING
from metatron_real.dds.network import Network, Reader, Writer, messages, sdk
from metatron_real.dds.remote import Remote
from metatron_real.dds.wire import LOW_COMMAND, LOW_STATE, low_command
from metatron_real.preflight import FEWER_JOINTS
from metatron_real.stand_in.body import Body
from metatron_real.stand_in.faults import Faults

_JOINTS = G1.joint_count
_KNEE, _ANKLE = G1.joint_names.index("left_knee_joint"), G1.joint_names.index("left_ankle_roll_joint")
_CUT_OFF, _WINDING_HOT, _BUSY = 120, 0x200, 7002
_CHECK_MODE, _RELEASE_MODE = 1001, 1003


class Firmware:
    def __init__(self, body: Body, domain: int, faults: Faults, seed: int) -> None:
        network = Network("lo", domain)
        self.body, self.faults, self.remote = body, faults, Remote()
        self._states = Writer(network, "rt/lowstate", "LowState_", raw=True)
        self._battery = Writer(network, "rt/lf/bmsstate", "BmsState_")
        self._commands = Reader(network, "rt/lowcmd", "LowCmd_", raw=True, others_only=True)
        self._rival = Writer(network, "rt/lowcmd", "LowCmd_", raw=True)
        self._hands = [Reader(network, f"rt/dex3/{side}/cmd", "HandCmd_") for side in ("left", "right")]
        self._rng, self._noise = np.random.default_rng(seed), SensorNoise(G1, NUMPY)
        self._episode = Episode.begin(*NUMPY.integers([[seed], [0], [0]]))
        self._pending: collections.deque[tuple[float, np.ndarray]] = collections.deque()
        self._gains, self._commanded_at, self._last_state = (G1.per_joint("kp"), G1.per_joint("kd")), 0.0, b""
        self.control = "built-in"
        """Or "commanded", "damping" or "off"."""
        self.control_changed_at = time.monotonic()
        self.counts = {"accepted": 0, "bad_crc": 0, "wrong_mode_machine": 0}
        self.fingers: list[list[float]] = [[], []]
        if faults.switcher != "absent":
            self._start_switcher()

    def _start_switcher(self) -> None:
        def answer(api: int) -> tuple[int, str]:
            time.sleep(1.5 * (self.faults.switcher == "slow"))
            if self.faults.switcher == "busy":
                return _BUSY, ""
            if api == _RELEASE_MODE and self.control == "built-in":
                self.release()
            return 0, json.dumps({"form": "0", "name": "ai" * (self.control == "built-in")})

        with contextlib.redirect_stdout(io.StringIO()):
            server = self._server = sdk("rpc.server").Server("motion_switcher")
            for api in (_CHECK_MODE, _RELEASE_MODE):
                server._RegistHandler(api, lambda _, api=api: answer(api), False)
            server.Start()

    def release(self) -> None:
        self._pending.append((0.0, self._damping()))

    @staticmethod
    def _damping() -> np.ndarray:
        motors = LOW_COMMAND.blank()["motor_cmd"][:_JOINTS]
        motors["mode"], motors["kd"] = 1, DAMPING
        return motors

    def _set_control(self, control: str) -> None:
        if control != self.control:
            self.control, self.control_changed_at = control, time.monotonic()

    def step(self) -> None:
        body, faults = self.body, self.faults
        self._receive()
        body.winding[_ANKLE] = max(body.winding[_ANKLE], faults.winding)
        body.step()
        self._episode = self._episode.advanced()
        if faults.surge and np.abs(body.data.actuator_force).sum() > faults.surge:
            self._set_control("off")
            body.drive(*np.zeros((3, _JOINTS)))
        if faults.silent or self.control == "off":
            return
        self._last_state = self._last_state if faults.frozen and self._last_state else self._state()
        self._states.write(self._last_state)
        if self._episode.step[0] % 10 == 0 and (faults.rival or self.control == "built-in"):
            self._rival.write(low_command(faults.mode_machine, G1.default_joint_pos, *self._gains))
        if self._episode.step[0] % 50 == 0:
            self._slow_topics()

    def _receive(self) -> None:
        now, faults, data = self.body.data.time, self.faults, self._commands.take()
        if data is not None:
            command = LOW_COMMAND.unpack(data)
            if command is None or command["mode_machine"] != faults.mode_machine:
                self.counts["bad_crc" if command is None else "wrong_mode_machine"] += 1
            elif self.control != "built-in":
                self.counts["accepted"] += 1
                self._commanded_at = now
                self._pending.append(
                    (now + faults.delay * self._rng.random(), command["motor_cmd"][:_JOINTS])
                )
        if (
            faults.command_gap
            and self.control == "commanded"
            and now - self._commanded_at > faults.command_gap
        ):
            self._obey(self._damping())
        while self._pending and self._pending[0][0] <= now:
            self._obey(self._pending.popleft()[1])

    def _obey(self, motors: np.ndarray) -> None:
        if self.control == "off":
            return
        on = (motors["mode"] == 1) & (self.body.winding < _CUT_OFF)
        locked = np.isin(
            G1.joint_names, G1.reduced_variants.get(FEWER_JOINTS.get(self.faults.mode_machine, 0), ())
        )
        q, kp, kd = motors["q"] * ~locked, np.where(locked, 500, motors["kp"] * on), motors["kd"] * on
        self.body.drive(q, kp, kd, (motors["tau"] + kd * motors["dq"]) * on)
        self._set_control("commanded" if motors["kp"].any() else "damping")

    def _state(self) -> bytes:
        faults, body, episode, record = self.faults, self.body, self._episode, LOW_STATE.blank()
        exact = body.frame()
        frame = with_imu_errors(self._noise(exact, episode), episode, body.stage.timestep)
        quat = quat_multiply(heading_quat(NUMPY.floats(faults.yaw_drift * body.data.time)), frame.quat_w[0])
        (xx, xy, xz), (_, _, yz), (_, _, zz) = quat_axes(quat).tolist()
        imu, motors = record["imu_state"], record["motor_state"][:_JOINTS]
        imu["quaternion"] = np.roll(quat, -1) if faults.xyzw else quat
        imu["gyroscope"], imu["accelerometer"] = frame.ang_vel_b[0], frame.acceleration_b[0]
        imu["rpy"] = np.arctan2([yz, -xz, xy], [zz, np.hypot(xx, xy), xx])
        speed = exact.joint_vel + (frame.joint_vel - exact.joint_vel) * (
            faults.speed_noise / JOINT_SPEED_NOISE
        )
        motors["mode"], motors["q"], motors["dq"] = 1, np.nan if faults.nan else frame.joint_pos[0], speed[0]
        motors["tau_est"], motors["temperature"] = (
            frame.joint_torque[0],
            body.temperatures.clip(0, 300).round(),
        )
        motors["motorstate"] = _WINDING_HOT * (body.winding >= _CUT_OFF)
        motors["motorstate"][_KNEE] |= int(faults.motor_fault)
        record["mode_machine"], record["tick"] = faults.mode_machine, round(1000 * body.data.time) % 2**32
        if not faults.remote_off:
            record["wireless_remote"] = np.frombuffer(self.remote.pack(), np.uint8)
        return LOW_STATE.pack(record, spoil=int(faults.bad_crc))

    def _slow_topics(self) -> None:
        message = messages().BmsState_(
            0, 0, 0, [0] * 40, [0] * 3, 0, 0, 100, [0] * 12, 0, 0, [0] * 5, [0] * 3
        )
        self._battery.write(dataclasses.replace(message, soc=int(self.faults.battery)))
        for side, reader in enumerate(self._hands):
            if (command := reader.take()) is not None:
                self.fingers[side] = [motor.q for motor in command.motor_cmd]
