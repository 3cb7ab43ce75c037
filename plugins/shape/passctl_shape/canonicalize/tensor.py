"""Rules for the ops of `tensor` that read shapes."""

from __future__ import annotations

from passctl import Builder, Value, canonical, dense, index, is_tensor
from passctl_shape.extents import Extents
from passctl_std.ops import arith, tensor


@canonical
def dim_of_origin(op: tensor.Dim, b: Builder) -> Value | None:
    """Asks the tensor that an extent comes from, so that the ones between are not kept alive."""
    if op.source.owner is None or op.axis.literal is None:
        return None
    known = b.analysis(Extents)
    extent = known.scalar(op)
    if isinstance(extent, int):
        return arith.Constant(dense(extent, index))
    origin = known.origin(extent, op)
    if origin is None:
        return known.earlier_equal(op)
    if origin.value is op.source:
        return None
    return tensor.Dim(origin.value, arith.Constant(dense(origin.axis, index)))


def _reads_a_shape(op: tensor.Extract | tensor.Cast) -> bool:
    """Asked by name, so that a model whose gathers alone use `tensor.extract` loads no `shape`."""
    return op.source.owner is not None and op.source.owner.spelling == "shape"


@canonical(when=_reads_a_shape)
def extract_extent(op: tensor.Extract, b: Builder) -> Value | None:
    from passctl_shape import ops

    if not isinstance(op.source, ops.Computation) or len(op.indices) != 1:
        return None
    if isinstance(op.source, ops.ShapeOf) and is_tensor(op.source.x.type):
        x = op.source.x
        return tensor.Dim(x, op.indices[0]) if not x.type.ranked or x.type.rank else None
    numbers = b.analysis(Extents).numbers(op)
    return None if numbers is None else arith.Constant(dense(numbers, index))


@canonical(when=_reads_a_shape)
def cast_to_known_length(op: tensor.Cast, b: Builder) -> Value | None:
    from passctl_shape import ops

    shape = op.source
    if not (isinstance(shape, ops.ShapeOp) and op.type.static and shape.length() == op.type.size):
        return None
    return shape.rebuild(shape.operands, [op.type])
