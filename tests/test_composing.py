import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import PROMPT, STILL, assert_same, row, wobble

import metatron_policy
from metatron_envs import Box, Prompt, Skill
from metatron_envs.robots import G1
from metatron_envs.robots.posing import standing_qpos
from metatron_envs.skills import (
    SKILLS,
    Crawl,
    Crouch,
    For,
    Free,
    GoTo,
    Hands,
    InOrder,
    PickUp,
    Reach,
    Recovering,
    Roll,
    Sit,
    SitDown,
    Stand,
    Steer,
    Switch,
    Together,
)

SEAT = Box((-0.5, 0, 0.2), (0.5, 0.6, 0.4))


class Counts(Skill):
    """Shows its own steps as a velocity."""

    def __init__(self, label):
        self.label = label

    def start(self, body):
        return {"steps": 0 * body.heading}

    def prompt(self, body, memory):
        memory["steps"] = memory["steps"] + 1
        return Prompt.velocity(np.stack([0 * body.heading + self.label, memory["steps"]], 1))


def test_skills_follow_one_another_body_by_body():
    envs = gym.make_vec(PROMPT, 2, skill=InOrder(For(0.04, Counts(1)), For(0.06, Counts(2)), Counts(3)))
    seen = [envs.reset(seed=0)[0]]
    for step in range(6):
        seen.append(envs.step(np.stack([STILL] * 2))[0])
        if step == 2:
            seen[-1] = envs.reset(options={"reset_mask": np.array([False, True])})[0]
    first, second = np.array([observation["velocity_target"] for observation in seen]).swapaxes(0, 1).tolist()
    assert first == [[1, 1], [1, 2], [2, 1], [2, 2], [2, 3], [3, 1], [3, 2]]
    assert second == first[:3] + first[:4]


def test_a_switch_starts_the_chosen_skill_anew():
    modes = Switch(one=Counts(1), two=Counts(2))
    env = gym.make(PROMPT, skill=modes)
    seen = [env.reset(seed=0)[0]]
    for modes.mode in ("one", "two", "one"):
        seen.append(env.step(STILL)[0])
    assert [observation["velocity_target"].tolist() for observation in seen] == [
        [1, 1],
        [1, 2],
        [2, 1],
        [1, 1],
    ]
    modes.mode = "three"
    with pytest.raises(ValueError, match="'one', 'two'"):
        env.step(STILL)


def test_side_by_side_skills_share_slots_and_may_not_clash():
    both, legs = (
        gym.make(PROMPT, skill=skill).reset(seed=0)[0] for skill in (Together(Steer(), Hands()), Steer())
    )
    shown = both["world_mask"].reshape(5, 5, 4)
    assert shown[:, 1:3, :2].all() and not shown[:, 1:3, 2:].any()
    assert (both["world_targets"].reshape(5, 5, 9) == legs["world_targets"].reshape(5, 5, 9))[
        :, [0, 3, 4]
    ].all()
    with pytest.raises(ValueError, match="Two targets set"):
        gym.make(PROMPT, skill=Together(Steer(), Crouch()))


def rises_at(skill, heights):
    now = [0.8]
    env = gym.make(
        PROMPT, skill=Recovering(skill), localization=lambda *_: ([0, 0, now[0] - 0.044], [0, 0, 0])
    )
    env.reset(seed=0)
    found = []
    for now[0] in heights:
        env.unwrapped.set_state(standing_qpos(G1), np.zeros(35))
        mask = env.step(STILL)[0]["world_mask"]
        found.append(bool(mask.sum() == mask[1] == 1))
    return found


def test_recovery_enters_at_65_and_leaves_at_90_per_cent():
    assert rises_at(Stand(), [0.54, 0.5, 0.6, 0.7, 0.74, 0.6]) == [False, True, True, True, False, False]


@pytest.mark.parametrize("skill", [Free(), Roll(), Crawl(), SitDown(SEAT)])
def test_recovery_is_off_where_the_floor_is_the_point(skill):
    assert not any(rises_at(skill, [0.8, 0.3, 0.1]))


def test_a_body_that_lies_stuck_is_asked_to_stay_for_a_moment_and_one_that_stands_never_is():
    def dense_steps(env_id):
        env = gym.make(env_id, skill="rise")
        act = metatron_policy.load("g1") if env_id == PROMPT else lambda observation: STILL
        observation, dense = env.reset(seed=0)[0], []
        sparse = observation["world_mask"].sum()
        for _ in range(250):
            observation = env.step(act(observation))[0]
            dense.append(observation["world_mask"].sum() > sparse)
        return np.array(dense)

    lying = dense_steps("Metatron/G1-GetUp-v0")
    changes = np.flatnonzero(np.diff(lying))
    assert len(changes) >= 3 and np.allclose(np.diff(changes)[-2:], 40, atol=2)
    assert not dense_steps(PROMPT).any()


def test_a_crouch_lowers_the_threshold():
    assert rises_at(Crouch(height=0.5), [0.8] * 60 + [0.4, 0.3])[-2:] == [False, True]


def test_a_recovery_suspends_the_task_and_then_resumes_it():
    now = [0.8]
    env = gym.make(PROMPT, skill=Recovering(Counts(1)), localization=lambda *_: ([0, 0, now[0]], [0, 0, 0]))
    env.reset(seed=0)
    assert [env.step(STILL)[0]["velocity_target"][1] for now[0] in (0.8, 0.2, 0.2, 0.8)] == [2, 0, 0, 3]


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Reach((1, 2)), "shape"),
        (lambda: Reach((0, 0, 1), hand="third"), "'left', 'right'"),
        (lambda: GoTo((np.nan, 0)), "NaN"),
        (lambda: Hands(left=(1, 2)), "shape"),
        (lambda: Crouch(height="low"), "height"),
        (lambda: Sit((0, 0, 1)), "Box"),
        (lambda: InOrder(Stand), "instances"),
        (lambda: For(-1, Stand()), "seconds"),
        (lambda: gym.make(PROMPT, skill="reach"), r"Reach\(target"),
        (lambda: gym.make(PROMPT, skill="pick-up"), r"PickUp\(Box"),
    ],
)
def test_a_malformed_skill_raises_when_it_is_built(build, words):
    with pytest.raises((ValueError, TypeError), match=words):
        build()


NAMED = [name for name in SKILLS if name not in ("reach", "pick-up", "sit")]
BRIEFLY = [
    Reach((1, 0, 1)),
    PickUp(SEAT),
    SitDown(SEAT),
    Sit(SEAT),
    Together(GoTo((1, 1)), Hands((0.3, 0.2, 0.2))),
]


@pytest.mark.parametrize(
    "skill",
    [*(SKILLS[name]() for name in NAMED if name not in ("cartwheel", "backflip", "slide")), *BRIEFLY],
    ids=lambda s: type(s).__name__,
)
def test_every_skill_runs_on_torch_and_can_be_copied_with_onboard_localization(skill):
    options = {"skill": Recovering(InOrder(For(0.04, Stand()), skill)), "localization": "onboard"}
    on_numpy, on_torch = (gym.make_vec(PROMPT, 2, arrays=name, **options) for name in ("numpy", "torch"))
    on_numpy.reset(seed=0), on_torch.reset(seed=0)
    for actions in wobble(5, 2, size=0.02):
        twin, expected, found = copy.deepcopy(on_numpy), on_numpy.step(actions)[0], on_torch.step(actions)[0]
        assert all(value.dtype == torch.float32 for value in found.values())
        assert all(value.dtype == np.float32 for value in expected.values())
        assert_same(expected, found, 2e-3)
        assert_same(expected, twin.step(actions)[0])
    after = on_numpy.reset(options={"reset_mask": np.array([False, True])})[0]
    assert_same(row(expected, 0), row(after, 0))
