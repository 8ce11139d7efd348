"""A flight log is a folder of two files that only grow, so a crash loses at most their ends."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import json
import queue
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from metatron_envs.robots import G1
from metatron_real.readings import Reading

FORMAT_VERSION = 1
EVENTS, STEPS = "events.jsonl", "steps.bin"
_JOINTS = G1.joint_count
FRAME_FIELDS = {
    **dict.fromkeys(("joint_pos", "joint_vel", "joint_torque"), _JOINTS),
    **{"quat_w": 4, "ang_vel_b": 3, "acceleration_b": 3},
}
STEP = np.dtype(
    [
        ("seconds", "<f8"),
        ("latency", "<f4"),
        ("age", "<f4"),
        ("mode", "u1"),
        ("late", "?"),
        *((name, "<f4", size) for name, size in FRAME_FIELDS.items()),
        ("targets", "<f4", _JOINTS),
        ("temperature", "<i2", (_JOINTS, 2)),
    ]
)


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


@dataclasses.dataclass(frozen=True)
class FlightLog:
    about: dict[str, Any]
    events: list[dict[str, Any]]
    steps: np.ndarray
    """Records of `STEP`, one for each 20 ms in which the robot was commanded."""

    @staticmethod
    def load(folder: str | Path) -> FlightLog:
        folder = Path(folder)
        if not (folder / EVENTS).is_file():
            raise FileNotFoundError(f"{folder} is not a flight log: it has no {EVENTS}")
        try:
            # Whatever follows the last newline was cut short.
            about, *events = map(json.loads, (folder / EVENTS).read_bytes().split(b"\n")[:-1])
            version = int(about["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder / EVENTS} is not a flight log's: {error}") from error
        if version > FORMAT_VERSION:
            raise ValueError(f"{folder} has format version {version}; upgrade metatron to read it")
        rows = (folder / STEPS).stat().st_size // STEP.itemsize
        return FlightLog(about, events, np.fromfile(folder / STEPS, STEP, rows))
