"""A skill file is a Python module with a `BENCH`. Opening one runs it, as importing would."""

from __future__ import annotations

import ast
import contextlib
import linecache
import sys
import traceback
import types
from collections.abc import Iterator, Mapping
from pathlib import Path

from metatron_envs import Bench
from metatron_envs.files import atomic_path

_MODULE = "metatron_skill_file"


def explain(error: BaseException, path: Path) -> str:
    """The error, with the last line of the user's file that led to it."""
    linecache.checkcache(str(path))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}, line {error.lineno}: {(error.text or '').strip()}\nSyntaxError: {error.msg}"
    place = f"{path}, line {frames[-1].lineno}: {frames[-1].line}" if frames else str(path)
    return f"{place}\n{type(error).__name__}: {error}"


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(explain(error, path)) from error


def load_bench(path: Path) -> Bench:
    if not path.is_file():
        raise FileNotFoundError(f"No skill file at {path}. `metatron skill new {path}` writes one")
    # Compiled here, since the import system would reuse bytecode from within the same second.
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = str(path)
    if (folder := str(path.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    with blaming(path):
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    if not isinstance(bench := getattr(module, "BENCH", None), Bench):
        raise ValueError(f"{path} must set BENCH = metatron_envs.Bench(...)")
    return bench


def _named_defaults(tree: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.arguments):
            yield from zip([each.arg for each in node.args[::-1]], node.defaults[::-1], strict=False)
            yield from zip([each.arg for each in node.kwonlyargs], node.kw_defaults, strict=True)
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield node.target.id, node.value


def write_constants(path: Path, constants: Mapping[str, float]) -> None:
    """Change the first number in each `name=Tunable(...)`, and not another byte."""
    source = path.read_bytes()
    mark = source[: len(source) - len(source.removeprefix(b"\xef\xbb\xbf"))]
    lines, places = source[len(mark) :].splitlines(keepends=True), []
    for name, value in constants.items():
        found = [
            call.args[0]
            for key, call in _named_defaults(ast.parse(source))
            if key == name
            and isinstance(call, ast.Call)
            and ast.unparse(call.func).endswith("Tunable")
            and call.args
        ]
        if len(found) != 1 or found[0].lineno != found[0].end_lineno:
            raise ValueError(
                f"{path} must declare {name} once, as {name}=Tunable(value, low, high), for it to be written"
            )
        places.append((found[0].lineno - 1, found[0].col_offset, found[0].end_col_offset, value))
    for row, begin, end, value in sorted(places, reverse=True):
        lines[row] = lines[row][:begin] + repr(value).encode() + lines[row][end:]
    with atomic_path(path.resolve()) as partial:
        partial.write_bytes(mark + b"".join(lines))
        partial.chmod(path.stat().st_mode)
