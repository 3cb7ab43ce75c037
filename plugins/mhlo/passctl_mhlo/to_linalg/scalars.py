"""What each elementwise op does to one element."""

from __future__ import annotations

import operator
from collections.abc import Callable
from math import log
from typing import Any, TypeVar

from passctl import FloatType, IntType, Op, Type
from passctl_linalg import ByKind, Number
from passctl_mhlo.ops import elementwise as hlo
from passctl_mhlo.ops import mhlo_only
from passctl_std.ops import arith, math
from passctl_std.ops import complex as complexes

F = TypeVar("F", bound=Callable[..., Number])

_LN2 = log(2)

SCALARS: dict[type[Op], Callable[..., Number]] = {}
"""`(op, *numbers)` for each op class."""


def _scalar(*classes: type[Op]) -> Callable[[F], F]:
    def file(function: F) -> F:
        SCALARS.update(dict.fromkeys(classes, function))
        return function

    return file


def _plain(function: Callable[..., Any]) -> Callable[..., Number]:
    return lambda op, *numbers: function(*numbers)


def _in_f32(function: Callable[..., Number]) -> Callable[..., Number]:
    """Computes narrow floats in `f32`, and rounds once."""
    return lambda op, *numbers: function(*[x.widened() for x in numbers]).to(op.type.element)


def _math(real: type[Op], complex: type[Op] | None = None) -> Callable[..., Number]:
    make = ByKind(float=real, complex=complex)
    return _in_f32(lambda x, *others: x.apply(make, *others))


def _cube_root(x: Number) -> Number:
    return x.apply(complexes.Pow, 1 / 3) if x.type.is_complex else x.apply(math.Cbrt)


def _exp2(x: Number) -> Number:
    if not x.type.is_complex:
        return x.apply(math.Exp2)
    turn = x.like(0).real.with_imag(x.imag * _LN2).apply(complexes.Exp)
    size = x.real.apply(math.Exp2)
    return (size * turn.real).with_imag(x.imag.eq(0).select(x.imag, size * turn.imag))


def _log2(x: Number) -> Number:
    if not x.type.is_complex:
        return x.apply(math.Log2)
    natural = x.apply(complexes.Log)
    return (natural.real / _LN2).with_imag(natural.imag / _LN2)


def _logistic(x: Number) -> Number:
    return 1 / (1 + (-x).apply(ByKind(float=math.Exp, complex=complexes.Exp)))


SCALARS |= {
    hlo.Add: _plain(operator.add),
    hlo.Subtract: _plain(operator.sub),
    hlo.Multiply: _plain(operator.mul),
    hlo.Fma: _plain(lambda a, b, c: a.apply(math.Fma, b, c)),
    hlo.Negate: _plain(operator.neg),
    hlo.Maximum: _plain(Number.max),
    hlo.Minimum: _plain(Number.min),
    hlo.Clamp: _plain(lambda low, x, high: x.max(low).min(high)),
    hlo.Select: _plain(Number.select),
    hlo.And: _plain(operator.and_),
    hlo.Or: _plain(operator.or_),
    hlo.Xor: _plain(operator.xor),
    hlo.Not: _plain(operator.invert),
    hlo.Popcnt: _plain(lambda x: x.apply(math.CtPop)),
    hlo.CountLeadingZeros: _plain(lambda x: x.apply(math.CtLz)),
    hlo.Real: _plain(lambda x: x.real),
    hlo.Imag: _plain(lambda x: x.imag),
    hlo.Complex: _plain(Number.with_imag),
    hlo.IsFinite: _in_f32(lambda x: x.apply(math.AbsF) < float("inf")),
    hlo.Ceil: _math(math.Ceil),
    hlo.Floor: _math(math.Floor),
    hlo.RoundNearestAfz: _math(math.Round),
    hlo.RoundNearestEven: _math(math.RoundEven),
    hlo.Sqrt: _math(math.Sqrt, complexes.Sqrt),
    hlo.Rsqrt: _math(math.Rsqrt, complexes.Rsqrt),
    hlo.Cbrt: _in_f32(_cube_root),
    hlo.Exp2: _in_f32(_exp2),
    hlo.Exponential: _math(math.Exp, complexes.Exp),
    hlo.ExponentialMinusOne: _math(math.ExpM1, complexes.ExpM1),
    hlo.Log: _math(math.Log, complexes.Log),
    hlo.Log2: _in_f32(_log2),
    hlo.LogPlusOne: _math(math.Log1p, complexes.Log1p),
    hlo.Logistic: _in_f32(_logistic),
    hlo.Sine: _math(math.Sin, complexes.Sin),
    hlo.Cosine: _math(math.Cos, complexes.Cos),
    hlo.Tan: _math(math.Tan, complexes.Tan),
    hlo.Tanh: _math(math.Tanh, complexes.Tanh),
    hlo.Atan2: _math(math.Atan2, complexes.Atan2),
    mhlo_only.Erf: _math(math.Erf),
}


@_scalar(hlo.Convert)
def _convert(op: hlo.Convert, x: Number) -> Number:
    return x.to(op.type.element)


@_scalar(hlo.Abs)
def _abs(op: hlo.Abs, x: Number) -> Number:
    return x.apply(ByKind(signed=math.AbsI, float=math.AbsF, complex=complexes.Abs))


@_scalar(hlo.Sign)
def _sign(op: hlo.Sign, x: Number) -> Number:
    if x.type.is_float:
        return (x > 0).select(1, (x < 0).select(-1, x))
    return x.apply(complexes.Sign) if x.type.is_complex else x.clamp(-1, 1)


@_scalar(hlo.Divide, hlo.Remainder)
def _divide(op: hlo.Binary, x: Number, y: Number) -> Number:
    """As in XLA, `x / 0` has all bits set, `x % 0` is `x`, and the least integer over -1 wraps."""
    is_quotient = isinstance(op, hlo.Divide)
    if not x.type.is_integer:
        return x / y if is_quotient else (x.widened() % y.widened()).to(x.type)
    undefined = by_zero = y.eq(0)
    if not x.type.is_unsigned:
        undefined = by_zero | (x.eq(1 << (x.type.width - 1)) & y.eq(-1))
    y = undefined.select(1, y)
    return by_zero.select(-1, x / y) if is_quotient else by_zero.select(x, x % y)


@_scalar(hlo.Power)
def _power(op: hlo.Power, base: Number, exponent: Number) -> Number:
    if not base.type.is_integer:
        return _math(math.PowF, complexes.Pow)(op, base, exponent)
    result, square = base.like(1), base
    for bit in range(base.type.width):
        result = (exponent & (1 << bit)).ne(0).select(result * square, result)
        square = square * square
    if base.type.is_unsigned:
        return result
    # Only the reciprocals of 1 and -1 are whole, and those are their own.
    return ((exponent < 0) & base.apply(math.AbsI).ne(1)).select(0, result)


def unsigned(type: Type) -> Type:
    return IntType(type.width, "ui")


@_scalar(hlo.ShiftLeft, hlo.ShiftRightLogical)
def _shift(op: hlo.Binary, x: Number, amount: Number) -> Number:
    shifted = x.apply(arith.ShLI if isinstance(op, hlo.ShiftLeft) else arith.ShRUI, amount)
    return (amount.bitcast(unsigned(x.type)) < x.type.width).select(shifted, 0)


@_scalar(hlo.ShiftRightArithmetic)
def _shift_arithmetic(op: hlo.Binary, x: Number, amount: Number) -> Number:
    return x.apply(arith.ShRSI, amount.apply(arith.MinUI, x.type.width - 1))


@_scalar(hlo.Compare)
def _compare(op: hlo.Compare, x: Number, y: Number) -> Number:
    return as_compared(op, x).compare(op.direction.lower(), as_compared(op, y))


def as_compared(op: hlo.Compare, x: Number) -> Number:
    """A number whose own order is the one in which `op` puts `x`."""
    match op.imposed_order:
        case "TOTALORDER":
            return total_order(x)
        case "WEAKORDER":
            return _weak_order(x.widened())
        case "SIGNED":
            return x.bitcast(IntType(x.type.width))
        case "UNSIGNED":
            return x.bitcast(unsigned(x.type))
    return x


def _weak_order(x: Number) -> Number:
    """An integer that orders floats with the zeros as one, and all NaNs as one after infinity."""
    return x.ne(x).select((1 << (x.type.width - 1)) - 1, x.eq(0).select(0, total_order(x)))


def total_order(x: Number) -> Number:
    """An integer that orders floats from -NaN through -0 and 0 to NaN."""
    assert isinstance(x.type, FloatType)
    if not x.type.format.has_sign:
        return x.bitcast(unsigned(x.type))
    bits = x.bitcast(IntType(x.type.width))
    return (bits < 0).select(bits ^ ((1 << (x.type.width - 1)) - 1), bits)


@_scalar(hlo.ReducePrecision)
def _reduce_precision(op: hlo.ReducePrecision, given: Number) -> Number:
    assert isinstance(given.type, FloatType)
    x = given if given.type.format.style == "ieee" else given.widened()
    assert isinstance(x.type, FloatType)
    exponent, mantissa, bias = x.type.format[:3]
    bits, infinity = x.bitcast(unsigned(x.type)), ((1 << exponent) - 1) << mantissa
    if (dropped := mantissa - op.mantissa_bits) > 0:
        to_even = (bits >> dropped) & 1
        bits = (bits + to_even + ((1 << (dropped - 1)) - 1)) & -(1 << dropped)
    if op.exponent_bits < given.type.format.exponent:
        reach = (1 << (op.exponent_bits - 1)) - 1
        scale, zero = bits & infinity, bits & (1 << (x.type.width - 1))
        bits = (scale > (bias + reach) << mantissa).select(zero | infinity, bits)
        bits = (scale <= (bias - reach) << mantissa).select(zero, bits)
    nan = x if op.mantissa_bits else float("inf")  # Without a mantissa, there is no NaN.
    return x.ne(x).select(nan, bits.bitcast(x.type)).to(given.type)
