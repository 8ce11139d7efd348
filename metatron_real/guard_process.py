"""Starts the guard in its own process, and speaks to it."""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from metatron_envs.robots import G1
from metatron_policy import Policy
from metatron_real.dds.link import Commander, Link
from metatron_real.flight_log import FlightRecorder
from metatron_real.guard import Cue, Guard, Mode, Report
from metatron_real.safety import Limits, SafetyStop

_SLOW_ANSWER_SECONDS = 60.0


class GuardProcess:
    def __init__(self, interface: str, domain: int, policy: Policy, limits: Limits, log: Path) -> None:
        # Opened now, since discovery would take too long once the guard had died.
        self._spare, self._limits = Commander(interface, domain), limits
        self._connection, theirs = multiprocessing.Pipe()
        # In a session of its own, it gets neither the terminal's Ctrl-C nor its hang-up.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()
        self._connection.send((interface, domain, policy, limits, log))
        self.last = Report(Mode.IDLE, "")
        self._watcher = threading.Thread(target=self._damp_if_it_dies, daemon=True)
        self._watcher.start()

    def _receive(self, patience: float) -> Any:
        if not select.select([self._connection], [], [], patience)[0]:
            raise TimeoutError
        return self._connection.recv()

    def ask(self, request: str, *arguments: Any, rehearse: Callable[[Report], object] = id) -> Any:
        limits = self._limits
        patience = (
            2 * limits.stall_seconds + limits.stale_seconds if request == "act" else _SLOW_ANSWER_SECONDS
        )
        try:
            self._connection.send_bytes(pickle.dumps((request, *arguments)))
            while isinstance(answer := self._receive(patience), Cue):
                rehearse(answer.report)
        except (EOFError, OSError):
            self.process.kill()
            self._watcher.join()
            raise SafetyStop(
                "The guard's process died or hung; any control of the robot ended in damping"
            ) from None
        if isinstance(answer, Report):
            self.last = answer
        return answer

    def _damp_if_it_dies(self) -> None:
        if self.process.wait() == 0:
            return
        last, self.last = self.last, Report(Mode.DAMPING, "the guard's process died")
        if last.mode != Mode.IDLE and last.reading is not None:
            for _ in range(10):
                self._spare.damp(last.reading.mode_machine, G1.joint_count)
                time.sleep(G1.control_dt)

    def stop(self, reason: str) -> None:
        """Damping, even if an interrupt left an earlier answer unread."""
        with contextlib.suppress(SafetyStop, EOFError):
            self.ask("stop", reason)
            while self._connection.poll(3 * G1.control_dt):
                self._connection.recv()

    def close(self, wait: bool) -> None:
        self._connection.close()
        if wait:
            self._watcher.join()


def _terminated(number: int, frame: object) -> None:
    raise SystemExit(f"signal {signal.Signals(number).name}")


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _terminated)
    caller = Connection(int(sys.argv[1]))
    interface, domain, policy, limits, folder = caller.recv()
    with FlightRecorder(folder, {"policy": policy.name, "checkpoint_sha256": policy.sha256}) as log:
        guard = Guard(Link(interface, domain), caller, policy, limits, log)
        gc.freeze()
        guard.run()


if __name__ == "__main__":
    main()
