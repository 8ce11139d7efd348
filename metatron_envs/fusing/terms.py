"""Scalar arithmetic that records itself. A value is a number, a `Term`, or a complex `Pair` of those."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

BOOL, INT, FLOAT, COMPLEX = range(4)
TYPE_NAMES = ("i1", "i64", "float")
"""LLVM's, by kind."""
Value = Any
_CASTS = {(BOOL, INT): "zext", (BOOL, FLOAT): "uitofp", (INT, FLOAT): "sitofp", (FLOAT, INT): "fptosi"}


class _Recorded:
    __slots__ = ()
    kind: int

    def __add__(self, other: Value) -> Value:
        return add(self, other)

    def __sub__(self, other: Value) -> Value:
        return subtract(self, other)

    def __rsub__(self, other: Value) -> Value:
        return subtract(other, self)

    def __mul__(self, other: Value) -> Value:
        return multiply(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __bool__(self) -> bool:
        raise TypeError("A fused function cannot branch on an array's values; use xp.where")

    def conjugate(self) -> Value:
        return Pair(self.real, negative(self.imag)) if isinstance(self, Pair) else self


class Term(_Recorded):
    """The result of one LLVM instruction, whose text has a `{}` for each operand."""

    __slots__ = ("kind", "operands", "text")
    imag = 0.0

    def __init__(self, kind: int, text: str, *operands: Value) -> None:
        self.kind, self.text, self.operands = kind, text, operands

    @property
    def real(self) -> Term:
        return self


class Pair(_Recorded):
    __slots__ = ("imag", "real")
    kind = COMPLEX

    def __init__(self, real: Value, imag: Value) -> None:
        self.real, self.imag = cast(real, FLOAT), cast(imag, FLOAT)


_NUMBER_TYPES = (bool, int, float, complex)
_NUMBER_KINDS = {number: kind for kind, number in enumerate(_NUMBER_TYPES)}


def kind_of(value: Value) -> int:
    return value.kind if isinstance(value, _Recorded) else _NUMBER_KINDS[type(value)]


def cast(value: Value, kind: int) -> Value:
    if (present := kind_of(value)) == kind:
        return value
    if kind == COMPLEX:
        return Pair(value, 0.0)
    if not isinstance(value, Term):
        return _NUMBER_TYPES[kind](value)
    if kind == BOOL:
        return not_equal(value, 0)
    return Term(kind, f"{_CASTS[present, kind]} {TYPE_NAMES[present]} {{}} to {TYPE_NAMES[kind]}", value)


def _alike(a: Value, b: Value, least: int = BOOL) -> tuple[int, Value, Value]:
    kind = max(kind_of(a), kind_of(b), least)
    return kind, cast(a, kind), cast(b, kind)


def _binary(
    fold: Callable[[Any, Any], Value], on_integers: str, on_floats: str = "", compares: bool = False
) -> Callable[[Value, Value], Value]:
    def record(a: Value, b: Value) -> Value:
        kind, a, b = _alike(a, b, INT if compares else BOOL)
        if not (isinstance(a, Term) or isinstance(b, Term)):
            return fold(a, b)
        text = f"{on_floats if kind == FLOAT else on_integers} {TYPE_NAMES[kind]} {{}}, {{}}"
        return Term(BOOL if compares else kind, text, a, b)

    return record


def _called(name: str, fold: Callable[..., float]) -> Callable[..., Value]:
    def record(*values: Value) -> Value:
        values = tuple(cast(value, FLOAT) for value in values)
        if not any(isinstance(value, Term) for value in values):
            return float(fold(*values))
        return Term(FLOAT, f"call float @llvm.{name}.f32({', '.join(['float {}'] * len(values))})", *values)

    return record


_plus, _minus = _binary(operator.add, "add", "fadd"), _binary(operator.sub, "sub", "fsub")
_times, _over = _binary(operator.mul, "mul", "fmul"), _binary(operator.truediv, "", "fdiv")
_truncated_remainder = _binary(operator.mod, "srem")
bitwise_and, bitwise_or = _binary(operator.and_, "and"), _binary(operator.or_, "or")
bitwise_xor, right_shift = _binary(operator.xor, "xor"), _binary(operator.rshift, "ashr")
less = _binary(operator.lt, "icmp slt", "fcmp olt", compares=True)
less_equal = _binary(operator.le, "icmp sle", "fcmp ole", compares=True)
equal = _binary(operator.eq, "icmp eq", "fcmp oeq", compares=True)
not_equal = _binary(operator.ne, "icmp ne", "fcmp une", compares=True)
sqrt, sin, cos, floor = (_called(name, getattr(math, name)) for name in ("sqrt", "sin", "cos", "floor"))
arctan2, _exp, _pow = (_called(name, getattr(math, name)) for name in ("atan2", "exp", "pow"))
_fabs = _called("fabs", abs)


def add(a: Value, b: Value) -> Value:
    """Two flags add up to a count, as in a sum; NumPy's `+` would join them."""
    kind, a, b = _alike(a, b, INT)
    if kind == COMPLEX:
        return Pair(add(a.real, b.real), add(a.imag, b.imag))
    return a if b == 0 else b if a == 0 else _plus(a, b)


def subtract(a: Value, b: Value) -> Value:
    kind, a, b = _alike(a, b, INT)
    if kind == COMPLEX:
        return Pair(subtract(a.real, b.real), subtract(a.imag, b.imag))
    return a if b == 0 else _minus(a, b)


def negative(a: Value) -> Value:
    return multiply(a, -1)


def multiply(a: Value, b: Value) -> Value:
    kind, a, b = _alike(a, b)
    if kind == COMPLEX:
        return Pair(subtract(a.real * b.real, a.imag * b.imag), a.real * b.imag + a.imag * b.real)
    return a if a == 0 or b == 1 else b if b == 0 or a == 1 else _times(a, b)


def divide(a: Value, b: Value) -> Value:
    if kind_of(b) == COMPLEX:
        a, b = multiply(a, b.conjugate()), b.real * b.real + b.imag * b.imag
    if kind_of(a) == COMPLEX:
        return Pair(divide(a.real, b), divide(a.imag, b))
    return _over(cast(a, FLOAT), b)


def remainder(a: Value, b: Value) -> Value:
    """For a positive `b`."""
    if max(kind_of(a), kind_of(b)) == FLOAT:
        return subtract(a, b * floor(divide(a, b)))
    rest = _truncated_remainder(a, b)
    return where(less(rest, 0), rest + b, rest)


def power(a: Value, b: Value) -> Value:
    return a * a if b == 2 else (a * a) * (a * a) if b == 4 else _pow(a, b)


def exp(a: Value) -> Value:
    return Pair(cos(a.imag), sin(a.imag)) * _exp(a.real) if kind_of(a) == COMPLEX else _exp(a)


def absolute(a: Value) -> Value:
    if kind_of(a) == COMPLEX:
        return sqrt(a.real * a.real + a.imag * a.imag)
    return _fabs(a) if kind_of(a) == FLOAT else maximum(a, negative(a))


def where(mask: Value, a: Value, b: Value) -> Value:
    kind, a, b = _alike(a, b)
    if not isinstance(mask, Term):
        return a if mask else b
    if kind == COMPLEX:
        return Pair(where(mask, a.real, b.real), where(mask, a.imag, b.imag))
    name = TYPE_NAMES[kind]
    return a if a == b else Term(kind, f"select i1 {{}}, {name} {{}}, {name} {{}}", cast(mask, BOOL), a, b)


def minimum(a: Value, b: Value) -> Value:
    """A NaN in `a` comes through."""
    return where(less(b, a), b, a)


def maximum(a: Value, b: Value) -> Value:
    return where(less(a, b), b, a)


UFUNCS: dict[str, Callable[..., Value]] = {
    **{each.__name__: each for each in (add, subtract, negative, multiply, divide, remainder, power)},
    **{each.__name__: each for each in (exp, absolute, minimum, maximum)},
    **{"bitwise_and": bitwise_and, "bitwise_or": bitwise_or, "bitwise_xor": bitwise_xor},
    **{"less": less, "less_equal": less_equal, "equal": equal, "not_equal": not_equal},
    **{"sqrt": sqrt, "sin": sin, "cos": cos, "floor": floor, "arctan2": arctan2, "right_shift": right_shift},
    "greater": lambda a, b: less(b, a),
    "greater_equal": lambda a, b: less_equal(b, a),
    "square": lambda a: a * a,
    "invert": lambda a: bitwise_xor(a, kind_of(a) == BOOL or -1),
    "isnan": lambda a: not_equal(a, a),
    "logical_and": lambda a, b: bitwise_and(cast(a, BOOL), cast(b, BOOL)),
    "logical_or": lambda a, b: bitwise_or(cast(a, BOOL), cast(b, BOOL)),
}
"""By NumPy's names."""
