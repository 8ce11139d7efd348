import dataclasses

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DISTILL

import metatron_policy
from metatron_envs import Task, register_task
from metatron_envs.files import asset
from metatron_envs.geometry import to_complex
from metatron_envs.registration import TASKS
from metatron_envs.tasks import Score
from metatron_policy.checkpoints import load_network, load_tree
from metatron_policy.configs import OffPolicySettings, Refinement
from metatron_policy.training.compute import Compute
from metatron_policy.training.drills import Drill, Practice, read_drills
from metatron_policy.training.refinement import RefinementLearner
from metatron_policy.training.run import train

SMALL = Refinement(
    init="g1-plain",
    envs=16,
    samples=320,
    eval_episodes=2,
    rehearsed=150,
    averaging=0.5,
    optimizer="adamw",
    off_policy=OffPolicySettings(critic=(64,), buffer=5000, warmup=64, batch=64, head_start=2),
)


class BendElbow(Task):
    """Pays for an elbow that is bent further than the student bends it. One start in two is a failure."""

    seconds = 0.4

    def score(self, step, memory):
        elbow = step.world.qpos[:, 7 + self.robot.joint_names.index("left_elbow_joint")]
        lucky = step.episode.uniform("luck", 1)[:, 0] < 0.5
        return Score({"bend": (1 - elbow).clip(0, 1)}, step.world.fallen, lucky & (step.episode.step >= 5))


@pytest.fixture
def drills(tmp_path):
    register_task("BendElbow-v0", BendElbow)
    (path := tmp_path / "drills.toml").write_text('[[drill]]\ntask = "BendElbow-v0"')
    yield path
    del gym.registry["BendElbow-v0"], TASKS["BendElbow-v0"]


def test_a_run_changes_the_decoder_alone_and_resumes_without_its_init(drills, tmp_path):
    config = dataclasses.replace(SMALL, out=tmp_path / "run", drills=drills)
    train(config)
    before, after = load_network("g1-plain").state_dict(), load_network(config.out).state_dict()
    changed = {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"decoder"}
    observation = gym.make_vec(DISTILL, 5, sampling=True).reset(seed=0)[0]
    expected = Compute("cpu", None).actor(load_network(config.out))(observation)
    np.testing.assert_allclose(metatron_policy.load(config.out)(observation), expected, atol=1e-5)

    assert train(dataclasses.replace(config, init=str(config.out), samples=480)).samples == 480
    first = load_tree(config.out / "state.safetensors")["parts"]["first"]
    assert all(torch.equal(before[name], first[name]) for name in before)


def test_a_run_goes_on_with_other_drills(drills, tmp_path):
    config = dataclasses.replace(SMALL, out=tmp_path / "run", drills=drills)
    train(config)
    before = load_tree(config.out / "state.safetensors")["parts"]["decoder"]
    drills.write_text(f'{drills.read_text()}\n[[drill]]\ntask = "LoneTarget"')
    waiting = dataclasses.replace(SMALL.off_policy, head_start=100)
    assert train(dataclasses.replace(config, samples=480, off_policy=waiting)).samples == 480
    after = load_tree(config.out / "state.safetensors")["parts"]["decoder"]
    assert all(torch.equal(before[name], after[name]) for name in before)


@pytest.mark.parametrize(("restraint", "least", "most"), [(1, 0.1, 1), (1000, -0.03, 0.03)])
def test_a_drill_teaches_what_it_pays_for_unless_restrained(drills, restraint, least, most):
    torch.manual_seed(0)
    drills.write_text(f"{drills.read_text()}\nrestraint = {restraint}")
    settings = dataclasses.replace(SMALL.off_policy, head_start=100, action_penalty=0.02, critic_rate=2e-3)
    config = dataclasses.replace(SMALL, drills=drills, discount=0.7, loyalty=0.0, off_policy=settings)
    learner, rewards = RefinementLearner(config, Compute("cpu", None), 0), []
    for _ in range(315):
        learner.advance(0.0)
        rewards.append(learner.figures()["drill_0/reward"])
    assert least < np.mean(rewards[-42:]) - np.mean(rewards[:42]) < most


def test_failed_episodes_come_again_and_successes_end_at_once(drills):
    practice = Practice(Drill("BendElbow-v0", until_success=True), SMALL, 32, 0)
    outcomes = [practice.step(np.zeros((32, 29))) for _ in range(200)]
    assert [outcome.ended.any() for outcome in outcomes[:5]] == [False] * 4 + [True]
    assert practice.tally.figures()["failure_rate"] > 0.62


def test_a_drills_pushes_topple_the_robot():
    policy, falls = metatron_policy.load("g1"), []
    for push in (0, 4000):
        practice = Practice(Drill("Steering", push=push), dataclasses.replace(SMALL, randomize=0), 4, 0)
        falls.append(sum(practice.step(policy(practice.observation)).terminated.sum() for _ in range(120)))
    assert falls[0] == 0 < falls[1]


def test_a_drills_pushes_keep_within_their_bearings():
    practice = Practice(
        Drill("PushTest", push=50, bearings=[60, 120]), dataclasses.replace(SMALL, randomize=0), 16, 0
    )
    policy, simulation, bearings = metatron_policy.load("g1"), practice._envs.simulation, []
    for _ in range(60):
        practice.step(policy(practice.observation))
        force = to_complex(simulation.force_w[:, 0]) / simulation.memory["ahead"]
        bearings += np.angle(force[force != 0], deg=True).tolist()
    assert 60 <= min(bearings) < 80 < 100 < max(bearings) <= 120


def test_a_step_with_too_fast_a_joint_earns_nothing():
    def reward(limit):
        return Practice(Drill("Steering", joint_speed=limit), SMALL, 4, 0).step(np.zeros((4, 29))).reward

    assert (reward(0.01) == 0).all() and (reward(100) > 0).all()


@pytest.mark.parametrize(("robot", "name"), [("g1", "g1"), ("g1", "g1-target"), ("soma", "soma")])
def test_the_shipped_drills_run_with_no_other_files(robot, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy = metatron_policy.load(robot)
    for drill in read_drills(asset("recipes", f"{name}-drills.toml")):
        practice = Practice(drill, dataclasses.replace(SMALL, robot=robot), 2, 0)
        assert (practice.step(policy(practice.observation)).reward > 0).all()


@pytest.mark.parametrize(
    ("changes", "text", "cause"),
    [
        ({"init": "g1-tracker"}, 'task = "GetUp"', "must be a student for g1; it is a tracker"),
        ({"init": "soma"}, 'task = "GetUp"', "it is a student for soma"),
        ({}, 'task = "Climbing"', "G1-Climbing"),
        ({}, 'task = "GetUp"\nforce = 3', "drills.toml.*force"),
        ({}, 'task = "GetUp"\nsurvival = 2', "drills.toml.*survival"),
        ({}, 'task = "GetUp"\nbearings = 90', "drills.toml.*bearings"),
        ({}, 'task = "GetUp"\noptions = 2', "drills.toml.*options"),
    ],
)
def test_bad_input_names_its_cause(changes, text, cause, tmp_path):
    (path := tmp_path / "drills.toml").write_text(f"[[drill]]\n{text}")
    with pytest.raises(ValueError, match=cause):
        train(dataclasses.replace(SMALL, out=tmp_path / "run", drills=path, **changes))
