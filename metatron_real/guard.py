"""The only writer to the motors. In a process of its own, it outlives a caller that stalls or dies."""

from __future__ import annotations

import dataclasses
import enum
import math
import pickle
import select
import time
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from metatron_envs.actions import ActionPath
from metatron_envs.arrays import NUMPY
from metatron_envs.robots import G1
from metatron_policy import Policy
from metatron_real.dds.link import Link
from metatron_real.dds.readings import Reading
from metatron_real.dds.wire import low_command
from metatron_real.flight_log import FlightRecorder
from metatron_real.keeper import RESTING_SECONDS, Keeper
from metatron_real.preflight import failures, preflight, rival_problem
from metatron_real.safety import Limits, fault_in, too_hot

RAMP_SECONDS, BLEND_SECONDS = 2.0, 1.5
_REHEARSAL_LEAD = 0.0025
_STATE_WAIT, _LAST_DAMPING_SECONDS, _REMOTE_LOST_SECONDS, _WARNING_SECONDS = 0.005, 0.5, 3.0, 10.0


class Mode(enum.IntEnum):
    """Flight logs store these numbers."""

    IDLE = 0
    RAMP = 1
    BLEND = 2
    HOLD = 3
    EPISODE = 4
    REST = 5
    DAMPING = 6


@dataclasses.dataclass(frozen=True)
class Report:
    """The answer to every request."""

    mode: Mode
    reason: str
    """Why the guard is in this mode, if the caller did not ask for it."""
    reading: Reading | None = None
    last_action: np.ndarray | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # As bytes: arrays and enums are slow to pickle, and this is sent while the motors wait.
        action = None if self.last_action is None else self.last_action.tobytes()
        return _report, (int(self.mode), self.reason, self.reading, action)


class Cue(NamedTuple):
    """Sent ahead of an answer, for the caller to practise on."""

    report: Report


def _report(mode: int, reason: str, reading: Reading | None, action: bytes | None) -> Report:
    return Report(
        Mode(mode), reason, reading, None if action is None else np.frombuffer(action, np.float32)[None]
    )


class Guard:
    def __init__(self, link: Link, caller: Connection, policy: Policy, limits: Limits, log: FlightRecorder):
        self._link, self._policy, self._limits, self._log = link, policy, limits, log
        self._caller: Connection | None = caller
        self._path, self._keeper = ActionPath(G1, "full", NUMPY), Keeper(policy)
        self._gains, self._nominal = (
            (G1.per_joint("kp"), G1.per_joint("kd")),
            NUMPY.floats(G1.default_joint_pos),
        )
        self._targets = self._nominal[None]
        self._mode, self._reason, self._since = Mode.IDLE, "", 0.0
        self._answer_at: float | None = None
        self._acted_at = self._remote_at = self._warned_at = -math.inf
        self._unanswered: Reading | None = None
        self._grips: tuple[float, float] | None = None
        self._detached = False

    def run(self) -> None:
        tick = time.monotonic()
        try:
            while self._caller is not None or self._mode != Mode.IDLE:
                if (
                    self._caller is None
                    and self._mode == Mode.DAMPING
                    and self._age() > _LAST_DAMPING_SECONDS
                ):
                    break
                self._serve(tick - _REHEARSAL_LEAD)
                inspected = self._mode == Mode.EPISODE and self._answer_at == 0 and self._rehearse()
                self._serve(tick)
                if self._mode != Mode.IDLE:
                    self._tick(inspected)
                self._answer()
                # After a hitch, ticks are skipped rather than crowded together.
                tick = max(tick + G1.control_dt, time.monotonic() + G1.control_dt / 4)
        except BaseException as error:
            self.stop(f"the guard failed: {error!r}")
            while self._mode == Mode.DAMPING and self._age() < _LAST_DAMPING_SECONDS:
                self._damp()
                time.sleep(G1.control_dt)
            raise

    def _age(self) -> float:
        return time.monotonic() - self._since

    def _enter(self, mode: Mode, reason: str = "") -> None:
        self._mode, self._reason, self._since = mode, reason, time.monotonic()
        self._log.event(f"{mode.name.lower()}: {reason}" if reason else mode.name.lower(), loud=bool(reason))
        if mode in (Mode.HOLD, Mode.REST):
            self._keeper.take_over("stand" if mode == Mode.HOLD else "rest")

    def stop(self, reason: str) -> None:
        """Damping. A robot that was never taken over is left to its own controller."""
        if self._mode not in (Mode.IDLE, Mode.DAMPING):
            self._damp()
            self._enter(Mode.DAMPING, reason)

    def _damp(self) -> None:
        self._link.damp(self._mode_machine, G1.joint_count)

    # What the caller asks

    def _serve(self, until: float) -> None:
        while (now := time.monotonic()) < until:
            stall = self._acted_at + self._limits.stall_seconds if self._mode == Mode.EPISODE else math.inf
            try:
                if self._caller is None:
                    time.sleep(until - now)
                elif select.select([self._caller], [], [], max(0.0, min(until, stall) - now))[0]:
                    request, *arguments = self._caller.recv()
                    self._answer_at = 0.0
                    getattr(self, f"_on_{request}")(*arguments)
                elif time.monotonic() >= stall:
                    self.stop(f"the caller stalled: no action for {self._limits.stall_seconds:g} s")
            except (EOFError, ConnectionResetError):
                self._caller = None
                if not self._detached:
                    self.stop("the caller's process ended")

    def _answer(self) -> None:
        if self._caller is None or self._answer_at is None:
            return
        if time.monotonic() >= self._answer_at or self._mode == Mode.DAMPING:
            self._answer_at = None
            self._tell(self._report(self._link.latest))

    def _report(self, reading: Reading | None) -> Report:
        return Report(self._mode, self._reason, reading, NUMPY.floats(self._path.in_scales(self._targets)))

    def _tell(self, answer: Any) -> None:
        assert self._caller is not None
        try:
            self._caller.send_bytes(pickle.dumps(answer))
        except BrokenPipeError:
            self.stop("the caller's process ended")

    def _on_check(self) -> None:
        self._answer_at = None
        findings = preflight(self._link, self._policy, self._limits)
        self._log.event(f"pre-flight: {failures(findings) or 'passed'}")
        self._tell(findings)

    def _on_engage(self) -> None:
        link = self._link
        try:
            self._reason = failures(preflight(link, self._policy, self._limits))
            if not self._reason:
                link.release_built_in()
                self._reason = rival_problem(link) or ""
        except ConnectionError as error:
            self._reason = str(error)
        reading = None if self._reason else link.read(self._limits.stale_seconds)
        if reading is None:
            self._reason = self._reason or "the robot fell silent"
            return
        self._mode_machine, self._remote_at = reading.mode_machine, reading.arrived
        self._targets = self._first_pose = reading.frame.joint_pos
        self._enter(Mode.RAMP)
        self._answer_at = self._since + RAMP_SECONDS

    def _on_balance(self) -> None:
        if self._mode == Mode.RAMP:
            self._keeper.forget()
            self._enter(Mode.BLEND)
            self._answer_at = self._since + BLEND_SECONDS + 2 * G1.control_dt

    def _on_look(self) -> None:
        """Only the answer is wanted. It is also how an episode is readied."""
        self._reason = "" if self._mode == Mode.HOLD else self._reason

    def _on_act(self, action: bytes, grips: tuple[float, float] | None) -> None:
        if self._mode == Mode.HOLD and not self._reason:
            self._enter(Mode.EPISODE)
        if self._mode == Mode.EPISODE:
            assert self._link.latest is not None
            self._acted_at, self._grips = time.monotonic(), grips
            before = self._targets
            self._move(self._path.wanted(np.frombuffer(action, np.float32)), self._link.latest)
            self._after_command(before)

    def _on_hold(self) -> None:
        if self._mode == Mode.EPISODE:
            self._enter(Mode.HOLD)

    def _on_stop(self, reason: str) -> None:
        self.stop(reason)

    def _on_detach(self) -> None:
        self._detached = True

    # Fifty times a second

    def _rehearse(self) -> bool:
        """After 18 ms of sleep the caches are cold, and a step takes four times as long. So warm them.

        Returns whether a state was inspected.
        """
        if (reading := self._link.read(0.0)) is not None:
            self._inspect(reading)
        if reading is not None and self._mode == Mode.EPISODE:
            low_command(
                0,
                self._path.limited(self._path.wanted(0 * self._nominal), self._targets, reading.frame)[0],
                *self._gains,
            )
            self._tell(Cue(self._report(reading)))
        return reading is not None

    def _tick(self, inspected: bool) -> None:
        if self._unanswered is not None:
            self._after_command(self._targets, late=True)
        reading = self._link.read(_STATE_WAIT)
        # If the checks ran a moment ago, all that cannot wait is that no NaN reaches the policy.
        sound = inspected and reading is not None and math.isfinite(reading.motors["q"].sum())
        if not sound and self._mode != Mode.DAMPING:
            self._inspect(reading)
        if self._mode == Mode.DAMPING:
            self._damp()
        if reading is None:
            # The caller waits for fresh state, so this silence is not its stall.
            if self._mode == Mode.EPISODE and self._answer_at is not None:
                self._answer_at, self._acted_at = math.inf, time.monotonic()
            return
        if self._answer_at == math.inf:
            self._answer_at = 0.0
        if self._mode == Mode.EPISODE:
            self._unanswered = reading
            return
        if self._mode != Mode.DAMPING:
            self._move(self._own_targets(reading), reading)
        self._record(reading)

    def _own_targets(self, reading: Reading) -> np.ndarray:
        if self._mode == Mode.RAMP:
            share = min(1.0, self._age() / RAMP_SECONDS)
            return self._first_pose + (self._nominal - self._first_pose) * share * share * (3 - 2 * share)
        self._keeper.watch(reading.frame, self._path.in_scales(self._targets))
        share = min(1.0, self._age() / BLEND_SECONDS) if self._mode == Mode.BLEND else 1.0
        if self._mode == Mode.BLEND and share == 1:
            self._enter(Mode.HOLD)
        return self._path.wanted(share * self._keeper.action())

    def _move(self, wanted: np.ndarray, reading: Reading) -> None:
        if not np.isfinite(wanted).all():
            self.stop("the action holds NaN")
            return
        self._targets = self._path.limited(wanted, self._targets, reading.frame)
        self._link.command(self._mode_machine, self._targets[0], *self._gains)

    def _after_command(self, earlier_targets: np.ndarray, late: bool = False) -> None:
        """The part of an episode's step that can wait until the command has gone."""
        reading, self._unanswered = self._unanswered, None
        if reading is not None:
            self._record(reading, late)
            self._keeper.watch(reading.frame, self._path.in_scales(earlier_targets))
        if self._grips is not None:
            self._link.grip(self._grips)

    def _record(self, reading: Reading, late: bool = False) -> None:
        self._log.step(reading, self._mode, self._targets[0], late)

    def _inspect(self, reading: Reading | None) -> None:
        link, limits, now = self._link, self._limits, time.monotonic()
        assert link.latest is not None
        if now - link.latest.arrived > limits.stale_seconds:
            self.stop(f"stale state: none for {limits.stale_seconds:g} s; {link.corrupt} failed their CRC")
        elif link.has_rival():
            self.stop("another program is writing to rt/lowcmd")
        elif reading is None:
            return
        elif fault := fault_in(reading, limits):
            self.stop(fault)
        elif reading.mode_machine != self._mode_machine:
            self.stop(f"mode_machine changed from {self._mode_machine} to {reading.mode_machine}")
        else:
            self._take_care(reading, now)

    def _take_care(self, reading: Reading, now: float) -> None:
        """What calls for a warning, a stand or a rest, rather than for damping at once."""
        limits, charge = self._limits, self._link.battery()
        if heat := too_hot(reading, limits.warn_temperature):
            if now - self._warned_at > _WARNING_SECONDS:
                self._warned_at = now
                self._log.event(f"warning: {heat}", loud=True)
            heat = too_hot(reading, limits.rest_temperature)
        weary = heat or (
            charge is not None and charge < limits.least_battery / 2 and f"the battery is at {charge}%"
        )
        if self._mode == Mode.REST:
            if self._age() > RESTING_SECONDS:
                self.stop(f"came to rest, since {self._reason}")
        elif weary and self._mode in (Mode.HOLD, Mode.EPISODE):
            self._enter(Mode.REST, weary)
        elif weary:
            self.stop(weary)
        if reading.record["wireless_remote"].any():
            self._remote_at = now
        elif now - self._remote_at > _REMOTE_LOST_SECONDS and self._mode == Mode.EPISODE:
            self._enter(Mode.HOLD, "the remote is off, and it carries the stop button")
