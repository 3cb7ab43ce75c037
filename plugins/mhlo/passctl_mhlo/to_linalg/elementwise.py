"""Elementwise ops, constants, and the scalar functions that other ops hold as regions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from passctl import Converter, Error, Op, Region, Value
from passctl_linalg import (
    Number,
    boxed,
    elementwise,
    extract,
    generic,
    result_sizes,
    to_linalg,
)
from passctl_mhlo.ops.movement import BroadcastInDim, Reshape
from passctl_mhlo.ops.reduction import Map
from passctl_mhlo.ops.sources import DynamicIota, Iota, Literal
from passctl_mhlo.to_linalg.scalars import SCALARS
from passctl_std.ops import arith
from passctl_std.ops.common import retyped


@to_linalg.on(*SCALARS)
def lower_elementwise(op: Op, b: Converter) -> list[Value]:
    return elementwise(b, op, partial(SCALARS[type(op)], op))


@to_linalg
def lower_map(op: Map, b: Converter) -> list[Value]:
    return elementwise(b, op, lambda *elements: call(b, op.body, elements))


@to_linalg
def lower_constant(op: Literal, b: Converter) -> Value:
    return arith.Constant(retyped(op.value, b.converted_type(op.value.type)))


@to_linalg
def lower_iota(op: Iota | DynamicIota, b: Converter) -> list[Value]:
    return generic(b, result_sizes(b, op), lambda at: at[op.dimension].to(op.type.element))


def call(b: Converter, region: Region, arguments: Sequence[Number]) -> list[Number]:
    """Emits a function of tensors without axes on scalars, promoted to the types that it takes."""
    if any(argument.type.rank for argument in region.arguments):
        raise Error("only a body that takes scalars can be lowered")
    pairs = zip(region.arguments, arguments, strict=True)
    numbers: dict[Value, Number] = {v: x.to(v.type.element) for v, x in pairs}
    tensors: dict[Value, Value] = {}

    def number(value: Value) -> Number:
        return numbers[value] if value in numbers else extract(b, tensors.get(value, value))

    for op in list(region.block)[:-1]:
        is_scalar = not any(type.rank for type in (*op.operand_types, *op.types))
        if is_scalar and type(op) in SCALARS:
            numbers[op] = SCALARS[type(op)](op, *map(number, op.operands))
        elif is_scalar and isinstance(op, Reshape | BroadcastInDim):
            numbers[op] = number(op.x)
        elif is_scalar and op.literal:
            numbers[op] = extract(b, op)
        else:
            # Any other op stays one on tensors, and is lowered in its turn.
            for value in op.used_values():
                if value in numbers and value not in tensors:
                    tensors[value] = boxed(numbers[value])
            b.emit(op.clone(tensors))
    return list(map(number, region.returned))
