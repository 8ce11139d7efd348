"""The faults that the stand-in can show. Each is off, or sound, by default."""

from __future__ import annotations

import dataclasses

from metatron_envs.checks import check_choice, check_flag, check_number


@dataclasses.dataclass(frozen=True)
class Faults:
    rival: bool = False
    """Another program writes commands, even after the built-in controller is released."""
    mode_machine: int = 5
    """Commands with another are dropped in silence; a locked waist does not move."""
    bad_crc: bool = False
    """In the states that it sends. Commands with a bad CRC are always dropped, and counted."""
    switcher: str = "sound"
    """Or absent (only from the start), slow or busy."""
    silent: bool = False
    frozen: bool = False
    """It repeats one state, tick and all."""
    winding: float = 0.0
    """The left ankle roll's winding is at least this hot. Past 120 C, a motor is cut off."""
    motor_fault: int = 0
    """Bits for the left knee's `motorstate`."""
    nan: bool = False
    command_gap: float = 0.0
    """It goes into damping after so many seconds without a command. At 0 it holds the last one."""
    delay: float = 0.0
    """Commands take effect up to so many seconds late."""
    surge: float = 0.0
    """It powers off when the joints' torques add up to so many N m."""
    yaw_drift: float = 0.0
    """In rad/s."""
    xyzw: bool = False
    speed_noise: float = 0.5
    """In rad/s, on the joints."""
    battery: int = 90
    remote_off: bool = False

    def __post_init__(self) -> None:
        check_choice("switcher", self.switcher, ("sound", "absent", "slow", "busy"))
        for field in dataclasses.fields(self):
            value, whole = getattr(self, field.name), field.type == "int"
            if field.type == "bool":
                check_flag(field.name, value)
            elif field.type != "str":
                check_number(
                    field.name, value, 0, 255 if whole and field.name != "motor_fault" else 2**32 - 1
                )

    def changed(self, **values: object) -> Faults:
        for name in values:
            check_choice("fault", name, [field.name for field in dataclasses.fields(self)])
        return dataclasses.replace(self, **values)  # type: ignore[arg-type]
