"""`metatron-real`."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

import tyro

from metatron_policy.cli.main import run_commands
from metatron_policy.cli.tables import print_table
from metatron_real.safety import Limits, SafetyStop
from metatron_real.settings import Driving, Seat, seat_box


@dataclasses.dataclass(frozen=True)
class Check:
    """Run the pre-flight. It sends no command to the motors."""

    interface: str
    """The network interface that leads to the robot; lo for the stand-in."""
    domain: int = 0
    """0 for the robot, 1 for the stand-in."""
    policy: str = "g1"

    def run(self) -> int:
        from metatron_policy import load
        from metatron_real.dds.link import Link
        from metatron_real.preflight import failures, preflight

        findings = preflight(Link(self.interface, self.domain), load(self.policy), Limits())
        print_table(("Check", "Finding"), [(name, problem or "passed") for name, problem in findings.items()])
        return 1 if failures(findings) else 0


@dataclasses.dataclass(frozen=True)
class Sim:
    """Be a stand-in G1 on the loopback interface. It takes commands on its input."""

    domain: int = 1
    fault: tuple[str, ...] = ()
    """Faults from the start, as name=value."""
    seat: Seat | None = None
    """Its centre's x and y, its heading in degrees, and its depth, width and height."""
    heading: float = 0.0
    """Of the robot, in radians."""
    released: bool = False
    """Begin in damping, as after L2+R2, rather than under the built-in controller."""
    seed: int = 0
    viewer: bool = False

    def run(self) -> None:
        from metatron_envs.physics.rendering import Display
        from metatron_policy.cli.scoring import parse_settings
        from metatron_real.stand_in import console
        from metatron_real.stand_in.body import Body
        from metatron_real.stand_in.faults import Faults
        from metatron_real.stand_in.firmware import Firmware

        faults, seat = Faults().changed(**parse_settings(list(self.fault))), seat_box(self.seat)
        body = Body(() if seat is None else (seat,), self.heading)
        display = Display(body.stage, (640, 480))
        draw = (lambda: display.draw(body.data.qpos, window=True)) if self.viewer else None
        firmware = Firmware(body, self.domain, faults, self.seed)
        if self.released:
            firmware.release()
        console.run(firmware, draw)


@dataclasses.dataclass(frozen=True)
class Run(Driving):
    """Run a skill, or drive by hand: on the robot, or with --simulate in a window."""

    def run(self) -> None:
        from metatron_real.driving import drive

        drive(self)


@dataclasses.dataclass(frozen=True)
class Log:
    """Show a flight log's events and timing, and plot or replay it."""

    folder: tyro.conf.Positional[Path]
    plot: Path | None = None
    """Write plots to this picture."""
    video: Path | None = None
    """Replay it as a film."""
    clip: Path | None = None
    """Write the motion as a clip."""

    def run(self) -> None:
        from metatron_envs.motions.flights import FlightLog, as_clip
        from metatron_envs.motions.pictures import film_frames
        from metatron_policy.video import FILM_FPS, write_video
        from metatron_real.flight_report import save_plots, timing

        log = FlightLog.load(self.folder)
        print_table(
            ("Seconds", "Event"), [(f"{event['seconds']:.2f}", event["text"]) for event in log.events]
        )
        print_table(("In episodes", ""), [(name, f"{value:g}") for name, value in timing(log).items()])
        if self.plot:
            save_plots(log, self.plot)
        if self.clip:
            as_clip(log).save(self.clip)
        if self.video:
            write_video(self.video, film_frames([as_clip(log)], FILM_FPS))


def main(arguments: Sequence[str] | None = None) -> int:
    commands = {"check": Check, "sim": Sim, "run": Run, "log": Log}
    return run_commands(
        "metatron-real", "The physical G1, and its stand-in.", commands, arguments, SafetyStop
    )


if __name__ == "__main__":
    sys.exit(main())
