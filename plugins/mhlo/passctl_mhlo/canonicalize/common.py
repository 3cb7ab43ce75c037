"""What the rules share: reading and making splats, and applying an op at another shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from passctl import Constraint, Op, Region, Type, Value, dense
from passctl_mhlo.canonicalize.axes import is_sorted
from passctl_mhlo.ops.elementwise import Elementwise
from passctl_mhlo.ops.movement import BroadcastInDim, Reshape
from passctl_mhlo.ops.sources import Constant
from passctl_std.ops.quant import Uniform


def _is_quantized(type: Type) -> bool:
    return isinstance(type.element, Uniform) and not type.storage.is_special


QUANTIZED = Constraint("a quantized tensor without an encoding", _is_quantized)
PER_TENSOR = Constraint(
    "a tensor with one scale and no encoding",
    lambda type: _is_quantized(type) and getattr(type.element, "axis", None) is None,
)
"""Its elements may be moved about as plain ones are."""


def splat(value: Value) -> Any:
    """The number in every element of a constant, or `None`. Quantized ones have no such number."""
    literal = value.literal
    return literal.splat if literal is not None and value.type.width else None


def integers(value: Value) -> tuple[int, ...] | None:
    """The elements of a constant that lists extents or positions."""
    literal = value.literal
    return None if literal is None else literal.values


def full(number: complex, type: Type) -> Value | None:
    """A splat of `type`, if a constant can have that type."""
    return Constant(dense(number, type), type=type) if type.static and type.width else None


def spread(value: Value, shape: Sequence[int]) -> Value:
    """A scalar, or a splat of any shape, repeated to fill `shape`."""
    type, literal = value.type.with_shape(shape), value.literal
    if literal is not None and literal.splat is not None and type.width:
        return Constant(literal.reshaped(type), type=type)
    return BroadcastInDim(value, (), type=type) if shape else value


def only_reshapes(op: BroadcastInDim) -> bool:
    """Whether a broadcast neither repeats nor reorders elements."""
    source = source_type(op)
    if source.size != op.type.size or not source.static:
        return False
    return is_sorted([axis for axis, n in zip(op.dimensions, source.shape, strict=True) if n != 1])


def unreshaped(value: Value) -> Value:
    """What `value` is a reshape of, or else itself."""
    if isinstance(value, Reshape) or (isinstance(value, BroadcastInDim) and only_reshapes(value)):
        return value.x if value.x.type.static else value
    return value


def reshaped(value: Value, shape: Sequence[int]) -> Value:
    """`value` in another shape, with as few ops as that takes."""
    source, type = unreshaped(value), value.type.with_shape(shape)
    return source if source.type is type else Reshape(source, type=type)


def source_type(op: Op) -> Type:
    """The type of the first operand."""
    return op.operand_types[0]


def applied(op: Op, operands: Sequence[Value], shape: Sequence[int]) -> Op:
    """An elementwise op, on operands of another shape."""
    return op.rebuild(operands, [op.type.with_shape(shape)])


def lifted(body: Region, arguments: Sequence[Value], shape: Sequence[int]) -> list[Value] | None:
    """What a scalar function gives at each index of `arguments`, if it is all elementwise."""
    body = body.view
    ops = list(body.block)[:-1]
    if not all(isinstance(op, Elementwise) or splat(op) is not None for op in ops):
        return None
    values = [*body.returned, *[value for op in ops for value in op.operands]]
    if any(value.type.shape for value in values) or any(op.annotations for op in ops):
        return None
    whole: dict[Value, Value] = dict(zip(body.arguments, arguments, strict=True))
    if any(old.type.element is not new.type.element for old, new in whole.items()):
        return None

    def lift(value: Value) -> Value:
        if value in whole:
            return whole[value]
        return spread(value, shape)

    for op in ops:
        if op.literal is None:
            whole[op] = applied(op, [lift(value) for value in op.operands], shape)
    return [lift(value) for value in body.returned]
