"""The one training loop: a time budget, logs, the best checkpoint, and resuming after a kill."""

from __future__ import annotations

import dataclasses
import math
import time
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from metatron_policy.checkpoints import (
    BEST_WEIGHTS,
    describe,
    load_network,
    load_tree,
    save_network,
    save_tree,
)
from metatron_policy.configs import StudentTraining, TrackerTraining
from metatron_policy.export import export_onnx
from metatron_policy.runtime import BEST_POLICY
from metatron_policy.training.arena import fresh_seed
from metatron_policy.training.compute import Compute
from metatron_policy.training.distillation import DistillationLearner
from metatron_policy.training.learner import Learner
from metatron_policy.training.off_policy import OffPolicyLearner
from metatron_policy.training.ppo import PpoLearner
from metatron_policy.training.report import Report
from metatron_policy.training.settings_check import check_settings

STATE_FILE = "state.safetensors"
_SAVE_SECONDS, _LOG_SECONDS = 60.0, 10.0

Config = TrackerTraining | StudentTraining


@dataclasses.dataclass
class Ledger:
    seconds: float = 0.0
    samples: int = 0
    best: dict[str, float] = dataclasses.field(default_factory=lambda: {"score": -math.inf})
    """The validation results of the checkpoint that is kept."""


def train(config: Config) -> Ledger:
    """Train until the budget is spent. `config.out` always holds the best policy so far."""
    check_settings(config)
    config.out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(config.out / ".lock", timeout=0):
            return _Run(config).finish()
    except Timeout:
        raise ValueError(f"Another process is training in {config.out}") from None


class _Run:
    def __init__(self, config: Config) -> None:
        self._config, self._path = config, config.out / STATE_FILE
        saved = load_tree(self._path) if self._path.exists() else None
        if saved is None and any((config.out / name).exists() for name in (BEST_WEIGHTS, BEST_POLICY)):
            raise ValueError(
                f"{config.out} holds a policy but no {STATE_FILE} to resume; choose another --out"
            )
        self._ledger = Ledger(**saved["ledger"]) if saved else Ledger()
        # A resumed run must not replay the episodes that it began with.
        seed = fresh_seed(np.random.default_rng([config.seed, 1 + self._ledger.samples]))
        torch.manual_seed(seed)
        learners: Any = {
            "off-policy": OffPolicyLearner,
            "ppo": PpoLearner,
            "distillation": DistillationLearner,
        }
        self._method = config.learner if isinstance(config, TrackerTraining) else "distillation"
        self._learner: Learner = learners[self._method](config, Compute(config.device, config.threads), seed)
        if saved:
            self._restore(saved)

    def _identity(self) -> dict[str, Any]:
        return {"learner": self._method, **describe(self._learner.policy)}

    def _restore(self, saved: dict[str, Any]) -> None:
        advice = f"{self._config.out} holds another kind of run; choose another --out, or repeat its settings"
        for key, value in self._identity().items():
            if saved["identity"][key] != value:
                raise ValueError(f"{advice}. Its {key} is {saved['identity'][key]}, not {value}")
        try:
            for name, part in self._learner.parts.items():
                if name in saved["parts"] or not name.startswith("arena"):  # An expert may be new.
                    part.load_state_dict(saved["parts"][name])
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"{advice}: {error}") from error
        # The motions or the pushes may have changed, so the kept policy is scored anew.
        if math.isfinite(self._ledger.best["score"]):
            device = next(self._learner.policy.parameters()).device
            self._ledger.best = self._learner.validate(load_network(self._config.out).to(device))

    def _save(self) -> None:
        parts = {name: part.state_dict() for name, part in self._learner.parts.items()}
        plain = {"ledger": dataclasses.asdict(self._ledger), "config": dataclasses.asdict(self._config)}
        save_tree(self._path, {"identity": self._identity(), "parts": parts, **plain})

    def _validate(self) -> dict[str, float]:
        results, out = self._learner.validate(self._learner.policy), self._config.out
        # The state comes first: a policy without one would read as a folder that is not ours.
        self._save()
        if results["score"] >= self._ledger.best["score"]:
            save_network(out / BEST_WEIGHTS, self._learner.policy)
            export_onnx(self._learner.policy, out / BEST_POLICY)
            self._ledger.best = results
            self._save()
        return results

    def finish(self) -> Ledger:
        config, ledger, learner = self._config, self._ledger, self._learner
        budget, began = config.minutes * 60, time.monotonic() - ledger.seconds
        saved_at = logged_at = validated_at = ledger.seconds
        with (
            SummaryWriter(config.out / "tensorboard", purge_step=ledger.samples + 1) as writer,
            Report(budget, writer) as report,
        ):
            while ledger.seconds < budget:
                ledger.samples += learner.advance(ledger.seconds / budget)
                ledger.seconds = now = time.monotonic() - began
                if now - logged_at >= _LOG_SECONDS or now >= budget:
                    report.training(now, ledger.samples, learner.figures())
                    logged_at = now
                if now - validated_at >= config.eval_minutes * 60 or now >= budget:
                    report.validation(now, ledger.samples, self._validate())
                    saved_at = validated_at = time.monotonic() - began
                elif now - saved_at >= _SAVE_SECONDS:
                    self._save()
                    saved_at = now
            if not math.isfinite(ledger.best["score"]):  # Killed during its only validation.
                report.validation(ledger.seconds, ledger.samples, self._validate())
        return ledger
