"""Results as tables of plain text, and those as Markdown and LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from metatron_policy.benchmark.statistics import Cell, Results, mean_metric, outcomes, paired_difference, rate

# The paper's figures, by the table's number and the row of ours that comes nearest.
_PAPER = {
    "Table I": {
        "g1": "METATRON: 83%; 5.9 cm; 100%",
        "planner-ik": "GRU+IK+SONIC: 28%; 5.6 cm; 81%. ARDY+SONIC: 39%; 6.4 cm; 82%",
        "planner": "GRU+SONIC: 0%; none; 87%",
    },
    "Table II": {
        "g1": "METATRON: 100, 100, 62, 75, 75%",
        "planner": "GRU+SONIC: 100, 75, 25, 0, 0%",
        "planner-specialist": "ARDY+SONIC: 100, 100, 17, 0, 0%",
    },
}
_SHOWN_METRICS = {
    "reached_error_cm": ("Error where reached, cm", "{:.1f}"),
    "error_cm": ("Error over all, cm", "{:.1f}"),
    "upright": ("Upright", "{:.1%}"),
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


class Text(NamedTuple):
    caption: str
    rows: list[list[str]]
    """The first is the head."""


def _rate(cell: Cell) -> str:
    found, seeds = rate(cell), outcomes(cell).mean(1)
    text = f"{100 * found.value:.1f} ({100 * found.low:.1f}-{100 * found.high:.1f})"
    return text if len(seeds) == 1 else f"{text}; seeds {', '.join(f'{100 * each:.0f}' for each in seeds)}"


def _difference(cell: Cell, other: Cell) -> str:
    value, low, high = (100 * each for each in paired_difference(cell, other))
    return f"{value:+.1f} ({low:+.1f} to {high:+.1f})"


def _metric(cell: Cell, name: str, form: str) -> str:
    return "none" if (value := mean_metric(cell, name)) is None else form.format(value)


def _with_paper(rows: list[list[str]], title: str, head: str) -> list[list[str]]:
    paper = _PAPER.get(title.partition(":")[0], {})
    if not any(row[0] in paper for row in rows[1:]):
        return rows
    return [[*rows[0], head], *([*row, paper.get(row[0], "")] for row in rows[1:])]


def _of_table(table: Results) -> Iterator[Text]:
    title, rows, columns = table["title"], table["rows"], table["columns"]
    head = ["Policy", *(column["label"] for column in columns)]
    trials = " or ".join(dict.fromkeys(str(column["episodes"]) for column in columns))
    measured = [set(cell[0]["metrics"]) for cell in rows[0]["cells"]]
    success = [head, *([row["label"], *map(_rate, row["cells"])] for row in rows)]
    if len(columns) == 1 and measured[0] >= _SHOWN_METRICS.keys():
        success[0] = head + [label for label, _ in _SHOWN_METRICS.values()]
        for line, row in zip(success[1:], rows, strict=True):
            line += [_metric(row["cells"][0], name, form) for name, (_, form) in _SHOWN_METRICS.items()]
        success = _with_paper(success, title, "The paper: reached; error; upright")
    yield Text(f"{title}. Success in %, of {trials} trials a policy, with Wilson 95% intervals.", success)
    if all("no_fall" in names for names in measured):
        lines = [
            [row["label"], *(_metric(cell, "no_fall", "{:.1%}") for cell in row["cells"])] for row in rows
        ]
        yield Text(
            "No fall, which is the paper's criterion.",
            _with_paper([head, *lines], title, "The paper, from 200 N"),
        )
    if len(rows) > 1:
        base = next((row for row in rows if row["label"] == "plain"), rows[0])
        lines = [
            [row["label"], *map(_difference, row["cells"], base["cells"])] for row in rows if row is not base
        ]
        caption = f"Points of success above {base['label']}, paired by trial, with 95% intervals."
        yield Text(caption, [head, *lines])


def _training(results: Results) -> Iterator[Text]:
    figures = {
        "samples": "{:,}",
        "minutes": "{:.1f}",
        "posterior_success": "{:.0%}",
        "posterior_mpjpe_mm": "{:.0f}",
    }
    lines = []
    for label, names in {
        row["label"]: row["policies"] for t in results["tables"] for row in t["rows"]
    }.items():
        records = [results["policies"][name]["training"] for name in names]
        if all(records):
            cells = (
                "; ".join(form.format(r[key]) for r in records if key in r) for key, form in figures.items()
            )
            lines.append([label, *(cell or "none" for cell in cells)])
    if lines:
        head = ["Policy", "Samples", "Minutes", "Posterior: success", "Posterior: error, mm"]
        caption = (
            "Training, last stage, by seed. The posterior sees the whole reference; tasks use the prior."
        )
        yield Text(caption, [head, *lines])


def texts(results: Results) -> list[Text]:
    return [*(text for table in results["tables"] for text in _of_table(table)), *_training(results)]


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def markdown(results: Results) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", _one_line(text))

    blocks = []
    for caption, (head, *rows) in texts(results):
        lines = [f"| {' | '.join(map(plain, row))} |" for row in (head, ["---"] * len(head), *rows)]
        blocks += [plain(caption), "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def latex(results: Results) -> str:
    def plain(text: str) -> str:
        return "".join(_LATEX.get(char, char) for char in _one_line(text))

    lines = [r"% Needs \usepackage{booktabs}."]
    for caption, table in texts(results):
        head, *rows = (" & ".join(map(plain, row)) + r" \\" for row in table)
        lines += [r"\begin{table*}", rf"\caption{{{plain(caption)}}}", r"\centering\scriptsize"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(table[0])}}}", r"\toprule", head, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""]
    return "\n".join(lines)
