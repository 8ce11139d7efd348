import contextlib
import importlib.util
import os
import time

import gymnasium as gym
import pytest

import metatron_envs  # noqa: F401
from metatron_real import Limits
from metatron_real.stand_in.process import StandIn

# A busy test machine must not read as a stalled caller. benchmarks/robot.py times the defaults.
PATIENT = Limits(stale_seconds=0.4, stall_seconds=0.5)


@pytest.fixture(scope="session", autouse=True)
def dds():
    if not importlib.util.find_spec("cyclonedds") and not os.environ.get("CI"):
        pytest.skip("needs DDS: install Debian's cyclonedds-dev, and run `make test` again")


@pytest.fixture
def rig(tmp_path):
    """Makes a stand-in, and an environment on it."""
    with contextlib.ExitStack() as stack:

        def make(*arguments, **options):
            robot = stack.enter_context(StandIn(*arguments))
            settings = {"confirm": robot.confirm, "limits": PATIENT, "log": tmp_path, **options}
            return robot, stack.enter_context(
                gym.make("Metatron/G1-Real-v0", interface="lo", domain=1, **settings)
            )

        yield make


@pytest.fixture
def until():
    def wait(condition, seconds=10):
        end = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < end, "it never happened"
            time.sleep(0.02)

    return wait


@pytest.fixture
def drive(policy):
    def steps(env, observation, seconds):
        for _ in range(round(50 * seconds)):
            observation, *_ = env.step(policy(observation))
        return observation

    return steps
