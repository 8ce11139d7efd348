import dataclasses
import os
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest

from metatron_real import SafetyStop
from metatron_real.cli import main
from metatron_real.env import BALANCE, RELEASE, START, TAKE_WEIGHT
from metatron_real.flight_log import FlightLog
from metatron_real.guard import Mode
from metatron_real.stand_in.faults import Faults
from metatron_real.stand_in.process import StandIn

REAL = "Metatron/G1-Real-v0"


def test_the_interface_must_be_named():
    with pytest.raises(ValueError, match="Name the network interface"):
        gym.make(REAL)
    with pytest.raises(ValueError, match="Unknown interface"):
        gym.make(REAL, interface="no-such-interface", domain=1)


def test_the_preflight_names_each_problem_and_sends_nothing(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    problems = {
        "mode_machine=6": "lacks waist_roll_joint, waist_pitch_joint",
        "mode_machine=4": "left_wrist_pitch_joint",
        "mode_machine=15": "other hip pitch gears",
        "xyzw=true": "w, x, y, z",
        "battery=12": "12%",
        "remote_off=true": "remote is off",
        "switcher=busy": "is busy",
        "motor_fault=1": "left_knee_joint reports a motor fault: overcurrent",
        "bad_crc=true": "failed their CRC",
        "silent=true": "fresh states",
        "winding=90": "left_ankle_roll_joint is at 90 C",
    }
    sound = " ".join(f"{name}={value}" for name, value in dataclasses.asdict(Faults()).items())
    check = ["check", "--interface", "lo", "--domain", "1"]
    with StandIn("--heading", "2.5") as robot:
        assert main(check) == 0
        assert main([*check, "--policy", "g1-tracker"]) == 1 and "takes no prompts" in capsys.readouterr().out
        for fault, words in problems.items():
            robot(f"fault {sound} {fault}")
            assert main(check) == 1 and words in capsys.readouterr().out, fault
        assert robot()["control"] == "built-in" and robot()["wrong_mode_machine"] == 0


RELINKING = """
import gc, time
from metatron_real.dds.link import Link
from metatron_real.dds.network import Network, Reader
network = Network("lo", 1)
states = Reader(network, "rt/lowstate", "LowState_")
assert states.take(5)
battery = Reader(network, "rt/lf/bmsstate", "BmsState_")
assert battery.take(5)
del states
gc.collect()
time.sleep(1.5)
assert Link("lo", 1).built_in_mode()
"""


def test_a_process_can_link_again_after_a_reader_was_collected():
    # Freed memory is overwritten, so that any use of it crashes.
    poisoned = {**os.environ, "MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    with StandIn():
        assert subprocess.run([sys.executable, "-c", RELINKING], env=poisoned, timeout=120).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--fault", "switcher=absent"), "switcher"),
        (("--fault", "switcher=slow"), "switcher timed out"),
        (("--released", "--fault", "rival=true"), "another program"),
    ],
)
def test_making_the_environment_runs_the_preflight(rig, arguments, words):
    with pytest.raises(SafetyStop, match=words):
        rig(*arguments)


def test_nothing_moves_unconfirmed_and_no_ending_drops_the_robot(rig, drive, until):
    asked, refused = [], {RELEASE}

    def confirm(question):
        asked.append(question)
        return question not in refused and robot.confirm(question)

    robot, env = rig(confirm=confirm, seconds=1.0)
    with pytest.raises(PermissionError):
        env.reset()
    assert robot()["control"] == "built-in"
    refused = {TAKE_WEIGHT}
    observation = drive(env, env.reset()[0], 1.0)
    assert asked == [RELEASE, RELEASE, BALANCE, START]
    with pytest.raises(gym.error.ResetNeeded):
        drive(env, observation, 0.02)
    time.sleep(1.5)
    drive(env, env.reset()[0], 0.2)
    env.close()
    time.sleep(1.5)
    assert asked[4:] == [START, TAKE_WEIGHT]
    assert robot()["control"] == "commanded" and robot()["torso"][2] > 0.75
    robot("press select")
    until(lambda: robot()["control"] == "damping" and env.unwrapped._guard.process.poll() is not None)


FAULTS = [
    ("press select", "press", "stop button"),
    ("fault silent=true", "fault silent=false", "stale state"),
    ("fault frozen=true", "fault frozen=false", "stale state"),
    ("fault nan=true", "fault nan=false", "NaN"),
    ("fault motor_fault=0x400", "fault motor_fault=0", "encoder fault"),
    ("fault rival=true", "fault rival=false", "another program"),
    ("fault winding=121", "status", "left_ankle_roll_joint"),
]


def test_each_fault_ends_in_damping_and_the_robot_can_be_started_again(rig, drive, until):
    robot, env = rig(confirm=lambda question: True)
    for fault, cure, words in FAULTS:
        observation = drive(env, env.reset()[0], 0.1)
        robot(fault)
        with pytest.raises(SafetyStop, match=words):
            drive(env, observation, 2.0)
        until(lambda: robot()["control"] == "damping")
        robot(cure)
        time.sleep(0.3)
    with pytest.raises(SafetyStop, match="left_ankle_roll_joint"):
        env.reset()


def test_a_robot_that_cuts_its_power_ends_the_episode(rig, drive):
    robot, env = rig(confirm=lambda question: True)
    observation = drive(env, env.reset()[0], 0.1)
    robot("fault surge=1")
    with pytest.raises(SafetyStop, match="stale state"):
        drive(env, observation, 2.0)
    assert robot()["control"] == "off"


def test_a_faulty_caller_ends_in_damping(rig, drive, until):
    robot, env = rig(confirm=lambda question: True)
    env.reset()
    with pytest.raises(ValueError, match="NaN"):
        env.step(np.full(29, np.nan))
    until(lambda: robot()["control"] == "damping")

    observation = drive(env, env.reset()[0], 0.1)
    until(lambda: robot()["control"] == "damping")
    with pytest.raises(SafetyStop, match="stalled"):
        drive(env, observation, 0.1)

    observation = drive(env, env.reset()[0], 0.1)
    env.unwrapped._guard.process.kill()
    until(lambda: robot()["control"] == "damping")
    with pytest.raises(SafetyStop, match="guard"):
        drive(env, observation, 0.1)
    assert robot()["control"] == "damping"


CALLER = """
import sys, time
import gymnasium as gym, metatron_envs
env = gym.make("Metatron/G1-Real-v0", interface="lo", domain=1, confirm=lambda _: True, log=sys.argv[1])
env.reset()
print("standing", flush=True)
raise RuntimeError(input())
"""


@pytest.mark.parametrize(
    ("ending", "words"),
    [(signal.SIGKILL, "process ended"), (signal.SIGINT, "Ctrl-C"), (None, "RuntimeError: oops")],
)
def test_the_callers_end_is_damping_and_the_log_says_why(tmp_path, until, ending, words):
    with StandIn() as robot:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([sys.executable, "-c", CALLER, tmp_path], text=True, **pipes) as caller:
            assert caller.stdout.readline() == "standing\n" and robot()["control"] == "commanded"
            if ending:
                caller.send_signal(ending)
                caller.wait()
            caller.communicate("oops\n")
        until(lambda: robot()["control"] == "damping")
    log = FlightLog.load(next(tmp_path.iterdir()))
    assert words in log.events[-1]["text"] and log.steps["mode"][-1] == Mode.DAMPING


def test_a_lost_remote_means_a_stand_and_heat_means_a_warning_and_then_a_rest(rig, policy, until):
    def finish():
        observation, terminated = env.reset()[0], False
        while not terminated:
            observation, _, terminated, _, info = env.step(policy(observation))
        return info["reason"]

    robot, env = rig()
    robot("fault remote_off=true")
    with pytest.raises(SafetyStop, match="remote is off"):
        env.reset()
    robot("fault remote_off=false")
    env.reset()
    robot("fault remote_off=true winding=88")
    assert "remote is off" in finish() and robot()["torso"][2] > 0.75
    robot("fault remote_off=false")
    observation, _ = env.reset()
    robot("fault winding=101")
    until(lambda: env.step(policy(observation))[2])
    until(lambda: robot()["control"] == "damping")
    assert robot()["torso"][2] < 0.45, "it knelt first"
    events = " ".join(event["text"] for event in FlightLog.load(env.unwrapped.flight).events)
    assert "warning: the winding of left_ankle_roll_joint" in events and "came to rest" in events
