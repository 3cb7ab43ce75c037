"""Results that are known without running anything: splats, empty tensors and iotas."""

from passctl import (
    CONSTANT,
    UNFOLDABLE,
    Builder,
    DenseResource,
    Op,
    Value,
    canonical,
    dense_from_bytes,
)
from passctl_mhlo.canonicalize.axes import surviving_axes
from passctl_mhlo.canonicalize.common import full, splat
from passctl_mhlo.ops.elementwise import Add
from passctl_mhlo.ops.indexing import Gather
from passctl_mhlo.ops.movement import (
    BitcastConvert,
    BroadcastInDim,
    DynamicSlice,
    Reshape,
    Reverse,
    Slice,
    Transpose,
)
from passctl_mhlo.ops.sources import Constant, Iota


@canonical(benefit=1, producer=CONSTANT)
def move_splat(
    op: BroadcastInDim | Reshape | Transpose | Reverse | Slice | DynamicSlice | Gather, b: Builder
) -> Value | None:
    literal, type = op.x.literal, op.type
    is_splat = literal is not None and literal.splat is not None and type.static and type.width
    return Constant(literal.reshaped(type), type=type) if literal and is_splat else None


@canonical(benefit=2, when=lambda op: op.types and not op.types[0].size)
def empty_result(op: Op, b: Builder) -> list[Value] | None:
    if any([type.size or not type.width for type in op.types]):
        return None
    if isinstance(op, Constant) or op.has_trait(UNFOLDABLE) or not op.is_pure():
        return None
    return [Constant(dense_from_bytes(b"", type)) for type in op.types]


@canonical(benefit=1, producer=CONSTANT)
def reshape_constant(op: Reshape, b: Builder) -> Value | None:
    """Weights of any size keep their bytes. One that is shared would be printed twice."""
    literal = op.x.literal
    if literal is None or isinstance(literal, DenseResource):
        return None
    is_plain = op.type.static and op.type.width
    return Constant(literal.reshaped(op.type)) if is_plain and op.x.only_user else None


@canonical(benefit=1, producer=CONSTANT)
def bitcast_splat(op: BitcastConvert, b: Builder) -> Value | None:
    literal = op.x.literal
    if literal is None or splat(op.x) is None or op.type.width != op.x.type.width:
        return None
    return Constant(literal.reshaped(op.type)) if op.type.static else None


@canonical
def iota_of_one(op: Iota, b: Builder) -> Value | None:
    return full(0, op.type) if op.type.shape[op.dimension] == 1 else None


@canonical(benefit=1, producer=Iota)
def move_iota(op: BroadcastInDim | Reshape | Transpose, b: Builder) -> Value | None:
    iota = op.x
    if not isinstance(iota, Iota) or not op.type.static:
        return None
    if isinstance(op, Reshape):
        axis = surviving_axes(iota.type, op.type).get(iota.dimension)
    elif isinstance(op, Transpose):
        axis = op.permutation.index(iota.dimension)
    else:
        axis = op.dimensions[iota.dimension] if iota.type.shape[iota.dimension] > 1 else None
    return None if axis is None else Iota(axis, type=op.type)


@canonical(benefit=1, producer=Iota)
def slice_iota(op: Slice, b: Builder) -> Value | None:
    iota = op.x
    if not isinstance(iota, Iota) or not op.type.static or op.strides[iota.dimension] != 1:
        return None
    start, shorter = op.starts[iota.dimension], Iota(iota.dimension, type=op.type)
    if not start:
        return shorter
    offset = full(start, op.type) if op.type.is_integer and iota.only_user else None
    return offset and Add(shorter, offset)
