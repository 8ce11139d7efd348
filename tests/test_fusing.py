"""Compiled code gives what NumPy gives."""

import dataclasses
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import metatron_policy
from metatron_envs import fusing
from metatron_envs.arrays import Constant, namespace_of
from metatron_envs.episode import Episode
from metatron_envs.geometry import direction, norm, quat_axes, wrap_angle
from metatron_envs.prompts import Prompt
from metatron_envs.registration import TASKS
from metatron_envs.skills import Steer
from metatron_envs.skills.gait import Gait

TABLE = Constant([[1, 0, 2], [0, 0, -1], [3, 1, 0], [0, 0, 0]])
EXPRESSIONS = {
    "arithmetic": lambda xp, a, b, n: (-a + 2 * b - 1) / (1 + b**2) + abs(a) ** 0.75 + a**4,
    "angles": lambda xp, a, b, n: wrap_angle(9 * a) + xp.atan2(a, b) + xp.floor(3 * b) + xp.sign(a),
    "complex": lambda xp, a, b, n: (
        (a + 1j * b) / direction(a) * xp.exp(b + 1j) - abs(b - 2j) + xp.angle(a + 1j)
    ),
    "choice": lambda xp, a, b, n: xp.where(
        (a > b) | ~(n >= 2) & (b <= 0), a.clip(-0.5, None), xp.minimum(a, b)
    ),
    "integers": lambda xp, a, b, n: (n - 3) % 4 * abs(n) + xp.integers(3 * a) + (n == 1) - (~n >> 1),
    "flags": lambda xp, a, b, n: xp.stack(
        [(a > 0).any(1), (b < 1).all(-1), xp.isnan(a[:, 0]), n[:, 0] != 0], 1
    ),
    "reductions": lambda xp, a, b, n: (
        a.sum(1) + b.mean(1) + xp.amax(a, 1) + norm(b) + xp.floats((a > 0).sum(1))
    ),
    "products": lambda xp, a, b, n: xp.linear(a, TABLE[xp]) + (b[:, None, :3] @ quat_axes(a))[:, 0],
    "cross": lambda xp, a, b, n: xp.linalg.cross(a[:, :3], b[:, 1:]),
    "noise": lambda xp, a, b, n: Episode.begin(n[:, 0], n[:, 1], n[:, 2]).signed("stream", 5, n[:, 3]),
}


@pytest.fixture
def builds(monkeypatch):
    """For each compilation that was tried, the function's name and whether it succeeded."""
    tried, build = [], fusing.Program

    def watched(function, *rest):
        tried.append((function.__qualname__, False))
        call = build(function, *rest)
        tried[-1] = (function.__qualname__, True)
        return call

    monkeypatch.setattr(fusing, "Program", watched)
    return tried


@pytest.mark.parametrize("name", EXPRESSIONS)
@pytest.mark.parametrize("count", [1, 37])
def test_an_expression_matches_numpy(name, count, builds):
    rng = np.random.default_rng(count)
    a, b = rng.normal(size=(2, count, 4)).astype(np.float32)
    n = rng.integers(-5, 6, (count, 4))
    function = fusing.fused(lambda a, b, n: EXPRESSIONS[name](namespace_of(a), a, b, n))
    wanted, got = function(a, b, n), fusing.run(True, function, a, b, n)
    assert [succeeded for _, succeeded in builds] == [True]
    assert got.dtype == wanted.dtype
    np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=2e-5)


def test_any_layout_of_memory_is_read_rightly():
    function = fusing.fused(lambda a, b: a * 2 + b)
    table = np.random.default_rng(0).normal(size=(6, 4, 6))
    layouts = [table[:3, :, :2], table[::-2, ::-1, 1::3], np.asfortranarray(table[:3, :, :2], np.float32)]
    for a in layouts:
        for b in [*layouts, table[:1, :, :2], np.broadcast_to(table[0, 0, :2], (3, 4, 2)), 0.25]:
            np.testing.assert_allclose(fusing.run(True, function, a, b), a * 2 + b, atol=1e-6)


def test_one_compilation_serves_every_batch_size(builds):
    function = fusing.fused(lambda a: a.sum(1))
    for count in [*range(1, 100), 1]:
        assert fusing.run(True, function, np.ones((count, 3), np.float32)).tolist() == [3] * count
    assert len(builds) == 1


def test_memory_is_replaced_and_arguments_are_left_alone():
    @fusing.fused
    def count_up(memory, step):
        memory["count"] = memory["count"] + step
        return memory["kept"]

    first, kept = np.zeros(2, np.int64), np.ones(2, np.float32)
    memory = {"count": first, "kept": kept}
    for _ in range(3):
        assert fusing.run(True, count_up, memory, np.array([1, 2])) is kept
    assert memory["count"].tolist() == [3, 6] and first.tolist() == [0, 0] and memory["kept"] is kept


@pytest.mark.parametrize(
    "mixes", [lambda a: a if a.any() else -a, lambda a: a - a.sum(0), lambda a: a if a[0, 0] else -a]
)
def test_code_that_mixes_bodies_or_branches_is_refused(mixes):
    with pytest.raises(TypeError, match="A fused function can"):
        fusing.run(True, fusing.fused(mixes), np.ones((2, 3), np.float32))


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        *((env_id, {}) for env_id in TASKS),
        ("Metatron/G1-Steering-v0", {"localization": "onboard", "privileged": True, "randomize": True}),
    ],
)
def test_every_step_of_a_task_is_compiled_and_matches_numpy(env_id, options, builds):
    """Both are put in the same state before each step, so rounding cannot grow."""
    compiled, plain = (gym.make_vec(env_id, 3, fuse=fuse, **options) for fuse in (True, False))
    policy = metatron_policy.load(compiled.robot.name)
    observation, _ = compiled.reset(seed=4)
    plain.reset(seed=4)
    for step in range(260):
        plain.simulation.backend.batch.state[:] = compiled.simulation.backend.batch.state
        action = policy(observation)
        (observation, *got, _), (wanted, *expected, _) = compiled.step(action), plain.step(action)
        for key, rows in wanted.items():
            assert observation[key].dtype == rows.dtype
            np.testing.assert_allclose(observation[key], rows, atol=0.02, err_msg=f"{key} at {step}")
        np.testing.assert_allclose(np.array(got), np.array(expected), atol=2e-3)
    assert all(succeeded for _, succeeded in builds), builds


def test_new_numbers_need_no_new_code_and_a_users_class_runs_as_written(builds):
    @dataclasses.dataclass(frozen=True)
    class Counted(Gait):
        def step(self, *arguments):
            seen.append(type(arguments[2]))
            return super().step(*arguments)

    seen, skill = [], Steer(velocity=(1, 0))
    env = gym.make("Metatron/G1-Prompt-v0", skill=skill)
    env.reset(seed=0)
    for cadence in np.linspace(1, 2, 9).tolist():
        skill.gait, before = Gait(cadence=cadence), len(builds)
        env.step(np.zeros(29))
        assert cadence < 1.2 or len(builds) == before
    skill.gait = Counted()
    for _ in range(3):
        env.step(np.zeros(29))
    assert seen == [np.ndarray] * 3


@pytest.mark.parametrize("count", [1, 2])
def test_a_prompt_for_other_bodies_is_refused_in_the_real_batchs_words(count):
    with pytest.raises(ValueError, match=f"A prompt for {count} bodies"):
        gym.make_vec("Metatron/G1-Prompt-v0", count, skill=Prompt.velocity(np.zeros((3, 2))))


def test_nothing_is_compiled_with_fuse_off():
    code = """
import sys, gymnasium, metatron_envs
env = gymnasium.make("Metatron/G1-Steering-v0", fuse=False)
env.reset(); env.step(env.action_space.sample())
sys.exit("llvmlite" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
