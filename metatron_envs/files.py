"""Atomic writes, and the files that ship in the wheel."""

from __future__ import annotations

import contextlib
import importlib.resources
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def asset(*parts: str) -> Path:
    return Path(str(importlib.resources.files("metatron_assets").joinpath(*parts)))


@contextlib.contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a hidden neighbour of `path` to write; it replaces `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, indent=indent, allow_nan=False) + "\n")


def write_figure(path: Path, figure: Any, dpi: int = 100) -> None:
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=dpi)
