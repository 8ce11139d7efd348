"""Starts a stand-in from Python, and plays its operator."""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

from metatron_real.env import START, TAKE_WEIGHT


class StandIn:
    """`arguments` are those of `metatron-real sim`."""

    def __init__(self, *arguments: str) -> None:
        command = [sys.executable, "-P", "-m", "metatron_real.cli", "sim", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._answer()

    def __enter__(self) -> StandIn:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()

    def _answer(self) -> dict[str, Any]:
        assert self.process.stdout is not None
        # The SDK prints lines of its own.
        line = next((line for line in self.process.stdout if line.startswith("{")), None)
        if line is None:
            raise OSError(f"The stand-in ended with code {self.process.wait()}")
        if "error" in (answer := json.loads(line)):
            raise ValueError(answer["error"])
        return answer

    def __call__(self, command: str = "status") -> dict[str, Any]:
        """Returns the true state, after the command."""
        print(command, file=self.process.stdin, flush=True)
        return self._answer()

    def confirm(self, question: str) -> bool:
        """For `confirm=`: works the gantry as each question supposes."""
        self({START: "gantry slack", TAKE_WEIGHT: "gantry hang"}.get(question, "gantry lower"))
        return True
