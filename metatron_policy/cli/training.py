"""`metatron train` and `metatron export`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tyro

from metatron_policy.cli.recipes import Build
from metatron_policy.configs import (
    COMPARISON,
    METHODS,
    PAPER_SIZES,
    Refinement,
    StudentTraining,
    TrackerTraining,
)

if TYPE_CHECKING:
    from metatron_policy.training.run import Config, Ledger


def _report(ledger: Ledger, out: Path) -> None:
    from metatron_policy.runtime import BEST_POLICY

    results = ", ".join(f"{name} {value:.3g}" for name, value in ledger.best.items())
    print(f"Trained for {ledger.seconds / 60:.1f} min; raise the budget to go on.")
    print(f"Best policy: {out / BEST_POLICY} ({results})")


def _train(config: Config) -> None:
    from metatron_policy.ranks import rank
    from metatron_policy.training.run import train

    ledger = train(config)
    if rank() == 0:
        _report(ledger, config.out)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Sized:
    size: Literal["laptop", "paper"] = "laptop"
    """With `paper`, every setting that stands at its default takes the paper's size."""

    def sized(self) -> Any:
        if self.size != "paper":
            return self
        sizes = PAPER_SIZES["tracker" if isinstance(self, TrackerTraining) else "student"]
        unset = {
            field.name for field in dataclasses.fields(self) if getattr(self, field.name) == field.default
        }
        return dataclasses.replace(self, **{key: value for key, value in sizes.items() if key in unset})

    def run(self) -> None:
        _train(self.sized())


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainTracker(_Sized, TrackerTraining):
    """Train a tracker to follow reference motions."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainStudent(_Sized, StudentTraining):
    """Distil trackers into one promptable policy."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Refine(Refinement):
    """Refine a student by reinforcement, on tasks that it sometimes fails."""

    def run(self) -> None:
        _train(self)


@dataclasses.dataclass(frozen=True)
class TrainAll:
    """Repeat the shipped policy's recipe: motions, six trackers, the student, and its refinement."""

    out: Path = Path("runs/all")
    """If it holds runs, they are resumed."""
    minutes: float = 300.0
    """The whole budget of training, counting the time before any resume."""
    skills: Literal["all", "walking"] | None = None
    """By default all, or walking alone if the budget is under an hour, which is too short for the rest."""
    data: Path = Path("data/g1")
    """Motions that are missing here are made first."""
    capture: Path | None = None
    """The folder that `motions fetch` filled. Without it, only synthetic motions are added."""
    recipe: str = "g1"
    """Of the motions: a robot's name, or a TOML file."""
    plain: bool = False
    """Distil as the paper does: its prompts and losses, the posterior driving, no pushes, no refinement."""
    seed: int = 0
    eval_episodes: int = 64

    def run(self) -> int:
        from metatron_envs.checks import check_number
        from metatron_policy.training.pipeline import train_all

        check_number("--minutes", self.minutes, 1e-3)
        if code := Build(self.data, self.capture, self.recipe, recoveries=False).run():
            return code
        skills = self.skills or ("all" if self.minutes >= 60 else "walking")
        print(f"Skills to learn: {skills}.")
        ledger, folder = train_all(
            self.out, self.data, self.minutes, skills, self.plain, self.seed, eval_episodes=self.eval_episodes
        )
        _report(ledger, folder)
        return 0


@dataclasses.dataclass(frozen=True)
class TrainBaselines:
    """Train the paper's recipe, MaskedMimic+, HOVER+ and the ablations, all at one budget."""

    out: Path = Path("runs/baselines")
    """If it holds runs, they are resumed."""
    methods: tuple[str, ...] = tuple(METHODS)
    seeds: tuple[int, ...] = (0, 1, 2)
    samples: int = COMPARISON["samples"]
    data: Path = Path("data/g1")
    """Motions that are missing here are made first."""
    recipe: str = "g1"
    """Of the motions: a robot's name, or a TOML file."""
    workers: int | None = None
    eval_episodes: int = 64

    def run(self) -> int:
        from metatron_policy.training.pipeline import train_methods

        if code := Build(self.data, None, self.recipe, recoveries=False).run():
            return code
        common = {"samples": self.samples, "eval_episodes": self.eval_episodes}
        train_methods(self.out, self.data, self.methods, self.seeds, self.workers, **common)
        print(f"Compare them with: metatron benchmark --runs {self.out}")
        return 0


@dataclasses.dataclass(frozen=True)
class Export:
    """Write a policy as ONNX, stamped with the joints and gains that the robot's pre-flight checks."""

    weights: tyro.conf.Positional[str]
    """A run's folder, a safetensors file or a shipped name; or your own ONNX file or SB3 zip."""
    out: Path
    robot: str = "g1"
    """For your own ONNX file, and so are the next two."""
    keys: tuple[str, ...] | None = None
    """The observation keys that its one input holds, in order. By default, all the deployable ones."""
    action_mode: Literal["full", "local"] | None = None
    """The one it was trained with."""

    def run(self) -> None:
        import onnx
        from google.protobuf.message import DecodeError

        from metatron_envs.robots import get_robot
        from metatron_policy.stamping import stamp

        source = Path(self.weights)
        if self.out.suffix != ".onnx" or self.out.resolve() == source.resolve():
            raise ValueError(f"--out must end in .onnx, and be another file than the source; got {self.out}")
        if source.suffix == ".zip":
            from metatron_policy.sb3_zip import Sb3Policy

            Sb3Policy(source).export(self.out)
        elif source.suffix == ".onnx":
            if self.action_mode is None:
                raise ValueError(
                    f"{source} does not say what its actions mean; pass --action-mode full or local"
                )
            try:
                model = onnx.load(source)
            except DecodeError as error:
                raise ValueError(f"{source} is not a readable ONNX file: {error}") from error
            stamp(model, self.out, get_robot(self.robot), self.keys, self.action_mode)
        else:
            from metatron_policy.checkpoints import load_network
            from metatron_policy.export import export_onnx

            export_onnx(load_network(self.weights), self.out)
        print(f"Wrote {self.out}")
