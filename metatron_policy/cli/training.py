"""`metatron train` and `metatron export`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

from metatron_policy.cli.recipes import Build
from metatron_policy.configs import StudentTraining, TrackerTraining

if TYPE_CHECKING:
    from metatron_policy.training.run import Ledger


def _train(config: TrackerTraining | StudentTraining) -> None:
    from metatron_policy.training.run import train

    _report(train(config), config.out)


def _report(ledger: Ledger, out: Path) -> None:
    from metatron_policy.runtime import BEST_POLICY

    results = ", ".join(f"{name} {value:.3g}" for name, value in ledger.best.items())
    print(f"Trained for {ledger.seconds / 60:.1f} min; raise --minutes to go on.")
    print(f"Best policy: {out / BEST_POLICY} ({results})")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainTracker(TrackerTraining):
    """Train a tracker to follow reference motions."""

    def run(self) -> None:
        _train(self)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainStudent(StudentTraining):
    """Distil trackers into one promptable policy."""

    def run(self) -> None:
        _train(self)


@dataclasses.dataclass(frozen=True)
class TrainAll:
    """Repeat the shipped policy's recipe: motions, five trackers, and the student."""

    out: Path = Path("runs/all")
    """If it holds runs, they are resumed."""
    minutes: float = 300.0
    """The whole budget of training, counting the time before any resume."""
    data: Path = Path("data/g1")
    """Motions that are missing here are made first."""
    capture: Path | None = None
    """The folder that `motions fetch` filled. Without it, only synthetic motions are added."""
    recipe: str = "g1"
    """Of the motions: a robot's name, or a TOML file."""
    plain: bool = False
    """Distil as the paper does: its prompts and losses, the posterior driving, and no pushes."""
    seed: int = 0
    eval_episodes: int = 64

    def run(self) -> int:
        from metatron_envs.checks import check_number
        from metatron_policy.training.pipeline import train_all

        check_number("--minutes", self.minutes, 1e-3)
        if code := Build(self.data, self.capture, self.recipe, recoveries=False).run():
            return code
        ledger = train_all(
            self.out, self.data, self.minutes, self.plain, self.seed, eval_episodes=self.eval_episodes
        )
        _report(ledger, self.out / "g1")
        return 0


@dataclasses.dataclass(frozen=True)
class Export:
    """Write trained weights as an ONNX policy."""

    weights: tyro.conf.Positional[str]
    """A run's folder, a safetensors file or a shipped name."""
    out: Path

    def run(self) -> None:
        from metatron_policy.checkpoints import load_network
        from metatron_policy.export import export_onnx

        if self.out.suffix != ".onnx":
            raise ValueError(f"--out must end in .onnx; got {self.out}")
        export_onnx(load_network(self.weights), self.out)
        print(f"Wrote {self.out}")
