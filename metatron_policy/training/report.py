"""Training progress: a bar with the time left, lines for log files, and TensorBoard."""

from __future__ import annotations

import datetime

from rich.progress import BarColumn, Progress, TextColumn
from torch.utils.tensorboard import SummaryWriter

_LINE_SECONDS = 60.0
_HEADLINES = (
    "reward",
    "failure_rate",
    "push_ahead",
    "push_sideways",
    "push_back",
    "imitation",
    "kl",
    "departure",
)


def _line(figures: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:.3g}" for name, value in figures.items())


class Report:
    def __init__(self, writer: SummaryWriter) -> None:
        self._writer = writer
        self._progress = Progress(BarColumn(20), TextColumn("{task.description}", markup=False))
        self._bar = self._progress.add_task("starting", total=1.0)
        self._printed_at = -_LINE_SECONDS

    def __enter__(self) -> Report:
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._progress.stop()

    def _log(
        self, section: str, seconds: float, progress: float, samples: int, figures: dict[str, float]
    ) -> str:
        for name, value in figures.items():
            self._writer.add_scalar(f"{section}/{name}", value, samples)
        self._writer.flush()
        left = datetime.timedelta(seconds=round(seconds * max(0, 1 / progress - 1)))
        return f"{left} left  {samples / 1e6:.2f}M samples"

    def training(self, seconds: float, progress: float, samples: int, figures: dict[str, float]) -> None:
        headlines = {name: value for name, value in figures.items() if name in _HEADLINES}
        text = f"{self._log('train', seconds, progress, samples, figures)}  {_line(headlines)}"
        self._progress.update(self._bar, completed=progress, description=text)
        if not self._progress.console.is_terminal and seconds - self._printed_at >= _LINE_SECONDS:
            self._progress.console.out(text, highlight=False)
            self._printed_at = seconds

    def validation(self, seconds: float, progress: float, samples: int, results: dict[str, float]) -> None:
        self._progress.console.out(
            f"{self._log('validation', seconds, progress, samples, results)}  validation: {_line(results)}"
        )
