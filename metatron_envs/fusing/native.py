"""Turns recorded scalars into machine code that loops over the batch."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metatron_envs.fusing.terms import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    TYPE_NAMES,
    Pair,
    Term,
    Value,
    cast,
    not_equal,
)

DTYPES = (np.dtype(bool), np.dtype(np.int64), np.dtype(np.float32), np.dtype(np.complex64))
"""Of results, by kind."""
READABLE = {*DTYPES, np.dtype(np.float64), np.dtype(np.complex128)}
Kernel = Callable[[list[Any], bytes, int], None]
"""Takes the inputs followed by the results; the stride between the rows of each, in int64; and the rows."""
_SIGNATURE = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_char_p, ctypes.c_int64)
_DATA_OFFSET = object.__basicsize__
"""Where NumPy's C interface finds an array's data, and Python's a float's value."""
_POINTER = -1


def _place(slot: int, offset: int) -> Term:
    return Term(_POINTER, f"getelementptr i8, ptr %row{slot}, i64 {offset}")


def _double(place: Term) -> Term:
    return Term(FLOAT, "fptrunc double {} to float", Term(FLOAT, "load double, ptr {}, align 1", place))


def read(slot: int, offset: int, dtype: np.dtype) -> Value:
    """The number that lies `offset` bytes into the present row of an input."""
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        return Pair(read(slot, offset, part), read(slot, offset + part.itemsize, part))
    place = _place(slot, offset)
    if dtype == np.float64:
        return _double(place)
    if dtype.kind == "b":
        return not_equal(Term(INT, "zext i8 {} to i64", Term(INT, "load i8, ptr {}", place)), 0)
    kind = DTYPES.index(dtype)
    return Term(kind, f"load {TYPE_NAMES[kind]}, ptr {{}}, align 1", place)


def read_float(slot: int) -> Term:
    return _double(Term(_POINTER, f"getelementptr i8, ptr %item{slot}, i64 {_DATA_OFFSET}"))


class _Listing:
    """The instructions for one body. Each is written once, and only if a result needs it."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[Term | str, str] = {}

    def name(self, value: Value) -> str:
        if not isinstance(value, Term):
            is_float = isinstance(value, float)
            return f"0x{struct.pack('>d', np.float32(value)).hex()}" if is_float else str(int(value))
        if value not in self._names:
            text = value.text.format(*map(self.name, value.operands))
            if text not in self._names:
                self._names[text] = f"%v{len(self.lines)}"
                self.lines.append(f"{self._names[text]} = {text}")
            self._names[value] = self._names[text]
        return self._names[value]

    def write(self, slot: int, kind: int, values: Sequence[Value]) -> None:
        values = [cast(value, kind) for value in values]
        if kind == COMPLEX:
            kind, values = FLOAT, [part for value in values for part in (value.real, value.imag)]
        for index, value in enumerate(values):
            stored = self.name(Term(INT, "zext i1 {} to i8", value) if kind == BOOL else value)
            place = self.name(_place(slot, index * DTYPES[kind].itemsize))
            self.lines.append(f"store {'i8' if kind == BOOL else TYPE_NAMES[kind]} {stored}, ptr {place}")


def build(inputs: int, results: Sequence[tuple[int, Sequence[Value]]]) -> Kernel:
    """From each result's kind, and the values of one of its rows."""
    listing = _Listing()
    for index, (kind, values) in enumerate(results):
        listing.write(inputs + index, kind, values)
    body = "\n".join(listing.lines)
    items = [slot for slot in range(inputs) if f"%item{slot}," in body]
    arrays = [slot for slot in range(inputs + len(results)) if f"%row{slot}," in body]
    before = [f"%item{slot} = call ptr @PyList_GetItem(ptr %list, i64 {slot})" for slot in items + arrays]
    before += [
        f"""%field{slot} = getelementptr i8, ptr %item{slot}, i64 {_DATA_OFFSET}
        %data{slot} = load ptr, ptr %field{slot}
        %entry{slot} = getelementptr i64, ptr %strides, i64 {slot}
        %stride{slot} = load i64, ptr %entry{slot}"""
        for slot in arrays
    ]
    rows = [
        f"""%passed{slot} = mul i64 %body, %stride{slot}
        %row{slot} = getelementptr i8, ptr %data{slot}, i64 %passed{slot}"""
        for slot in arrays
    ]
    lines = [
        "declare ptr @PyList_GetItem(ptr, i64)",
        "define void @kernel(ptr %list, ptr %strides, i64 %count) {\nstart:",
        *before,
        "br label %loop\nloop:\n%body = phi i64 [0, %start], [%next, %loop]",
        *rows,
        body,
        "%next = add i64 %body, 1\n%more = icmp slt i64 %next, %count",
        "br i1 %more, label %loop, label %end\nend:\nret void\n}",
    ]
    return _compiled("\n".join(lines))


@functools.cache
def _compiled(source: str) -> Kernel:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.add_symbol("PyList_GetItem", ctypes.cast(ctypes.pythonapi.PyList_GetItem, ctypes.c_void_p).value)
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        features=llvm.get_host_cpu_features().flatten(),
        opt=1,
        jit=True,
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
    kernel = _SIGNATURE(engine.get_function_address("kernel"))
    kernel.engine = engine  # type: ignore[attr-defined]  # It owns the code.
    return kernel
