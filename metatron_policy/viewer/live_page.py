"""The page that drives a policy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from metatron_envs.robots import G1, KEY_BODIES
from metatron_policy import Policy
from metatron_policy.viewer.page import STEPS_PER_FRAME, Page
from metatron_policy.viewer.picture import ROOT
from metatron_policy.viewer.session import FILE, FURNITURE, SKILLS, STYLES, Session
from metatron_policy.workbench.trials import label

# The camera has W, A, S, D, Q and E.
_SLIDERS = {
    "Forward, m/s": (-0.8, 1.6, "IK"),
    "Left, m/s": (-0.6, 0.6, "JL"),
    "Turn, rad/s": (-1.6, 1.6, "UO"),
}
_NOTCH = 0.2


class LivePage(Page):
    def __init__(self, port: int, session: Session, policies: Mapping[str, Policy]) -> None:
        super().__init__(port)
        gui, self.session = self.gui, session
        # Text fields, unlike Markdown, show a user's words as they are.
        self._status = gui.add_text("State", "", disabled=True)
        self._error = gui.add_text("Error", "", multiline=True, visible=False)
        skills = (FILE, *SKILLS) if session.skill_file else SKILLS
        self._skill = self._dropdown("Skill", skills, lambda name: session.choose(skill=name))
        self._shown_skill = session.skill
        self._scenario = gui.add_slider("Scenario", 0, 1, 1, 0, visible=session.skill_file is not None)
        self._scenario.on_update(self.later(self._change_scenario))
        self._dropdown("Style", STYLES, lambda name: session.choose("steer", name))
        self._dropdown("Checkpoint", tuple(policies), lambda name: setattr(session, "policy", policies[name]))
        self._add_steering()
        with gui.add_folder("Disturb"):
            force, bearing = (
                gui.add_slider("Force, N", 0, 1500, 50, 400),
                gui.add_slider("Bearing", -180, 180, 15, 90),
            )
            self._button("Push", lambda: session.push(force.value, bearing.value), "P")
            for kind in FURNITURE:
                self._button(f"Place a {kind}", functools.partial(session.place, kind))
            self._button("Resample the latent", session.resample)
            self._button("Zero the latent", lambda: session.resample(0.0))
        self._button("Let go of the targets", lambda: session.drag.handles.clear())
        self._button("Reset", session.reset, "R")
        self._handles = {name: self._handle(name) for name in KEY_BODIES}

    def _dropdown(self, title: str, options: tuple[str, ...], chosen: Callable[[str], Any]) -> Any:
        dropdown = self.gui.add_dropdown(title, options)
        dropdown.on_update(lambda event: self.later(functools.partial(chosen, dropdown.value))(event))
        return dropdown

    def _button(self, title: str, work: Callable[[], Any], key: Any = None) -> None:
        self.gui.add_button(f"{title} ({key})" if key else title).on_click(self.later(work))
        if key:
            self.gui.add_command(title, hotkey=key).on_trigger(self.later(work))

    def _add_steering(self) -> None:
        def nudge(slider: Any, change: float) -> None:
            slider.value = round(float(np.clip(slider.value + change, slider.min, slider.max)), 1)

        def halt() -> None:
            for slider in self._sliders:
                slider.value = 0.0

        self._sliders: list[Any] = []
        with self.gui.add_folder("Steer"):
            for title, (low, high, keys) in _SLIDERS.items():
                slider = self.gui.add_slider(f"{title} ({'/'.join(keys)})", low, high, 0.1, 0.0)
                self._sliders.append(slider)
                for key, word, change in zip(keys, ("more", "less"), (_NOTCH, -_NOTCH), strict=True):
                    command = self.gui.add_command(f"{title}: {word}", hotkey=key)
                    command.on_trigger(self.later(functools.partial(nudge, slider, change)))
            self._button("Halt", halt, "H")

    def _handle(self, name: str) -> Any:
        scene = self.server.scene
        handle = scene.add_transform_controls(
            f"{ROOT}/{name}", 0.22, disable_rotations=True, depth_test=False, visible=False
        )

        @handle.on_update
        def _(event: Any) -> None:
            place = np.array(handle.position, np.float32)
            self.later(lambda: self.session.drag.handles.update({name: place}))(event)

        return handle

    def _change_scenario(self) -> None:
        if self.session.bench is not None:
            self.session.scenario = min(self._scenario.value, len(self.session.bench.grid) - 1)
            self.session.choose(FILE)

    def frame(self) -> None:
        session, simulation = self.session, self.session.simulation
        session.reload()
        session.command = tuple(slider.value for slider in self._sliders)  # type: ignore[assignment]
        for _ in range(STEPS_PER_FRAME):
            session.step()
        dragging, world = session.skill == "drag targets", simulation.world
        self.picture.show(
            world.qpos[0], session.task.boxes[0], simulation.observer.prompt, follow=not dragging
        )
        for (name, handle), place in zip(self._handles.items(), self.picture.key_places, strict=True):
            handle.visible = dragging
            if dragging and name not in session.drag.handles:
                handle.position = place

        steps = int(simulation.episode.step[0])
        if steps % 10 < STEPS_PER_FRAME:
            what = (
                label(session.task.scenario)
                if session.skill == FILE
                else f"{np.hypot(*world.qvel[0, :2]):.1f} m/s"
            )
            self._status.value = f"{steps * G1.control_dt:.0f} s, {what}, load {self.busy:.0%}"
        if session.bench is not None:
            self._scenario.max = max(1, len(session.bench.grid) - 1)
        if self._shown_skill != session.skill:  # The control itself may hold a choice that is still queued.
            self._skill.value = self._shown_skill = session.skill
        if self._error.value != session.error:
            self._error.value, self._error.visible = session.error, bool(session.error)
