"""One robot that a person plays with. It knows nothing of the page."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from metatron_envs import Bench, Box, Score, Start, Step, Task
from metatron_envs.arrays import Array, Memory
from metatron_envs.episode import Episode
from metatron_envs.geometry import direction, quat_heading, to_complex
from metatron_envs.observer import LATENT_SIZE
from metatron_envs.options import Options
from metatron_envs.physics.scene import Scene, scene_rows
from metatron_envs.robots import G1
from metatron_envs.simulation import Simulation
from metatron_envs.skills import (
    Crawl,
    CrouchingJoystick,
    Free,
    InOrder,
    Joystick,
    Recovering,
    Rise,
    Roll,
    Sit,
    Sneak,
    Stand,
    StandUp,
)
from metatron_envs.skills.harness import SkillLike
from metatron_envs.tasks.bench import MOST_BOXES, Scenario
from metatron_envs.tasks.disturbances import pulse
from metatron_policy.evaluation import Actor
from metatron_policy.viewer.dragging import Drag
from metatron_policy.workbench.skill_file import explain, load_bench

FILE = "skill file"
SKILLS = ("steer", "drag targets", "sit", "roll", "be led", "no goal")
STYLES = ("walk", "crouch", "sneak", "crawl")
FURNITURE = {"seat": (0.45, 0.6, 0.38), "ledge": (1.2, 1.5, 0.12)}


class _Playground(Task):
    seconds, box_pool = 1e9, MOST_BOXES + 1
    scenario: Scenario = {}  # noqa: RUF012
    boxes = np.zeros((1, box_pool, 7), np.float32)
    push_w, pushed_at = np.zeros((1, 3), np.float32), 0

    def start_heading(self, episode: Episode) -> Array:
        return self.xp.zeros(1)

    def start(self, episode: Episode) -> Start:
        return super().start(episode)._replace(boxes=self.boxes)

    def inputs(self, episode: Episode, memory: Memory) -> dict[str, Array]:
        return {
            **{name: self.xp.floats([value]) for name, value in self.scenario.items()},
            "boxes": self.boxes[:, : max(1, int((self.boxes[0, :, 3] > 0).sum()))],
        }

    def force(self, episode: Episode, memory: Memory) -> Array:
        return pulse(self.push_w, episode.step - self.pushed_at, G1.control_dt)

    def score(self, step: Step, memory: Memory) -> Score:
        return Score({}, step.world.diverged, ~step.world.fallen)


class Session:
    def __init__(self, policy: Actor, skill_file: Path | None = None) -> None:
        self.policy, self.skill_file, self.task = policy, skill_file, _Playground()
        # One body in real time needs no compiling, which would delay the first picture.
        self.simulation = Simulation(G1, self.task, 1, Options(fuse=False))
        self.skill, self.style, self.drag = FILE if skill_file else SKILLS[0], STYLES[0], Drag()
        self.command = (0.0, 0.0, 0.0)
        """Forward and left in m/s, and turning in rad/s."""
        self.bench: Bench | None = None
        self.scenario, self.error, self._loading_error = 0, "", ""
        self._scene: Scene = ()
        self._placed: dict[str, Box] = {}
        self._latent, self._rng = np.zeros((1, LATENT_SIZE), np.float32), np.random.default_rng()
        self._saved_at: tuple[int, int] | None = None
        self._running = ""
        self.reset()
        self.reload()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """After an error in a skill, the robot stands, and `error` says where it was."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.error = explain(error, self.skill_file) if self.skill_file else str(error)
            self._run(Recovering(Stand()), "")

    def _run(self, skill: SkillLike, name: str) -> None:
        simulation, self._running = self.simulation, name
        simulation.observer.set_skill(skill)
        self._observation = simulation.set_state(simulation.world.qpos, simulation.world.qvel)

    def _make_skill(self) -> SkillLike:
        if self.skill == FILE:
            return Stand() if self.bench is None else self.bench.make()
        if self.skill == "sit" and "seat" not in self._placed:
            self._place("seat")
        self.drag, seat = Drag(), self._placed.get("seat")
        walks = (Joystick(lambda: self.command), CrouchingJoystick(lambda: self.command), Sneak(), Crawl())
        steering = walks[STYLES.index(self.style)]
        skills = {
            "steer": steering,
            "drag targets": self.drag,
            "roll": InOrder(Roll(), Stand()),
            "be led": Rise(),
            "no goal": Free(),
        }
        skill = Sit(seat) if self.skill == "sit" else skills[self.skill]
        self._steering, torso = steering, self.simulation.world.poses_w[0, 1, 0, 2]
        if self._running == "sit" and torso < 0.7:
            skill = InOrder(StandUp(seat), skill)
        return Recovering(skill)

    def choose(self, skill: str | None = None, style: str | None = None) -> None:
        """The robot goes on from where it is. A skill file starts from the beginning."""
        self.skill, self.style, self.error = skill or self.skill, style or self.style, ""
        if self.skill == FILE:
            self.reset()
            return
        with self._guarded():
            self._run(self._make_skill(), self.skill)

    def reset(self) -> None:
        simulation, self.error = self.simulation, self._loading_error
        self._placed, self._scene, self.task.push_w, self._running = {}, (), 0 * self.task.push_w, ""
        simulation.observer.set_skill(Stand())
        with self._guarded():
            if self.skill == FILE and self.bench is not None:
                self.task.scenario = self.bench.grid[self.scenario]
                self._scene = self.bench.scene_of(self.task.scenario)
            self._furnish()
            simulation.reset(simulation.everyone)
            self._run(self._make_skill(), self.skill)

    def reload(self) -> bool:
        """Reads the skill file again if it has been saved since, and says whether it was."""
        try:
            stat = self.skill_file.stat() if self.skill_file else None
        except FileNotFoundError:  # Editors save by replacing the file.
            return False
        if self.skill_file is None or stat is None or (stat.st_mtime_ns, stat.st_size) == self._saved_at:
            return False
        self._saved_at = (stat.st_mtime_ns, stat.st_size)
        try:
            self.bench, self._loading_error = load_bench(self.skill_file), ""
        except (ValueError, OSError) as error:
            self.error = self._loading_error = str(error)
            return True
        self.scenario = min(self.scenario, len(self.bench.grid) - 1)
        self.choose(FILE)
        return True

    @property
    def heading(self) -> float:
        return float(quat_heading(self.simulation.world.qpos[0, 3:7]))

    def _furnish(self) -> None:
        self.task.boxes = scene_rows((*self._scene, *self._placed.values()), self.task.box_pool)[None]
        self.simulation.backend.furnish(self.simulation.everyone, self.task.boxes)

    def _place(self, kind: str) -> None:
        size = FURNITURE[kind]
        centre = to_complex(self.simulation.world.qpos[0]) + (0.9 + size[0] / 2) * direction(
            np.array(self.heading)
        )
        self._placed = {kind: Box((centre.real, centre.imag, size[2] / 2), size, self.heading + math.pi)}
        self._furnish()

    def place(self, kind: str) -> None:
        """Put a seat or a ledge ahead of the robot, in place of the last one."""
        self._place(kind)
        if self.skill == "sit":
            self._running = ""
            self.choose("sit" if kind == "seat" else "steer")

    def push(self, newtons: float, degrees: float) -> None:
        force = newtons * direction(np.array(self.heading + math.radians(degrees)))
        self.task.push_w = np.array([[force.real, force.imag, 0]], np.float32)
        self.task.pushed_at = int(self.simulation.episode.step[0])

    def resample(self, scale: float = 1.0) -> None:
        self._latent = (scale * self._rng.normal(size=self._latent.shape)).astype(np.float32)

    def step(self) -> None:
        simulation = self.simulation
        if self._running == "steer" and isinstance(self._steering, Sneak | Crawl):
            self._steering.speed = float(np.clip(self.command[0], 0, 0.3 if self.style == "crawl" else 0.6))
        with self._guarded():
            step = simulation.step(self.policy({**self._observation, "latent_noise": self._latent}))
            self._observation = step.observation
        over = (
            self._running == FILE
            and self.bench
            and simulation.episode.step[0] * G1.control_dt > self.bench.seconds
        )
        if over or simulation.world.diverged[0]:
            self.reset()
