import json
import os
import subprocess
import sys

import humans
import imageio_ffmpeg
import pytest
from helpers import IDS, PUSH, TRACKING
from matplotlib.image import imread

import metatron_policy
from metatron_envs.motions import Clip, open_motions
from metatron_envs.robots import G1
from metatron_policy.cli.main import main


def metatron(*arguments):
    return main([str(argument) for argument in arguments])


def test_list(capsys):
    assert metatron("list") == 0
    printed = capsys.readouterr().out
    assert all(name in printed for name in (*IDS, "steer", "g1-tracker"))


def test_eval_writes_the_same_json_twice(tmp_path, policy):
    for name in "ab":
        metatron(
            "eval", PUSH, "--episodes", 8, "--set", "force=1500", "prompt=steps", "--json", tmp_path / name
        )
    result = json.loads((tmp_path / "a").read_text())
    assert result == json.loads((tmp_path / "b").read_text())
    assert (result["env"], result["episodes"], result["options"]["force"]) == (PUSH, 8, 1500)
    assert result["success_ci95"][0] <= result["success_rate"] <= result["metrics"]["no_fall"] < 0.5
    assert (
        result["checkpoint_sha256"] == policy.sha256
        and result["reserved_seeds"]
        and result["versions"]["mujoco"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "Metatron/G1-Dance-v0"], "Unknown environment"),
        (["eval", PUSH, "--set", "force"], "key=value"),
        (["eval", PUSH, "--set", "forse=1"], "Unknown option 'forse'"),
        (["eval", PUSH, "--policy", "nobody"], "No policy at nobody"),
        (["eval", PUSH, "--episodes", "0"], "episodes must be"),
        (["eval", PUSH, "--video", "film.txt"], ".mp4"),
        (["eval", "nowhere:Task-v0"], "Cannot import 'nowhere'"),
        (["motions", "import", "missing", "--out", "clips"], "No such file or folder: missing"),
        (["export", "missing", "--out", "policy.onnx"], "No weights at missing"),
    ],
)
def test_mistakes_get_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert metatron(*arguments) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_import_reports_a_bad_file_and_keeps_the_rest(tmp_path, capsys):
    source, out = tmp_path / "takes", tmp_path / "clips"
    source.mkdir()
    for name, text in (
        ("good", humans.bvh_text(seconds=2.5)),
        ("skip", humans.bvh_text()),
        ("bad", "HIERARCHY"),
    ):
        (source / f"{name}.bvh").write_text(text)
    (tmp_path / "labels.csv").write_text("\ufeffFile,Category\r\ntakes/good.bvh,[bold]walk\r\n")
    command = [
        "motions",
        "import",
        source,
        "--out",
        out,
        "--labels",
        tmp_path / "labels.csv",
        "--exclude",
        "*/skip",
    ]
    assert metatron(*command) == 1
    assert "bad.bvh" in capsys.readouterr().err
    (written,) = out.rglob("*.npz")
    assert Clip.load(written).name == "takes/good"

    assert (
        metatron("eval", TRACKING, "--policy", "g1-tracker", "--episodes", 2, "--set", f"motions={out}") == 0
    )
    assert "[bold]walk" in capsys.readouterr().out

    written.write_text("edited by hand")
    metatron(*command)
    assert written.read_text() == "edited by hand" and "--overwrite" in capsys.readouterr().out


def test_two_sources_may_not_share_a_clip_name(tmp_path, capsys):
    files = [tmp_path / name / "walk.bvh" for name in "ab"]
    for file in files:
        file.parent.mkdir()
        file.write_text(humans.bvh_text())
    assert metatron("motions", "import", *files, "--out", tmp_path / "clips") == 2
    assert "would both become walk.npz" in capsys.readouterr().err


def test_synthesize_and_export(tmp_path):
    assert (
        metatron("motions", "synthesize", "--out", tmp_path, "--clips", 2, "--kind", "reach", "--workers", 1)
        == 0
    )
    assert [Clip.load(path).category for path in tmp_path.glob("*.npz")] == ["synthetic reach"] * 2
    assert metatron("export", "g1-tracker", "--out", tmp_path / "tracker.onnx") == 0
    assert (
        metatron_policy.load(tmp_path / "tracker.onnx").metadata
        == metatron_policy.load("g1-tracker").metadata
    )


@pytest.mark.usefixtures("opengl")
def test_eval_films_an_episode(tmp_path):
    settings = ["--set", "seconds=0.4", "render_size=(96,64)"]
    assert metatron("eval", "G1-Prompt-v0", "--episodes", 1, *settings, "--video", tmp_path / "film.mp4") == 0
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "film.mp4")[0] == 10


def test_without_opengl_the_demo_prints_results_and_advice(tmp_path):
    command = [sys.executable, "-m", "metatron_policy.cli.main", "demo", "--episodes", "2"]
    done = subprocess.run(
        command, cwd=tmp_path, env={**os.environ, "MUJOCO_GL": "disable"}, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Lift a box" in done.stdout and "libosmesa6" in done.stdout
    assert not list(tmp_path.iterdir())


def test_info_lists_clips_and_plots_their_coverage(tmp_path, capsys):
    assert metatron("motions", "info", "--plot", tmp_path / "coverage.png") == 0
    assert "8 clips, 4.0 min" in capsys.readouterr().out
    assert imread(tmp_path / "coverage.png").std() > 0.05


@pytest.mark.usefixtures("opengl")
def test_view_draws_a_sheet_and_a_film(tmp_path):
    Clip(open_motions(None, G1).clips[0].qpos[100:111], 50, name=r"$\oops$").save(tmp_path / "clip.npz")
    assert metatron("motions", "view", tmp_path, "--out", tmp_path / "sheet.png", "--columns", 3) == 0
    assert imread(tmp_path / "sheet.png").shape[:2] == (220, 540)
    assert metatron("motions", "view", tmp_path, "--out", tmp_path / "film.mp4") == 0
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "film.mp4")[0] == 6
