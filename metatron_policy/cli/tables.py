"""Tables for the terminal. Cells are plain text, never markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*("".join(char if char.isprintable() else "?" for char in cell) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def rate(result: dict) -> str:
    low, high = result["success_ci95"]
    return f"{result['success_rate']:.1%} of {result['episodes']} (95%: {low:.1%} to {high:.1%})"
