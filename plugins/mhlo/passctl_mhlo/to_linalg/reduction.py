"""Reductions, over axes and over sliding windows."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

from passctl import AffineDim, Converter, Value, ceil_div, i32
from passctl_linalg import (
    Number,
    as_number,
    constant,
    extract,
    filled,
    generic,
    loop_indices,
    may_use_extensions,
    result_sizes,
    scan,
    sizes_of,
    to_linalg,
    with_element,
)
from passctl_mhlo.ops.reduction import Reduce, ReduceWindow, SelectAndScatter
from passctl_mhlo.ops.windows import WindowAxis
from passctl_mhlo.to_linalg.elementwise import call
from passctl_mhlo.to_linalg.indexing import all_of, extract_if_inside
from passctl_mhlo.to_linalg.movement import margins, pad
from passctl_mhlo.to_linalg.reducers import IDEMPOTENT, Reducer

_SHORT_AXIS, _SHORT_AXIS_IF_UNKNOWN = 32, 64
"""A running total up to this length is a plain window. An unknown body may need its order."""

_RADIX = 4
"""How many partial totals each pass of a running total combines."""


@to_linalg
def lower_reduce(op: Reduce, b: Converter) -> list[Value]:
    sizes, reduced = sizes_of(b, op.inputs[0]), sorted(op.dimensions)
    order = [axis for axis in range(len(sizes)) if axis not in reduced] + reduced
    axes = [AffineDim(order.index(axis)) for axis in range(len(sizes))]
    inputs, over = [(x, axes) for x in op.inputs], [sizes[axis] for axis in reduced]
    return Reducer(b, op.body, op.inits).reduce(result_sizes(b, op), inputs, over)


@to_linalg
def lower_running_total(op: ReduceWindow, b: Converter) -> Value | None:
    """JAX spells `cumsum` and its kin as a window as long as the axis. Short ones take n log n."""
    moving = [(axis, each) for axis, each in enumerate(op.window) if each != WindowAxis(1)]
    if len(moving) != 1 or len(op.inputs) != 1:
        return None
    ((axis, window),), (x,) = moving, op.inputs
    length = x.type.shape[axis]
    forward, backward = WindowAxis(length, low=length - 1), WindowAxis(length, high=length - 1)
    if length <= _SHORT_AXIS or window not in (forward, backward):
        return None
    reducer = Reducer(b, op.body, op.inits)
    if not reducer.has_neutrals and length <= _SHORT_AXIS_IF_UNKNOWN:
        return None
    (init,), (element,) = reducer.inits, reducer.elements
    init = init.widened() if reducer.is_arithmetic else init
    x, reach = with_element(b, with_element(b, x, element), init.type), 1
    if reducer.has_neutrals and may_use_extensions(b, op):
        (neutral,), reach = reducer.neutrals([init]), length
        x = scan(b, x, neutral, axis, window == backward, reducer.combine)
    while reach < length:
        if reducer.has_neutrals:
            count = min(_RADIX, ceil_div(length, reach))
            x = _extended(reducer, x, init, axis, reach, count, window == forward)
        else:
            x, count = _doubled(reducer, x, axis, reach, window == forward), 2
        reach *= count
    if reducer.has_neutrals and reducer.kinds[0] in IDEMPOTENT:
        return x

    def finished(at: list[Number], total: Number) -> Number:
        return reducer.combine([init], [total])[0].to(element)

    return generic(b, sizes_of(b, x), finished, [(x, loop_indices(x.type.rank))])[0]


def _extended(
    reducer: Reducer, x: Value, init: Number, axis: int, reach: int, count: int, is_forward: bool
) -> Value:
    """Each element of `x` is the total of `reach` others. Combines `count` of those in a row."""
    b, rank = reducer.b, x.type.rank
    (neutral,), margin = reducer.neutrals([init]), (count - 1) * reach
    sides = [[margin * (i == axis) for i in range(rank)], [0] * rank]
    low, high = sides if is_forward else sides[::-1]
    axes = [AffineDim(i) + AffineDim(rank) * (reach * (i == axis)) for i in range(rank)]

    def extend(at: list[Number], part: Number, total: Number) -> list[Number]:
        return reducer.combine([total], [part])

    inputs = [(pad(b, x, neutral, low, high, [1] * rank), axes)]
    return generic(b, sizes_of(b, x), extend, inputs, over=[count], inits=[neutral])[0]


def _doubled(reducer: Reducer, x: Value, axis: int, reach: int, is_forward: bool) -> Value:
    """The same for two in a row, with no padding, which would need a neutral element."""
    b, length = reducer.b, x.type.shape[axis]

    def extend(at: list[Number], own: Number) -> Number:
        wanted = at[axis] + (-reach if is_forward else reach)
        nearest = wanted.clamp(0, length - 1)
        other = extract(b, x, [*at[:axis], nearest, *at[axis + 1 :]])
        left, right = (other, own) if is_forward else (own, other)
        return wanted.eq(nearest).select(reducer.combine([left], [right])[0], own)

    return generic(b, sizes_of(b, x), extend, [(x, loop_indices(x.type.rank))])[0]


@to_linalg
def lower_reduce_window(op: ReduceWindow, b: Converter) -> list[Value]:
    window, sizes = op.window, op.window_dimensions
    low, high = margins(op.padding, len(sizes))
    spread = [axis.base_dilation for axis in window]
    moving = [axis for axis, size in enumerate(sizes) if size > 1]
    offsets = dict(zip(moving, loop_indices(len(moving), len(sizes)), strict=True))
    axes = [
        AffineDim(i) * axis.stride + offsets.get(i, 0) * axis.window_dilation
        for i, axis in enumerate(window)
    ]
    reducer = Reducer(b, op.body, op.inits)
    inputs = [(x, axes) for x in reducer.padded(op.inputs, low, high, spread)]
    return reducer.reduce(result_sizes(b, op), inputs, [sizes[axis] for axis in moving])


@to_linalg
def lower_select_and_scatter(op: SelectAndScatter, b: Converter) -> Value:
    """Finds the choice of each window; then each element collects the windows that chose it."""
    rank, init = op.x.type.rank, extract(b, op.init).to(op.type.element)
    extents, counts = sizes_of(b, op.x), sizes_of(b, op.source)
    if 0 in counts:
        return filled(b, extents, init)
    sizes, strides = op.window_dimensions, op.window_strides or (1,) * rank
    lows = margins(op.padding, rank)[0]
    weights = [math.prod(sizes[axis + 1 :]) for axis in range(rank)]

    def numbered(offsets: Sequence[Number]) -> Number:
        return as_number(b, sum(map(operator.mul, offsets, weights))).to(i32)

    def choose(at: list[Number], best: Number, choice: Number) -> list[Number]:
        wanted = [at[i] * strides[i] + at[rank + i] - lows[i] for i in range(rank)]
        x, is_inside = extract_if_inside(b, op.x, wanted, extents)
        takes = is_inside & ((choice < 0) | ~call(b, op.select, [best, x])[0])
        return [takes.select(x, best), takes.select(numbered(at[rank:]), choice)]

    nothing = [constant(b, 0, op.x.type.element), constant(b, -1, i32)]
    choices = generic(b, counts, choose, over=sizes, inits=nothing)[1]
    overlaps = [ceil_div(size, stride) for size, stride in zip(sizes, strides, strict=True)]

    def collect(at: list[Number], total: Number) -> Number:
        padded = [at[i] + lows[i] for i in range(rank)]
        windows = [padded[i] / strides[i] - (overlaps[i] - 1) + at[rank + i] for i in range(rank)]
        offsets = [padded[i] - windows[i] * strides[i] for i in range(rank)]
        choice, exists = extract_if_inside(b, choices, windows, counts)
        covers = [(offset >= 0) & (offset < n) for offset, n in zip(offsets, sizes, strict=True)]
        is_chosen = all_of(b, [exists, *covers, choice.eq(numbered(offsets))])
        source = extract_if_inside(b, op.source, windows, counts)[0]
        return is_chosen.select(call(b, op.scatter, [total, source])[0], total)

    return generic(b, extents, collect, over=overlaps, inits=[init])[0]
