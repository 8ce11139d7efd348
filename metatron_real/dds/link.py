"""The robot's topics and services, from the controller's side."""

from __future__ import annotations

import contextlib
import functools
import io
import time
from typing import Any

import numpy as np

from metatron_real.dds.network import Network, Reader, Writer, messages, sdk
from metatron_real.dds.readings import Reading
from metatron_real.dds.wire import LOW_STATE, low_command

DAMPING = 8.0
_SWITCHER_ERRORS = {3102: "is absent", 3104: "timed out", 7002: "is busy", 7008: "could not release"}
_SWITCHER_SECONDS, _SWITCHER_TRIES = 1.0, 3
# Thumb, then the two fingers. The right hand is the mirror image.
_CLOSED_LEFT_HAND = np.array([0.0, 0.7, 0.9, -1.0, -1.0, -1.0, -1.0])
_HAND_GAINS, _HAND_ON = (1.5, 0.1), 0x10


@functools.cache
def _switcher() -> Any:
    """Kept for the life of the process: DDS would call the listeners of a client that was collected."""
    client = sdk("comm.motion_switcher.motion_switcher_client").MotionSwitcherClient()
    client.SetTimeout(_SWITCHER_SECONDS)
    client.Init()
    return client


class Commander:
    """Writes to the motors."""

    def __init__(self, interface: str, domain: int) -> None:
        self._network = Network(interface, domain)
        self._commands = Writer(self._network, "rt/lowcmd", "LowCmd_", raw=True)

    def command(self, mode_machine: int, targets: np.ndarray, kp: np.ndarray, kd: np.ndarray) -> None:
        self._commands.write(low_command(mode_machine, targets, kp, kd))

    def damp(self, mode_machine: int, joints: int) -> None:
        self._commands.write(low_command(mode_machine, np.zeros(joints), 0.0, DAMPING))


class Link(Commander):
    def __init__(self, interface: str, domain: int) -> None:
        super().__init__(interface, domain)
        self._states = Reader(self._network, "rt/lowstate", "LowState_", raw=True)
        self._rivals = Reader(self._network, "rt/lowcmd", "LowCmd_", raw=True, others_only=True)
        self._battery = Reader(self._network, "rt/lf/bmsstate", "BmsState_")
        self._charge: int | None = None
        self.latest: Reading | None = None
        self.corrupt = 0
        """Messages that failed their CRC."""

    def read(self, wait: float) -> Reading | None:
        """The next state to arrive within `wait` seconds, or else one that was waiting; if it is new."""
        waiting = self._states.take()
        data = self._states.take(wait) or waiting
        if data is None:
            return None
        arrived, record = time.monotonic(), LOW_STATE.unpack(data)
        self.corrupt += record is None
        if record is None or (self.latest is not None and record["tick"] == self.latest.record["tick"]):
            return None
        self.latest = Reading(record, arrived, self._states.sent_at)
        return self.latest

    def has_rival(self) -> bool:
        """Whether another process sent a command since the last call."""
        return self._rivals.take() is not None

    def battery(self) -> int | None:
        if (message := self._battery.take()) is not None:
            self._charge = message.soc
        return self._charge

    @functools.cached_property
    def _hands(self) -> list[Writer]:
        return [Writer(self._network, f"rt/dex3/{side}/cmd", "HandCmd_") for side in ("left", "right")]

    def grip(self, closures: tuple[float, float]) -> None:
        """From 0, open, to 1, for the left and the right Dex3 hand."""
        for writer, closure, sign in zip(self._hands, closures, (1, -1), strict=True):
            angles = (sign * closure * _CLOSED_LEFT_HAND).tolist()
            motors = [
                messages().MotorCmd_(_HAND_ON | i, q, 0.0, 0.0, *_HAND_GAINS, 0) for i, q in enumerate(angles)
            ]
            writer.write(messages().HandCmd_(motors, [0] * 4))

    def _call_switcher(self, method: str) -> Any:
        for _ in range(_SWITCHER_TRIES):
            with contextlib.redirect_stdout(io.StringIO()):
                code, answer = getattr(_switcher(), method)()
            if code == 0:
                return answer
            time.sleep(0.2)
        raise ConnectionError(f"the motion switcher {_SWITCHER_ERRORS.get(code, 'failed')} (code {code})")

    def built_in_mode(self) -> str:
        """The name of the built-in controller that is running; empty if none is."""
        return self._call_switcher("CheckMode")["name"]

    def release_built_in(self) -> None:
        for _ in range(5):
            if not self.built_in_mode():
                return
            self._call_switcher("ReleaseMode")
            time.sleep(0.5)
        raise ConnectionError("the built-in controller is still running after it was released")
