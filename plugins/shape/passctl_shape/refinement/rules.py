"""Decides constraints and assertions at compile time, and drops casts that tell nothing."""

from __future__ import annotations

from passctl import Op, Value
from passctl_shape import ops
from passctl_shape.contents.shape import are_broadcastable, are_equal
from passctl_shape.refinement.builder import Refiner, refine, static_form
from passctl_shape.refinement.types import narrowed
from passctl_std.ops import cf, tensor


@refine
def decide_constraint(op: ops.ShapeCstr, b: Refiner) -> Op | None:
    holds = (are_equal if isinstance(op, ops.CstrEq) else are_broadcastable)(op.shapes, b.known)
    if holds is False:
        shapes = [str([*found]) for found in map(b.known.contents, op.shapes) if found is not None]
        raise op.error(f"{op.failure_message()}, but are {' and '.join(shapes)}")
    return ops.const_witness() if holds else None


@refine
def decide_assertion(op: ops.CstrRequire | cf.Assert, b: Refiner) -> list[Value] | None:
    if (condition := op.operands[0].literal) is None:
        return None
    if not condition.splat:
        raise op.error(op.message if isinstance(op, cf.Assert) else op.msg)
    return [ops.const_witness() for _ in op.results]


@static_form
def drop_cast(op: tensor.Cast, b: Refiner) -> Value | None:
    return op.source if narrowed(op.type, op.source.type) is op.source.type else None
