"""Broadcasts, reshapes, transposes and reversals that do nothing, or that one op can do."""

from passctl import ANY_TYPE, Builder, Value, canonical
from passctl_mhlo.canonicalize.axes import (
    before_reshape,
    broadcast_dimensions,
    inverse,
    is_sorted,
    keeps_long_axes,
    long_axes,
    surviving_axes,
)
from passctl_mhlo.canonicalize.common import (
    PER_TENSOR,
    QUANTIZED,
    only_reshapes,
    reshaped,
    source_type,
)
from passctl_mhlo.ops.mhlo_only import Bitcast, Copy
from passctl_mhlo.ops.movement import (
    Broadcast,
    BroadcastInDim,
    DynamicReshape,
    Reshape,
    Reverse,
    Transpose,
)

_TAKES_IN = (BroadcastInDim, Reshape)


@canonical(understands=PER_TENSOR)
def broadcast_leading_axes(op: Broadcast, b: Builder) -> Value | None:
    if not op.sizes:
        return op.x
    axes = tuple(range(len(op.sizes), op.type.rank))
    return BroadcastInDim(op.x, axes, type=op.type) if op.type.static and op.x.type.static else None


@canonical(producer=BroadcastInDim, understands=ANY_TYPE)
def merge_broadcasts(op: BroadcastInDim, b: Builder) -> Value | None:
    inner = op.x
    if not isinstance(inner, BroadcastInDim):
        return None
    x, outer = inner.x, op.dimensions
    axes = tuple([outer[i] for i in inner.dimensions])
    if not op.type.static:  # An open extent of the result can only be one of the operand's.
        kept = {axis for axis, n in zip(axes, x.type.shape, strict=True) if n < 0}
        if any(n < 0 and axis not in kept for axis, n in enumerate(op.type.shape)):
            return None
    return BroadcastInDim(x, axes, type=op.type)


def _follows_simple_move(op: BroadcastInDim) -> bool:
    return not isinstance(op.x, Reshape) or keeps_long_axes(source_type(op.x), op.x.type)


@canonical(producer=Transpose | Reshape, when=_follows_simple_move, understands=PER_TENSOR)
def merge_into_broadcast(op: BroadcastInDim, b: Builder) -> Value | None:
    inner = op.x
    if isinstance(inner, Transpose):
        axes = tuple([op.dimensions[i] for i in inverse(inner.permutation)])
        return BroadcastInDim(inner.x, axes, type=op.type)
    if not isinstance(inner, Reshape):
        return None
    x = inner.x
    dimensions = before_reshape(x.type.shape, inner.type.shape, op.dimensions, op.type.rank)
    return None if dimensions is None else BroadcastInDim(x, dimensions, type=op.type)


@canonical(
    when=lambda op: op.type.static and op.x.type.size == op.type.size, understands=PER_TENSOR
)
def broadcast_without_repeats(op: BroadcastInDim, b: Builder) -> Value | None:
    x = op.x
    if not only_reshapes(op):
        same_rank = x.type.rank == op.type.rank and x.type.size > 0
        return Transpose(x, inverse(op.dimensions), type=op.type) if same_rank else None
    if x.type is op.type:
        return x
    # A move that follows takes this one in, which saves a rewrite.
    if not op.annotations and all([isinstance(u, _TAKES_IN) for u in op.users]):
        return None
    return Reshape(x, type=op.type)


@canonical(when=lambda op: op.x.type is op.type, understands=QUANTIZED)
def reshape_to_same_type(op: Reshape, b: Builder) -> Value:
    return op.x


@canonical(producer=Reshape | DynamicReshape | BroadcastInDim, understands=PER_TENSOR)
def merge_into_reshape(op: Reshape, b: Builder) -> Value | None:
    inner = op.x
    if isinstance(inner, Reshape | DynamicReshape):
        return inner.x if inner.x.type is op.type else Reshape(inner.x, type=op.type)
    if isinstance(inner, BroadcastInDim) and inner.type.size > 0 and op.type.static:
        if only_reshapes(inner):
            return reshaped(inner, op.type.shape)
        source, surviving = source_type(inner), surviving_axes(inner.type, op.type)
        if all(inner.dimensions[axis] in surviving for axis in long_axes(source)):
            placed = {axis: surviving[inner.dimensions[axis]] for axis in long_axes(source)}
            dimensions = broadcast_dimensions(placed, source.rank, op.type.rank)
            return None if dimensions is None else BroadcastInDim(inner.x, dimensions, type=op.type)
    return None


@canonical(producer=Transpose | BroadcastInDim, understands=QUANTIZED)
def merge_into_transpose(op: Transpose, b: Builder) -> Value | None:
    match op:
        case Transpose(Transpose(x, inner), outer):
            return Transpose(x, tuple(inner[i] for i in outer), type=op.type)
        case Transpose(BroadcastInDim(x, inner), outer) if op.type.static:
            return BroadcastInDim(x, tuple(outer.index(i) for i in inner), type=op.type)
    return None


def _keeps_order(op: Transpose) -> bool:
    """Whether only axes of extent 1 move."""
    axes = op.permutation
    return is_sorted(axes) or is_sorted([axis for axis in axes if op.x.type.shape[axis] != 1])


@canonical(when=_keeps_order, understands=QUANTIZED)
def transpose_in_order(op: Transpose, b: Builder) -> Value | None:
    if is_sorted(op.permutation):
        return op.x
    if op.type.is_special and not PER_TENSOR.accepts(op.type):
        return None  # A reshape cannot move a quantized axis past others.
    return Reshape(op.x, type=op.type) if op.type.static and op.x.type.static else None


@canonical(producer=Reverse, understands=PER_TENSOR)
def merge_reverses(op: Reverse, b: Builder) -> Value | None:
    match op:
        case Reverse(Reverse(x, inner), outer):
            return Reverse(x, tuple(sorted({*inner} ^ {*outer})), type=op.type)
    return None


@canonical(understands=PER_TENSOR)
def reverse_nothing(op: Reverse, b: Builder) -> Value | None:
    varying = long_axes(op.x.type)
    if isinstance(op.x, BroadcastInDim):
        varying = [op.x.dimensions[axis] for axis in long_axes(source_type(op.x))]
    return None if {*varying} & {*op.dimensions} else op.x


@canonical(understands=QUANTIZED)
def drop_copy(op: Copy, b: Builder) -> Value | None:
    return op.x if op.cross_program_prefetch_index is None else None


@canonical
def bitcast_to_same_layout(op: Bitcast, b: Builder) -> Value | None:
    same_layout = op.attributes.get("source_layout") is op.attributes.get("result_layout")
    return op.x if same_layout and op.x.type is op.type else None
