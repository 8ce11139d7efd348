"""What must hold for every environment."""

import copy
import functools
import pickle

import gymnasium as gym
import helpers
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import IDS, assert_same, row
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_for_sb3

from metatron_envs.robots import get_robot
from metatron_policy import evaluate

pytestmark = pytest.mark.parametrize("env_id", IDS)
EVERYTHING_RANDOM = {"randomize": True, "sampling": True, "privileged": True}


@pytest.fixture
def robot(env_id):
    return get_robot(gym.spec(env_id).kwargs["robot"])


@pytest.fixture
def wobble(robot):
    return functools.partial(helpers.wobble, joints=robot.joint_count)


@pytest.mark.filterwarnings("error", "ignore:.*infinity")
def test_passes_the_checkers(env_id):
    check_env(gym.make(env_id).unwrapped, skip_render_check=True)
    check_for_sb3(gym.make(env_id))


def test_sb3_ppo_runs(env_id):
    model = PPO(
        "MultiInputPolicy", gym.make(env_id, action_mode="local"), n_steps=32, batch_size=32, n_epochs=1
    )
    assert model.learn(64).num_timesteps == 64


def test_observation_is_flat_with_the_same_deployable_keys(env_id, robot):
    open_floor = f"Metatron/{robot.name.upper()}-Prompt-v0"
    spaces, deployable = gym.make(env_id).observation_space, gym.make(open_floor).observation_space
    assert all(
        len(box.shape) == 1 and box.dtype == np.float32 and "." not in key for key, box in spaces.items()
    )
    assert {key: spaces[key] for key in deployable} == dict(deployable)
    extra = set(spaces) - set(deployable)
    assert all(key.startswith("reference_") for key in extra)
    assert bool(extra) == env_id.endswith(("Tracking-v0", "Distill-v0"))


def test_reward_is_the_sum_of_its_terms_and_success_comes_last(env_id, wobble):
    env = gym.make(env_id)
    env.unwrapped.simulation.last_step = 150
    env.reset(seed=0)
    for action in wobble(150):
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space
        assert 0 <= reward <= 1
        assert reward == pytest.approx(sum(value for key, value in info.items() if key.startswith("reward_")))
        assert ("is_success" in info) == (terminated or truncated)
        if terminated or truncated:
            break
    assert info["is_success"] is False


@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_env_matches_sync_vector_env(env_id, wobble, mode):
    native = gym.make_vec(env_id, 3, autoreset_mode=mode)
    synced = gym.make_vec(env_id, 3, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    # Short episodes, so that some end by truncation and some by a fall.
    for env in (native, *synced.envs):
        env.unwrapped.simulation.last_step = 35
    assert_same(native.reset(seed=5)[0], synced.reset(seed=5)[0], 1e-4)
    ends = 0
    for actions in wobble(80, 3) * np.float32([0, 1, 6])[:, None]:
        ours, theirs = native.step(actions), synced.step(actions)
        assert_same(dict(enumerate(ours)), dict(enumerate(theirs)), 1e-4)
        ended = ours[2] | ours[3]
        ends += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_same(*(envs.reset(options={"reset_mask": ended})[0] for envs in (native, synced)), 1e-4)
    assert ends >= 6


def test_one_reset_leaves_the_others_alone(env_id, wobble):
    quiet, busy = (gym.make_vec(env_id, 2, **EVERYTHING_RANDOM) for _ in range(2))
    quiet.reset(seed=1), busy.reset(seed=1)
    for step, actions in enumerate(wobble(40, 2)):
        expected, found = quiet.step(actions), busy.step(actions)
        assert_same(row(expected[0], 0), row(found[0], 0))
        assert expected[1][0] == found[1][0]
        if step % 7 == 3:
            observation, _ = busy.reset(options={"reset_mask": np.array([False, True])})
            assert_same(row(expected[0], 0), row(observation, 0))


def test_a_seed_replays_at_any_thread_count(env_id, wobble):
    used, fresh = (gym.make_vec(env_id, 4, threads=threads, **EVERYTHING_RANDOM) for threads in (2, 1))
    used.reset(seed=9)
    for actions in wobble(130, 4, seed=1):
        used.step(actions)
    assert_same(used.reset(seed=3)[0], fresh.reset(seed=3)[0])
    for actions in wobble(60, 4):
        assert_same(dict(enumerate(used.step(actions))), dict(enumerate(fresh.step(actions))))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("batch", [(), (3,)])
def test_copies_carry_on_alike(env_id, wobble, duplicate, batch):
    env = (
        gym.make_vec(env_id, *batch, **EVERYTHING_RANDOM) if batch else gym.make(env_id, **EVERYTHING_RANDOM)
    )
    env.reset(seed=2)
    for action in wobble(8, *batch, seed=1):
        env.step(action)
    twin = duplicate(env)
    for action in wobble(50, *batch):
        assert_same(dict(enumerate(env.step(action))), dict(enumerate(twin.step(action))))


def test_changing_an_observation_changes_nothing_else(env_id, wobble):
    careless, careful = gym.make(env_id, sensor_noise=False), gym.make(env_id, sensor_noise=False)
    observation, _ = careless.reset(seed=0)
    careful.reset(seed=0)
    for action in wobble(10):
        for value in observation.values():
            value[:] = 7
        observation = careless.step(action)[0]
        assert_same(observation, careful.step(action)[0])


def test_runs_on_torch_tensors(env_id, robot, wobble):
    on_numpy, on_torch = (
        gym.make_vec(env_id, 3, arrays=name, **EVERYTHING_RANDOM) for name in ("numpy", "torch")
    )
    assert_same(on_numpy.reset(seed=4)[0], on_torch.reset(seed=4)[0], 1e-4)
    for actions in wobble(5, 3):
        expected, found = on_numpy.step(actions), on_torch.step(torch.from_numpy(actions))
        assert all(isinstance(value, torch.Tensor) for value in (*found[0].values(), *found[1:4]))
        assert all(value.dtype == torch.float32 for value in found[0].values())
        assert_same(dict(enumerate(expected)), dict(enumerate(found)), 2e-3)
    on_torch.simulation.last_step = 30
    assert any("is_success" in on_torch.step(torch.ones(3, robot.joint_count))[4] for _ in range(150))
    on_torch.step(torch.ones(3, robot.joint_count))


def test_a_diverged_simulation_ends_only_its_own_episode(env_id, robot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calm, broken = gym.make_vec(env_id, 2), gym.make_vec(env_id, 2)
    calm.reset(seed=0), broken.reset(seed=0)
    broken.simulation.backend.batch.qvel[1] = 1e12
    actions = np.zeros((2, robot.joint_count))
    expected, (observation, reward, terminated, _, info) = calm.step(actions), broken.step(actions)
    assert info["diverged"].tolist() == terminated.tolist() == [False, True]
    assert not info["is_success"][1] and reward[1] == 0
    assert observation in broken.observation_space
    assert_same(row(expected[0], 0), row(observation, 0))
    broken.step(actions)
    assert not broken.step(actions)[4]["diverged"].any()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", [0.0, 1.0])
def test_zero_and_random_actions_do_not_succeed(env_id, robot, size):
    rng = np.random.default_rng(0)
    result = evaluate(
        env_id, lambda observation: rng.uniform(-size, size, (40, robot.joint_count)), 40, seed=0
    )
    assert result["success_rate"] < 0.05
