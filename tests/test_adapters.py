"""Other people's algorithms: wrappers, SB3, dm_control, and stamping their policies."""

import base64
import copy
import json
import pickle
import runpy
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import pytest
import torch
from dm_control import mjcf
from dm_control.viewer import runtime as viewer_runtime
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import PROMPT, PUSH, STEERING, STILL, assert_same, row, wobble
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import metatron_policy
from metatron_envs import FlatObservation, PromptActions
from metatron_envs.dm_adapter import DmEnv
from metatron_envs.skills import Steer
from metatron_policy.cli.main import main
from metatron_policy.export import to_onnx
from metatron_policy.resolving import find_policy
from metatron_policy.sb3 import Sb3VecEnv
from metatron_real.preflight import checkpoint_problem

KEYS = ["gravity_b", "joint_pos"]
SMALL = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}


def example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / "learning" / f"{name}.py"))


def test_flat_observation_joins_the_keys_in_the_given_order():
    keyed = gym.make(PUSH).reset(seed=1)[0]
    single, batch = FlatObservation(gym.make(PUSH), KEYS), FlatObservation(gym.make_vec(PUSH, 2), KEYS)
    expected = np.concatenate([keyed[key] for key in KEYS])
    np.testing.assert_array_equal(single.reset(seed=1)[0], expected)
    np.testing.assert_allclose(batch.reset(seed=0)[0][1], expected, atol=1e-6)
    assert FlatObservation(gym.make(PUSH)).observation_space.shape == (sum(map(len, keyed.values())),)
    with pytest.raises(ValueError, match=r"Unknown observation key 'gravity'.*gravity_b"):
        FlatObservation(gym.make(PUSH), ["gravity"])


def test_the_native_vec_env_matches_sb3s_own():
    def single():
        return FlatObservation(gym.make(PROMPT, seconds=0.6), KEYS)

    ours = Sb3VecEnv(FlatObservation(gym.make_vec(PROMPT, 2, seconds=0.6), KEYS))
    theirs, endings = DummyVecEnv([single] * 2), set()
    ours.seed(3), theirs.seed(3)
    np.testing.assert_allclose(ours.reset(), theirs.reset(), atol=1e-4)
    for actions in wobble(70, 2) * np.float32([0, 6])[:, None]:
        (*found, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        assert_same(dict(enumerate(found)), dict(enumerate(expected)), 1e-4)
        for index in np.flatnonzero(found[2]):
            keys = ("terminal_observation", "TimeLimit.truncated", "is_success")
            assert_same(*({key: each[index][key] for key in keys} for each in (infos, expected_infos)), 1e-4)
            endings.add(infos[index]["TimeLimit.truncated"])
            assert 0 < infos[index]["episode"]["r"] <= infos[index]["episode"]["l"] <= 30
    assert endings == {False, True}


@pytest.mark.filterwarnings("ignore:.*(infinity|different from the unwrapped)")
def test_prompt_actions_walk_where_they_are_told(policy):
    env = PromptActions(gym.make(PROMPT), policy, streams=["steps", "world"], bodies=["left_hand"], rate=5)
    check_env(copy.deepcopy(env), skip_render_check=True)
    env.reset(seed=0)
    for _ in range(15):
        observation, reward, terminated, _, info = env.step([0.4, 0, 0, 0.7, 0, 0.7])
    assert not terminated and env.unwrapped.data.qpos[0] > 1.2 and observation["body_poses_h"][11] > 0.12
    assert 5 < reward == pytest.approx(sum(value for key, value in info.items() if "reward_" in key))
    assert not observation["velocity_target"].round(1).any(), "it shows the task's prompt, which is to stand"


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_prompt_actions_in_a_batch_match_single_ones(policy, mode):
    def wrap(env):
        env.unwrapped.simulation.last_step = 23
        return PromptActions(env, policy)

    native = wrap(gym.make_vec(PUSH, 2, autoreset_mode=mode))
    synced = gym.vector.SyncVectorEnv([lambda: wrap(gym.make(PUSH))] * 2, autoreset_mode=mode)
    native.reset(seed=0), synced.reset(seed=0)
    for step, actions in enumerate(np.random.default_rng(0).uniform(-0.5, 0.5, (14, 2, 3))):
        assert_same(*(dict(enumerate(envs.step(actions)[:4])) for envs in (native, synced)), 1e-2)
        if step == 1:
            [envs.reset(options={"reset_mask": np.array([False, True])}) for envs in (native, synced)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"streams": ["style"]}, "Unknown stream 'style'"),
        ({"streams": ["world"], "bodies": ["head"]}, "Unknown body 'head'"),
        ({"streams": ["steps", "velocity"]}, "only hands may join"),
        ({"rate": 15}, "must divide the control rate, 50 Hz"),
    ],
)
def test_prompt_actions_refuse_what_cannot_work(policy, settings, message):
    with pytest.raises(ValueError, match=message):
        PromptActions(gym.make(PROMPT), policy, **settings)


@pytest.mark.parametrize(
    ("algorithm", "flat", "settings"),
    [
        (PPO, False, SMALL),
        (PPO, True, {**SMALL, "policy_kwargs": {"activation_fn": torch.nn.ELU, "net_arch": [8]}}),
        (SAC, True, {"buffer_size": 100}),
        (TD3, True, {"buffer_size": 100}),
    ],
)
def test_an_sb3_zip_moves_the_body_as_sb3_would(algorithm, flat, settings, tmp_path):
    local = gym.make(PUSH, action_mode="local")
    local = FlatObservation(local, KEYS) if flat else local
    model = algorithm("MlpPolicy" if flat else "MultiInputPolicy", local, **settings).learn(8)
    model.save(tmp_path / "model.zip")
    policies = [find_policy(str(tmp_path / "model.zip"))]
    if algorithm is SAC:
        assert main(["export", str(tmp_path / "model.zip"), "--out", str(tmp_path / "model.onnx")]) == 0
        policies.append(metatron_policy.load(tmp_path / "model.onnx"))
    local.step(model.predict(local.reset(seed=0)[0], deterministic=True)[0])
    for policy in policies:
        full = gym.make(PUSH)
        full.step(policy(full.reset(seed=0)[0]))
        np.testing.assert_allclose(full.unwrapped.data.ctrl, local.unwrapped.data.ctrl, atol=1e-5)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_an_sb3_zip_runs_no_code_and_hides_no_normaliser(tmp_path):
    def venv():
        return Sb3VecEnv(FlatObservation(gym.make_vec(PUSH, 2), KEYS))

    PPO("MlpPolicy", VecNormalize(venv()), **SMALL).learn(16).save(tmp_path / "scaled.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        find_policy(str(tmp_path / "scaled.zip"))
    PPO("MlpPolicy", venv(), **SMALL).learn(16).save(tmp_path / "plain.zip")
    with zipfile.ZipFile(tmp_path / "plain.zip") as old, zipfile.ZipFile(tmp_path / "trap.zip", "w") as new:
        data = json.loads(old.read("data"))
        for entry in data.values():
            if isinstance(entry, dict) and ":serialized:" in entry:
                entry[":serialized:"] = base64.b64encode(pickle.dumps(Trap(tmp_path / "ran"))).decode()
        new.writestr("data", json.dumps(data))
        new.writestr("policy.pth", old.read("policy.pth"))
    with pytest.raises(ValueError, match="only arrays are allowed"):
        find_policy(str(tmp_path / "trap.zip"))
    assert not (tmp_path / "ran").exists()


def test_a_stamped_policy_passes_the_preflight_and_a_misfit_lists_its_differences(tmp_path, capsys):
    own, out, network = tmp_path / "own.onnx", tmp_path / "stamped.onnx", torch.nn.Linear(32, 29)
    onnx.save(to_onnx(network, 32), own)
    command = ["export", str(own), "--out", str(out), "--action-mode", "full", "--keys"]
    assert main(["eval", PUSH, "--policy", str(own)]) == main([*command, "joint_pos"]) == 2
    complaints = capsys.readouterr().err
    assert "`metatron export` stamps" in complaints and "has 32 numbers, not 29" in complaints
    assert not out.exists() and main([*command, *KEYS]) == 0
    policy, observation = metatron_policy.load(out), gym.make(PUSH).reset(seed=0)[0]
    expected = network(torch.cat([torch.from_numpy(observation[key]) for key in KEYS])).clamp(-1, 1)
    np.testing.assert_allclose(policy(observation), expected.detach(), atol=1e-5)
    assert checkpoint_problem(policy) is None


def test_dm_controls_viewer_runs_among_pymjcf_props(policy):
    props = mjcf.RootElement()
    ball = props.worldbody.add("body", name="ball", pos=(0.8, 0.1, 0.1))
    ball.add("freejoint")
    ball.add("geom", type="sphere", size=(0.1,), mass=0.3)
    env = DmEnv(gym.make(PROMPT, props=[props], skill=Steer((0.8, 0)), seconds=3), seed=0)
    viewer = viewer_runtime.Runtime(env, lambda step: policy(step.observation))
    viewer.on_error += lambda message: pytest.fail(message)
    for _ in range(140):
        viewer.tick(0.0201, paused=False)
    assert env.physics.data.qpos[0] > 1.5 and env.physics.named.data.xpos["prop_0/ball", "x"] > 1.0

    step = env.reset()
    assert step.first() and env.physics.data.time == 0
    for name, spec in env.observation_spec().items():
        spec.validate(step.observation[name])
    while not step.last():
        step = env.step(STILL)
    assert step.discount == 0 and env.step(STILL).first()


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_the_sb3_example_trains_and_saves(algorithm, tmp_path):
    assert example("stock_sb3")["main"](algorithm, 1200, str(tmp_path / "it")).num_timesteps >= 1200
    code = main(["eval", STEERING, "--policy", str(tmp_path / "it.zip"), "--episodes", "2"])
    assert code == {"sac": 0, "ppo": 2}[algorithm], "a zip without its normaliser is refused"


def test_the_high_level_example_is_scored_over_its_prompts(tmp_path):
    example("over_prompts")["main"](1, str(tmp_path / "it"))
    result = metatron_policy.evaluate(PROMPT, find_policy(str(tmp_path / "it.zip")), 2, 0, seconds=2)
    assert result["success_rate"] == 1 and result["metrics"]["seconds"] == pytest.approx(2)


def test_the_other_examples_learn(tmp_path):
    returns = example("own_algorithm")["main"](6)
    assert returns[-1] > 1.2 * returns[0]
    losses = example("distill")["main"](80, tmp_path / "student.onnx")
    assert np.mean(losses[-10:]) < 0.7 < losses[0] and (tmp_path / "student.onnx").exists()
    assert example("new_task")["main"]() >= 0.9
    assert row(gym.make_vec("Flag-v0", 2).reset(seed=0)[0], 0)["world_mask"].any()
