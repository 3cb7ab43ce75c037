"""What the integer tensors of HLO hold, as symbolic extents."""

from __future__ import annotations

from passctl import Op
from passctl_mhlo.canonicalize.predicates import compares_values, holds
from passctl_mhlo.ops import control_flow, elementwise, movement
from passctl_shape.extents import MOST_ELEMENTS, Contents, Extents, Facts, extent_rules, item_at

_OPERATORS: dict[type[Op], str] = {
    elementwise.Add: "+",
    elementwise.Subtract: "-",
    elementwise.Multiply: "*",
    elementwise.Divide: "/",
    elementwise.Maximum: "max",
    elementwise.Minimum: "min",
}


@extent_rules.on(*_OPERATORS)
def arithmetic(op: Op, known: Extents) -> Contents:
    return known.elementwise(op, _OPERATORS[type(op)])


@extent_rules(when=lambda op: op.lhs.type.is_integer and compares_values(op))
def compare(op: elementwise.Compare, known: Extents) -> Contents:
    left, right = known.numbers(op.lhs), known.numbers(op.rhs)
    if left is None or right is None:
        return None
    return [holds(op.direction, a, b) for a, b in zip(left, right, strict=False)]


@extent_rules
def convert(op: elementwise.Convert, known: Extents) -> Contents:
    return known.converted(op.x, op.type)


@extent_rules
def dimension_size(op: movement.GetDimensionSize, known: Extents) -> Contents:
    return item_at(known.dims(op.x), op.dimension)


@extent_rules
def reshape(op: movement.Reshape, known: Extents) -> Contents:
    return known.contents(op.x)


@extent_rules
def broadcast(op: movement.BroadcastInDim, known: Extents) -> Contents:
    contents = known.contents(op.x)
    if contents is None or len(contents) != 1 or not 0 <= op.type.size <= MOST_ELEMENTS:
        return None
    return contents * op.type.size


@extent_rules
def concatenate(op: movement.Concatenate, known: Extents) -> Contents:
    return known.joined(op.inputs) if op.dimension == 0 else None


@extent_rules
def slice_vector(op: movement.Slice, known: Extents) -> Contents:
    contents = known.contents(op.x)
    if contents is None or len(op.starts) != 1:
        return None
    return contents[op.starts[0] : op.limits[0] : op.strides[0]]


@extent_rules
def branches(op: control_flow.If | control_flow.Case, known: Extents) -> list[Facts]:
    return known.of_branches(op)
