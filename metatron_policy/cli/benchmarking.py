"""`metatron benchmark`."""

from __future__ import annotations

import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

from metatron_policy.cli.scoring import parse_settings
from metatron_policy.cli.tables import print_table

if TYPE_CHECKING:
    from metatron_policy.benchmark.suite import Table


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """Compare policies on the paper's three tables, or on any tasks."""

    policy: tyro.conf.UseAppendAction[list[list[str]]] = dataclasses.field(default_factory=list)
    """Shipped names, planners, ONNX files, SB3 zips, module:callable, runs, or folders of runs (one a seed).
    By default, the shipped policies and the planners."""
    table: tuple[str, ...] = ()
    """reach, push or ablation. Without this or --task, all three."""
    task: tyro.conf.UseAppendAction[list[list[str]]] = dataclasses.field(default_factory=list)
    """Environments, each in quotes with its options: "G1-PushTest-v0 force=600"."""
    runs: Path | None = None
    """The folder of `train baselines`, whose students then replace the shipped ones."""
    out: Path = Path("benchmark")
    """Cells that it already holds are not scored again."""
    episodes: int | None = None
    """In place of the protocols' trial counts."""
    seed: int | None = None
    """Of the first trial. By default, the first of the seeds reserved for scoring."""
    videos: int = 1
    """Failures to film, for each row of each table."""
    threads: int | None = None

    def _tables(self) -> list[Table]:
        from metatron_policy.benchmark.suite import TABLES, Column, Table, papers_table, row_for
        from metatron_policy.resolving import find_env

        rows = [row_for(name) for name in dict.fromkeys(name for names in self.policy for name in names)]
        columns = []
        for text in (text for texts in self.task for text in texts):
            name, *settings = shlex.split(text) or [""]
            columns.append(Column(text, find_env(name), parse_settings(settings)))
        if self.runs and not self.runs.is_dir():
            raise FileNotFoundError(f"--runs: no such folder: {self.runs}")
        tables = [papers_table(name, rows, self.runs) for name in self.table or (() if columns else TABLES)]
        tables += [Table("Tasks", columns, rows or [row_for("g1")])] if columns else []
        count = {} if self.episodes is None else {"episodes": self.episodes}
        return [
            dataclasses.replace(table, columns=[dataclasses.replace(c, **count) for c in table.columns])  # type: ignore[arg-type]
            for table in tables
        ]

    def run(self) -> None:
        from rich.progress import Progress

        from metatron_envs import EVALUATION_SEEDS
        from metatron_envs.checks import check_integer
        from metatron_envs.files import write_json, write_text
        from metatron_envs.physics.opengl import RenderingUnavailable
        from metatron_policy.benchmark.pictures import film_failures, save_plots
        from metatron_policy.benchmark.running import run_tables
        from metatron_policy.benchmark.tables import latex, markdown, texts

        check_integer("--videos", self.videos, 0)
        tables, seed = self._tables(), EVALUATION_SEEDS.start if self.seed is None else self.seed
        cells = sum(len(table.columns) * len(row.policies) for table in tables for row in table.rows)
        with Progress(transient=True) as progress:
            bar = progress.add_task("Scoring", total=cells)
            results = run_tables(
                tables, seed, self.out / "cells", self.threads, lambda: progress.advance(bar)
            )
        write_json(self.out / "results.json", results)
        write_text(self.out / "results.md", markdown(results))
        write_text(self.out / "results.tex", latex(results))
        save_plots(results, self.out)
        for caption, (head, *rows) in texts(results):
            print_table(head, rows, caption)
        print(f"Wrote results.json, results.md, results.tex and the plots to {self.out}.")
        try:
            film_failures(results, self.out / "failures", self.videos)
        except RenderingUnavailable as error:
            print(f"No films. {error}")
