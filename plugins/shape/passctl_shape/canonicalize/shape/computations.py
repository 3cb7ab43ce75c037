"""Rules for the ops that compute shapes and sizes."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import DYNAMIC, Builder, Op, Value, canonical, index, is_tensor
from passctl_shape import ops
from passctl_shape.canonicalize.shape.operands import distinct, uncast, widest, with_operands
from passctl_shape.contents.shape import are_broadcastable
from passctl_shape.extents import Extents
from passctl_shape.ops.casts import cast, constant_of
from passctl_std.ops import arith, tensor


def _if_it_fits(op: Op, value: Value) -> Value | None:
    """An op may state a result type that its operands rule out. It then fails when it runs."""
    return value if value.type is op.type or cast(value, op.type) else None


@canonical
def fold_known_extents(op: ops.Computation, b: Builder) -> Sequence[Value | None] | None:
    known, constants = b.analysis(Extents), []
    for result in op.results:
        numbers = known.numbers(result)
        constant = None if numbers is None else constant_of(numbers, result.type)
        if constant is None and result.users:
            return None
        constants.append(constant)
    return constants


@canonical
def reuse_equal_extents(op: ops.Computation, b: Builder) -> Value | None:
    return None if isinstance(op, ops.SplitAt) else b.analysis(Extents).earlier_equal(op)


@canonical
def absorb_casts(op: ops.Computation | ops.ShapeCstr | ops.Meet, b: Builder) -> Op | None:
    if isinstance(op, (ops.ShapeOf, ops.DimOf, ops.WithShape, ops.Extremum, ops.FromExtentTensor)):
        return None  # An operand of these is not a shape, or must keep its type.
    operands = [uncast(value) for value in op.operands]
    if isinstance(op, ops.Meet) and len({ops.length_of(x.type) for x in operands}) > 1:
        return None
    return with_operands(op, operands)


@canonical
def cancel_conversions(
    op: ops.FromExtentTensor | ops.ToExtentTensor | ops.ValueOf, b: Builder
) -> Value | None:
    match op:
        case ops.FromExtentTensor(ops.ToExtentTensor(x)) if x.type is op.type:
            return x
        case ops.ToExtentTensor(x) | ops.ValueOf(ops.WithShape(x)) if is_tensor(x.type):
            return _if_it_fits(op, x)
    return None


@canonical
def shape_of_source(op: ops.ShapeOf, b: Builder) -> Value | None:
    match op.x:
        case tensor.Reshape(_, shape) if shape.type.element is not index:
            return _if_it_fits(op, arith.IndexCast(shape, type=shape.type.with_element(index)))
        case ops.WithShape(_, shape) | tensor.Reshape(_, shape):
            return _if_it_fits(op, shape)
        case tensor.Cast(source) if not op.x.type.ranked and not op.type.static:
            return with_operands(op, [source])
    return None


@canonical
def shape_of_origins(op: ops.ShapeOf, b: Builder) -> Value | None:
    """Asks the tensors that the extents come from, so that `x` need not exist as a whole."""
    if op.x.owner is None or not is_tensor(op.type):
        return None
    known = b.analysis(Extents)
    dims = known.contents(op)
    if not dims or op.type.size not in (DYNAMIC, len(dims)):
        return None
    origins = {n: known.origin(n, op) for n in dims if not isinstance(n, int)}
    found = {n: dim for n, dim in origins.items() if dim is not None and dim.value is not op.x}
    if len(found) < len(origins):
        return None
    for dim in found.values():
        if known.dims(dim.value) == dims:
            return with_operands(op, [dim.value])
    extents = [
        b.constant(n, index)
        if isinstance(n, int)
        else tensor.Dim(found[n].value, b.constant(found[n].axis, index))
        for n in dims
    ]
    return tensor.FromElements(extents)


@canonical
def extent_of_tensor(op: ops.GetExtent, b: Builder) -> Value | None:
    if isinstance(op.of, ops.ShapeOf) and is_tensor(op.of.x.type):
        return ops.DimOf(op.of.x, op.axis, type=op.type)
    return None


@canonical
def drop_narrower_shapes(op: ops.Broadcast | ops.IsBroadcastable, b: Builder) -> Value | None:
    shapes = widest(op.shapes, b.analysis(Extents))
    if len(shapes) == 1 and isinstance(op, ops.Broadcast):
        return _if_it_fits(op, shapes[0])
    return with_operands(op, shapes)


@canonical
def drop_repeated_shapes(op: ops.ShapeEq | ops.AnyShape, b: Builder) -> Value | None:
    shapes = distinct(op.shapes, b.analysis(Extents))
    if len(shapes) == 1 and isinstance(op, ops.AnyShape):
        return _if_it_fits(op, shapes[0])
    return with_operands(op, shapes)


@canonical
def merge_constant_shapes(op: ops.Broadcast, b: Builder) -> Value | None:
    constants = [shape for shape in op.shapes if shape.literal is not None]
    if not 1 < len(constants) < len(op.shapes):
        return None
    if not are_broadcastable(constants, b.analysis(Extents)):
        return None
    others = [shape for shape in op.shapes if shape.literal is None]
    return with_operands(op, [*others, b.emit(ops.Broadcast(constants))])


@canonical
def meet_of_equals(op: ops.Meet, b: Builder) -> Value | None:
    are_equal = len(distinct(op.operands, b.analysis(Extents))) == 1
    return _if_it_fits(op, op.lhs) if are_equal else None


@canonical
def extremum_of_one(op: ops.Extremum, b: Builder) -> Value | None:
    return op.lhs if op.lhs is op.rhs else None
