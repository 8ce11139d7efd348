"""The one training loop: a time budget, logs, the best checkpoint, and resuming after a kill."""

from __future__ import annotations

import collections
import dataclasses
import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from metatron_policy import ranks
from metatron_policy.checkpoints import (
    BEST_WEIGHTS,
    describe,
    load_network,
    load_tree,
    save_network,
    save_tree,
)
from metatron_policy.configs import Refinement, StudentTraining, TrackerTraining
from metatron_policy.export import export_onnx
from metatron_policy.runtime import BEST_POLICY
from metatron_policy.training.arena import fresh_seed
from metatron_policy.training.compute import Compute
from metatron_policy.training.distillation import DistillationLearner
from metatron_policy.training.learner import Learner
from metatron_policy.training.off_policy import OffPolicyLearner
from metatron_policy.training.ppo import PpoLearner
from metatron_policy.training.refinement import RefinementLearner
from metatron_policy.training.report import Report
from metatron_policy.training.settings_check import check_settings

STATE_FILE = "state.safetensors"
_SAVE_SECONDS, _LOG_SECONDS = 60.0, 10.0
_LEARNERS: dict[str, Any] = {
    "off-policy": OffPolicyLearner,
    "ppo": PpoLearner,
    "distillation": DistillationLearner,
    "refinement": RefinementLearner,
}

Config = TrackerTraining | StudentTraining | Refinement


@dataclasses.dataclass
class Ledger:
    seconds: float = 0.0
    samples: int = 0
    best: dict[str, float] = dataclasses.field(default_factory=lambda: {"score": -math.inf})
    """The validation results of the checkpoint that is kept."""


def train(config: Config) -> Ledger:
    """Train until the budget is spent. `config.out` always holds the best policy so far."""
    check_settings(config)
    compute = Compute(config.device, config.threads)
    config.out.mkdir(parents=True, exist_ok=True)
    try:
        with ranks.joined(compute.device), FileLock(config.out / f".lock{ranks.rank() or ''}", timeout=0):
            return _Run(config, compute).finish()
    except Timeout:
        raise ValueError(f"Another process is training in {config.out}") from None


class _Run:
    """Every rank learns the same weights from its own samples. Only the first scores, logs and saves."""

    def __init__(self, config: Config, compute: Compute) -> None:
        self._config, self._path = config, config.out / STATE_FILE
        saved = load_tree(self._path) if self._path.exists() else None
        if saved is None and any((config.out / name).exists() for name in (BEST_WEIGHTS, BEST_POLICY)):
            raise ValueError(
                f"{config.out} holds a policy but no {STATE_FILE} to resume; choose another --out"
            )
        self._ledger = Ledger(**saved["ledger"]) if saved else Ledger()
        # A resumed run must not replay the episodes that it began with.
        seeds = np.random.default_rng([config.seed, 1 + self._ledger.samples])
        shared, *own = (fresh_seed(seeds) for _ in range(1 + ranks.count()))
        torch.manual_seed(shared)
        self._learner: Learner = _LEARNERS[config.learner](config, compute, own[ranks.rank()])
        torch.manual_seed(own[ranks.rank()])
        if saved:
            self._restore(saved)

    def _identity(self) -> dict[str, Any]:
        return {"learner": self._config.learner, **describe(self._learner.policy)}

    def _restore(self, saved: dict[str, Any]) -> None:
        advice = f"{self._config.out} holds another kind of run; choose another --out, or repeat its settings"
        # A field that its release did not have yet stands at its default.
        defaults = dataclasses.asdict(type(self._learner.policy.shape)())
        identity = {**saved["identity"], "shape": {**defaults, **saved["identity"]["shape"]}}
        for key, value in self._identity().items():
            if identity[key] != value:
                raise ValueError(f"{advice}. Its {key} is {identity[key]}, not {value}")
        try:
            for name, part in self._learner.parts.items():
                if not self._learner.starts_anew(name, saved["parts"]):
                    part.load_state_dict(saved["parts"][name])
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"{advice}: {error}") from error
        # The motions or the pushes may have changed, so the kept policy is scored anew.
        if math.isfinite(self._ledger.best["score"]) and ranks.rank() == 0:
            device = next(self._learner.policy.parameters()).device
            self._ledger.best = self._learner.validate(load_network(self._config.out).to(device))

    def _save(self) -> None:
        parts = {name: part.state_dict() for name, part in self._learner.parts.items()}
        plain = {"ledger": dataclasses.asdict(self._ledger), "config": dataclasses.asdict(self._config)}
        save_tree(self._path, {"identity": self._identity(), "parts": parts, **plain})

    def _validate(self) -> dict[str, float]:
        policy = self._learner.candidate()
        results, out = self._learner.validate(policy), self._config.out
        # The state comes first: a policy without one would read as a folder that is not ours.
        self._save()
        if results["score"] >= self._ledger.best["score"]:
            spent = {"samples": self._ledger.samples, "minutes": round(self._ledger.seconds / 60, 1)}
            policy.record = {**spent, **results}
            save_network(out / BEST_WEIGHTS, policy)
            export_onnx(policy, out / BEST_POLICY)
            self._ledger.best = results
            self._save()
        return results

    def _progress(self) -> float:
        config, ledger = self._config, self._ledger
        return ledger.samples / config.samples if config.samples else ledger.seconds / (60 * config.minutes)

    def _advances(self) -> Iterator[float]:
        """Trains, and yields the seconds spent. All ranks go by the first one's clock."""
        ledger = self._ledger
        began = time.monotonic() - ledger.seconds
        while (progress := self._progress()) < 1:
            ledger.samples += self._learner.advance(progress) * ranks.count()
            ledger.seconds = ranks.of_first(time.monotonic() - began)
            yield ledger.seconds

    def finish(self) -> Ledger:
        config, ledger = self._config, self._ledger
        if ranks.rank():
            collections.deque(self._advances(), maxlen=0)
            return ledger
        saved_at = logged_at = validated_at = ledger.seconds
        with (
            SummaryWriter(config.out / "tensorboard", purge_step=ledger.samples + 1) as writer,
            Report(writer) as report,
        ):
            for now in self._advances():
                progress = self._progress()
                if now - logged_at >= _LOG_SECONDS or progress >= 1:
                    report.training(now, progress, ledger.samples, self._learner.figures())
                    logged_at = now
                if now - validated_at >= config.eval_minutes * 60 or progress >= 1:
                    began = time.monotonic()
                    report.validation(now, progress, ledger.samples, self._validate())
                    saved_at = validated_at = now + time.monotonic() - began
                elif now - saved_at >= _SAVE_SECONDS:
                    self._save()
                    saved_at = now
            if not math.isfinite(ledger.best["score"]):  # Killed during its only validation.
                report.validation(ledger.seconds, 1.0, ledger.samples, self._validate())
        return ledger
