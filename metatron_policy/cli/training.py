"""`metatron train` and `metatron export`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import tyro

from metatron_policy.configs import StudentTraining, TrackerTraining


def _train(config: TrackerTraining | StudentTraining) -> None:
    from metatron_policy.runtime import BEST_POLICY
    from metatron_policy.training.run import train

    ledger = train(config)
    results = ", ".join(f"{name} {value:.3g}" for name, value in ledger.best.items())
    print(f"Trained for {ledger.seconds / 60:.1f} min; raise --minutes to go on.")
    print(f"Best policy: {config.out / BEST_POLICY} ({results})")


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
