import ctypes
import os
import pty
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import PROMPT
from scipy.spatial.transform import Rotation

import metatron_policy
from metatron_envs import Box
from metatron_policy import runtime
from metatron_real import Limits
from metatron_real.cli import main
from metatron_real.inputs import Device, Headset, Keyboard, Pad, Teleop, Wish
from metatron_real.preflight import checkpoint_problem


def test_the_keyboard_nudges_halts_and_is_lost_with_its_terminal():
    ours, theirs = pty.openpty()

    def typed(keys):
        os.write(ours, keys)
        time.sleep(0.05)
        return keyboard.poll()

    with Keyboard(theirs) as keyboard:
        assert typed(b"wwwwwwwde") == Wish(1.0, -0.2, -0.2)
        assert typed(b"s").forward == 0.8 and typed(b" ") == Wish() and typed(b"w2") == Wish(mode="crouch")
        os.close(ours)
        assert keyboard.poll() is None


def test_a_virtual_pad_drives_and_can_be_unplugged():
    pad = Pad()
    sdl = ctypes.CDLL(
        str(next((Path(sys.modules["pygame"].__file__).parents[1] / "pygame.libs").glob("libSDL2-2*")))
    )
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    index = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)
    stick = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
    pad.poll()
    for axis, value in ((0, 2000), (1, -32768), (2, 32767)):
        sdl.SDL_JoystickSetVirtualAxis(stick, axis, value)
    sdl.SDL_JoystickSetVirtualButton(stick, 2, 1)
    assert pad.poll() == Wish(forward=1.0, left=0.0, turn=-1.0, mode="crouch")
    sdl.SDL_JoystickDetachVirtual(index)
    assert pad.poll() is None


class Pico:
    """A person who has turned a quarter to the left, and so faces the headset's -x."""

    def __init__(self):
        turned = Rotation.from_euler("y", np.pi / 2).as_quat().tolist()
        poses = {
            "headset": [0, 0, 0],
            "left_controller": [-0.3, -0.4, 0.2],
            "right_controller": [-0.3, -0.4, -0.2],
        }
        self.values = {f"{name}_pose": place + turned for name, place in poses.items()}
        self.values.update(left_axis=(0, 0), right_axis=(0, 0), time_stamp_ns=1)

    def __getattr__(self, name):
        return lambda: self.values.get(name.removeprefix("get_"), 0)


def test_the_headset_moves_the_hands_relatively_and_lets_go_when_it_freezes():
    pico, now = Pico(), [0.0]
    headset = Headset(pico, lambda: now[0])
    assert headset.poll().mode == "walk"
    pico.values["A_button"] = 1
    before = np.array(headset.poll().hands)
    pico.values.update(A_button=0, right_trigger=0.5)
    pico.values["left_controller_pose"][0] -= 0.1
    for name in ("headset", "left_controller", "right_controller"):
        pico.values[f"{name}_pose"][1] -= 0.2
    wish = headset.poll()
    assert wish.hands - before == pytest.approx(np.array([[0.07, 0, 0], [0, 0, 0]]), abs=1e-6)
    assert (wish.mode, wish.drop, wish.grips) == ("hands", pytest.approx(0.14), (0, 0.5))
    now[0] = 0.3
    assert headset.poll() is None
    pico.values["time_stamp_ns"] = 2
    assert headset.poll().hands is None
    pico.values["headset_pose"] = [0] * 7
    assert headset.poll() is None


class Script(Device):
    wish = Wish()

    def poll(self):
        return self.wish


def test_teleoperation_in_simulation_and_a_lost_device_means_a_stand(policy):
    device, seat = Script(), Box((0.5, 1.5, 0.19), (0.5, 0.6, 0.38), -np.pi / 2)
    env = gym.make(PROMPT, skill=Teleop(device, seat), scene=[seat], seconds=60, localization="exact")
    observation, _ = env.reset(seed=0)

    def after(seconds, wish):
        nonlocal observation
        device.wish = wish
        for _ in range(50 * seconds):
            observation, _, fell, *_ = env.step(policy(observation))
            assert not fell
        return env.unwrapped.simulation.world

    assert after(2, Wish(forward=0.8)).qpos[0, 0] > 1.1
    assert np.abs(after(2, None).qvel[0, :2]).max() < 0.1
    places = after(3, Wish(mode="hands", hands=((0.3, 0.2, 0.3), (0.2, -0.3, 0.0)), drop=0.15)).poses_w[
        0, :, 0
    ]
    assert places[1, 2] == pytest.approx(0.65, abs=0.04) and places[2, 2] == pytest.approx(0.95, abs=0.07)
    assert after(2, None).poses_w[0, 1, 0, 2] > 0.76
    assert after(2, Wish(turn=0.8)).poses_w[0, 0, 1, 1] > 0.8
    assert after(11, Wish(mode="sit")).qpos[0, 2] < 0.57
    assert after(1, None).qpos[0, 2] < 0.57
    assert after(4, Wish(mode="walk")).qpos[0, 2] > 0.72


@pytest.mark.parametrize("error", [0.0, 0.01, np.nan])
def test_an_engine_drives_only_if_it_agrees_with_onnx_runtime(monkeypatch, policy, error):
    monkeypatch.setitem(runtime.ENGINES, "tensorrt", lambda *_: lambda rows: policy._reference(rows) + error)
    if error == 0:
        observation = gym.make(PROMPT).reset(seed=0)[0]
        assert (metatron_policy.load("g1", runtime="tensorrt")(observation) == policy(observation)).all()
    else:
        with pytest.raises(ValueError, match="differs from ONNX Runtime"):
            metatron_policy.load("g1", runtime="tensorrt")


def test_a_missing_runtime_names_its_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cuda", None)
    assert main(["run", "--simulate", "--runtime", "tensorrt"]) == 2
    assert '".[tensorrt]"' in capsys.readouterr().err


@pytest.mark.parametrize(("key", "words"), [("joint_names", "joint order"), ("kp", "other kp")])
def test_a_checkpoint_with_other_joints_or_gains_is_refused(key, words):
    policy = metatron_policy.load("g1")
    assert checkpoint_problem(policy) is None
    policy.metadata[key] = policy.metadata[key][::-1]
    assert words in checkpoint_problem(policy)


def test_limits_cannot_pass_the_makers():
    with pytest.raises(ValueError, match="stop_temperature"):
        Limits(stop_temperature=(85, 150))
