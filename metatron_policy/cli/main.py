"""Parses the command line, and turns the errors that users can cause into one line."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Annotated, Any

import tyro

from metatron_policy.cli import (
    benchmarking,
    catalogue,
    demo,
    generating,
    importing,
    inspecting,
    recipes,
    scoring,
    skills,
    training,
    viewing,
)
from metatron_policy.cli.writing import complain

_EXTRAS = {
    **dict.fromkeys(
        ("torch", "safetensors", "onnx", "onnxscript", "tensorboard", "filelock", "google"), "train"
    ),
    **dict.fromkeys(("tensorrt", "cuda"), "tensorrt"),
    **dict.fromkeys(("viser", "mjviser", "optuna"), "workbench"),
    **dict.fromkeys(("mujoco_warp", "warp"), "warp"),
    "pygame": "pad",
    "xrobotoolkit_sdk": "headset",
}
_COMMANDS: dict[str, Any] = {
    "demo": demo.Demo,
    "list": catalogue.List,
    "eval": scoring.Eval,
    "benchmark": benchmarking.Benchmark,
    "motions": {
        "import": importing.Import,
        "fetch": recipes.Fetch,
        "build": recipes.Build,
        "synthesize": generating.Synthesize,
        "recoveries": generating.Recoveries,
        "clean": generating.Clean,
        "pack": generating.Pack,
        "info": inspecting.Info,
        "view": inspecting.View,
    },
    "train": {
        "tracker": training.TrainTracker,
        "student": training.TrainStudent,
        "refine": training.Refine,
        "all": training.TrainAll,
        "baselines": training.TrainBaselines,
    },
    "export": training.Export,
    "view": viewing.View,
    "skill": {"new": skills.New, "score": skills.Score, "tune": skills.Tune, "fit": skills.Fit},
}
_GROUP_HELP = {
    "skill": "Write, score and tune skills.",
    "motions": "Make and inspect motion libraries.",
    "train": "Train a tracker, a student, or all of them.",
}


def _union(commands: dict[str, Any]) -> Any:
    union: Any = None
    for name, command in commands.items():
        subcommand = tyro.conf.subcommand(name, prefix_name=False, description=_GROUP_HELP.get(name))
        choice = Annotated[_union(command) if isinstance(command, dict) else command, subcommand]  # type: ignore[valid-type]
        union = choice if union is None else union | choice
    return union


def main(arguments: Sequence[str] | None = None) -> int:
    return run_commands("metatron", "Promptable whole-body control for humanoids.", _COMMANDS, arguments)


def run_commands(
    program: str,
    description: str,
    commands: dict[str, Any],
    arguments: Sequence[str] | None,
    *errors: type[Exception],
) -> int:
    command = tyro.cli(_union(commands), prog=program, description=description, args=arguments)
    expected: tuple[type[Exception], ...] = (ValueError, TypeError, OSError, *errors)
    try:
        return command.run() or 0
    except ModuleNotFoundError as error:
        if (name := str(error.name).partition(".")[0]) not in _EXTRAS:
            raise
        from metatron_envs.extras import install_advice

        message = install_advice(name, _EXTRAS[name])
    except expected as error:
        message = str(error)
    except KeyboardInterrupt:
        return 130
    complain(message, program)
    return 2


if __name__ == "__main__":
    sys.exit(main())
