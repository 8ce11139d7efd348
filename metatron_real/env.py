"""`Metatron/G1-Real-v0`."""

from __future__ import annotations

import atexit
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from metatron_envs.actions import ActionPath
from metatron_envs.arrays import NUMPY
from metatron_envs.checks import check_flag, check_number
from metatron_envs.interface import spaces
from metatron_envs.physics.scene import Scene, checked_scene
from metatron_envs.robots import G1
from metatron_envs.sensing.frame import SensorFrame
from metatron_envs.sensing.history import DEFAULT_LAGS
from metatron_envs.sensing.localization import Localization
from metatron_envs.skills import Recovering, Stand
from metatron_envs.skills.harness import SkillLike
from metatron_policy import Policy, load
from metatron_real.dds.network import check_network
from metatron_real.flight_log import new_folder
from metatron_real.guard import Mode, Report
from metatron_real.guard_process import GuardProcess
from metatron_real.preflight import failures
from metatron_real.safety import Limits, SafetyStop
from metatron_real.senses import Senses

RELEASE = (
    "Does the robot hang from its gantry? Its own controller will be released, and its joints will move."
)
BALANCE = "Are its feet flat on the floor, with the gantry still holding it? The policy will take over."
START = "Is the gantry slack, and the floor clear? The episode will start."
TAKE_WEIGHT = "Does the gantry hold its whole weight? The robot will go limp."

Observation = dict[str, np.ndarray]


def ask_on_terminal(question: str) -> bool:
    try:
        return input(f"{question} Type yes: ").strip().lower() == "yes"
    except EOFError:
        return False


def _at_rest() -> SensorFrame:
    joints, still = NUMPY.floats([G1.default_joint_pos]), NUMPY.zeros(1, 3)
    return SensorFrame(joints, 0 * joints, 0 * joints, NUMPY.floats([[1, 0, 0, 0]]), still, still)


class RealEnv(gym.Env):
    """Making it runs the pre-flight, and sends nothing. Its reward is always 0."""

    def __init__(
        self,
        interface: str | None = None,
        domain: int = 0,
        skill: SkillLike = "stand",
        scene: Scene = (),
        seconds: float | None = None,
        localization: str | Localization = "onboard",
        history: Sequence[int] = DEFAULT_LAGS,
        sampling: bool = False,
        policy: str | Path | Policy = "g1",
        confirm: Callable[[str], bool] = ask_on_terminal,
        limits: Limits | None = None,
        log: str | Path = "flights",
    ) -> None:
        check_network(interface, domain)
        check_flag("sampling", sampling)
        if seconds is not None:
            check_number("seconds", seconds, G1.control_dt)
        if localization == "exact":
            raise ValueError('A robot has no exact localization; use "onboard", or a source of your own')
        self._senses = Senses(
            skill, scene=checked_scene(scene), localization=localization, lags=history, sampling=sampling
        )
        # A trial, so that a faulty skill shows before anything moves.
        trial = self._senses.begin(_at_rest(), NUMPY.zeros(1, G1.joint_count))
        self.observation_space, self.action_space = spaces(trial, G1)
        self.robot, self._path, self._confirm = G1, ActionPath(G1, "full", NUMPY), confirm
        self._steps = None if seconds is None else round(seconds / G1.control_dt)
        self._steps_left: float = 0
        self._grips: tuple[float, float] | None = None

        self._understudy = Senses(Recovering(Stand()))
        self._understudy.begin(_at_rest(), NUMPY.zeros(1, G1.joint_count))
        self._policy = policy if isinstance(policy, Policy) else load(policy)
        self.flight = new_folder(Path(log))
        """This run's flight log."""
        self._guard = GuardProcess(str(interface), domain, self._policy, limits or Limits(), self.flight)
        self._closed = False
        atexit.register(self._at_exit)
        if problems := failures(self._guard.ask("check")):
            self.close()
            raise SafetyStop(f"Pre-flight failed. {problems}")

    @property
    def report(self) -> Report:
        """The guard's latest word: its mode, and the robot's state."""
        return self._guard.last

    def _expect(self, mode: Mode, request: str) -> Report:
        report = self._guard.ask(request)
        if report.mode != mode or report.reason:
            raise SafetyStop(f"The robot is in mode {report.mode.name.lower()}: {report.reason}")
        return report

    def _confirmed(self, question: str) -> None:
        if self._confirm(question) is not True:
            raise PermissionError(f"The operator did not confirm: {question}")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict]:
        """Asks the operator before each move. The episode's origin is where the robot then stands."""
        super().reset(seed=seed)
        try:
            mode = self.hold().mode
            if mode in (Mode.IDLE, Mode.DAMPING):
                self._confirmed(RELEASE)
                mode = self._expect(Mode.RAMP, "engage").mode
            if mode == Mode.RAMP:
                self._confirmed(BALANCE)
                self._expect(Mode.HOLD, "balance")
            self._confirmed(START)
            self._expect(Mode.HOLD, "look")
        except KeyboardInterrupt:
            self.stop("Ctrl-C")
            raise
        self._steps_left = self._steps or np.inf
        self._seed = int(self.np_random.integers(2**62)) if seed is None else seed
        return self.rezero(), {}

    def rezero(self) -> Observation:
        """While it stands: make the robot's place and heading the origin, and start the skill again."""
        if not self._steps_left:
            raise gym.error.ResetNeeded("Call reset() first")
        report = self.report
        assert report.reading is not None and report.last_action is not None
        return self._senses.begin(report.reading.frame, report.last_action, self._seed)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Sends the action at once, and returns with the state of the next 20 ms."""
        if not self._steps_left:
            raise gym.error.ResetNeeded("Call reset() before step(); until then the robot holds a stand")
        try:
            checked = self._path.checked(action, ())
            report = self._guard.ask("act", checked.tobytes(), self._grips, rehearse=self._rehearse)
            if report.mode == Mode.DAMPING:
                raise SafetyStop(f"The robot is in damping: {report.reason}")
            observation = self._senses.advance(report.reading.frame, report.last_action)
        except BaseException as error:
            self.stop(_cause(error))
            raise
        self._steps_left -= 1
        ended, out_of_time = report.mode != Mode.EPISODE, not self._steps_left
        if ended or out_of_time:
            self.hold()
        return observation, 0.0, ended, out_of_time, {"reason": report.reason} if ended else {}

    def _rehearse(self, cue: Report) -> None:
        """Warms the caches, without touching the user's skill or localisation."""
        assert cue.reading is not None and cue.last_action is not None
        self._policy(self._understudy.advance(cue.reading.frame, cue.last_action))

    def grip(self, left: float, right: float) -> None:
        """From now on, close each Dex3 hand by this much, from 0 to 1."""
        for name, closure in (("left", left), ("right", right)):
            check_number(name, closure, 0, 1)
        self._grips = (float(left), float(right))

    def hold(self) -> Report:
        """End the episode now. The robot stands until the next."""
        self._steps_left = 0
        return self._guard.ask("hold")

    def stop(self, reason: str = "stop() was called") -> None:
        """Damping, at once. A standing robot falls."""
        self._steps_left = 0
        self._guard.stop(reason)

    def close(self) -> None:
        """Waits for the operator to take the robot's weight; but during an exception, damps at once."""
        self._finish(sys.exception())

    def _at_exit(self) -> None:
        self._finish(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None))

    def _finish(self, error: BaseException | None) -> None:
        if self._closed:
            return
        self._closed, keeps_standing = True, False
        atexit.unregister(self._at_exit)
        try:
            # Neither a refusal nor an orderly exit is a reason to drop the robot.
            if error is not None and not isinstance(error, PermissionError | SystemExit):
                self.stop(_cause(error))
            elif self._guard.process.poll() is None and self.hold().mode not in (Mode.IDLE, Mode.DAMPING):
                keeps_standing = self._confirm(TAKE_WEIGHT) is not True
                self._guard.ask("detach") if keeps_standing else self.stop("closed")
        finally:
            self._guard.close(wait=not keeps_standing)
        if keeps_standing:
            print(
                "The robot keeps standing. Take its weight, then press select on the remote.", file=sys.stderr
            )


def _cause(error: BaseException) -> str:
    return "Ctrl-C" if isinstance(error, KeyboardInterrupt) else f"{type(error).__name__}: {error}"
