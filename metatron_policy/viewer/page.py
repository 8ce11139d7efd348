"""The server, the clock, and the page that plays clips."""

from __future__ import annotations

import abc
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import viser

from metatron_envs.motions import Clip, MotionLibrary
from metatron_envs.prompts import Prompt
from metatron_envs.robots import G1
from metatron_policy.viewer.picture import Picture

STEPS_PER_FRAME = 2


class Page(abc.ABC):
    """Controls only queue their work, so one thread alone touches the simulation."""

    def __init__(self, port: int) -> None:
        server = self.server = viser.ViserServer("127.0.0.1", port, label="Metatron", verbose=False)
        # Sharing would open the page to the internet.
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui, self.picture = server.gui, Picture(server)
        self.stopping, self._work = threading.Event(), queue.SimpleQueue[Callable[[], Any]]()
        self.busy = 0.0
        """The share of real time that the page's work takes."""

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server.get_port()}"

    def later(self, work: Callable[[], Any]) -> Callable[[Any], None]:
        """A callback for what a person does; the page's own changes to a control do not call it."""
        return lambda event: self._work.put(work) if getattr(event, "client", None) is not None else None

    @abc.abstractmethod
    def frame(self) -> None: ...

    def run(self) -> None:
        period, due = STEPS_PER_FRAME * G1.control_dt, time.monotonic()
        try:
            while not self.stopping.wait(max(0.0, due - time.monotonic())):
                began = time.monotonic()
                with self.server.atomic():
                    while not self._work.empty():
                        self._work.get()()
                    self.frame()
                self.busy += 0.02 * ((time.monotonic() - began) / period - self.busy)
                due = max(due + period, time.monotonic() - period)
        finally:
            self.server.stop()


class ClipPage(Page):
    def __init__(self, port: int, clips: Sequence[Clip]) -> None:
        super().__init__(port)
        self._library = MotionLibrary(clips, G1)
        self._names = [f"{number}: {clip.name}" for number, clip in enumerate(clips, 1)]
        self._choice, self._playing = (
            self.gui.add_dropdown("Clip", self._names),
            self.gui.add_checkbox("Play", True),
        )
        self._time = self.gui.add_slider("Seconds", 0.0, self._library.clips[0].seconds, G1.control_dt, 0.0)

    def frame(self) -> None:
        index = self._names.index(self._choice.value)
        clip = self._library.clips[index]
        frame = (round(self._time.value * clip.fps) + STEPS_PER_FRAME * self._playing.value) % len(clip.qpos)
        self._time.max = clip.seconds
        if self._playing.value:
            self._time.value = round(frame / clip.fps, 2)
        self.picture.show(clip.qpos[frame], self._library.boxes[index], Prompt())
