"""MuJoCo Warp, many ranks, and libraries too large for memory."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import psutil
import pytest
import torch
from helpers import PICKUP, PUSH, TRACKING, assert_same, wobble

from metatron_envs.files import asset
from metatron_envs.motions import open_motions
from metatron_envs.robots import G1
from metatron_policy.checkpoints import load_tree
from metatron_policy.cli.main import main
from metatron_policy.cli.training import TrainStudent
from metatron_policy.training.compute import Compute
from metatron_policy.training.distillation import DistillationLearner

DEVICES = ["warp-cpu", *["cuda"] * torch.cuda.is_available()]
RANK = """
import os, sys, torch
from metatron_policy.cli.main import main
from metatron_policy.training import run
finish = run._Run.finish
def finish_and_save(self):
    ledger = finish(self)
    clips = [clip.name for clip in self._learner.arena.task.library.clips]
    torch.save((self._learner.policy.state_dict(), clips), f"rank{os.environ['RANK']}.pt")
    return ledger
run._Run.finish = finish_and_save
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("env_id", [PICKUP, "Metatron/SOMA-Climbing-v0"])
def test_warp_agrees_with_the_default_backend(env_id, device):
    options = {"randomize": True, "sensor_noise": False}
    default, warp = (gym.make_vec(env_id, 3, device=each, **options) for each in ("cpu", device))

    def on_host(rows):
        return {key: value.cpu() for key, value in rows.items()}

    assert_same(default.reset(seed=0)[0], on_host(warp.reset(seed=0)[0]), 1e-3)
    for step, actions in enumerate(wobble(6, 3, size=0.01, joints=default.robot.joint_count)):
        expected, found = default.step(actions), warp.step(torch.from_numpy(actions))
        assert all(
            value.device.type == device.removeprefix("warp-") for value in (*found[0].values(), found[1])
        )
        assert_same({**expected[0], "reward": expected[1]}, on_host({**found[0], "reward": found[1]}), 3e-2)
        if step == 3:
            mask = {"reset_mask": np.array([False, True, False])}
            assert_same(default.reset(options=mask)[0], on_host(warp.reset(options=mask)[0]), 3e-2)
    warp.simulation.backend.batch.qvel[1] = torch.nan
    observation, _, terminated, _, info = warp.step(actions)
    assert info["diverged"].tolist() == terminated.tolist() == [False, True, False]
    assert all(value.isfinite().all() for value in observation.values())


def test_the_papers_student_takes_a_step():
    config = TrainStudent(size="paper", envs=4, batch=4, warmup=4).sized()
    learner = DistillationLearner(config, Compute("cpu", None), seed=0)
    learner.advance(0.0), learner.advance(0.0)
    assert config.batch == 4 and np.isfinite(learner.figures()["imitation"])
    assert 80e6 < sum(map(torch.numel, learner.policy.parameters())) < 110e6


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(ValueError, match=r"'cuda:99' cannot be used"):
        gym.make(PUSH, device="cuda:99")
    with pytest.raises(ValueError, match="Unknown device 'gpu'"):
        gym.make(PUSH, device="gpu")


def test_two_ranks_learn_one_policy_and_resume_after_one_is_killed(tmp_path):
    (tmp_path / "rank.py").write_text(RANK)
    flags = "--out run --device cpu --envs 16 --threads 1 --eval-minutes 0.01 --eval-episodes 2"
    flags += " --network.hidden 32 --off-policy.critic 64 --off-policy.warmup 64 --off-policy.batch 64"
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command += [f"--master-port={20000 + os.getpid() % 9000}", "rank.py", "train", "tracker", *flags.split()]
    options = {
        "cwd": tmp_path,
        "env": {**os.environ, "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
    }
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as launcher:
        try:
            while not (tmp_path / "run" / "best.onnx").exists():
                assert launcher.poll() is None
                time.sleep(0.1)
            ranks = psutil.Process(launcher.pid).children()
            next(rank for rank in ranks if rank.environ().get("RANK") == "1").send_signal(signal.SIGKILL)
            assert launcher.wait(60) != 0
        finally:
            launcher.terminate()
    before = load_tree(tmp_path / "run" / "state.safetensors")["ledger"]["samples"]
    subprocess.run([*command, "--samples", str(before + 640)], check=True, **options)
    assert load_tree(tmp_path / "run" / "state.safetensors")["ledger"]["samples"] == before + 640
    (first, its_clips), (second, other_clips) = (torch.load(tmp_path / f"rank{n}.pt") for n in range(2))
    assert_same(first, second)
    assert len(its_clips) == len(other_clips) == 8 and not set(its_clips) & set(other_clips)


@pytest.fixture
def pack(tmp_path):
    assert main(["motions", "pack", str(asset("motions", "g1")), "--out", str(tmp_path / "pack")]) == 0
    return tmp_path / "pack"


@pytest.mark.parametrize("mirror", [False, True])
def test_a_pack_gives_the_episodes_of_its_clips(pack, mirror):
    plain, packed = (gym.make_vec(TRACKING, 4, motions=source, mirror=mirror) for source in (None, pack))
    assert_same(plain.reset(seed=0)[0], packed.reset(seed=0)[0])
    packed = pickle.loads(pickle.dumps(packed))
    for actions in wobble(5, 4):
        assert_same(dict(enumerate(plain.step(actions))), dict(enumerate(packed.step(actions))))
    for ours, theirs in zip(packed.task.library.clips, plain.task.library.clips, strict=True):
        assert ours.name == theirs.name and np.allclose(ours.qpos, theirs.qpos, atol=1e-6)


def test_a_pack_is_mapped_and_sharded_and_never_overwritten(pack, capsys):
    envs = gym.make_vec(TRACKING, 64, motions=pack, shard=(1, 4))
    envs.reset(seed=0)
    assert isinstance(envs.task.library.tables.poses_w, np.memmap)
    assert set(envs.task.tables.clip[envs.simulation.memory["frame"]].tolist()) == {1, 5}
    assert main(["motions", "pack", str(asset("motions", "g1")), "--out", str(pack)]) == 2
    assert "exists" in capsys.readouterr().err
    index = json.loads((pack / "pack.json").read_text())
    (pack / "qvel.bin").write_bytes(b"1234")
    with pytest.raises(ValueError, match="not a usable pack"):
        open_motions(pack, G1)
    (pack / "pack.json").write_text(json.dumps({**index, "version": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        open_motions(pack, G1)
