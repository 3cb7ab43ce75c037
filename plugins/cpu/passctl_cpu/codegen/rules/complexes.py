"""The `complex` dialect. What is not exact is computed in `f64`, with C's special values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from passctl import Op
from passctl_cpu.codegen import approximations
from passctl_cpu.codegen.emitter import Emitter, native
from passctl_cpu.codegen.indices import Position
from passctl_cpu.codegen.numbers import from_parts, parts, register_type, splat
from passctl_cpu.codegen.rules.scalars import library
from passctl_cpu.llvm.registers import Reg
from passctl_std.ops import complex

Pair = tuple[Reg, Reg]


def multiplied(a: Reg, b: Reg, c: Reg, d: Reg) -> Pair:
    return a * c - b * d, a * d + b * c


def _divided(a: Reg, b: Reg, c: Reg, d: Reg) -> Pair:
    """By Smith's method, which scales by the larger part of the divisor."""
    size = abs(c)
    turns = size < abs(d)
    large, small = turns.choose(d, c), turns.choose(c, d)
    x, y = turns.choose(b, a), turns.choose(-a, b)
    ratio = turns.choose(-small, small) / large
    scale = 1 / (large + turns.choose(-small, small) * ratio)
    is_zero = c.equals(0) & d.equals(0)
    real, imaginary = (x + y * ratio) * scale, (y - x * ratio) * scale
    return is_zero.choose(a / size, real), is_zero.choose(b / size, imaginary)


def _library(name: str, *numbers: Reg) -> Pair:
    real, imaginary = numbers[0].code.lanewise(name, *numbers[0].code.alike(*numbers), results=2)
    return real, imaginary


def _reciprocal(a: Reg, b: Reg) -> Pair:
    return _divided(a.code.constant(1, a.element), a.code.constant(0, a.element), a, b)


def _expm1(a: Reg, b: Reg) -> Pair:
    half = library("sin", b * 0.5)
    real = library("expm1", a) * library("cos", b) - half * half * 2
    return real, library("exp", a) * library("sin", b)


def _log1p(a: Reg, b: Reg) -> Pair:
    near_zero = library("log1p", a * (a + 2) + b * b) * 0.5
    far = library("log", library("hypot", a + 1, b))
    return (a * a + b * b < 0.25).choose(near_zero, far), library("atan2", b, a + 1)


def _power(a: Reg, b: Reg, c: Reg, d: Reg) -> Pair:
    real, imaginary = _library("cpow", a, b, c, d)
    is_one, is_of_zero = c.equals(0) & d.equals(0), a.equals(0) & b.equals(0)
    of_zero = (c > 0).choose(a.code.constant(0, a.element), math.nan)
    return (
        is_one.choose(1, is_of_zero.choose(of_zero, real)),
        is_one.choose(0, is_of_zero.choose(of_zero, imaginary)),
    )


def _sign(a: Reg, b: Reg) -> Pair:
    infinite = [abs(x).equals(math.inf) for x in (a, b)]
    is_on_axis = a.code.binary("xor", *infinite)
    a, b = [
        is_on_axis.choose(own.choose(a.code.intrinsic("copysign", 1, x), 0), x)
        for x, own in zip((a, b), infinite, strict=True)
    ]
    size = library("hypot", a, b)
    size = size.equals(0).choose(1, size)
    return a / size, b / size


def _atan2(a: Reg, b: Reg, c: Reg, d: Reg) -> Pair:
    squares = [x + y for x, y in zip(multiplied(a, b, a, b), multiplied(c, d, c, d), strict=True)]
    real, imaginary = _library("clog", *_divided(c - b, d + a, *_library("csqrt", *squares)))
    return imaginary, -real


def _single_exp(a: Reg, b: Reg) -> Pair:
    size, is_infinite = approximations.wide_exp(a), abs(a).equals(math.inf)
    size = is_infinite.choose((a > 0).choose(a, 0), size)
    has_angle = abs(b) < math.inf
    real = (is_infinite & ~has_angle).choose(size, size * approximations.wide_cos(b))
    imaginary = (size.equals(0) & ~has_angle).choose(0, size * approximations.wide_sin(b))
    return real, b.equals(0).choose(b, imaginary)


def _single_abs(a: Reg, b: Reg) -> Reg:
    is_infinite = abs(a).equals(math.inf) | abs(b).equals(math.inf)
    return is_infinite.choose(math.inf, a.code.intrinsic("sqrt", a * a + b * b))


Formula = Callable[..., Reg | Pair]
"""From the parts of all operands to those of the result."""

_EXACT: dict[type[Op], Formula] = {
    complex.Add: lambda a, b, c, d: (a + c, b + d),
    complex.Sub: lambda a, b, c, d: (a - c, b - d),
    complex.Mul: multiplied,
    complex.Neg: lambda a, b: (-a, -b),
    complex.Conj: lambda a, b: (a, -b),
    complex.Re: lambda a, b: a,
    complex.Im: lambda a, b: b,
    complex.Equal: lambda a, b, c, d: a.equals(c) & b.equals(d),
    complex.NotEqual: lambda a, b, c, d: ~(a.equals(c) & b.equals(d)),
}
_IN_DOUBLE: dict[type[Op], Formula] = {
    complex.Abs: partial(library, "hypot"),
    complex.Angle: lambda a, b: library("atan2", b, a),
    complex.Atan2: _atan2,
    complex.Cos: partial(_library, "ccos"),
    complex.Div: _divided,
    complex.Exp: partial(_library, "cexp"),
    complex.ExpM1: _expm1,
    complex.Log: partial(_library, "clog"),
    complex.Log1p: _log1p,
    complex.Pow: _power,
    complex.Rsqrt: lambda a, b: _reciprocal(*_library("csqrt", a, b)),
    complex.Sign: _sign,
    complex.Sin: partial(_library, "csin"),
    complex.Sqrt: partial(_library, "csqrt"),
    complex.Tan: partial(_library, "ctan"),
    complex.Tanh: partial(_library, "ctanh"),
}
_OF_SINGLES: dict[type[Op], Formula] = {complex.Abs: _single_abs, complex.Exp: _single_exp}
"""These run on vectors, and have the digits and the range for parts of `f32` only."""


@native.on(*_EXACT)
def exact(op: Op, e: Emitter, position: Position) -> Reg:
    found = _EXACT[type(op)](*[part for x in op.operands for part in parts(e.element(x))])
    return found if isinstance(found, Reg) else from_parts(*found)


@native.on(*_IN_DOUBLE)
def in_double(op: Op, e: Emitter, position: Position) -> Reg:
    given = [part for x in op.operands for part in parts(e.element(x))]
    element, formula = given[0].element, _IN_DOUBLE[type(op)]
    formula = _OF_SINGLES.get(type(op), formula) if element == "float" else formula
    found = formula(*[x.cast("fpext", "double") for x in given])
    if isinstance(found, Reg):
        return found.cast("fptrunc", element)
    return from_parts(*[x.cast("fptrunc", element) for x in found])


@native
def create(op: complex.Create, e: Emitter, position: Position) -> Reg:
    return from_parts(e.element(op.real), e.element(op.imaginary))


@native
def constant(op: complex.Constant, e: Emitter, position: Position) -> Reg:
    return splat(e.code, op.value)


@native
def bitcast(op: complex.Bitcast, e: Emitter, position: Position) -> Reg:
    return e.element(op.x).cast("bitcast", register_type(op.type))
