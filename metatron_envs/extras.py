"""Packages that only an extra installs."""

from __future__ import annotations

import importlib
from typing import Any


def install_advice(package: str, extra: str) -> str:
    return f'this needs {package}; in the checkout, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(install_advice(str(error.name), extra), name=error.name) from None
