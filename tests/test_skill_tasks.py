"""The tasks beyond walking keep to their protocols, and the shipped policy does them."""

import collections
import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from helpers import GET_UP, LONE_TARGET, PICKUP, PROMPT, REACH, SITTING, STEERING

import metatron_policy
from metatron_envs.geometry import direction, quat_axes, quat_heading, to_complex
from metatron_envs.motions.falls import posture
from metatron_envs.skills import Crouch, InOrder, Sit, Stand, Steer
from metatron_policy.tour import TOUR


def started(env_id, count, seed=0, **options):
    envs = gym.make_vec(env_id, count, **options)
    envs.reset(seed=seed)
    return envs.simulation.memory, envs.simulation.world


def within(values, low, high, slack=0.06):
    """They fill the range."""
    margin = slack * (high - low)
    return low - 1e-5 <= values.min() < low + margin and high - margin < values.max() <= high + 1e-5


def test_the_grid_has_54_targets_towards_each_hands_own_side():
    memory, world = started(REACH, 216, seed=10**9)
    local = to_complex(memory["target_w"]) / direction(quat_heading(world.qpos[:, 3:7]))
    found = zip(
        abs(local).round(2),
        memory["target_w"][:, 2],
        np.degrees(np.angle(local)),
        memory["side"],
        strict=True,
    )
    cells = collections.Counter((round(100 * d), round(100 * h), round(b * s), s) for d, h, b, s in found)
    assert set(cells.values()) == {4} and len(cells) == 54
    assert [sorted(set(axis)) for axis in zip(*cells, strict=True)] == [
        [35, 100, 180],
        [30, 80, 130],
        [0, 45, 90],
        [-1, 1],
    ]
    targets = started(REACH, 200, targets="random")[0]["target_w"]
    assert within(abs(to_complex(targets)), 0.35, 1.8) and within(targets[:, 2], 0.3, 1.3)


def test_a_lone_target_is_the_whole_prompt_and_fills_its_ranges():
    envs = gym.make_vec(LONE_TARGET, 500)
    observation, memory = envs.reset(seed=0)[0], envs.simulation.memory
    mask, targets = observation["world_mask"].reshape(500, 5, 5, 4), memory["target_w"]
    assert (mask.any(-1).sum((1, 2)) == 1).all() and not observation["velocity_mask"].any()
    assert np.bincount(mask[:, 0].any(-1).argmax(1)).tolist() == [300, 100, 100]
    local = to_complex(targets) / direction(quat_heading(envs.simulation.world.qpos[:, 3:7]))
    left, right, _, far, low = (memory["kind"] == kind for kind in range(5))
    assert within(np.angle(local[left], deg=True), 0, 90) and within(np.angle(local[right], deg=True), -90, 0)
    assert within(abs(local[far]), 0, 2) and within(targets[low, 2], 0.5, 0.8)


def test_targets_out_of_reach_leave_the_robot_upright(policy):
    result = metatron_policy.evaluate(LONE_TARGET, policy, 15, 0, reachable=False)
    assert result["metrics"]["seconds"] > 5.7 and result["metrics"]["error_cm"] > 100


def test_a_lone_target_is_missed_by_a_policy_that_cannot_see_it(policy):
    def blind(observation):
        return policy({**observation, "world_mask": 0 * observation["world_mask"]})

    seeing, unseeing = (
        metatron_policy.evaluate(LONE_TARGET, actor, 30, 0, sampling=True)["success_rate"]
        for actor in (policy, blind)
    )
    assert seeing >= 0.8 and unseeing <= 0.3


def test_falls_are_settled_of_every_posture_and_depend_on_the_seed_alone():
    memory, world = started(GET_UP, 48)
    assert np.bincount(memory["posture"]).min() >= 6 and (posture(world.qpos) == memory["posture"]).all()
    assert (world.poses_w[:, 1, 0, 2] < 0.45).all() and world.fallen.all()
    np.testing.assert_array_equal(started(GET_UP, 2, seed=7)[1].qpos, world.qpos[7:9])


def test_seats_and_starts_fill_the_protocols_ranges():
    memory, world = started(SITTING, 300)
    seat, back = memory["boxes"].swapaxes(0, 1)
    assert within(seat[:, 5], 0.3, 0.45) and within(seat[:, 4], 0.45, 1.2) and within(seat[:, 3], 0.4, 0.6)
    assert within((-to_complex(seat) / direction(seat[:, 6])).real - seat[:, 3] / 2, 0.15, 0.3)
    assert within(np.degrees(np.angle(direction(seat[:, 6] - quat_heading(world.qpos[:, 3:7])))), -20, 20)
    assert 0.4 < (back[:, 3] > 0).mean() < 0.6
    far = started(SITTING, 300, start="far")[0]["boxes"][:, 0]
    assert within(abs(to_complex(far)), 1, 3) and within(
        np.angle(to_complex(far) / direction(far[:, 6])), -np.pi, np.pi
    )


def test_the_box_is_loose_weighs_a_kilogram_and_rests_on_its_support(policy):
    envs = gym.make_vec(PICKUP, 64, skill="stand")
    observation, _ = envs.reset(seed=0)
    support, box = envs.simulation.memory["boxes"].swapaxes(0, 1)
    assert within(box[:, 4], 0.2, 0.3) and within(support[:, 5], 0.3, 0.8) and abs(to_complex(box)).max() <= 1
    assert envs.model.body("pooled_box_1").mass == pytest.approx(1.0)
    envs.simulation.backend.batch.qpos[0, -7:-4] = (5, 5, 1)
    for _ in range(50):
        observation = envs.step(policy(observation))[0]
    load = envs.simulation.world.load_qpos
    np.testing.assert_allclose(load[1:, :3], box[1:, :3], atol=2e-3)
    assert (
        load[0, 2] == pytest.approx(box[0, 5] / 2, abs=5e-3) and quat_axes(load[:, 3:])[:, 2, 2].min() > 0.99
    )


@pytest.mark.parametrize(
    ("env_id", "skill"),
    [
        (REACH, Stand()),
        (GET_UP, Crouch(height=0.0)),
        (SITTING, Stand()),
        (SITTING, InOrder(Sit())),
        (PICKUP, Stand()),
    ],
)
def test_standing_still_or_doing_half_the_task_does_not_succeed(policy, env_id, skill):
    assert (
        metatron_policy.evaluate(env_id, policy, 54 if env_id == REACH else 4, 0, skill=skill)["success_rate"]
        < 0.05
    )


@pytest.mark.parametrize(
    ("env_id", "options", "least"),
    [
        (REACH, {"targets": "random"}, 0.85),
        (REACH, {"localization": "onboard"}, 0.8),
        (GET_UP, {}, 0.85),
        (SITTING, {}, 0.85),
        (SITTING, {"start": "far"}, 0.7),
        (PICKUP, {}, 0.7),
        (STEERING, {"localization": "onboard", "physics": "fine", "action_delay": 0.01}, 0.65),
    ],
)
def test_the_one_shipped_policy_does_them_all(policy, env_id, options, least):
    assert metatron_policy.evaluate(env_id, policy, 16, 0, **options)["success_rate"] >= least


def test_the_tour_goes_to_its_end(policy):
    envs = gym.make_vec(PROMPT, 1, **TOUR)
    observation, done, lowest_up = envs.reset(seed=0)[0], [False], 1
    while not done[0]:
        observation, _, _, done, _ = envs.step(policy(observation))
        lowest_up = min(lowest_up, envs.simulation.world.poses_w[0, 0, 2, 2])
    assert lowest_up < -0.8 and envs.simulation.world.qpos[0, 2] > 0.72


def test_a_pull_on_the_hand_leads_the_robot(policy):
    for pull, low, high in ((None, -0.3, 0.3), ((20, 0, 0), 0.8, 4)):
        env = gym.make(PROMPT, skill="rise", pull=pull)
        observation, _ = env.reset(seed=0)
        for _ in range(300):
            observation, _, fell, *_ = env.step(policy(observation))
            assert not fell
        assert low < env.unwrapped.data.qpos[0] < high


def test_odometry_follows_a_walk_without_seeing_the_truth(policy):
    envs = gym.make_vec(PROMPT, 8, skill=Steer((0.8, 0)), localization="onboard")
    odometry, (observation, _) = envs.simulation.observer._localize, envs.reset(seed=0)
    estimates = []

    def blind(frame, episode):
        estimates.append(odometry(dataclasses.replace(frame, position_w=None, velocity_w=None), episode))
        return estimates[-1]

    envs.simulation.observer._localize = blind
    for _ in range(250):
        observation = envs.step(policy(observation))[0]
    world, (position, velocity) = envs.simulation.world, estimates[-1]
    error = np.linalg.norm(position - world.qpos[:, :3], axis=1)
    assert world.qpos[:, 0].min() > 3 and 0.001 < error.mean() < 0.2
    assert (
        np.abs(position[:, 2] - world.qpos[:, 2]).max() < 0.02
        and np.abs(velocity - world.qvel[:, :3]).mean() < 0.12
    )
