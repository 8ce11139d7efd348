import copy
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from helpers import PROMPT, STILL

from metatron_envs import Prompt
from metatron_envs.physics import opengl as opengl_module

pytestmark = pytest.mark.usefixtures("opengl")
SMALL = {"render_mode": "rgb_array", "render_size": (160, 120), "meshes": "skin", "skill": Prompt()}


def first_frame(**options):
    with gym.make(PROMPT, **{**SMALL, **options}) as env:
        env.reset(seed=0)
        return env.render()


def test_frames_follow_the_robot_and_survive_a_copy():
    with gym.make(PROMPT, **SMALL) as env:
        env.reset(seed=0)
        standing = env.render()
        for _ in range(60):
            env.step(STILL)
        assert standing.shape == (120, 160, 3) and standing.dtype == np.uint8
        assert (env.render() != standing).mean() > 0.02
        with copy.deepcopy(env) as twin:
            np.testing.assert_array_equal(twin.render(), env.render())


def test_the_prompt_is_drawn():
    assert (first_frame(skill=Prompt.target("left_hand", (0.5, 0.3, 1.0))) != first_frame()).any()


def test_a_vector_env_gives_a_frame_for_each_body():
    envs = gym.make_vec(PROMPT, 2, **SMALL)
    envs.reset(seed=0)
    first, second = envs.render()
    envs.close()
    assert (first != second).any()
    np.testing.assert_array_equal(first, first_frame())


def test_real_meshes_replace_the_skin(shared, tmp_path):
    changed = (first_frame(meshes=shared / "robots/g1") != first_frame()).any(-1).mean()
    assert 0.01 < changed < 0.3
    with pytest.raises(FileNotFoundError, match="no STL file for pelvis"):
        first_frame(meshes=tmp_path)


def test_without_a_library_or_a_screen_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(opengl_module.ctypes.util, "find_library", lambda name: None)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(opengl_module.RenderingUnavailable, match="libosmesa6"):
        first_frame()
    with pytest.raises(opengl_module.RenderingUnavailable, match="needs a screen"):
        first_frame(render_mode="human")


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb")
def test_human_mode_opens_a_window():
    code = f"""
import gymnasium as gym, metatron_envs
with gym.make({PROMPT!r}, render_mode="human") as env:
    env.reset()
    for _ in range(5):
        env.step(env.action_space.sample())
    assert env.unwrapped._display._viewer.is_running()
"""
    command = ["xvfb-run", "--auto-servernum", "env", "-u", "PYOPENGL_PLATFORM", sys.executable, "-c", code]
    assert subprocess.run(command, timeout=120).returncode == 0
