"""An Xbox pad, and Unitree's own remote."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from typing import Any

from metatron_real.dds.remote import Remote
from metatron_real.inputs.device import Device, Wish, from_sticks

_PAD_BUTTONS = {"A": 0, "X": 2, "Y": 3, "start": 6, "R1": 10}
_FULL_STICK = 32767


class Pad(Device):
    """The first game controller that SDL knows. Once unplugged, it is looked for again."""

    def __init__(self) -> None:
        for name, value in (
            ("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1"),
            ("SDL_VIDEODRIVER", "dummy"),
            ("SDL_NO_SIGNAL_HANDLERS", "1"),
            ("PYGAME_HIDE_SUPPORT_PROMPT", "1"),
        ):
            os.environ.setdefault(name, value)
        self._pygame = importlib.import_module("pygame")
        self._controllers = importlib.import_module("pygame._sdl2.controller")
        self._pygame.display.init()
        self._controllers.init()
        self._pad: Any = None

    def poll(self) -> Wish | None:
        self._pygame.event.clear()
        if self._pad is None or not self._pad.attached():
            found = filter(self._controllers.is_controller, range(self._controllers.get_count()))
            self._pad = next(map(self._controllers.Controller, found), None)
            return None
        left_x, left_y, right_x = (self._pad.get_axis(axis) / _FULL_STICK for axis in range(3))
        pressed = [name for name, button in _PAD_BUTTONS.items() if self._pad.get_button(button)]
        return from_sticks(left_x, -left_y, right_x, pressed)


class UnitreeRemote(Device):
    """It speaks through the robot's state, so `source` gives the latest of it."""

    def __init__(self, source: Callable[[], Remote | None]) -> None:
        self._source = source

    def poll(self) -> Wish | None:
        remote = self._source()
        if remote is None:
            return None
        return from_sticks(remote.left_x, remote.left_y, remote.right_x, remote.pressed)
