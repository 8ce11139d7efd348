"""Times the DDS path against the stand-in, with the default limits. Run it on an idle machine.

python benchmarks/robot.py [--minutes 10] [loop] [faults]
"""

import argparse
import contextlib
import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import metatron_policy
from metatron_envs.skills import Recovering, Steer
from metatron_real.flight_log import FlightLog
from metatron_real.flight_report import timing
from metatron_real.guard import Mode
from metatron_real.stand_in.process import StandIn

POLICY = metatron_policy.load("g1")
FAULTS = (
    "press select",
    "fault silent=true",
    "fault frozen=true",
    "fault bad_crc=true",
    "fault nan=true",
    "fault motor_fault=1",
    "fault rival=true",
    "fault winding=121",
)
CALLER = """
import sys, gymnasium as gym, metatron_envs, metatron_policy
policy = metatron_policy.load("g1")
options = {"interface": "lo", "domain": 1, "confirm": lambda _: True, "log": sys.argv[1]}
with gym.make("Metatron/G1-Real-v0", **options) as env:
    observation, _ = env.reset()
    print(env.unwrapped._guard.process.pid, flush=True)
    while True:
        observation = env.step(policy(observation))[0]
"""


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def loop(minutes, folder):
    """The caller and the guard share one core; the stand-in has another."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[-1:])
    with StandIn() as robot:
        os.sched_setaffinity(0, cores[:1])
        steer = Steer((0.5, 0), facing=0.0)
        options = {"interface": "lo", "domain": 1, "confirm": robot.confirm, "policy": POLICY, "log": folder}
        with gym.make("Metatron/G1-Real-v0", skill=Recovering(steer), **options) as env:
            observation, memory, steps = env.reset()[0], [], round(minutes * 3000)
            gc.freeze()
            for step in range(steps):
                steer.facing = step / 200
                observation = env.step(POLICY(observation))[0]
                if step in (steps // 10, steps - 1):
                    memory.append([megabytes(pid) for pid in (os.getpid(), env.unwrapped._guard.process.pid)])
    os.sched_setaffinity(0, cores)
    log = FlightLog.load(env.unwrapped.flight)
    ages = 1000 * log.steps["age"][log.steps["mode"] == Mode.EPISODE]
    print(timing(log))
    print(f"From the stand-in's write: median {np.median(ages):.2f} ms, p99 {np.quantile(ages, 0.99):.2f} ms")
    print(f"MB of the caller and the guard, after a tenth and at the end: {np.round(memory, 1).tolist()}")
    print(f"Hottest winding: {log.steps['temperature'][..., 1].max()} C")


def faults(folder):
    injections = {command: lambda robot, *_, command=command: robot(command) for command in FAULTS}
    for name, number in (("stalled", signal.SIGSTOP), ("killed", signal.SIGKILL), ("Ctrl-C", signal.SIGINT)):
        injections[f"caller {name}"] = lambda _, caller, __, number=number: os.kill(caller, number)
    injections["guard killed"] = lambda _, __, guard: os.kill(guard, signal.SIGKILL)
    for name, inject in injections.items():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with StandIn() as robot, subprocess.Popen([sys.executable, "-c", CALLER, folder], **pipes) as caller:
            guard = int(caller.stdout.readline())
            time.sleep(0.3)
            assert robot()["control"] == "commanded"
            began = time.monotonic()
            inject(robot, caller.pid, guard)
            time.sleep(0.3)
            status = robot()
            with contextlib.suppress(ProcessLookupError):
                caller.send_signal(signal.SIGCONT)
            said = [line for line in caller.communicate()[1].splitlines() if "damping" in line]
        delay = 1000 * (status["control_changed_at"] - began)
        print(f"| {name} | {status['control']} after {delay:.0f} ms | {said[0]} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["loop", "faults"])
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "loop" in arguments.parts:
            loop(arguments.minutes, folder)
        if "faults" in arguments.parts:
            faults(folder)
