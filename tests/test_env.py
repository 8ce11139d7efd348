"""Options, errors and state of the environments."""

import subprocess
import sys

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from helpers import PROMPT, PUSH, STILL, TRACKING, assert_same, wobble

from metatron_envs import Box, Prompt, Randomization, Score, Task, register_task
from metatron_envs.actions import target_range
from metatron_envs.robots import G1, KEY_BODIES
from metatron_policy import evaluate

SCALE = G1.per_joint("action_scale")


def started(env_id=PROMPT, seed=0, **options):
    env = gym.make(env_id, **options).unwrapped
    return env, env.reset(seed=seed)[0]


def test_imports_neither_torch_nor_the_policy_package():
    code = (
        "import sys, gymnasium, metatron_envs;"
        "env = gymnasium.make('Metatron/G1-Distill-v0'); env.reset(); env.step(env.action_space.sample());"
        "assert not {'torch', 'metatron_policy', 'mink', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (PUSH, {"forse": 1}, "Unknown option 'forse'.*'force'"),
        (PUSH, {"force": float("nan")}, "force must be"),
        (PUSH, {"force": "400"}, "force must be"),
        (PUSH, {"prompt": "feet"}, "prompt 'feet'.*'waypoints'"),
        (PUSH, {"physics": "slow"}, "physics 'slow'.*'accurate'"),
        (PUSH, {"action_mode": "torque"}, "action_mode 'torque'"),
        (PUSH, {"action_mode": "residual"}, "needs a reference"),
        (PUSH, {"localization": "gps"}, "localization 'gps'"),
        (PUSH, {"history": (0, 1)}, "lag in history"),
        (PUSH, {"history": 3}, "history must be"),
        (PUSH, {"skill": "fly"}, "skill 'fly'.*'steer'"),
        (PUSH, {"skill": lambda body: None}, "must return a Prompt"),
        (PUSH, {"sampling": "no"}, "sampling 'no'"),
        (PUSH, {"arrays": "jax"}, "arrays 'jax'"),
        (PUSH, {"robot_xml": "missing.xml"}, "missing.xml"),
        (PUSH, {"meshes": "missing"}, "no such folder: missing"),
        (PROMPT, {"scene": [(1, 2, 3)]}, "scene must be"),
        (TRACKING, {"motions": "missing/"}, "no such file or folder: missing"),
        (TRACKING, {"shortest": 1000}, "no clip of at least"),
    ],
)
def test_a_bad_option_is_named(env_id, options, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        gym.make(env_id, **options)


def test_a_bad_action_is_named_and_changes_nothing():
    (env, _), (untouched, _) = started(), started()
    with pytest.raises(ValueError, match=r"shape \(29,\); got \(23,\)"):
        env.step(np.zeros(23))
    with pytest.raises(ValueError, match="NaN or infinite for left_knee_joint"):
        env.step(np.where(np.arange(29) == 3, np.nan, 0))
    assert_same(env.step(STILL)[0], untouched.step(STILL)[0])

    envs = gym.make_vec(PROMPT, 2)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(np.zeros((2, 29)))
    envs.reset()
    with pytest.raises(ValueError, match=r"shape \(2, 29\)"):
        envs.step(STILL)
    with pytest.raises(ValueError, match="in environment 1"):
        envs.step(np.stack([STILL, STILL + np.inf]))
    with pytest.raises(ValueError, match="reset option 'pose'"):
        envs.reset(options={"pose": 1})


def test_unseeded_environments_differ():
    first, second = (gym.make(PROMPT).reset()[0]["joint_pos"] for _ in range(2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("sign", [-1, 1])
def test_full_actions_reach_past_the_limits_within_the_motors_speed_and_torque(sign):
    env, _ = started(sensor_noise=False)
    previous = env.data.ctrl
    for step in range(60):
        before = env.data
        env.step(np.full(29, sign))
        torque = G1.per_joint("kp") * (env.data.ctrl - before.qpos[7:]) - G1.per_joint("kd") * before.qvel[6:]
        share = np.abs(torque) / G1.per_joint("torque_limit")
        gentle = np.abs(env.data.ctrl - previous) <= G1.per_joint("speed_limit") * 0.02 + 1e-5
        assert share.max() < 1.001 and (gentle | (share > 0.999)).all() and (step > 0 or gentle.all())
        previous = env.data.ctrl
    furthest = np.isclose(previous, G1.joint_range[:, max(sign, 0)] + sign * 2.5 * SCALE, atol=1e-5)
    assert (furthest | (share > 0.999)).all() and furthest.sum() > 15


def test_local_and_residual_actions():
    env, _ = started(action_mode="local")
    for _ in range(3):
        observation = env.step(np.full(29, 0.5))[0]
    np.testing.assert_allclose(observation["last_action"], 1, atol=1e-5)

    env, observation = started(TRACKING, action_mode="residual")
    env.step(STILL)
    centre = (
        G1.default_joint_pos + observation["reference_joint_pos"] + 0.05 * observation["reference_joint_vel"]
    )
    assert np.median(np.abs(env.data.ctrl - centre.clip(*target_range(G1)))) < 1e-6


def test_observed_poses_are_fresh_kinematics():
    env, _ = started(PUSH, sensor_noise=False)
    for action in wobble(20, size=0.4):
        observation = env.step(action)[0]
    data = env.data
    w, _, _, z = data.qpos[3:7]
    angle = 2 * np.arctan2(z, w)
    to_heading = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    for index, name in enumerate(KEY_BODIES):
        body = data.body(G1.links[name])
        expected = np.stack([body.xpos - data.qpos[:3], body.xmat[0::3], body.xmat[2::3]]) @ to_heading.T
        np.testing.assert_allclose(observation["body_poses_h"].reshape(5, 3, 3)[index], expected, atol=1e-5)
        np.testing.assert_allclose(env.simulation.world.poses_w[0, 1 + index, 0], body.xpos, atol=1e-6)
    np.testing.assert_allclose(observation["gravity_b"], -data.body("pelvis").xmat[6:], atol=1e-5)
    np.testing.assert_allclose(observation["lin_vel_h"], to_heading @ data.qvel[:3], atol=1e-5)


def test_writing_back_the_state_changes_nothing_on_a_tilted_spinning_root():
    (env, _), (twin, _) = started(sensor_noise=False), started(sensor_noise=False)
    qpos, qvel = env.data.qpos, env.data.qvel
    qpos[2:7], qvel[3:6] = (2, 0.5, 0.5, -0.1, 0.7), (1, 2, 3)
    for each in (env, twin):
        each.set_state(qpos, qvel)
        before = each.step(STILL)[0]
    spin_b = np.zeros(6)
    mujoco.mj_objectVelocity(env.model, env.data, mujoco.mjtObj.mjOBJ_XBODY, 1, spin_b, True)
    np.testing.assert_allclose(before["ang_vel_b"], spin_b[:3], atol=1e-5)
    assert_same(env.set_state(env.data.qpos, env.data.qvel), before)
    assert_same(env.step(STILL)[0], twin.step(STILL)[0])


def test_the_observation_ignores_place_and_heading():
    observations = []
    for x, angle in ((0, 0), (3, 2.5)):
        env, _ = started(sensor_noise=False, skill=Prompt(), history=())
        qpos = env.data.qpos
        qpos[0], qpos[19:22] = x, (0.5, 0.3, -0.4)
        mujoco.mju_mulQuat(qpos[3:7], [np.cos(angle / 2), 0, 0, np.sin(angle / 2)], [0.8, 0.36, 0.48, 0])
        observations.append(env.set_state(qpos, np.zeros(35)))
    assert_same(*observations, 1e-5)


def test_sensor_noise_has_the_protocols_size():
    observation = gym.make_vec(PUSH, 400, privileged=True).reset(seed=0)[0]
    for key, size in (("joint_pos", 0.01), ("joint_vel", 0.5), ("ang_vel_b", 0.2)):
        noise = observation[key] - observation[f"true_{key}"]
        assert 0.98 * size < np.abs(noise).max() < 1.001 * size
        assert noise.std() == pytest.approx(size / 3**0.5, rel=0.05)
    assert (observation["gravity_b"][:, :2]).std() == pytest.approx(0.05 / 3**0.5, rel=0.08)
    assert not np.allclose(observation["body_poses_h"], observation["true_body_poses_h"], atol=1e-3)


def test_history_holds_earlier_readings():
    env, first = started(history=(1, 3))
    seen = [first] + [env.step(action)[0] for action in wobble(6)]
    for step, lags in ((0, (0, 0)), (2, (1, 2)), (6, (1, 3))):
        past = seen[step]["history"].reshape(2, -1)
        np.testing.assert_array_equal(past[:, :29], [seen[step - lag]["joint_pos"] for lag in lags])
        np.testing.assert_allclose(seen[step]["history_age"], np.multiply(lags, 0.02), atol=1e-7)


def test_latent_noise_is_zero_unless_sampling_and_then_lasts_an_episode():
    assert not started()[1]["latent_noise"].any()
    envs = gym.make_vec(PROMPT, 200, sampling=True)
    noise = envs.reset(seed=0)[0]["latent_noise"]
    assert abs(noise.mean()) < 0.05 and noise.std() == pytest.approx(1, abs=0.05)
    np.testing.assert_array_equal(envs.step(np.zeros((200, 29)))[0]["latent_noise"], noise)
    assert not np.array_equal(envs.reset()[0]["latent_noise"], noise)


def test_a_users_localization_feeds_the_observation():
    _, observation = started(
        localization=lambda frame, episode: (frame.position_w, (2, 0, 0)), sensor_noise=False
    )
    np.testing.assert_allclose(observation["lin_vel_h"], (2, 0, 0), atol=1e-6)


def test_a_delay_of_one_step_shifts_the_actions_without_a_jolt():
    (delayed, _), (prompt, _) = started(action_delay=0.02), started()
    held = (prompt.data.ctrl - G1.default_joint_pos) / np.abs(
        np.stack(target_range(G1)) - G1.default_joint_pos
    ).max(0)
    actions = wobble(6, size=0.03)
    for late, early in zip(actions, [held, *actions], strict=False):
        delayed.step(late), prompt.step(early)
        np.testing.assert_allclose(delayed.data.qpos, prompt.data.qpos, atol=1e-5)


def test_randomization_covers_its_ranges_and_is_off_by_default():
    envs = gym.make_vec(PROMPT, 100, randomize=True)
    envs.reset(seed=0)
    models = [envs.simulation.backend.batch.get_model(index) for index in range(100)]
    friction = [model.geom("floor").friction[0] for model in models]
    added = [model.body_subtreemass[0] - envs.model.body_subtreemass[0] for model in models]
    assert 0.3 <= min(friction) < 0.4 and 1.5 < max(friction) <= 1.6
    assert 0 < min(added) < 0.02 and 0.8 < max(added) <= 2
    assert {round(model.actuator_delay[0] * 1000) for model in models} == {0, 5, 10, 15, 20}
    assert started()[0].model.geom("floor").friction[0] == 0.8
    with pytest.raises(ValueError, match=r"friction\[1\]"):
        Randomization(friction=(1.0, 0.5))


def test_kicks_come_every_one_to_three_seconds():
    env, _ = started()
    episode, kicked = env.simulation.episode, []
    for step in range(2000):
        if Randomization().kick(episode, G1).any():
            kicked.append(step)
        episode = episode.advanced()
    assert len(kicked) == 20 and np.diff(kicked).min() >= 50 and np.diff(kicked).max() <= 150


def test_scene_boxes_are_solid_and_shown():
    env, observation = started(scene=[Box((1, 0, 0.2), (0.6, 0.6, 0.4))], sensor_noise=False)
    assert observation["box_mask"].tolist() == [1, 0]
    assert observation["box_corners"][:24].reshape(8, 3).mean(0)[0] == pytest.approx(1)
    qpos = env.data.qpos
    qpos[:3] += (1, 0, 0.41)
    env.set_state(qpos, np.zeros(35))
    for _ in range(15):
        env.step(STILL)
    assert env.data.qpos[2] > 1.05


def test_a_users_task_gets_both_makes_and_evaluation():
    class Sink(Task):
        seconds = 0.2

        def __init__(self, below=1.0):
            self.below = below

        def score(self, step, memory):
            height = step.world.qpos[:, 2]
            return Score({"low": -height}, terminated=step.world.fallen, success=height < self.below)

    register_task("Tests/Sink-v0", Sink)
    env, _ = started("Tests/Sink-v0")
    assert env.step(STILL)[1] == pytest.approx(-0.76, abs=0.02)
    for below, expected in ((1.0, 1), (0.1, 0)):
        result = evaluate("Tests/Sink-v0", lambda observation: np.zeros((4, 29)), 4, below=below)
        assert result["success_rate"] == expected and result["metrics"]["seconds"] == pytest.approx(0.2)
