import gymnasium as gym
import numpy as np
import pytest
from helpers import PROMPT, STILL

from metatron_envs import Prompt, Skill, Steer
from metatron_envs.skills.gait import Gait


def counting(body, memory):
    memory["calls"] = memory.get("calls", 0) + 1
    assert body.position_w("left_hand").shape == (3,)
    return Prompt.velocity((memory["calls"], body.time))


class Counting(Skill):
    def start(self, body):
        return {"calls": body.time * 0}

    def prompt(self, body, memory):
        memory["calls"] = memory["calls"] + 1
        return Prompt.velocity(body.xp.stack([memory["calls"], body.time], -1))


@pytest.mark.parametrize("skill", [counting, Counting()])
def test_memory_is_kept_and_reset_for_each_body(skill):
    envs = gym.make_vec(PROMPT, 2, skill=skill)
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(np.zeros((2, 29)))
    observation, _ = envs.reset(options={"reset_mask": np.array([False, True])})
    np.testing.assert_allclose(observation["velocity_target"], [(4, 0.06), (1, 0)], atol=1e-6)
    np.testing.assert_allclose(
        envs.step(np.zeros((2, 29)))[0]["velocity_target"], [(5, 0.08), (2, 0.02)], atol=1e-6
    )


def test_lifted_functions_may_prompt_each_body_differently():
    def skill(body):
        return Prompt.target("torso", height=0.6) if body.episode.seed % 2 else Prompt.velocity((1, 0))

    observation, _ = gym.make_vec(PROMPT, 2, skill=skill).reset(seed=0)
    assert observation["velocity_mask"][:, 0].tolist() == [1, 0]
    assert observation["world_mask"].any(1).tolist() == [False, True]


def test_memory_that_start_does_not_declare_is_refused():
    class Forgetful(Skill):
        def prompt(self, body, memory):
            memory["late"] = body.time
            return Prompt()

    with pytest.raises(ValueError, match=r"start.*late"):
        gym.make(PROMPT, skill=Forgetful())


def test_steer_takes_new_commands_and_refuses_bad_ones():
    skill = Steer()
    env = gym.make(PROMPT, skill=skill)
    assert np.abs(env.reset(seed=0)[0]["velocity_target"]).max() < 0.01
    skill.velocity = (1.0, 0.0)
    assert env.step(STILL)[0]["velocity_target"][0] > 0.4
    with pytest.raises(ValueError, match="velocity"):
        skill.velocity = (np.nan, 0)


def planned(commands):
    """Trunk (T, 3, 3) and feet (T, 2, 3, 3), now and as foreseen 0.2 s ahead."""
    gait, steps = Gait(), []
    plan = gait.start(np.zeros(1, np.complex64), np.zeros(1, np.float32))
    for velocity, facing in commands:
        plan, poses = gait.step(
            plan, np.complex64([velocity]), np.float32([facing]), 0.02, np.float32([0, 0.2])
        )
        steps.append(poses[0])
    return np.array(steps).swapaxes(0, 1)


def test_the_gait_plants_its_feet_and_comes_to_rest():
    now, _ = planned([(1.5, 0)] * 100 + [(-1 + 0.5j, 3)] * 150 + [(0, 3)] * 200)
    feet = now[:, 1:, 0]
    moved = np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=-1)
    on_floor = (feet[1:, :, 2] < 1e-4) & (feet[:-1, :, 2] < 1e-4)
    assert moved[on_floor].max() < 1e-4 and moved.max() < 0.15 and on_floor.any(1).all()
    assert np.linalg.norm(feet[:, 0] - feet[:, 1], axis=-1).min() > 0.1
    np.testing.assert_allclose(now[-50:], now[-51:-1], atol=1e-6)
    np.testing.assert_allclose(now[-1, 1:, 0, :2].mean(0), now[-1, 0, 0, :2], atol=0.04)


def test_the_gait_does_what_it_foresaw():
    now, foreseen = planned([(1.0, 0)] * 200)
    np.testing.assert_allclose(foreseen[100:-10], now[110:], atol=5e-3)
    assert (now[-1, 0, 0, 0] - now[-51, 0, 0, 0]) == pytest.approx(1.0, abs=1e-3)
