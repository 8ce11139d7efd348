import dataclasses
import re
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from metatron_envs import Box, simulation
from metatron_envs.geometry import heading_quat, quat_heading, quat_multiply
from metatron_envs.robots import G1
from metatron_envs.skills import Crouch, For, InOrder, Reach, Recovering, Sit, Stand, StandUp, Steer
from metatron_real import Limits
from metatron_real.cli import main
from metatron_real.flight_log import STEPS, FlightLog
from metatron_real.guard import Mode
from metatron_real.inputs import Teleop, UnitreeRemote
from metatron_real.stand_in.process import StandIn

ROOT = Path(__file__).parents[2]


def from_start(start, place):
    gap = (complex(*place[:2]) - complex(*start["pelvis"][:2])) * np.exp(-1j * start["heading"])
    return np.array([gap.real, gap.imag, place[2]])


def test_one_sensor_stream_gives_the_same_observations_and_commands_over_dds_and_in_simulation(
    rig, policy, monkeypatch
):
    skill = Recovering(InOrder(For(1.5, Steer((0.6, 0.1), facing=0.5)), Crouch(height=0.65)))
    _, env = rig("--heading", "0", skill=skill, history=(1, 2, 3, 4, 8))
    observations, reports = [env.reset()[0]], [env.unwrapped.report]
    for _ in range(120):
        observations.append(env.step(policy(observations[-1]))[0])
        reports.append(env.unwrapped.report)

    frames = [report.reading.frame for report in reports]
    turn = heading_quat(-quat_heading(frames[0].quat_w))
    twin = gym.make(
        "Metatron/G1-Prompt-v0", skill=skill, localization="onboard", sensor_noise=False
    ).unwrapped
    stream = (dataclasses.replace(frame, quat_w=quat_multiply(turn, frame.quat_w)) for frame in frames)
    monkeypatch.setattr(simulation, "exact_frame", lambda world: next(stream))
    first = twin.task.start
    held = G1.default_joint_pos + reports[0].last_action * G1.per_joint("action_scale")
    monkeypatch.setattr(
        twin.task,
        "start",
        lambda episode: (start := first(episode))._replace(
            qpos=np.hstack([start.qpos[:, :7], held]).astype(np.float32)
        ),
    )
    simulated = [twin.reset(seed=0)[0]]
    for observation in observations[:-1]:
        assert policy(simulated[-1]) == pytest.approx(policy(observation), abs=1e-5)
        simulated.append(twin.step(policy(observation))[0])
    assert env.observation_space == twin.observation_space and env.action_space == twin.action_space
    for ours, theirs in zip(observations, simulated, strict=True):
        for key in ours:
            np.testing.assert_allclose(ours[key], theirs[key], atol=1e-5, err_msg=key)


def test_it_walks_and_reaches_through_delay_noise_and_drift_and_the_log_replays_it(
    rig, drive, tmp_path, capsys
):
    skill = InOrder(For(3, Steer((0.7, 0))), Reach((2.6, -0.3, 1.0)))
    faults = ("delay=0.015", "speed_noise=1.0", "yaw_drift=0.002", "command_gap=0.5")
    robot, env = rig("--heading", "2.0", "--fault", *faults, skill=skill)
    observation, start = env.reset()[0], robot()
    observation = drive(env, observation, 3)
    assert from_start(start, robot()["pelvis"])[:2] == pytest.approx([2.0, 0], abs=0.35)
    env.unwrapped.grip(1.0, 0.0)
    drive(env, observation, 6)
    end = robot()
    assert np.linalg.norm(from_start(start, end["right_hand"]) - (2.6, -0.3, 1.0)) < 0.2 and not end["fallen"]
    assert end["fingers"][0][3] == -1 and not any(end["fingers"][1]) and end["bad_crc"] == 0
    env.close()

    flight = env.unwrapped.flight
    whole = FlightLog.load(flight)
    assert (whole.steps["mode"] == Mode.EPISODE).sum() >= 449
    (flight / STEPS).write_bytes((flight / STEPS).read_bytes()[:-7])
    assert FlightLog.load(flight).steps.tobytes() == whole.steps[:-1].tobytes()
    assert (
        main(["log", str(flight), "--plot", str(tmp_path / "a.png"), "--clip", str(tmp_path / "a.npz")]) == 0
    )
    assert "p99_ms" in capsys.readouterr().out and (tmp_path / "a.png").stat().st_size > 10_000
    path = np.load(tmp_path / "a.npz")["qpos"][:, :2]
    assert np.linalg.norm(path[-1] - path[0]) == pytest.approx(2.3, abs=0.4)


def test_it_sits_and_stands_up(rig, drive):
    seat = Box((-0.5, 0, 0.19), (0.5, 0.6, 0.38))
    robot, env = rig(
        "--seat", "-0.5", "0", "0", "0.5", "0.6", "0.38", skill=InOrder(Sit(seat), StandUp(seat), Stand())
    )
    observation, lowest = env.reset()[0], 1
    for _ in range(20):
        observation = drive(env, observation, 0.5)
        lowest = min(lowest, robot()["pelvis"][2])
        assert not robot()["fallen"]
    assert 0.45 < lowest < 0.57 and robot()["torso"][2] > 0.75


def test_it_gets_up_after_a_fall_and_follows_the_remote(rig, drive):
    made = []
    teleop = Teleop(UnitreeRemote(lambda: made[0].unwrapped.report.reading.remote if made else None))
    robot, env = rig(skill=teleop)
    made.append(env)
    observation = drive(env, env.reset()[0], 0.5)
    # The policy rides out some shoves, and bounces up from others, so look all the while.
    heights = [robot("push 2000 0")["torso"][2]]
    while min(heights) > 0.4:
        assert len(heights) < 80, "it never fell"
        observation = drive(env, observation, 0.1)
        heights.append(robot("push 2000 0" if len(heights) % 20 == 0 else "status")["torso"][2])
    observation = drive(env, observation, 8)
    risen = robot("sticks 0 1 0")
    assert risen["torso"][2] > 0.75
    drive(env, observation, 2)
    assert from_start(risen, robot()["pelvis"])[0] > 1.2
    env.unwrapped.hold()
    time.sleep(2)
    assert robot()["torso"][2] > 0.75 and not robot()["fallen"]


def test_the_code_in_the_hardware_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("metatron_real.env.Limits", lambda: Limits(0.4, 0.5))
    guide, names = (ROOT / "docs" / "hardware.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(block, names)
    assert names["ended"] and len(list((tmp_path / "flights").iterdir())) == 1


def test_the_command_runs_a_skill_only_once_confirmed(tmp_path):
    command = [
        sys.executable,
        "-m",
        "metatron_real.cli",
        "run",
        "--interface",
        "lo",
        "--domain",
        "1",
        "--seconds",
        "0.2",
    ]
    with StandIn() as robot:
        refused = subprocess.run(command, input="no\n", cwd=tmp_path, capture_output=True, text=True)
        assert (
            refused.returncode == 2
            and "did not confirm" in refused.stderr
            and robot()["control"] == "built-in"
        )
        done = subprocess.run(
            [*command, "--input", "remote"], input="yes\n" * 4, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0 and done.stdout.count("Type yes") == 4, done.stderr
        assert robot()["control"] == "damping"
