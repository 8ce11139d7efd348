"""The shipped policies, and the runtime that loads them."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import onnx
import pytest
import torch
from helpers import DISTILL, PROMPT, PUSH, STEERING, TRACKING, row

import metatron_policy
from metatron_envs import Prompt
from metatron_envs.arrays import NUMPY
from metatron_envs.motions.synthesis.walks import march
from metatron_envs.prompts.streams import FEATURES_SHOWN
from metatron_envs.robots import G1
from metatron_policy.checkpoints import load_network
from metatron_policy.evaluation import wilson_interval
from metatron_policy.runtime import shipped_policies


@pytest.fixture(scope="module")
def observation():
    return gym.make_vec(DISTILL, 32, sampling=True).reset(seed=0)[0]


@pytest.mark.parametrize(
    ("env_id", "name", "options", "least"),
    [
        (STEERING, "g1", {}, 0.9),
        (PUSH, "g1", {"force": 400}, 0.9),
        (PUSH, "g1", {"force": 600}, 0.7),
        (TRACKING, "g1-tracker", {}, 0.9),
        (TRACKING, "g1-locomotion", {"leash": True, "push": 500, "motions": march(G1, 100)}, 0.8),
    ],
)
def test_shipped_policies_do_their_tasks(env_id, name, options, least):
    result = metatron_policy.evaluate(env_id, metatron_policy.load(name), 32, seed=0, **options)
    assert result["success_rate"] >= least


@pytest.mark.parametrize("name", shipped_policies())
def test_onnx_equals_the_shipped_weights_and_names_the_hardware(name):
    policy, network = metatron_policy.load(name), load_network(name)
    robot = network.robot
    observation = gym.make_vec(f"Metatron/{robot.name.upper()}-Distill-v0", 32, sampling=True).reset(seed=0)[
        0
    ]
    expected = network(network.pack({key: torch.from_numpy(rows) for key, rows in observation.items()}))
    np.testing.assert_allclose(policy(observation), expected.detach(), atol=1e-5)
    assert tuple(policy.metadata["joint_names"]) == robot.joint_names
    for field in ("kp", "kd", "action_scale"):
        np.testing.assert_array_equal(policy.metadata[field], robot.per_joint(field))
    assert (
        shipped_policies()[name].stat().st_size < 10e6
        and b"site-packages" not in shipped_policies()[name].read_bytes()
    )


def test_one_function_serves_single_batched_and_torch_observations(policy, observation):
    actions = policy(observation)
    assert actions.shape == (32, 29) and actions.dtype == np.float32 and np.abs(actions).max() <= 1
    np.testing.assert_allclose(policy(row(observation, 3)), actions[3], atol=1e-5)
    assert torch.equal(
        policy({key: torch.from_numpy(rows) for key, rows in observation.items()}), torch.tensor(actions)
    )
    for twin in (copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))):
        np.testing.assert_array_equal(twin(observation), actions)


def test_a_hidden_value_never_changes_the_action(policy, observation):
    style = observation["style_mask"].reshape(-1, 5, 2)
    shown = {
        "velocity_target": observation["velocity_mask"].repeat(2, 1),
        "style_frames": style.repeat((45, 15), -1).reshape(32, -1),
        "box_corners": observation["box_mask"].repeat(24, 1),
    }
    for stream in ("world", "canonical"):
        mask = observation[f"{stream}_mask"]
        shown[f"{stream}_targets"] = (mask.reshape(-1, 4) @ FEATURES_SHOWN[NUMPY]).reshape(32, -1)
        shown[f"{stream}_time"] = mask.reshape(32, 5, -1).any(-1)
    littered = {key: np.where(mask, observation[key], np.float32(3)) for key, mask in shown.items()}
    np.testing.assert_array_equal(policy({**observation, **littered}), policy(observation))


def test_prompts_and_latents_change_the_action_and_far_goals_saturate(policy):
    def action(**options):
        return policy(gym.make_vec(PROMPT, 32, **{"skill": Prompt(), **options}).reset(seed=0)[0])

    assert np.abs(action(skill=Prompt.velocity((1, 0))) - action()).max() > 1e-2
    assert np.abs(action(sampling=True) - action()).max() > 1e-3
    np.testing.assert_allclose(
        *(action(skill=Prompt.target("torso", xy=(x, 0))) for x in (100, 1e6)), atol=1e-3
    )


def test_an_observation_that_does_not_fit_is_explained(policy):
    with pytest.raises(ValueError, match="reference_joint_pos is missing"):
        metatron_policy.load("g1-tracker")(gym.make(PUSH).reset()[0])
    with pytest.raises(ValueError, match=r"history has shape \(96,\), not \(\.\.\., 480\)"):
        policy(gym.make(PUSH, history=(1,)).reset()[0])
    with pytest.raises(ValueError, match="expected a dict of arrays; got a tuple"):
        policy(gym.make(PUSH).reset())


def test_files_that_are_not_our_policies_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"Shipped policies: .*g1-tracker"):
        metatron_policy.load("g2")
    path = tmp_path / "policy.onnx"
    path.write_text("not a model")
    with pytest.raises(ValueError, match="not a readable ONNX"):
        metatron_policy.load(path)
    model = onnx.load(shipped_policies()["g1-tracker"])
    metadata = json.loads(model.metadata_props[0].value)
    for change, message in (
        ({"observation_version": 99}, "observation version 99"),
        ({"version": 99}, "upgrade"),
    ):
        model.metadata_props[0].value = json.dumps({**metadata, **change})
        onnx.save(model, path)
        with pytest.raises(ValueError, match=message):
            metatron_policy.load(path)


def test_wilson_intervals():
    np.testing.assert_allclose(wilson_interval(81, 263), (0.2553, 0.3662), atol=1e-4)
    np.testing.assert_allclose(wilson_interval(0, 20), (0, 0.1611), atol=1e-4)


def test_a_trials_result_depends_on_its_seed_alone():
    def stand(observation):
        return np.zeros((len(observation["joint_pos"]), 29))

    whole, first, rest = (
        metatron_policy.evaluate(TRACKING, stand, count, seed)
        for count, seed in ((259, 0), (59, 0), (200, 59))
    )
    assert (
        whole["episodes"] == 259 and not whole["reserved_seeds"] and whole["failed_seeds"] == list(range(259))
    )
    parts = (59 * first["metrics"]["seconds"] + 200 * rest["metrics"]["seconds"]) / 259
    assert whole["metrics"]["seconds"] == pytest.approx(parts)
