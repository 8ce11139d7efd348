"""Imports run one way, counting those inside functions and those for type checking."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("metatron_*/**/*.py")
}
# Synthesis makes motions by the skills' own rules, so it lies above them, and so do the recipes that use it.
OWN_LAYERS = (
    "metatron_envs.motions.synthesis",
    "metatron_envs.motions.recipe",
    "metatron_envs.motions.fetching",
)


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in FILES else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def in_order(group):
    """Raises `CycleError`, which names the cycle."""
    sorter = graphlib.TopologicalSorter()
    for module, path in FILES.items():
        sorter.add(
            group(module), *{group(name) for name in imported(path) if name in FILES} - {group(module)}
        )
    return list(sorter.static_order())


def layer(module):
    return next((own for own in OWN_LAYERS if module.startswith(own)), ".".join(module.split(".")[:2]))


def test_no_module_imports_itself_by_way_of_others():
    assert len(in_order(str)) == len(FILES)


def test_folders_import_one_way():
    order = [name.removeprefix("metatron_envs.") for name in in_order(layer)]
    layers = ["robots", "physics", "sensing", "prompts", "motions", "skills", "tasks", "simulation"]
    assert [name for name in order if name in layers] == layers


def test_packages_import_one_way():
    assert in_order(lambda module: module.split(".")[0]) == [
        "metatron_envs",
        "metatron_policy",
        "metatron_real",
    ]


def test_the_command_parses_its_line_before_it_imports_the_simulator():
    code = "import sys, metatron_policy.cli.main; sys.exit('metatron_envs' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
