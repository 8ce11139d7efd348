"""Checks before any command is sent. Each finding says what is wrong, or is None."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from metatron_envs.actions import action_span
from metatron_envs.geometry import quat_axes
from metatron_envs.robots import G1
from metatron_policy import Policy
from metatron_real.dds.link import Link
from metatron_real.dds.readings import Reading
from metatron_real.safety import Limits, fault_in, too_hot

Findings = dict[str, str | None]
_OURS = 5
FEWER_JOINTS = {**dict.fromkeys((3, 6, 12, 14, 16), 27), **dict.fromkeys((1, 4, 10), 23)}
_OTHER_MOTORS = {
    2: "hip roll gears",
    11: "hip pitch gears",
    13: "wrist motors",
    15: "hip pitch gears and wrist motors",
}
_DISCOVERY_SECONDS, _LISTENING_SECONDS, _LEAST_RATE = 3.0, 0.3, 100


def checkpoint_problem(policy: Policy) -> str | None:
    stamped = policy.metadata
    if any(key.startswith(("reference_", "true_")) for key in stamped["inputs"]):
        return f"{policy.name} is a {stamped['kind']}, and takes no prompts"
    if (stamped["robot"], tuple(stamped["joint_names"])) != (G1.name, G1.joint_names):
        return f"{policy.name} was trained for other joints, or another joint order"
    ours: dict[str, Any] = {
        **{field: G1.per_joint(field) for field in ("kp", "kd", "action_scale", "torque_limit")},
        "default_joint_pos": G1.default_joint_pos,
        "action_span": action_span(G1, "full"),
        "control_dt": G1.control_dt,
    }
    differing = [name for name, value in ours.items() if not np.allclose(stamped[name], value, rtol=1e-4)]
    return f"{policy.name} was trained with other {', '.join(differing)}" if differing else None


def variant_problem(mode_machine: int) -> str | None:
    if mode_machine == _OURS:
        return None
    if mode_machine in FEWER_JOINTS:
        missing = ", ".join(G1.reduced_variants[FEWER_JOINTS[mode_machine]])
        return f"mode_machine {mode_machine} has {FEWER_JOINTS[mode_machine]} joints; it lacks {missing}"
    if mode_machine in _OTHER_MOTORS:
        return (
            f"mode_machine {mode_machine} has other {_OTHER_MOTORS[mode_machine]} than the policy's {_OURS}"
        )
    return f"mode_machine {mode_machine} is not a known G1; the policy is for {_OURS}"


def _imu_problem(readings: list[Reading]) -> str | None:
    """At rest, the accelerometer must point up, and the quaternion must agree with the Euler angles."""
    frames = [reading.frame for reading in readings]
    axes = quat_axes(np.concatenate([frame.quat_w for frame in frames]))
    up = (np.concatenate([frame.acceleration_b for frame in frames])[:, None] @ axes).mean((0, 1))
    yaw = np.array([reading.record["imu_state"]["rpy"][2] for reading in readings])
    forward = axes[:, 0, 0] + 1j * axes[:, 0, 1]
    astray = np.abs(forward - np.abs(forward) * np.exp(1j * yaw)).mean()
    if np.linalg.norm(up - (0, 0, 9.81)) < 3 and astray < 0.3:
        return None
    return "the quaternion contradicts the accelerometer or the Euler angles; is its order w, x, y, z?"


def rival_problem(link: Link) -> str | None:
    link.has_rival()
    time.sleep(_LISTENING_SECONDS)
    return "another program is writing to rt/lowcmd" if link.has_rival() else None


def _listen(link: Link, seconds: float) -> list[Reading]:
    end, readings = time.monotonic() + seconds, []
    while time.monotonic() < end:
        readings.append(link.read(0.01))
    return [reading for reading in readings if reading is not None]


def preflight(link: Link, policy: Policy, limits: Limits) -> Findings:
    findings: Findings = {"checkpoint": checkpoint_problem(policy), "state": None}
    deadline = time.monotonic() + _DISCOVERY_SECONDS
    while (link.read(0.01) is None or link.battery() is None) and time.monotonic() < deadline:
        pass
    readings = _listen(link, _LISTENING_SECONDS)
    if len(readings) < _LEAST_RATE * _LISTENING_SECONDS:
        advice = (
            f"{link.corrupt} failed their CRC"
            if link.corrupt
            else "check cable, interface, domain and firewall"
        )
        findings["state"] = f"only {len(readings)} fresh states came in {_LISTENING_SECONDS} s; {advice}"
        return findings

    last, charge = readings[-1], link.battery()
    findings.update(
        variant=variant_problem(last.mode_machine),
        motors=fault_in(last, limits),
        imu=_imu_problem(readings),
        temperatures=too_hot(last, limits.warn_temperature),
        battery=None,
        remote=None if last.remote else "the remote is off, and it carries the stop button",
        controller=None,
    )
    if charge is None or charge < limits.least_battery:
        findings["battery"] = (
            "the battery does not report" if charge is None else f"the battery is at {charge}%"
        )
    try:
        # The built-in controller may be the writer, and is looked for again once it has been released.
        if not link.built_in_mode():
            findings["controller"] = rival_problem(link)
    except ConnectionError as error:
        findings["controller"] = str(error)
    return findings


def failures(findings: Findings) -> str:
    return "; ".join(f"{check}: {problem}" for check, problem in findings.items() if problem)
