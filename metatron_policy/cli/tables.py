"""Tables for the terminal. Cells are plain text, never markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(_printable, columns), box=box.SIMPLE_HEAD, title=title and _printable(title))
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(_printable, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def rate(result: dict) -> str:
    low, high = result["success_ci95"]
    return f"{result['success_rate']:.1%} of {result['episodes']} (95%: {low:.1%} to {high:.1%})"
