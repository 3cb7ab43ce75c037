"""Rules for `fast-math`: true of real numbers, but not of NaN, infinity, -0.0 or rounding."""

from __future__ import annotations

import math

from passctl import Builder, Value, dense, fast_math
from passctl_mhlo.canonicalize.arithmetic import splat_and_other, with_constants_together
from passctl_mhlo.canonicalize.common import full, source_type, splat
from passctl_mhlo.canonicalize.predicates import as_extremum, holds
from passctl_mhlo.ops import elementwise as e


@fast_math
def add_zero(op: e.Add | e.Subtract, b: Builder) -> Value | None:
    if (pair := splat_and_other(op)) and splat(pair[0]) == 0:
        return pair[1]
    return e.Negate(op.rhs, type=op.type) if splat(op.lhs) == 0 else None


@fast_math
def multiply_by_zero(op: e.Multiply, b: Builder) -> Value | None:
    pair = splat_and_other(op)
    return pair[0] if pair and splat(pair[0]) == 0 else None


@fast_math
def cancel_itself(op: e.Subtract | e.Divide, b: Builder) -> Value | None:
    if op.lhs is not op.rhs or op.type.is_integer:
        return None
    return full(int(isinstance(op, e.Divide)), op.type)


@fast_math
def multiply_by_reciprocal(op: e.Divide, b: Builder) -> Value | None:
    number = splat(op.rhs) if op.type.is_float else None
    if not number:
        return None
    reciprocal = dense(1 / number, op.rhs.type)
    if not (reciprocal.splat and math.isfinite(reciprocal.splat)):
        return None
    return e.Multiply(op.lhs, b.constant(reciprocal), type=op.type)


@fast_math
def combine_float_constants(
    op: e.Add | e.Multiply | e.Maximum | e.Minimum, b: Builder
) -> Value | None:
    return with_constants_together(op) if op.type.is_float else None


@fast_math
def simplify_divisor(op: e.Divide, b: Builder) -> Value | None:
    if not op.type.is_float:
        return None
    match op:
        case e.Divide(x, e.Sqrt(y)) if op.rhs.only_user:
            return e.Multiply(x, e.Rsqrt(y), type=op.type)
        case e.Divide(e.Divide(x, y), z) if op.lhs.only_user:
            return e.Divide(x, e.Multiply(y, z), type=op.type)
    return None


@fast_math
def cheap_power(op: e.Power, b: Builder) -> Value | None:
    match splat(op.rhs) if op.type.is_float else None:
        case 2:
            return e.Multiply(op.lhs, op.lhs, type=op.type)
        case 3:
            return e.Multiply(e.Multiply(op.lhs, op.lhs), op.lhs, type=op.type)
        case 0.5:
            return e.Sqrt(op.lhs, type=op.type)
        case -0.5:
            return e.Rsqrt(op.lhs, type=op.type)
        case -1:
            return e.Divide(b.constant(1, op.rhs.type), op.lhs, type=op.type)
    return None


@fast_math
def cancel_inverse_functions(op: e.Log | e.Exponential | e.Multiply, b: Builder) -> Value | None:
    match op:
        case e.Log(e.Exponential(x)) | e.Exponential(e.Log(x)) if op.type.is_float:
            return x
        case e.Multiply(e.Sqrt(x), again) if again is op.lhs:
            return x
    return None


@fast_math
def multiply_exponentials(op: e.Multiply, b: Builder) -> Value | None:
    match op:
        case e.Multiply(e.Exponential(x), e.Exponential(y)) if (
            op.lhs.only_user and op.rhs.only_user
        ):
            return e.Exponential(e.Add(x, y), type=op.type)
    return None


@fast_math
def skip_rounding(op: e.Convert, b: Builder) -> Value | None:
    inner = op.x
    if not isinstance(inner, e.Convert):
        return None
    all_floats = source_type(inner).is_float and inner.type.is_float and op.type.is_float
    return e.Convert(inner.x, type=op.type) if all_floats else None


@fast_math
def compare_float_with_itself(op: e.Compare, b: Builder) -> Value | None:
    return full(holds(op.direction, 0, 0), op.type) if op.lhs is op.rhs else None


@fast_math
def select_float_extremum(op: e.Select, b: Builder) -> Value | None:
    return as_extremum(op)
