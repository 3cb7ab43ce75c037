"""Slices, pads and concatenations."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from passctl import CONSTANT, Builder, Op, Type, Value, canonical
from passctl_mhlo.canonicalize.axes import keeps_long_axes, long_axes, surviving_axes
from passctl_mhlo.canonicalize.common import (
    PER_TENSOR,
    applied,
    reshaped,
    source_type,
    splat,
    spread,
)
from passctl_mhlo.ops.elementwise import Elementwise
from passctl_mhlo.ops.movement import BroadcastInDim, Concatenate, Pad, Reshape, Slice
from passctl_mhlo.ops.sources import Iota


def ranges(op: Slice) -> list[range]:
    """The positions that a slice takes along each axis."""
    return list(map(range, op.starts, op.limits, op.strides))


def sliced(x: Value, taken: Sequence[range]) -> Value:
    """`x` at these positions along each axis."""
    shape = tuple(map(len, taken))
    if shape == x.type.shape:
        return x
    starts = tuple([r.start if r else 0 for r in taken])
    limits = tuple([r[-1] + 1 if r else 0 for r in taken])
    strides = tuple([r.step if len(r) > 1 else 1 for r in taken])
    return Slice(x, starts, limits, strides, type=x.type.with_shape(shape))


def _shifted(taken: range, offset: int) -> range:
    return range(taken.start + offset, taken.stop + offset, taken.step)


@canonical(when=lambda op: op.x.type is op.type and op.type.static, understands=PER_TENSOR)
def slice_everything(op: Slice, b: Builder) -> Value | None:
    return op.x


@canonical(producer=Slice, understands=PER_TENSOR)
def merge_slices(op: Slice, b: Builder) -> Value | None:
    if not isinstance(op.x, Slice):
        return None
    pairs = zip(ranges(op.x), ranges(op), strict=True)
    return sliced(op.x.x, [inner[outer.start : outer.stop : outer.step] for inner, outer in pairs])


@canonical(producer=BroadcastInDim, understands=PER_TENSOR)
def slice_broadcast(op: Slice, b: Builder) -> Value | None:
    inner = op.x
    if not (isinstance(inner, BroadcastInDim) and op.type.static and source_type(inner).static):
        return None
    taken, axes = ranges(op), zip(inner.dimensions, inner.x.type.shape, strict=True)
    part = sliced(inner.x, [range(1) if extent == 1 else taken[axis] for axis, extent in axes])
    if part is not inner.x and not inner.only_user:
        return None
    return BroadcastInDim(part, inner.dimensions, type=op.type)


@canonical(
    producer=Reshape,
    when=lambda op: keeps_long_axes(source_type(op.x), op.x.type),
    understands=PER_TENSOR,
)
def slice_before_reshape(op: Slice, b: Builder) -> Value | None:
    inner = op.x
    if not isinstance(inner, Reshape) or op.type.size <= 0 or not inner.only_user:
        return None
    taken, axes = ranges(op), surviving_axes(inner.x.type, inner.type)
    moved = [taken[axes[axis]] if axis in axes else range(1) for axis in range(inner.x.type.rank)]
    return reshaped(sliced(inner.x, moved), op.type.shape)


@canonical(producer=Elementwise, when=lambda op: op.type.static and not op.type.is_float)
def slice_mask(op: Slice, b: Builder) -> Value | None:
    """Computes only the part that is used of a mask or index table."""
    inner = op.x
    if not isinstance(inner, Elementwise):
        return None

    def slices_for_free(x: Value) -> bool:
        if isinstance(x, Iota):
            return (op.starts[x.dimension], op.strides[x.dimension]) == (0, 1) and bool(x.only_user)
        return x.type.rank == op.type.rank and splat(x) is not None

    if not inner.only_user or not all(map(slices_for_free, inner.operands)):
        return None
    return applied(inner, [sliced(x, ranges(op)) for x in inner.operands], op.type.shape)


@lru_cache(maxsize=8)
def _starts(parts: tuple[Type, ...], axis: int) -> list[int] | None:
    """Where each part of a concatenation starts. Unstacking asks that once for each part."""
    is_static = all(type.static for type in parts)
    return [0, *accumulate([type.shape[axis] for type in parts[:-1]])] if is_static else None


@canonical(producer=Concatenate, understands=PER_TENSOR)
def slice_concatenation(op: Slice, b: Builder) -> Value | None:
    whole = op.x
    if not isinstance(whole, Concatenate) or op.type.size <= 0:
        return None
    axis, taken = whole.dimension, ranges(op)
    if (starts := _starts(whole.operand_types, axis)) is None:
        return None
    first, last = [bisect_right(starts, taken[axis][end]) - 1 for end in (0, -1)]
    taken[axis] = _shifted(taken[axis], -starts[first])
    if first == last:
        return sliced(whole.inputs[first], taken)
    if last - first + 1 == len(starts) or not whole.only_user:
        return None
    return sliced(Concatenate(whole.inputs[first : last + 1], axis), taken)


@canonical(producer=Pad, understands=PER_TENSOR)
def slice_pad(op: Slice, b: Builder) -> Value | None:
    pad = op.x
    if not isinstance(pad, Pad) or any(pad.interior):
        return None
    if op.type.size <= 0 or not source_type(pad).static:
        return None
    taken = [_shifted(r, -low) for r, low in zip(ranges(op), pad.low, strict=True)]
    axes = list(zip(taken, source_type(pad).shape, strict=True))
    if any(r[-1] < 0 or r[0] >= extent for r, extent in axes):
        return spread(pad.fill, op.type.shape)
    return sliced(pad.x, taken) if all(r[0] >= 0 and r[-1] < n for r, n in axes) else None


@canonical(when=lambda op: max((0, *op.low, *op.high)) == 0, understands=PER_TENSOR)
def pad_without_fill(op: Pad, b: Builder) -> Value | None:
    if any(op.interior[axis] for axis in long_axes(op.x.type)):
        return None
    if not any(op.low + op.high):
        return op.x
    axes = zip(op.low, op.high, op.x.type.shape, strict=True)
    return (
        sliced(op.x, [range(-low, n + high) for low, high, n in axes]) if op.x.type.static else None
    )


@canonical(when=lambda op: op.x.type.size == 0 or _same_splat(op.x, op.fill))
def pad_only_fill(op: Pad, b: Builder) -> Value | None:
    return spread(op.fill, op.type.shape) if op.type.static else None


def _extends(outer: Op | None, inner: Value) -> bool:
    """Whether both are pads, and `outer` only adds more of the same fill at the edges."""
    if not (isinstance(inner, Pad) and isinstance(outer, Pad)) or any(outer.interior):
        return False
    amounts = inner.low + inner.high + outer.low + outer.high
    return min(amounts, default=0) >= 0 and outer.operands == (inner, inner.fill)


@canonical(producer=Pad, understands=PER_TENSOR)
def merge_pads(op: Pad, b: Builder) -> Value | None:
    # Only the last of a chain is rewritten, as the others then die.
    if not isinstance(op.x, Pad) or _extends(op.only_user, op):
        return None
    chain = [op]
    while isinstance(inner := chain[-1].x, Pad) and _extends(chain[-1], inner):
        chain.append(inner)
    if len(chain) == 1:
        return None
    low = tuple(map(sum, zip(*[pad.low for pad in chain], strict=True)))
    high = tuple(map(sum, zip(*[pad.high for pad in chain], strict=True)))
    return Pad(chain[-1].x, op.fill, low, high, chain[-1].interior, type=op.type)


def _same_splat(x: Value, y: Value) -> bool:
    first, second = x.literal, y.literal
    return bool(first and second and splat(x) is not None and first.data == second.data)


@canonical(
    when=lambda op: len({*op.inputs}) == 1 or 0 in [x.type.shape[op.dimension] for x in op.inputs],
    understands=PER_TENSOR,
)
def concatenate_one(op: Concatenate, b: Builder) -> Value | None:
    """One input, once the empty ones are gone; or one row, many times."""
    inputs = [x for x in op.inputs if x.type.shape[op.dimension]] or op.inputs[:1]
    first = inputs[0]
    if len(inputs) == 1:
        return first
    if len(inputs) < len(op.inputs):
        return Concatenate(inputs, op.dimension, type=op.type)
    if len({*inputs}) == 1 and first.type.shape[op.dimension] == 1:
        is_static = op.type.static and first.type.static
        axes = tuple(range(op.type.rank))
        return BroadcastInDim(first, axes, type=op.type) if is_static else None
    return None


@canonical(producer=Concatenate, understands=PER_TENSOR)
def flatten_concatenations(op: Concatenate, b: Builder) -> Value | None:
    def is_part(x: Value) -> bool:
        if not (isinstance(x, Concatenate) and x.dimension == op.dimension):
            return False
        # An input that is used twice would double in each link of a chain.
        user = x.only_user
        is_joined = isinstance(user, Concatenate) and user.dimension == op.dimension
        return is_joined and user is not None and user.operands.count(x) == 1

    # Only the last of a chain is rewritten, so that the work is linear.
    if not any(map(is_part, op.inputs)) or is_part(op):
        return None
    inputs, pending = [], [*reversed(op.inputs)]
    while pending:
        x = pending.pop()
        if isinstance(x, Concatenate) and is_part(x):
            pending += reversed(x.inputs)
        else:
            inputs.append(x)
    return Concatenate(inputs, op.dimension, type=op.type)


@canonical(producer=(Slice, CONSTANT), understands=PER_TENSOR)
def join_neighbours(op: Concatenate, b: Builder) -> Value | None:
    """Equal splats, or adjoining slices of one tensor, that stand side by side."""
    inputs = [op.inputs[0]]
    for x in op.inputs[1:]:
        if joined := _joined(inputs[-1], x, op.dimension):
            inputs[-1] = joined
        else:
            inputs.append(x)
    if len(inputs) == len(op.inputs):
        return None
    return inputs[0] if len(inputs) == 1 else Concatenate(inputs, op.dimension, type=op.type)


def _joined(left: Value, right: Value, axis: int) -> Value | None:
    if _same_splat(left, right):
        shape = list(left.type.shape)
        shape[axis] += right.type.shape[axis]
        return spread(left, shape)
    if not (isinstance(left, Slice) and isinstance(right, Slice) and left.x is right.x):
        return None
    taken, following = ranges(left), ranges(right)
    head, tail = taken.pop(axis), following.pop(axis)
    if taken != following or (head.step, tail.step, head.stop) != (1, 1, tail.start):
        return None
    taken.insert(axis, range(head.start, tail.stop))
    return sliced(left.x, taken)
