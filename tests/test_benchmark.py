"""The benchmark command, its statistics, and the methods that it compares."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import DISTILL, PUSH, REACH, STEERING

import metatron_policy
from metatron_envs import PromptSampler
from metatron_envs.robots import G1
from metatron_policy.benchmark import running
from metatron_policy.benchmark.statistics import paired_difference, rate
from metatron_policy.benchmark.tables import latex, markdown
from metatron_policy.cli.main import main
from metatron_policy.configs import COMPARISON, METHODS
from metatron_policy.networks.student import Student
from metatron_policy.resolving import find_policy

DOCS = Path(__file__).parents[1] / "docs"
LIMP = "import numpy as np\ndef act(observation):\n    return np.zeros((len(observation['joint_pos']), 29))\n"


def cell(*outcomes):
    return [{"outcomes": each} for each in outcomes]


def student(method):
    sizes = {key: box.shape[0] for key, box in gym.make(DISTILL).observation_space.items()}
    return Student(G1, sizes, METHODS[method].get("network", COMPARISON["network"])).eval()


def test_paired_differences_match_agresti_and_mins_example():
    # 794 agree and 570 agree; 150 and 86 differ. Their interval is 0.021 to 0.059.
    first, second = "1" * 944 + "0" * 656, "1" * 794 + "0" * 150 + "1" * 86 + "0" * 570
    np.testing.assert_allclose(paired_difference(cell(first), cell(second)), (0.04, 0.021, 0.059), atol=5e-4)
    same = paired_difference(cell("1" * 20), cell("1" * 20))
    assert same.low < 0 == same.value < same.high
    assert rate(cell("1100", "1111")).value == 0.75


def test_a_benchmark_repeats_resumes_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("limp_policy.py").write_text(LIMP)
    odd = "a|b_$x$%.onnx"
    Path(odd).write_bytes(metatron_policy.runtime.shipped_policies()["g1"].read_bytes())
    tasks = ["G1-PushTest-v0 force=100", "G1-PushTest-v0 force=900"]
    command = ["benchmark", "--policy", odd, "limp_policy:act", "--task", *tasks, "--episodes", "4"]
    assert (
        main([*command, "--videos", "0", "--out", "a"])
        == main([*command, "--videos", "0", "--out", "b"])
        == 0
    )
    results = running.read_results(Path("a/results.json"))
    assert Path("a/results.json").read_text() == Path("b/results.json").read_text()
    assert [row["cells"][0][0]["outcomes"] for row in results["tables"][0]["rows"]] == ["1111", "0000"]
    assert r"a\|b\_\$x\$%" in markdown(results) and r"a\textbar{}b\_\$x\$\%" in latex(results)
    assert sorted(path.name for path in Path("a").glob("*.png")) == ["tasks_direction.png", "tasks_force.png"]

    scored, evaluate = [], running.evaluate
    monkeypatch.setattr(running, "evaluate", lambda *a, **k: scored.append(a[1]) or evaluate(*a, **k))
    assert main([*command, "--videos", "0", "--out", "a"]) == 0
    assert [policy.__name__ for policy in scored] == ["act"] * 2, "only a function may have changed unseen"


@pytest.mark.usefixtures("opengl")
def test_failures_are_filmed_and_reaches_are_mapped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("limp_policy.py").write_text(LIMP)
    assert main(["benchmark", "--policy", "limp_policy:act", "--table", "reach", "--episodes", "3"]) == 0
    assert len(list(Path("benchmark/failures").glob("*.mp4"))) == 1
    assert Path("benchmark/table-i_reach-1.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "four"], "Unknown table 'four'"),
        (["--policy", "json:nothing", "--table", "push"], "json has no nothing"),
        (["--policy", "g1-tracker", "--table", "push"], "reference_joint_pos is missing"),
        (["--policy", "planner", "--task", STEERING], "only PushTest and ReachGrid"),
        (["--runs", "nowhere"], "no such folder"),
    ],
)
def test_mistakes_get_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["benchmark", "--episodes", "1", *arguments]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_planners_walk_and_reach():
    assert metatron_policy.evaluate(PUSH, find_policy("planner"), 4, 0, force=0)["success_rate"] == 1
    fitted, stored = (
        metatron_policy.evaluate(REACH, find_policy(n), 4, 0) for n in ("planner-ik", "planner")
    )
    assert fitted["success_rate"] == 1 and fitted["metrics"]["error_cm"] < stored["metrics"]["error_cm"]


def test_the_methods_have_as_many_weights():
    def deployed(network):
        unused = network.condition.parameters() if network.shape.latent == "gaussian" else ()
        return sum(map(torch.numel, network.parameters())) - sum(map(torch.numel, unused))

    counts = [deployed(student(method)) for method in METHODS]
    assert max(counts) < 1.02 * min(counts)


@pytest.mark.parametrize(
    ("method", "key", "matters"),
    [
        ("plain", "latent_noise", True),
        ("maskedmimic", "latent_noise", True),
        ("hover", "latent_noise", False),
        ("plain", "velocity_target", True),
        ("global-only", "velocity_target", False),
        ("global-only", "world_targets", True),
    ],
)
def test_each_method_reads_what_it_should(method, key, matters):
    network, observation = student(method), gym.make_vec(PUSH, 2, arrays="torch").reset(seed=0)[0]
    changed = network.offsets({**observation, key: observation[key] + 0.3})
    assert torch.equal(changed, network.offsets(observation)) != matters


def test_mode_masks_show_a_few_fixed_sets_of_world_goals():
    observation = gym.make_vec(DISTILL, 200, sampler=PromptSampler(modes=True)).reset(seed=0)[0]
    assert not observation["canonical_mask"].any() and not observation["style_mask"].any()
    torso = np.unique(observation["world_mask"][:, :4], axis=0)
    assert torso.tolist() == [[0, 0, 0, 0], [0, 1, 1, 0], [1, 1, 0, 0], [1, 1, 1, 1]]


def test_baselines_train_to_a_sample_budget_and_pool_their_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recipe.toml").write_text('robot = "g1"\n[groups.locomotion]\nsynthetic = { march = 1 }')
    flags = "--methods hover --seeds 0 1 --samples 9000 --recipe recipe.toml --eval-episodes 1"
    assert main(["train", "baselines", *flags.split()]) == 0
    assert (
        main(
            [
                "benchmark",
                "--policy",
                "runs/baselines/hover",
                "--task",
                PUSH,
                "--episodes",
                "2",
                "--videos",
                "0",
            ]
        )
        == 0
    )
    results = json.loads(Path("benchmark/results.json").read_text())
    assert [policy["training"]["samples"] for policy in results["policies"].values()] == [9216, 9216]
    assert "seeds 0, 0" in markdown(results)


def test_the_results_page_is_its_json_and_scores_the_shipped_policies():
    results = running.read_results(DOCS / "benchmarks" / "results.json")
    assert markdown(results) == (DOCS / "benchmarks" / "results.md").read_text(encoding="utf-8")
    scored = {policy["sha256"] for policy in results["policies"].values()}
    for name in ("g1", "g1-plain", "g1-maskedmimic", "g1-hover", "g1-no-recovery"):
        assert metatron_policy.load(name).sha256 in scored
