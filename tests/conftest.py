import ctypes.util
import os
from pathlib import Path

import hypothesis
import pytest

# dm_control imports PyOpenGL, which fixes its platform for the whole process.
if ctypes.util.find_library("OSMesa") and not os.environ.get("MUJOCO_GL"):
    os.environ.setdefault("PYOPENGL_PLATFORM", "osmesa")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which is not part of the project."""
    folder = Path(os.environ.get("METATRON_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "robots").is_dir():
        pytest.skip("needs the outside data: set METATRON_SHARED to its folder")
    return folder


@pytest.fixture(scope="session")
def policy():
    import metatron_policy

    return metatron_policy.load("g1")


@pytest.fixture(scope="session")
def opengl():
    import gymnasium as gym

    from metatron_envs.physics.opengl import RenderingUnavailable

    with gym.make("Metatron/G1-Prompt-v0", render_mode="rgb_array", render_size=(16, 16)) as env:
        env.reset()
        try:
            env.render()
        except RenderingUnavailable as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(str(error))
