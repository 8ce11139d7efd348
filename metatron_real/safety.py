"""The limits, and what in a reading breaks them."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metatron_real.dds.readings import Reading

_MOTOR_FAULTS = {
    0x1: "overcurrent",
    0x6: "overvoltage",
    0x8: "undervoltage",
    0x1F0: "overheated driver or casing",
    0x200: "overheated winding",
    0x1C00: "encoder fault",
    0x2000: "calibration fault",
    0x4000: "abnormal reset",
    0xC0040000: "lost link",
}


class SafetyStop(RuntimeError):
    """The robot was refused, or went into damping. The message names the cause."""


@dataclasses.dataclass(frozen=True)
class Limits:
    """Temperatures are (casing, winding), in degrees Celsius."""

    stale_seconds: float = 0.06
    stall_seconds: float = 0.08
    """From one action to the next, within an episode."""
    warn_temperature: tuple[float, float] = (70, 85)
    rest_temperature: tuple[float, float] = (78, 100)
    """The robot kneels down, and then goes into damping."""
    stop_temperature: tuple[float, float] = (85, 120)
    least_battery: float = 20
    """Per cent, to start. At half of it the robot comes to rest."""

    def __post_init__(self) -> None:
        from metatron_envs.checks import check_number

        for name in ("stale_seconds", "stall_seconds"):
            check_number(name, getattr(self, name), 0.03, 1)
        check_number("least_battery", self.least_battery, 0, 100)
        for name in ("warn_temperature", "rest_temperature", "stop_temperature"):
            for degrees, most in zip(getattr(self, name), Limits.stop_temperature, strict=True):
                check_number(name, degrees, 0, most)


def _joint(index: int) -> str:
    from metatron_envs.robots import G1

    return G1.joint_names[index]


def too_hot(reading: Reading, limit: tuple[float, float]) -> str | None:
    temperatures = reading.motors["temperature"]
    if not (temperatures >= limit).any():
        return None
    motor, part = divmod(int((temperatures - limit).argmax()), 2)
    return f"the {('casing', 'winding')[part]} of {_joint(motor)} is at {temperatures[motor, part]} C"


def fault_in(reading: Reading, limits: Limits) -> str | None:
    """What calls for damping at once. Tilt is not among it, since the policy gets up from falls."""
    remote, frame, flags = reading.remote, reading.frame, reading.motors["motorstate"]
    if remote is not None and remote.asks_to_stop:
        return "the remote's stop button was pressed"
    if flags.any():
        motor = int(flags.argmax())
        names = [name for bits, name in _MOTOR_FAULTS.items() if int(flags[motor]) & bits]
        return f"{_joint(motor)} reports a motor fault: {', '.join(names) or 'unknown'} ({flags[motor]:#x})"
    parts = (frame.joint_pos, frame.joint_vel, frame.joint_torque, frame.ang_vel_b, frame.acceleration_b)
    if not sum(float(part[0] @ part[0]) for part in parts) < 1e12:
        return "the robot's state holds NaN or an absurd value"
    if not 0.8 < frame.quat_w[0] @ frame.quat_w[0] < 1.2:
        return f"the IMU's quaternion {frame.quat_w[0].tolist()} is not a rotation"
    heat = too_hot(reading, limits.stop_temperature)
    return heat and f"overheating: {heat}"
