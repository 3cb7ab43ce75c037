"""Evaluator rules for elementwise ops. The evaluator rounds what they give to the result's type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from passctl import Array, Error, Evaluator, FloatType, Op, dtype_of, f32, reads_bits, reference
from passctl_mhlo.ops import elementwise as ops
from passctl_std import numerics
from passctl_std.fma import fma
from passctl_std.numerics import precise, widen

Function = Callable[..., Any]


def total_order(x: Array) -> Array:
    """Integers that are ordered as the floats are, from -NaN through -0.0 and 0.0 up to NaN."""
    if x.dtype.name.endswith("fnu"):  # This type has no sign.
        return numerics.bits(x)
    pattern = numerics.signed_bits(x)
    return np.where(pattern < 0, pattern ^ ((1 << numerics.width(x.dtype) - 1) - 1), pattern)


def _weak_order(x: Array) -> Array:
    """As `total_order`, but the zeros are equal, and so are all NaNs, which come last."""
    x = widen(x)
    return total_order(np.where(np.isnan(x), np.nan, x + 0))


def _sign(x: Array) -> Array:
    return np.where(x == 0, x, np.sign(x))


def _logistic(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _exact(function: Function) -> Function:
    """For a function that rounds correctly in the next type that NumPy computes in."""
    return lambda op, *arrays: function(*map(widen, arrays))


def _approximate(function: Function) -> Function:
    """For one that NumPy only approximates: with more digits, its error is rounded away."""

    def rule(op: Op, *arrays: Array) -> Any:
        return function(*map(widen if op.type.width < 32 else precise, arrays))

    return rule


def _on_bits(function: Function) -> Function:
    return lambda op, *arrays: function(*arrays)


_RULES: dict[type[Op], Function] = {
    ops.Abs: _exact(lambda x: abs(precise(x) if x.dtype.kind == "c" else x)),
    ops.Add: _exact(np.add),
    ops.And: _exact(np.bitwise_and),
    ops.Atan2: _approximate(numerics.atan2),
    ops.Cbrt: _approximate(lambda x: x ** (1 / 3) if x.dtype.kind == "c" else np.cbrt(x)),
    ops.Ceil: _exact(np.ceil),
    ops.Clamp: _exact(lambda low, x, high: numerics.minimum(numerics.maximum(x, low), high)),
    ops.Complex: _exact(numerics.from_parts),
    ops.Cosine: _approximate(np.cos),
    ops.CountLeadingZeros: _on_bits(numerics.leading_zeros),
    ops.Exp2: _approximate(np.exp2),
    ops.Exponential: _approximate(np.exp),
    ops.ExponentialMinusOne: _approximate(np.expm1),
    ops.Floor: _exact(np.floor),
    ops.Fma: _on_bits(fma),
    ops.Imag: _exact(np.imag),
    ops.IsFinite: _exact(np.isfinite),
    ops.Log: _approximate(np.log),
    ops.Log2: _approximate(np.log2),
    ops.Logistic: _approximate(_logistic),
    ops.LogPlusOne: _approximate(numerics.log1p),
    ops.Maximum: _on_bits(numerics.maximum),
    ops.Minimum: _on_bits(numerics.minimum),
    ops.Multiply: _exact(numerics.multiply),
    ops.Negate: _exact(np.negative),
    ops.Not: _exact(np.invert),
    ops.Or: _exact(np.bitwise_or),
    ops.Popcnt: _on_bits(numerics.popcount),
    ops.Real: _exact(np.real),
    ops.RoundNearestAfz: _exact(numerics.round_half_away),
    ops.RoundNearestEven: _exact(np.rint),
    ops.Rsqrt: _approximate(lambda x: 1 / np.sqrt(x)),
    ops.Select: _on_bits(np.where),
    ops.ShiftLeft: _on_bits(numerics.shift_left),
    ops.ShiftRightArithmetic: _on_bits(numerics.shift_right_arithmetic),
    ops.ShiftRightLogical: _on_bits(numerics.shift_right_logical),
    ops.Sign: _exact(_sign),
    ops.Sine: _approximate(np.sin),
    ops.Sqrt: _exact(lambda x: np.sqrt(precise(x) if x.dtype.kind == "c" else x)),
    ops.Subtract: _exact(np.subtract),
    ops.Tan: _approximate(np.tan),
    ops.Tanh: _approximate(np.tanh),
    ops.Xor: _exact(np.bitwise_xor),
}

for _kind, _rule in _RULES.items():
    _rule.__name__ = _kind.mnemonic
    reference.on(_kind)(_rule)


@reference
def divide(op: ops.Divide, x: Array, y: Array) -> Any:
    if op.type.is_integer:
        return numerics.divide(x, y)
    return precise(x) / precise(y) if op.type.is_complex else widen(x) / widen(y)


@reference
def remainder(op: ops.Remainder, x: Array, y: Array) -> Any:
    if op.type.is_complex:
        raise Error("the remainder of complex numbers is not defined")
    return numerics.remainder(x, y) if op.type.is_integer else np.fmod(widen(x), widen(y))


@reference
def power(op: ops.Power, run: Evaluator, x: Array, y: Array) -> Any:
    if op.type.is_integer:
        if run.folding and (widen(y) >= 64).any():
            raise Error("before jaxlib 0.12, XLA reads only six bits of an exponent")
        return numerics.integer_power(x, y)
    # Given one exponent for all, NumPy takes `x ** 0.5` as `sqrt(x)`, which differs at -0 and -inf.
    return np.float_power(precise(x), precise(y))


_COMPARISONS: dict[str, np.ufunc] = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "GE": np.greater_equal,
    "GT": np.greater,
    "LE": np.less_equal,
    "LT": np.less,
}

_KEYS: dict[str | None, Function] = {
    "TOTALORDER": total_order,
    "WEAKORDER": _weak_order,
    "SIGNED": numerics.signed_bits,
    "UNSIGNED": numerics.bits,
}


@reference
def compare(op: ops.Compare, x: Array, y: Array) -> Any:
    key = _KEYS.get(op.imposed_order, widen)
    return _COMPARISONS[op.direction](key(x), key(y))


@reference
def convert(op: ops.Convert, x: Array) -> Array:
    return numerics.convert(x if op.type.is_complex else x.real, dtype_of(op.type))


@reference
@reads_bits
def reduce_precision(op: ops.ReducePrecision, x: Array) -> Array:
    """Rounds the mantissa to even, then takes what the exponent cannot hold to infinity or zero."""
    element = op.type.element
    assert isinstance(element, FloatType)
    format = element.format
    if format.style != "ieee":  # As in XLA, a format without infinities goes through f32.
        format, x = f32.format, x.astype(np.float32)
    pattern, dropped = numerics.bits(x), format.mantissa - op.mantissa_bits
    if dropped > 0:
        pattern = pattern + ((pattern >> dropped) & 1) + ((1 << dropped - 1) - 1)
        pattern = pattern >> dropped << dropped
    result = precise(numerics.from_bits(pattern, x.dtype))
    if op.exponent_bits < element.format.exponent:
        bias, size = (1 << op.exponent_bits - 1) - 1, abs(result)
        size = np.where(size >= 2.0 ** (bias + 1), np.inf, size * (size >= 2.0 ** (1 - bias)))
        result = np.copysign(size, result)
    nan = x if op.mantissa_bits else np.asarray(np.inf).astype(x.dtype)  # It needs a mantissa bit.
    return np.where(np.isnan(widen(x)), nan, result.astype(x.dtype))
