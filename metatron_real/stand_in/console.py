"""Runs the stand-in in real time. Each line of its input is a command, and gets a line of JSON in answer."""

from __future__ import annotations

import dataclasses
import json
import queue
import sys
import threading
import time
from collections.abc import Callable

import numpy as np

from metatron_envs.checks import check_choice, check_number
from metatron_envs.tasks.disturbances import PUSH_SECONDS
from metatron_policy.cli.scoring import parse_settings
from metatron_real.dds.remote import BUTTONS
from metatron_real.stand_in.body import GANTRY_LIFTS
from metatron_real.stand_in.firmware import Firmware

HELP = "gantry hang|lower|slack; fault NAME=VALUE; press BUTTON; sticks LX LY RX; push X Y; status; quit"
_MOST_BEHIND, _STEPS_PER_FRAME = 0.1, 20


def _numbers(words: list[str], count: int, largest: float) -> list[float]:
    if len(words) != count:
        raise ValueError(f"This command takes {count} numbers; got {len(words)}")
    numbers = [float(word) for word in words]
    for number in numbers:
        check_number("each value", number, -largest, largest)
    return numbers


def obey(firmware: Firmware, line: str) -> dict[str, object]:
    command, *words = line.split() or ["status"]
    body = firmware.body
    check_choice("command", command, ("gantry", "fault", "press", "sticks", "push", "status"))
    if command == "gantry":
        check_choice("gantry state", " ".join(words), GANTRY_LIFTS)
        body.set_gantry(words[0])
    elif command == "fault":
        firmware.faults = firmware.faults.changed(**parse_settings(words))
    elif command == "press":
        for word in words:
            check_choice("button", word, BUTTONS)
        firmware.remote = dataclasses.replace(firmware.remote, pressed=frozenset(words))
    elif command == "sticks":
        left_x, left_y, right_x = _numbers(words, 3, 1)
        firmware.remote = dataclasses.replace(firmware.remote, left_x=left_x, left_y=left_y, right_x=right_x)
    elif command == "push":
        body.push_w, body.push_until = (
            np.array([*_numbers(words, 2, 5000), 0]),
            body.data.time + PUSH_SECONDS,
        )
    clocks = {"clock": time.monotonic(), "control_changed_at": firmware.control_changed_at}
    return {
        "control": firmware.control,
        **clocks,
        **firmware.counts,
        "fingers": firmware.fingers,
        **body.truth(),
    }


def run(firmware: Firmware, draw: Callable[[], object] | None = None) -> None:
    """Until `quit`, or the end of the input."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line.strip())
        lines.put("quit")

    threading.Thread(target=listen, daemon=True).start()
    print(json.dumps({"ready": HELP}), flush=True)
    due, steps = time.monotonic(), 0
    while True:
        if not lines.empty():
            if (line := lines.get()) == "quit":
                return
            try:
                answer = obey(firmware, line)
            except ValueError as error:
                answer = {"error": str(error)}
            print(json.dumps(answer), flush=True)
        firmware.step()
        steps += 1
        if draw is not None and steps % _STEPS_PER_FRAME == 0:
            draw()
        due = max(due + firmware.body.stage.timestep, time.monotonic() - _MOST_BEHIND)
        time.sleep(max(0.0, due - time.monotonic()))
