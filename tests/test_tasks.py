"""Each task keeps to its protocol."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import DISTILL, PUSH, STEERING, STILL, TRACKING, run_episode

import metatron_policy
from metatron_envs import Steer
from metatron_envs.motions import Clip
from metatron_envs.motions.synthesis.get_up import get_up
from metatron_envs.robots import G1
from metatron_envs.robots.posing import standing_qpos


def test_the_push_is_100_ms_on_the_torso_between_two_and_three_seconds(policy):
    envs = gym.make_vec(PUSH, 32, force=100)
    observation, _ = envs.reset(seed=0)
    torso, forces = envs.model.body("torso_link").id, []
    for _ in range(160):
        observation = envs.step(policy(observation))[0]
        forces.append(envs.simulation.backend.batch.xfrc_applied.copy())
    forces = np.array(forces)
    assert not np.delete(forces, torso, 2).any() and not forces[..., 2:].any()
    planar = forces[:, :, torso, 0] + 1j * forces[:, :, torso, 1]
    np.testing.assert_allclose(np.abs(planar).sum(0) * 0.02, 10, rtol=1e-5)
    first = (planar != 0).argmax(0)
    assert first.min() >= 100 and first.max() <= 150 and first.std() > 8
    eighths = np.angle(planar.sum(0) / envs.simulation.memory["ahead"]) / (np.pi / 4)
    np.testing.assert_allclose(eighths, eighths.round(), atol=1e-4)
    assert np.bincount(eighths.round().astype(int) % 8, minlength=8).min() >= 3


def test_the_policy_is_not_told_of_the_push():
    gentle, strong = (gym.make(PUSH, force=force).reset(seed=0)[0] for force in (0, 1000))
    assert all(np.array_equal(gentle[key], strong[key]) for key in gentle)


@pytest.mark.parametrize(("env_id", "options"), [(STEERING, {}), (PUSH, {"force": 0})])
def test_standing_still_does_not_succeed(policy, env_id, options):
    result = metatron_policy.evaluate(env_id, policy, 8, seed=0, skill=Steer(velocity=(0, 0)), **options)
    assert result["success_rate"] == 0 and result["metrics"]["seconds"] >= 8


def test_waypoints_show_only_the_torso():
    mask = gym.make(PUSH, prompt="waypoints").reset(seed=0)[0]["world_mask"].reshape(5, 5, 4)
    assert (mask[:, 0] == (1, 0, 1, 0)).all() and not mask[:, 1:].any()


def test_steering_commands_fill_the_protocols_ranges():
    envs = gym.make_vec(STEERING, 500)
    envs.reset(seed=0)
    memory = envs.simulation.memory
    local = memory["velocity_w"] * np.exp(-1j * memory["facing"])
    assert local.shape == (500, 7) and (local == 0).mean() == pytest.approx(0.2, abs=0.03)
    np.testing.assert_allclose(
        [local.real.min(), local.real.max(), abs(local.imag).max()], (-0.6, 1.5, 0.5), atol=0.02
    )
    assert np.ptp(memory["facing"]) > 6.2


def test_steering_errors_match_a_plain_reckoning(policy):
    env = gym.make(STEERING).unwrapped
    observation, _ = env.reset(seed=1)
    places = [env.data.qpos[:2]]
    for _ in range(1050):
        observation, _, terminated, truncated, info = env.step(policy(observation))
        places.append(env.simulation.world.qpos[0, :2])
    assert truncated and not terminated
    places = np.array(places) @ (1, 1j)
    errors = [
        abs((places[step] - places[step - 25]) / 0.5 - velocity)
        for index, velocity in enumerate(env.simulation.memory["velocity_w"][0])
        for step in range(150 * index + 76, 150 * index + 151)
    ]
    assert info["velocity_error"] == pytest.approx(np.mean(errors), abs=1e-4)


def standing_clip(seconds=3.0):
    return Clip(np.tile(standing_qpos(G1), (round(seconds * 50) + 1, 1)), 50, category="still")


@pytest.mark.parametrize(
    ("column", "within", "beyond"),
    [(0, 0.9, 1.1), (2, 0.27, 0.33), (7 + 15, -0.7, -1.3), (6, 0.3, 0.9)],
    ids=["planar", "height", "hand", "heading"],
)
def test_tracking_ends_at_its_limits(column, within, beyond):
    for change, ends in ((within, False), (beyond, True)):
        env = gym.make(TRACKING, motions=standing_clip()).unwrapped
        env.reset(seed=0)
        qpos = env.data.qpos
        qpos[column] += change
        env.set_state(qpos, np.zeros(35))
        assert env.step(STILL)[2] == ends


def test_tracking_starts_evenly_and_runs_to_the_clips_end():
    envs = gym.make_vec(TRACKING, 200, motions=[standing_clip(4), standing_clip(1), standing_clip(8)])
    envs.reset(seed=0)
    memory = envs.simulation.memory
    assert (memory["last_frame"] - memory["frame"]).min() >= 100
    assert (memory["frame"] <= 200).mean() == pytest.approx(0.25, abs=0.02)

    env = gym.make(TRACKING, motions=standing_clip(2))
    info = run_episode(env, metatron_policy.load("g1-tracker"))
    assert info["is_success"] and env.unwrapped.simulation.episode.step == 100 and 0 < info["mpjpe_mm"] < 50


def test_distill_labels_come_from_the_teacher_and_are_clean_when_privileged():
    teacher = metatron_policy.load("g1-locomotion")
    observation, info = gym.make(DISTILL, teacher=teacher).reset(seed=0)
    np.testing.assert_allclose(info["teacher_action"], teacher(observation), atol=1e-6)
    noiseless, _ = gym.make(DISTILL, sensor_noise=False).reset(seed=0)
    _, info = gym.make(DISTILL, teacher=teacher, privileged=True).reset(seed=0)
    np.testing.assert_allclose(info["teacher_action"], teacher(noiseless), atol=1e-6)


def test_a_get_up_waits_for_a_body_that_lies_still_but_not_for_ever(monkeypatch):
    monkeypatch.setattr("metatron_envs.tasks.tracking._FALLS", 8)
    envs = gym.make_vec(TRACKING, 1, motions=get_up(G1, 2, pace=1.0), fallen=1.0)
    envs.reset(seed=0)
    frames, ended = [], False
    while not ended:
        ended = np.logical_or(*envs.step(np.zeros((1, 29)))[2:4])
        frames.append(envs.simulation.memory["frame"].item())
    assert (np.diff(frames) == 0).sum() * G1.control_dt == pytest.approx(3.0, abs=0.05)
