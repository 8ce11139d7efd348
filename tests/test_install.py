"""The wheel, and the code in the docs."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import pytest
import tyro

from metatron_policy.cli.main import main

ROOT = Path(__file__).parents[1]
PLAIN_INSTALL = """
import sys
class NoExtras:
    def find_spec(self, name, *where):
        if name in ("torch", "onnx", "safetensors", "tensorboard", "viser", "cyclonedds"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, NoExtras())
import gymnasium as gym, metatron_assets, metatron_envs, metatron_policy
from metatron_policy.cli.main import main
for package in (metatron_assets, metatron_envs, metatron_policy):
    assert package.__file__.startswith(sys.argv[1]), package.__file__
env = gym.make("Metatron/G1-Tracking-v0")
for name in ("g1", "g1-tracker", "g1-locomotion", "g1-floor", "g1-recovery", "g1-scene"):
    env.step(metatron_policy.load(name)(env.reset()[0]))
assert main(["list"]) == 0 and main(["train", "tracker"]) == main(["view"]) == 2
assert main(["skill", "new", "mine.py"]) == 0
gym.make("Metatron/G1-Prompt-v0", skill="roll")
"""


def test_the_wheel_holds_everything_and_runs_without_torch(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    packages = ["assets", "metatron_envs", "metatron_policy", "metatron_real"]
    for name in packages:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert not expected - {name.replace("metatron_assets", "assets") for name in wheel.namelist()}
        wheel.extractall(site)
    command = [sys.executable, "-c", PLAIN_INSTALL, str(site)]
    done = subprocess.run(
        command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert 'pip install ".[train]"' in done.stderr and '".[workbench]"' in done.stderr


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if python_blocks(page)]
PAGES.remove(ROOT / "docs" / "hardware.md")  # It needs DDS, and runs with the robot's tests.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, str(page), "exec"), names)


def documented_commands():
    for page in (
        ROOT / "README.md",
        ROOT / "assets" / "checkpoints" / "README.md",
        *sorted(ROOT.glob("docs/*.md")),
    ):
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            lines = block.replace("\\\n", " ").splitlines()
            yield from (
                shlex.split(line, comments=True)[1:] for line in lines if line.startswith("metatron ")
            )


def test_the_commands_in_the_docs_are_understood(monkeypatch):
    parse, parsed, commands = tyro.cli, [], list(documented_commands())
    idle = types.SimpleNamespace(run=lambda: 0)
    monkeypatch.setattr(tyro, "cli", lambda *given, **named: parsed.append(parse(*given, **named)) or idle)
    for command in commands:
        main(command)
    assert len(parsed) == len(commands) > 20


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_succeed(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert "success: True" in capsys.readouterr().out
