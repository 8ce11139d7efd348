import json
import re
from pathlib import Path

import pytest

from metatron_envs import Bench, Tunable
from metatron_envs.skills.gait import Gait
from metatron_policy.cli.main import main
from metatron_policy.workbench.skill_file import load_bench, write_constants
from metatron_policy.workbench.trials import run_trials

EXAMPLES = sorted((Path(__file__).parents[1] / "examples" / "skills").glob("*.py"))
CROUCH = """
from metatron_envs import Bench, Box, Tunable
from metatron_envs.skills import Crouch

def skill(height=Tunable(0.78, 0.5, 0.8)):  # Größe
    return Crouch(height=height)

def error(world, scenario, seconds):
    return world.position_w("torso")[:, 2] - 0.6 if seconds > 1.5 else None

BENCH = Bench(skill, {"gap": [-0.1, 2, 3, 4]}, error, tolerance=0.04, seconds=2, may_touch_scene=False,
              scene=lambda gap: [Box((0.25 + gap, 0, 0.5), (0.1, 1, 1))])
"""


@pytest.fixture
def skill(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def command(*arguments):
        code = main(["skill", *map(str, arguments)])
        return code, "".join(capsys.readouterr())

    return command


def test_a_new_skill_works_and_is_never_overwritten(skill, tmp_path, opengl):
    path = tmp_path / "mine.py"
    assert skill("new", path)[0] == 0 and "exists already" in skill("new", path)[1]
    code, said = skill("score", path)
    scores = json.loads((tmp_path / "mine.scores.json").read_text())
    assert code == 0 and "Worst cases" in said and "Last run" not in said
    assert scores["episodes"] == len(scores["trials"]) == 64 and scores["success_rate"] > 0.8
    assert all(scores["metrics"][name] > 0 for name in ("goal_error", "slip", "jerk", "energy"))
    assert (tmp_path / "mine.worst.png").stat().st_size > 50_000


def test_tuning_finds_the_constant_and_scoring_compares(skill, tmp_path):
    path = tmp_path / "crouch.py"
    path.write_bytes(b"\xef\xbb\xbf" + CROUCH.replace("\n", "\r\n").encode())
    assert "0.0% of 4" in skill("score", path, "--no-sheet")[1]
    before = path.read_bytes()
    assert "--write" in skill("tune", path, "--tries", 3)[1] and path.read_bytes() == before
    assert skill("tune", path, "--tries", 14, "--write")[0] == 0
    height = load_bench(path).constants["height"]
    assert height == pytest.approx(0.6, abs=0.04) and path.read_bytes() == before.replace(
        b"0.78", repr(height).encode()
    )
    said = skill("score", path, "--no-sheet", "--seed", 5)[1]
    assert re.search(r"success +75.0% of 4.* 0.0% of 4", said) and "differed in: seed" in said
    assert re.search(r"gap=-0.1 +(touched the scene|fell)", said)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Crouch(height=height)", "Crouch(hight=height)", "line 6: return Crouch(hight=height)"),
        ('"torso"', '"chest"', "Unknown body 'chest'"),
        ("[:, 2]", "", "a number for each scenario"),
        ("BENCH =", "bench =", "must set BENCH"),
        ("def error(", "def error((", "SyntaxError"),
        ("-0.1, 2, 3, 4", "*range(5000)", "1 to 1024"),
        ("0.78,", "0.9,", "from 0.5 to 0.8"),
    ],
)
def test_an_error_names_its_cause_and_keeps_the_last_scores(skill, tmp_path, old, new, words):
    path = tmp_path / "crouch.py"
    path.write_text(CROUCH.replace(old, new), encoding="utf-8")
    code, said = skill("score", path)
    assert code == 2 and words in said and "Traceback" not in said and len(list(tmp_path.iterdir())) == 1


def test_other_files_and_the_reserved_seeds_are_left_alone(skill, tmp_path):
    path, other = tmp_path / "crouch.py", tmp_path / "crouch.scores.json"
    path.write_text(CROUCH, encoding="utf-8"), other.write_text("[1]")
    assert "does not hold" in skill("score", path)[1] and other.read_text() == "[1]"
    assert "--seed must" in skill("tune", path, "--seed", 10**9)[1]
    with pytest.raises(ValueError, match="declare depth once"):
        write_constants(path, {"depth": 1.0})


def test_a_goal_that_is_never_judged_is_not_met(policy):
    bench = Bench(lambda step=Tunable(1, 0, 2): "stand", {}, lambda *_: None, seconds=0.2)
    summary = run_trials(bench, policy, bench.grid, 0).summary()
    assert summary["success_rate"] == 0 and summary["metrics"]["goal_error"] is None


def test_fit_finds_the_gait_that_made_the_clips(skill):
    code, said = skill("fit")
    found = eval(said.splitlines()[-1].removeprefix("Steer(gait=")[:-1], {"Gait": Gait})
    assert code == 0 and "swing" in said
    assert found.cadence + found.cadence_gain == pytest.approx(Gait.cadence + Gait.cadence_gain, abs=0.2)
    assert found.lift == pytest.approx(Gait.lift, abs=0.01)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_skills_are_short_and_meet_their_recorded_scores(path, policy):
    bench, recorded = load_bench(path), json.loads(path.with_suffix(".scores.json").read_text())
    assert len(path.read_text().splitlines()) < 60 and recorded["checkpoint_sha256"] == policy.sha256
    assert (
        min(recorded["success_rate"], run_trials(bench, policy, bench.grid, 1000).summary()["success_rate"])
        >= 0.8
    )
