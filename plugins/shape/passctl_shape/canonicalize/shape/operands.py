"""Shorter operand lists for the ops that take any number of shapes."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Op, Value
from passctl_shape import ops
from passctl_shape.extents import Extents
from passctl_std.ops import tensor

_MOST_COMPARED = 16


def uncast(value: Value) -> Value:
    """The shape or size behind casts that check nothing."""
    while isinstance(value, (tensor.Cast, ops.FromExtentTensor, ops.IndexToSize)):
        (source,) = value.operands
        checks = isinstance(value, tensor.Cast) and value.type.static and not source.type.static
        if checks or not source.type.ranked:
            break
        value = source
    return value


def distinct(shapes: Sequence[Value], known: Extents) -> list[Value]:
    """The first of each group of shapes that are known to be equal."""
    firsts: dict[object, Value] = {}
    for shape in shapes:
        firsts.setdefault(known.identity(shape), shape)
    return list(firsts.values())


def widest(shapes: Sequence[Value], known: Extents) -> list[Value]:
    """The shapes that do not merely broadcast to another one. They broadcast as all of them do."""

    def stretches(narrow: Value, wide: Value) -> bool:
        a, b = known.contents(narrow), known.contents(wide)
        if a is None or b is None:
            return a == () and narrow is not wide
        fits = len(a) <= len(b) and narrow is not wide
        return fits and all(map(known.algebra.stretches_to, reversed(a), reversed(b)))

    kept = distinct(shapes, known)
    if len(kept) > _MOST_COMPARED:
        return kept
    return [shape for shape in kept if not any(stretches(shape, other) for other in kept)]


def with_operands(op: Op, operands: Sequence[Value]) -> Op | None:
    """`op`, changed to take `operands`; `None` if it already does."""
    if tuple(operands) == op.operands:
        return None
    op.set_operands(operands)
    return op
