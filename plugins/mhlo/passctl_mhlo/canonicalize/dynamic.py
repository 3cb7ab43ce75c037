"""Dynamic ops become static ones once their operands or types give the extents."""

from __future__ import annotations

from passctl import ANY_TYPE, Builder, Error, Op, Type, Value, canonical, compatible, index, verify
from passctl_mhlo.canonicalize.axes import is_sorted
from passctl_mhlo.canonicalize.common import applied, full, integers, source_type, splat
from passctl_mhlo.ops.convolution import Convolution, DynamicConv
from passctl_mhlo.ops.elementwise import Add, Convert, Elementwise
from passctl_mhlo.ops.indexing import DynamicGather, Gather
from passctl_mhlo.ops.movement import (
    BroadcastInDim,
    DynamicBroadcastInDim,
    DynamicPad,
    DynamicReshape,
    DynamicSlice,
    GetDimensionSize,
    Pad,
    RealDynamicSlice,
    Reshape,
    SetDimensionSize,
    Slice,
)
from passctl_mhlo.ops.sources import DynamicIota, Iota

Shaping = DynamicBroadcastInDim | DynamicReshape | DynamicIota
TakesAnyExtents = (
    Reshape | DynamicReshape | DynamicBroadcastInDim | RealDynamicSlice | GetDimensionSize
)
_DEEPEST_SEARCH = 8


def _if_valid(op: Op) -> Op | None:
    """Extents that meet for the first time may not fit. Failing is then left to run time."""
    try:
        verify(op, uses=False)
    except Error:
        return None
    return op


def _static_type(op: Shaping) -> Type | None:
    if op.type.static:
        return op.type
    shape = integers(op.output_shape)
    if shape is None or min(shape, default=0) < 0:
        return None
    # A static op and a cast back gain nothing, unless the cast can go or move on.
    drops_cast = all(isinstance(user, TakesAnyExtents | Elementwise) for user in op.users)
    if not (drops_cast or isinstance(op, DynamicBroadcastInDim)):
        return None
    type = op.type.with_shape(shape)
    return type if compatible(type, op.type) else None


def _uncast(value: Value) -> Value:
    """The operand of a `convert` that only forgets extents; any other value as it is."""
    if not isinstance(value, Convert) or value.type.static:
        return value
    source = source_type(value)
    return value.x if source.static and source.element is value.type.element else value


@canonical(producer=Convert)
def look_through_cast(op: TakesAnyExtents, b: Builder) -> Op | None:
    if (x := _uncast(op.x)) is op.x:
        return None
    if _if_valid(op.rebuild([x, *op.operands[1:]], op.types)) is None:
        return None
    op.x = x
    return op


@canonical(producer=Convert)
def compute_before_cast(op: Elementwise, b: Builder) -> Value | None:
    if op.type.static:
        return None
    operands = tuple(map(_uncast, op.operands))
    if operands == op.operands or not all(x.type.static for x in operands):
        return None
    shapes = {x.type.shape for x in operands} - {()}
    if len(shapes) != 1 or not any(isinstance(x, Convert) and x.only_user for x in op.operands):
        return None
    return applied(op, operands, shapes.pop())


@canonical
def known_output_shape(op: Shaping, b: Builder) -> Value | None:
    if (type := _static_type(op)) is None:
        return None
    if isinstance(op, DynamicIota):
        return None if type.is_bool else Iota(op.dimension, type=type)
    if isinstance(op, DynamicReshape):
        return Reshape(op.x, type=type) if op.x.type.size in (-1, type.size) else None
    pairs = zip(op.x.type.shape, op.dimensions, strict=True)
    fits = all(extent in (1, type.shape[axis]) for extent, axis in pairs)
    return BroadcastInDim(op.x, op.dimensions, type=type) if fits else None


def _has_shape(value: Value, shape: Value) -> bool:
    """Whether `value` was made with this `shape` operand, at most a few elementwise ops ago."""
    for _ in range(_DEEPEST_SEARCH):
        if isinstance(value, Shaping):
            return value.output_shape is shape
        if not isinstance(value, Elementwise):
            break
        value = max(value.operands, key=lambda operand: operand.type.rank)
    return False


@canonical
def already_in_shape(op: DynamicReshape | DynamicBroadcastInDim, b: Builder) -> Value | None:
    if op.x.type.rank != op.type.rank:
        return None
    if isinstance(op, DynamicBroadcastInDim):
        if not is_sorted(op.dimensions):
            return None
        if len(op.known_nonexpanding_dimensions) == op.type.rank:
            return op.x
    return op.x if _has_shape(op.x, op.output_shape) else None


@canonical(producer=DynamicReshape | Reshape)
def merge_dynamic_reshapes(op: DynamicReshape, b: Builder) -> Value | None:
    inner = op.x
    if not isinstance(inner, DynamicReshape | Reshape):
        return None
    return _if_valid(DynamicReshape(inner.x, op.output_shape, type=op.type))


@canonical(producer=DynamicBroadcastInDim | BroadcastInDim)
def merge_dynamic_broadcasts(op: DynamicBroadcastInDim, b: Builder) -> Value | None:
    inner = op.x
    if not isinstance(inner, DynamicBroadcastInDim | BroadcastInDim):
        return None
    dimensions = tuple([op.dimensions[axis] for axis in inner.dimensions])
    return _if_valid(DynamicBroadcastInDim(inner.x, op.output_shape, dimensions, type=op.type))


@canonical
def known_slice_ranges(op: RealDynamicSlice, b: Builder) -> Value | None:
    starts, limits, strides = map(integers, (op.starts, op.limits, op.strides))
    if starts is None or limits is None or strides is None:
        return None
    axes = zip(starts, limits, strides, op.x.type.shape, strict=True)
    if not all(0 <= a <= z and step > 0 and not 0 <= n < z for a, z, step, n in axes):
        return None
    return _if_valid(Slice(op.x, starts, limits, strides, type=op.type))


@canonical(producer=Add)
def known_slice_extents(op: RealDynamicSlice, b: Builder) -> Value | None:
    """JAX spells a `dynamic_slice` of symbolic sizes so, with the starts clamped already."""
    match op.limits:
        case Add(starts, added) | Add(added, starts) if starts is op.starts:
            sizes, type = integers(added), starts.type.with_shape(())
        case _:
            return None
    if not sizes or min(sizes) < 0 or splat(op.strides) != 1 or type.element is index:
        return None
    parts = [Slice(starts, (axis,), (axis + 1,), (1,)) for axis in range(len(sizes))]
    scalars = [Reshape(part, type=type) for part in parts]
    return _if_valid(DynamicSlice(op.x, scalars, sizes, type=op.type.with_shape(sizes)))


@canonical
def known_padding(op: DynamicPad, b: Builder) -> Value | None:
    low, high, interior = map(integers, (op.low, op.high, op.interior))
    if low is None or high is None or interior is None:
        return None
    return _if_valid(Pad(op.x, op.fill, low, high, interior, type=op.type))


@canonical
def known_slice_sizes(op: DynamicGather, b: Builder) -> Value | None:
    if (sizes := integers(op.slice_sizes)) is None:
        return None
    numbers, are_sorted = op.dimension_numbers, op.indices_are_sorted
    return _if_valid(Gather(op.x, op.indices, numbers, sizes, are_sorted, type=op.type))


@canonical
def known_convolution_padding(op: DynamicConv, b: Builder) -> Value | None:
    amounts = integers(op.padding)
    if amounts is None or len(amounts) != 2 * len(op.dimension_numbers.input_spatial):
        return None
    static = Convolution(
        op.lhs,
        op.rhs,
        op.dimension_numbers,
        op.feature_group_count,
        op.batch_group_count,
        op.window_strides,
        tuple(zip(amounts[::2], amounts[1::2], strict=True)),
        op.lhs_dilation,
        op.rhs_dilation,
        op.window_reversal,
        op.precision_config,
        type=op.type,
    )
    return _if_valid(static)


@canonical(understands=ANY_TYPE)
def known_extent(op: GetDimensionSize, b: Builder) -> Value | None:
    extent = op.x.type.shape[op.dimension]
    if extent >= 0:
        return full(extent, op.type)
    x = op.x
    return x.size if isinstance(x, SetDimensionSize) and x.dimension == op.dimension else None


@canonical
def set_same_extent(op: SetDimensionSize, b: Builder) -> Value | None:
    is_same = op.x.type is op.type and splat(op.size) == op.type.shape[op.dimension]
    return op.x if is_same else None
