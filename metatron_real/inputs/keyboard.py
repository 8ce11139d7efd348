"""Keys typed in the terminal, which also works over SSH."""

from __future__ import annotations

import os
import select
import sys
import termios
import tty

from metatron_real.inputs.device import Device, Wish

KEYS = (
    "w/s faster, slower; a/d left, right; q/e turn; space halts; 1 walk, 2 crouch, 3 sit; z re-zeroes; x ends"
)
_NUDGES = {"w": (0, 1), "s": (0, -1), "a": (1, 1), "d": (1, -1), "q": (2, 1), "e": (2, -1)}
_MODES, _NOTCHES = {"1": "walk", "2": "crouch", "3": "sit"}, 5


class Keyboard(Device):
    """A terminal reports no key releases, so each press moves a speed by one notch."""

    def __init__(self, descriptor: int | None = None) -> None:
        self._descriptor = sys.stdin.fileno() if descriptor is None else descriptor
        if not os.isatty(self._descriptor):
            raise ValueError("The keyboard needs a terminal")
        self._notches, self._listening = [0, 0, 0], False

    def __enter__(self) -> Keyboard:
        self._settings = termios.tcgetattr(self._descriptor)
        tty.setcbreak(self._descriptor)
        self._notches, self._listening = [0, 0, 0], True
        return self

    def __exit__(self, *exception: object) -> None:
        self._listening = False
        if os.isatty(self._descriptor):
            termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._settings)

    def poll(self) -> Wish | None:
        keys = ""
        if not os.isatty(self._descriptor):
            return None
        if self._listening and select.select([self._descriptor], [], [], 0)[0]:
            keys = os.read(self._descriptor, 64).decode("ascii", "ignore").lower()
        mode = None
        for key in keys:
            if key in _NUDGES:
                axis, sign = _NUDGES[key]
                self._notches[axis] = max(-_NOTCHES, min(_NOTCHES, self._notches[axis] + sign))
            elif key == " " or key in _MODES:
                self._notches, mode = [0, 0, 0], _MODES.get(key, mode)
        forward, left, turn = (notches / _NOTCHES for notches in self._notches)
        return Wish(forward, left, turn, mode, rezero="z" in keys, quit="x" in keys)
