import dataclasses
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from filelock import FileLock
from helpers import DISTILL

import metatron_policy
from metatron_envs import EVALUATION_SEEDS, PromptSampler
from metatron_policy.checkpoints import load_network, load_tree, save_tree
from metatron_policy.cli.main import main
from metatron_policy.configs import (
    OffPolicySettings,
    PpoSettings,
    StudentShape,
    StudentTraining,
    TrackerShape,
    TrackerTraining,
)
from metatron_policy.networks.student import Gaussian
from metatron_policy.networks.tracker import quantize
from metatron_policy.training.arena import Arena, Pushing, validation_seed
from metatron_policy.training.compute import Compute, descend
from metatron_policy.training.critic import project
from metatron_policy.training.distillation import DistillationLearner
from metatron_policy.training.experts import read_experts
from metatron_policy.training.off_policy import OffPolicyLearner
from metatron_policy.training.pipeline import write_experts
from metatron_policy.training.ppo import PpoLearner, advantages
from metatron_policy.training.replay import Replay
from metatron_policy.training.run import train
from metatron_policy.training.teachers import Rescued

BRIEF = {"minutes": 0.02, "envs": 16, "eval_episodes": 2}
TRACKER = TrackerTraining(
    **BRIEF,
    network=TrackerShape(hidden=(32,)),
    off_policy=OffPolicySettings(critic=(64,), buffer=5000, warmup=64, batch=64),
    ppo=PpoSettings(critic=(64,), rollout=8),
)
STUDENT = StudentTraining(
    **BRIEF,
    buffer=5000,
    warmup=64,
    batch=64,
    network=StudentShape(width=32, condition=16, posterior=(32,), decoder=(64,)),
)
RUNS = {
    "off-policy": TRACKER,
    "ppo with quantisation": dataclasses.replace(
        TRACKER, learner="ppo", network=TrackerShape((32, 32), True, 8)
    ),
    "mlp student": STUDENT,
    "transformer student": dataclasses.replace(
        STUDENT, network=dataclasses.replace(STUDENT.network, trunk="transformer")
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_leaves_an_onnx_policy_equal_to_its_weights(name, tmp_path):
    assert train(dataclasses.replace(RUNS[name], out=tmp_path)).samples > 0
    observation = gym.make_vec(DISTILL, 5, sampling=True).reset(seed=0)[0]
    expected = Compute("cpu", None).actor(load_network(tmp_path))(observation)
    np.testing.assert_allclose(metatron_policy.load(tmp_path)(observation), expected, atol=1e-5)
    assert list((tmp_path / "tensorboard").glob("events.*"))


def test_a_killed_run_resumes_and_guards_its_folder(tmp_path):
    flags = "--eval-minutes 0.01 --envs 16 --eval-episodes 2 --network.hidden 32 --off-policy.critic 64"
    command = [
        sys.executable,
        "-m",
        "metatron_policy.cli.main",
        "train",
        "tracker",
        "--out",
        tmp_path,
        *flags.split(),
    ]
    with subprocess.Popen([*command, "--off-policy.warmup", "64"], stdout=subprocess.DEVNULL) as process:
        try:
            while not (tmp_path / "best.onnx").exists():
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.send_signal(signal.SIGKILL)
    before = load_tree(tmp_path / "state.safetensors")
    config = dataclasses.replace(TRACKER, out=tmp_path, minutes=(before["ledger"]["seconds"] + 1) / 60)
    assert train(config).samples > before["ledger"]["samples"]
    after = load_tree(tmp_path / "state.safetensors")
    steps = [tree["parts"]["critic_optimizer"]["state"][0]["step"] for tree in (before, after)]
    assert steps[1] > steps[0] > 0

    with pytest.raises(ValueError, match=r"another kind of run.*learner is off-policy"):
        train(dataclasses.replace(config, learner="ppo"))
    with FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="Another process"):
        train(config)
    (tmp_path / "state.safetensors").unlink()
    with pytest.raises(ValueError, match="holds a policy"):
        train(config)


@pytest.mark.parametrize(
    ("learner", "config", "steps", "figure", "share"),
    [
        # A cross-entropy: it starts at that of 64 even bins, and cannot fall far.
        (OffPolicyLearner, TRACKER, 400, "critic_loss", 0.9),
        (PpoLearner, dataclasses.replace(TRACKER, ppo=PpoSettings((64,), 8, 1, 1)), 60, "critic_loss", 0.8),
        (
            DistillationLearner,
            dataclasses.replace(STUDENT, teacher_share=1.0, rate=3e-3, updates=2),
            200,
            "imitation",
            0.6,
        ),
    ],
)
def test_losses_fall(learner, config, steps, figure, share):
    torch.manual_seed(0)
    compute, values = Compute("cpu", None), []
    compute.bfloat16 = False  # So that the test is the same on every processor.
    learner = learner(config, compute, seed=0)
    for _ in range(steps):
        learner.advance(0.0)
        values += [value for name, value in learner.figures().items() if name == figure]
    assert np.mean(values[-steps // 5 :]) < share * np.mean(values[: steps // 20])


def test_experts_share_the_environments_by_weight(tmp_path):
    path = tmp_path / "experts.toml"
    path.write_text(
        '[[expert]]\npolicy = "g1-tracker"\nweight = 3\n[[expert]]\npolicy = "g1-locomotion"\npush = 100'
    )
    learner = DistillationLearner(dataclasses.replace(STUDENT, experts=path), Compute("cpu", None), seed=0)
    arenas = [learner.parts[f"arena_{index}"] for index in range(2)]
    assert [(arena.task.count, arena.task.teacher.name) for arena in arenas] == [
        (12, "g1-tracker"),
        (4, "g1-locomotion"),
    ]
    assert learner.advance(0.0) == 16
    path.write_text('[[expert]]\npolicy = "g1"\nwieght = 3')
    with pytest.raises(ValueError, match=r"experts\.toml: Unknown expert key 'wieght'"):
        read_experts(path)


def test_pushes_grow_only_while_they_are_survived():
    arena = Arena("Tracking", TRACKER, 64, Pushing(500.0, 0.7, first=150.0, step=4.0), seed=0)
    tracker, first = metatron_policy.load("g1-tracker"), arena.task.push_shares
    for _ in range(300):
        arena.step(tracker(arena.observation))
    grown = arena.task.push_shares
    for _ in range(400):
        arena.step(np.zeros((64, 29)))
    assert first.mean() < grown.mean() > arena.task.push_shares.mean()


def test_the_rescuer_labels_only_states_far_from_the_reference():
    teacher = Rescued(lambda _: np.zeros((2, 29)), lambda _: np.ones((2, 29)))
    observation = gym.make_vec(DISTILL, 2, sensor_noise=False).reset(seed=0)[0]
    observation["lin_vel_h"][1, 1] += 1.5
    assert teacher(observation)[:, 0].tolist() == [0, 1]


def test_an_anchored_tracker_exports_a_blend_of_its_first_and_last_weights(tmp_path):
    settings = dataclasses.replace(TRACKER, network=TrackerShape(), out=tmp_path, anchor=0.25, samples=512)
    with pytest.raises(ValueError, match="anchor needs init"):
        train(settings)
    train(dataclasses.replace(settings, init="g1-tracker", out=tmp_path / "critic alone"))
    at_once = dataclasses.replace(settings.off_policy, head_start=0)
    train(dataclasses.replace(settings, init="g1-tracker", off_policy=at_once))
    names = ("g1-tracker", tmp_path / "critic alone", tmp_path)
    first, waiting, kept = (load_network(name).state_dict()["decoder.0.weight"] for name in names)
    assert torch.allclose(first, waiting)
    last = load_tree(tmp_path / "state.safetensors")["parts"]["policy"]["decoder.0.weight"]
    assert not torch.allclose(first, last) and torch.allclose(kept, 0.25 * first + 0.75 * last, atol=1e-6)


def test_soap_fits_correlated_inputs_far_better_than_adamw():
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 24, generator=generator) * torch.logspace(0, -2, 24)
    turn = torch.linalg.qr(torch.randn(24, 24, generator=generator))[0]
    labels, losses = inputs / inputs.std(0) @ torch.randn(24, 3, generator=generator) / 50, {}
    for name in ("adamw", "soap"):
        layer = torch.nn.Linear(24, 3)
        optimizer = Compute("cpu", None).optimizer(name, layer, rate=0.01, decay=0.0)
        for _ in range(500):
            descend(optimizer, loss := (layer(inputs @ turn) - labels).square().mean())
        losses[name] = loss.item()
    assert losses["soap"] < 0.3 * losses["adamw"]


def test_a_run_of_the_first_release_resumes(tmp_path):
    shutil.copytree(Path(__file__).parent / "released" / "run-0.1.0", tmp_path, dirs_exist_ok=True)
    before = load_tree(tmp_path / "state.safetensors")["ledger"]
    off_policy = dataclasses.replace(TRACKER.off_policy, critic=(2,))
    settings = {
        "network": TrackerShape((2,)),
        "off_policy": off_policy,
        "minutes": before["seconds"] / 60 + 0.01,
    }
    assert (
        train(dataclasses.replace(TRACKER, out=tmp_path, push=200.0, **settings)).samples > before["samples"]
    )


def test_train_all_runs_every_stage_on_synthesis_alone_and_goes_on_from_walking(tmp_path):
    kinds = {"locomotion": "march = 1", "recovery": "brisk-get-up = 1", "scene": "sit = 1"}
    recipe, out = tmp_path / "recipe.toml", tmp_path / "runs [1]"
    groups = [f"[groups.{group}]\nsynthetic = {{ {kind} }}" for group, kind in kinds.items()]
    recipe.write_text("\n".join(['robot = "g1"', *groups]))
    flags = ["--out", out, "--data", tmp_path / "data [1]", "--recipe", recipe, "--eval-episodes", 1]
    command = ["train", "all", *map(str, flags)]
    assert main([*command, "--minutes", "0.01"]) == 0
    assert sorted(path.parent.name for path in out.glob("*/best.onnx")) == ["g1", "g1-tracker"]
    assert main([*command, "--minutes", "0.02", "--skills", "all"]) == 0
    names = sorted(path.parent.name for path in out.glob("*/best.onnx"))
    stages = ("floor", "locomotion", "recovery", "refined-0.02", "scene", "tracker", "walker")
    assert names == ["g1", *(f"g1-{stage}" for stage in stages)]
    experts = read_experts(out / "experts.toml")
    assert (
        len(experts) == 3 and experts[0].rescuer == str(out / "g1-locomotion") and experts[0].sampler.stepping
    )
    write_experts(out / "plain.toml", tmp_path / "data [1]", plain=True)
    assert all(
        expert.sampler == PromptSampler() and not expert.push for expert in read_experts(out / "plain.toml")
    )


def test_bad_settings_are_refused_before_anything_is_written(tmp_path):
    for change, message in [({"envs": 0}, "envs"), ({"minutes": -1.0}, "minutes"), ({"robot": "h1"}, "'h1'")]:
        with pytest.raises(ValueError, match=message):
            train(dataclasses.replace(TRACKER, out=tmp_path / "run", **change))
    assert not (tmp_path / "run").exists()
    with pytest.raises(ValueError, match="init g1 is a student"):
        train(dataclasses.replace(TRACKER, out=tmp_path, init="g1"))


def test_training_never_validates_on_reserved_seeds():
    for seed in (0, EVALUATION_SEEDS.start):
        assert validation_seed(dataclasses.replace(TRACKER, seed=seed)) >= EVALUATION_SEEDS.stop


def test_trees_round_trip_and_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "state.safetensors"
    save_tree(path, {"a": {0: torch.ones(2), "b": (1.5, None)}})
    with pytest.raises(TypeError):
        save_tree(path, {"a": object()})
    tree = load_tree(path)
    assert (
        tree["a"][0].tolist() == [1, 1]
        and tree["a"]["b"] == (1.5, None)
        and len(list(tmp_path.iterdir())) == 1
    )
    torch.save({}, path)
    with pytest.raises(ValueError, match="not a Metatron checkpoint"):
        load_tree(path)


def test_replay_samples_have_their_true_successors():
    replay = Replay(capacity=30, envs=3)
    for step in range(25):
        replay.add(step=torch.full((3,), step), env=torch.arange(3))
    index = replay.sample(500, successors=3)
    assert set(replay.get("step", index).tolist()) == set(range(15, 22))
    assert torch.equal(replay.get("step", replay.later(index, 3)), replay.get("step", index) + 3)
    assert torch.equal(replay.get("env", replay.later(index, 3)), replay.get("env", index))


def test_projection_keeps_mass_and_mean():
    generator = torch.Generator().manual_seed(0)
    probabilities, values = (
        torch.rand(9, 16, generator=generator).softmax(-1),
        torch.rand(9, 16, generator=generator),
    )
    projected = project(probabilities, values)
    torch.testing.assert_close(projected.sum(-1), torch.ones(9))
    torch.testing.assert_close(projected @ torch.linspace(0, 1, 16), (probabilities * values).sum(-1))


def test_advantages_bootstrap_a_truncation_but_not_a_fall():
    reward, value = torch.ones(2, 3), torch.full((3, 3), 4.0)
    terminated = torch.tensor([[False, False, True], [False] * 3])
    ended = torch.tensor([[False, True, True], [False] * 3])
    assert advantages(reward, value, terminated, ended, 0.5, 1.0)[0].tolist() == [-1.5, -1.0, -3.0]


def test_quantisation_has_its_levels_and_passes_gradients():
    values = torch.linspace(-4, 4, 200, requires_grad=True)
    code = quantize(values, 5)
    code.sum().backward()
    assert (
        code.detach().round(decimals=5).unique().tolist() == [-1, -0.5, 0, 0.5, 1] and (values.grad > 0).all()
    )


def test_kl_is_the_gaussian_one():
    first, second = (
        Gaussian(*torch.randn(2, 4, 8, generator=torch.Generator().manual_seed(n))) for n in range(2)
    )
    normals = (torch.distributions.Normal(each.mean, each.log_std.exp()) for each in (first, second))
    torch.testing.assert_close(first.kl_from(second), torch.distributions.kl_divergence(*normals).sum(-1))
