"""Evaluator rules for `arith`. A signless integer is held in a signed dtype, and `i1` in `bool`.

What MLIR leaves undefined, a division by zero, is an error. What it calls poison, such as a shift
beyond the width, saturates, since a later `select` may discard it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from passctl import (
    Array,
    Evaluator,
    FloatType,
    Op,
    dtype_of,
    is_tensor,
    reads_bits,
    reference,
    to_array,
)
from passctl_std import numerics
from passctl_std.numerics import bits, convert, from_bits, signed_bits, widen
from passctl_std.ops import arith
from passctl_std.rounding import redirected

Reading = Callable[[Array], Array]
Binary = Callable[[Array, Array], Array]


@reference
def constant(op: arith.Constant) -> Array:
    return to_array(op.value)


@reference
def select(op: arith.Select, condition: Array, on_true: Array, on_false: Array) -> Array:
    # Arrays that stand for scalars broadcast against each other. Whole values do not.
    if condition.ndim or (op.type.width and not is_tensor(op.type)):
        return np.where(condition, on_true, on_false)
    return on_true if condition else on_false


# Integers.


def _ceil_divide(a: Array, b: Array) -> Array:
    quotient, rest = np.divmod(a, b)
    return np.asarray(quotient + (rest != 0))


_TOTAL: dict[type[Op], tuple[Reading, Binary]] = {
    arith.AddI: (signed_bits, np.add),
    arith.SubI: (signed_bits, np.subtract),
    arith.MulI: (signed_bits, np.multiply),
    arith.AndI: (widen, np.bitwise_and),
    arith.OrI: (widen, np.bitwise_or),
    arith.XOrI: (widen, np.bitwise_xor),
    arith.MaxSI: (signed_bits, np.maximum),
    arith.MinSI: (signed_bits, np.minimum),
    arith.MaxUI: (bits, np.maximum),
    arith.MinUI: (bits, np.minimum),
    arith.ShLI: (np.asarray, numerics.shift_left),
    arith.ShRSI: (np.asarray, numerics.shift_right_arithmetic),
    arith.ShRUI: (np.asarray, numerics.shift_right_logical),
}
_DIVISIONS: dict[type[Op], tuple[Reading, Binary]] = {
    arith.DivSI: (signed_bits, numerics.divide),
    arith.DivUI: (bits, np.floor_divide),
    arith.FloorDivSI: (signed_bits, np.floor_divide),
    arith.CeilDivSI: (signed_bits, _ceil_divide),
    arith.CeilDivUI: (bits, _ceil_divide),
    arith.RemSI: (signed_bits, np.fmod),
    arith.RemUI: (bits, np.remainder),
}


@reference.on(*_TOTAL)
def integer_arithmetic(op: Op, run: Evaluator, lhs: Array, rhs: Array) -> Array:
    read, function = _TOTAL[type(op)]
    result = function(read(lhs), read(rhs))
    result = result if result.dtype == lhs.dtype else from_bits(result, lhs.dtype)
    if run.refuses_poison and isinstance(op, arith.AddI | arith.SubI | arith.MulI):
        for promise in op.overflow:
            read = signed_bits if promise == "nsw" else bits
            whole = function(read(lhs).astype(object), read(rhs).astype(object))
            if np.any(whole != read(np.asarray(result)).astype(object)):
                raise op.error(f"overflows, though it is marked {promise}")
    return result


@reference.on(*_DIVISIONS)
def integer_division(op: Op, lhs: Array, rhs: Array) -> Array:
    read, function = _DIVISIONS[type(op)]
    divisor = read(rhs)
    if lhs.size and not divisor.all():
        raise op.error("divides by zero")
    return from_bits(function(read(lhs), divisor), lhs.dtype)


@reference
def add_with_carry(op: arith.AddUIExtended, lhs: Array, rhs: Array) -> list[Array]:
    total = from_bits(bits(lhs) + bits(rhs), lhs.dtype)
    return [total, bits(total) < bits(lhs)]


@reference
def subtract_with_borrow(op: arith.SubUIExtended, lhs: Array, rhs: Array) -> list[Array]:
    return [from_bits(bits(lhs) - bits(rhs), lhs.dtype), bits(lhs) < bits(rhs)]


@reference
def full_product(
    op: arith.MulSIExtended | arith.MulUIExtended, lhs: Array, rhs: Array
) -> list[Array]:
    a, b = bits(lhs).astype(np.uint64), bits(rhs).astype(np.uint64)
    size = op.lhs.type.width
    high: Array
    if size < 64:
        high = a * b >> size
    else:
        (a1, a0), (b1, b0) = np.divmod(a, 1 << 32), np.divmod(b, 1 << 32)
        carry, middle = np.divmod(a1 * b0 + (a0 * b0 >> 32), 1 << 32)
        high = a1 * b1 + carry + (a0 * b1 + middle >> 32)
    if isinstance(op, arith.MulSIExtended):
        high = high - b * (signed_bits(lhs) < 0) - a * (signed_bits(rhs) < 0)
    return [from_bits(a * b, lhs.dtype), from_bits(high, lhs.dtype)]


@reference
def compare_integers(op: arith.CmpI, lhs: Array, rhs: Array) -> Array:
    read = bits if op.predicate[0] == "u" else signed_bits
    compare: Binary = getattr(operator, op.predicate[-2:])
    return compare(read(lhs), read(rhs))


# Floats. The narrow ones are computed in f32, which is wide enough to round them rightly.


def _ignoring_nan(function: Binary) -> Binary:
    return lambda a, b: np.where(np.isnan(a), b, np.where(np.isnan(b), a, function(a, b)))


_FLOAT: dict[type[Op], Callable[..., Array]] = {
    arith.NegF: np.negative,
    arith.RemF: np.fmod,
    arith.MaximumF: numerics.maximum,
    arith.MinimumF: numerics.minimum,
    arith.MaxNumF: _ignoring_nan(numerics.maximum),
    arith.MaximumNumF: _ignoring_nan(numerics.maximum),
    arith.MinimumNumF: _ignoring_nan(numerics.minimum),
    arith.MinNumF: _ignoring_nan(numerics.minimum),
}


@reference.on(*_FLOAT)
def float_arithmetic(op: Op, *operands: Array) -> Array:
    return _FLOAT[type(op)](*map(widen, operands))


_ROUNDED: dict[type[Op], Callable[..., Any]] = {
    arith.AddF: operator.add,
    arith.SubF: operator.sub,
    arith.MulF: operator.mul,
    arith.DivF: operator.truediv,
}


@reference.on(*_ROUNDED)
def rounded_arithmetic(op: arith.Rounding, lhs: Array, rhs: Array) -> Array:
    function, a, b = _ROUNDED[type(op)], widen(lhs), widen(rhs)
    # A sum that cancels is -0.0 when it is rounded downward, and 0.0 in the other modes.
    is_mirrored = op.rounding == "downward" and isinstance(op, arith.AddF | arith.SubF)
    nearest: Array = -function(-a, -b) if is_mirrored else function(a, b)
    if not (op.rounding and op.is_directed):
        return nearest
    return redirected(convert(np.asarray(nearest), lhs.dtype), op.rounding, function, a, b)


@reference
def flush_denormals(op: arith.FlushDenormals, x: Array) -> Array:
    element, wide = op.type.element, widen(x)
    assert isinstance(element, FloatType)
    smallest = element.format.to_float(1 << element.format.mantissa)
    is_subnormal = (np.abs(wide) < smallest) & (element.format.style != "power")
    return np.where(is_subnormal, np.copysign(0 * wide, wide), wide)


_ORDERED: dict[str, Binary] = {
    "false": lambda a, b: np.zeros(np.broadcast_shapes(a.shape, b.shape), bool),
    "oeq": np.equal,
    "ogt": np.greater,
    "oge": np.greater_equal,
    "olt": np.less,
    "ole": np.less_equal,
    "one": lambda a, b: (a < b) | (a > b),
    "ord": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
}


@reference
def compare_floats(op: arith.CmpF, lhs: Array, rhs: Array) -> Array:
    if op.predicate in _ORDERED:
        return _ORDERED[op.predicate](widen(lhs), widen(rhs))
    return ~_ORDERED[arith.NEGATED_FLOAT_PREDICATES[op.predicate]](widen(lhs), widen(rhs))


# Casts.


@reference
def cast_signed(op: arith.ExtSI | arith.TruncI | arith.IndexCast, x: Array) -> Array:
    return from_bits(signed_bits(x), dtype_of(op.type))


@reference
@reads_bits
def cast_bits(op: arith.ExtUI | arith.IndexCastUI | arith.Bitcast, x: Array) -> Array:
    return from_bits(bits(x), dtype_of(op.type))


@reference
def integer_to_float(op: arith.SIToFP | arith.UIToFP, x: Array) -> Array:
    return convert(signed_bits(x) if isinstance(op, arith.SIToFP) else bits(x), dtype_of(op.type))


@reference
def float_to_integer(op: arith.FPToSI | arith.FPToUI, x: Array) -> Array:
    whole = numerics.saturate(x, op.type.width, signed=isinstance(op, arith.FPToSI))
    return from_bits(whole, dtype_of(op.type))


@reference
def extend_float(op: arith.ExtF, x: Array) -> Array:
    return convert(x, dtype_of(op.type))


@reference
def truncate_float(op: arith.TruncF | arith.ConvertF, x: Array) -> Array:
    return _rounded(widen(x), dtype_of(op.type), op.rounding)


@reference
def scale_and_extend(op: arith.ScalingExtF, x: Array, scale: Array) -> Array:
    return convert(x.astype(np.float64) * _power_of_two(scale), dtype_of(op.type))


@reference
def scale_and_truncate(op: arith.ScalingTruncF, x: Array, scale: Array) -> Array:
    return _rounded(x.astype(np.float64) / _power_of_two(scale), dtype_of(op.type), op.rounding)


def _power_of_two(scale: Array) -> Array:
    """Only the exponent of a scale counts, as `f8E8M0FNU` holds it."""
    exponent = (bits(scale.astype(np.float32)) >> 23 & 0xFF).astype(np.int32)
    return np.where(exponent == 0xFF, np.nan, np.ldexp(1.0, exponent - 127))


def _rounded(x: Array, dtype: numerics.DType, mode: str | None) -> Array:
    nearest = convert(x, dtype)
    if mode in (None, "to_nearest_even"):
        return nearest
    size, near = np.abs(x), np.abs(nearest.astype(x.dtype))
    # Neighbouring magnitudes have neighbouring patterns. Overflow gives the one after the largest.
    overshot = (near > size) | (np.isnan(near) & np.isfinite(x))
    inner = from_bits(bits(nearest) - overshot, dtype)
    outer = from_bits(bits(nearest) + (near < size), dtype)
    if mode == "to_nearest_away":
        tied = size - near == np.abs(outer.astype(x.dtype)) - size
        return np.where(tied, outer, nearest)
    outwards = x > 0 if mode == "upward" else x < 0 if mode == "downward" else False
    return np.where(outwards, outer, inner)
