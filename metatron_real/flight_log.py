"""Writes flight logs."""

from __future__ import annotations

import contextlib
import datetime
import json
import queue
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.motions.flights import EVENTS, FORMAT_VERSION, FRAME_FIELDS, STEP, STEPS, FlightLog
from metatron_envs.robots import G1
from metatron_real.dds.readings import Reading

__all__ = ["STEP", "STEPS", "FlightLog", "FlightRecorder", "new_folder"]


def new_folder(parent: Path) -> Path:
    folder = parent / datetime.datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f")
    folder.mkdir(parents=True)
    return folder


class FlightRecorder:
    """Writes from a thread, so that neither a slow disk nor a blocked terminal can hold up the motors."""

    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self._files = {name: (folder / name).open("xb", buffering=0) for name in (EVENTS, STEPS)}
        self._queue: queue.SimpleQueue[tuple[str, bytes, str] | None] = queue.SimpleQueue()
        self._began, self._thread = time.monotonic(), threading.Thread(target=self._write, daemon=True)
        self._line({"format_version": FORMAT_VERSION, "joint_names": G1.joint_names, **about}, "")

    def __enter__(self) -> FlightRecorder:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._queue.put(None)
        self._thread.join(timeout=5)

    def _line(self, entry: dict[str, Any], aloud: str) -> None:
        self._queue.put((EVENTS, (json.dumps(entry) + "\n").encode(), aloud))

    def event(self, text: str, loud: bool = False) -> None:
        self._line({"seconds": round(time.monotonic() - self._began, 4), "text": text}, text * loud)

    def step(self, reading: Reading, mode: int, targets: np.ndarray, late: bool) -> None:
        """Call it as soon as the command has gone."""
        delays = time.monotonic() - reading.arrived, time.time() - reading.sent_at
        sensed = [getattr(reading.frame, name)[0] for name in FRAME_FIELDS]
        row = (
            reading.arrived - self._began,
            *delays,
            mode,
            late,
            *sensed,
            targets,
            reading.motors["temperature"],
        )
        self._queue.put((STEPS, np.array(row, STEP).tobytes(), ""))

    def _write(self) -> None:
        broken = False
        for name, data, aloud in iter(self._queue.get, None):
            try:
                if not broken:
                    self._files[name].write(data)
            except OSError as error:  # Rows after a partial one would be misread.
                broken, aloud = True, f"the flight log ends here: {error}. {aloud}"
            if aloud:
                with contextlib.suppress(OSError):
                    print(f"metatron-real: {aloud}", file=sys.stderr, flush=True)
