"""Reductions, over axes and over sliding windows."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

from passctl import AffineDim, Converter, Value, i32
from passctl_linalg import (
    Number,
    Read,
    Size,
    as_number,
    constant,
    extract,
    filled,
    generic,
    loop_indices,
    result_sizes,
    sizes_of,
    to_linalg,
)
from passctl_mhlo.ops.reduction import Reduce, ReduceWindow, Reduction, SelectAndScatter
from passctl_mhlo.to_linalg.elementwise import call
from passctl_mhlo.to_linalg.indexing import all_of, extract_if_inside
from passctl_mhlo.to_linalg.movement import margins, pad


def _reduce(
    op: Reduction, b: Converter, inputs: Sequence[Read], over: Sequence[Size]
) -> list[Value]:
    count = len(op.inputs)
    inits = [extract(b, init).to(t.element) for init, t in zip(op.inits, op.types, strict=True)]

    def combine(at: list[Number], *numbers: Number) -> list[Number]:
        return call(b, op.body, numbers[count:] + numbers[:count])

    return generic(b, result_sizes(b, op), combine, inputs, over=over, inits=inits)


@to_linalg
def lower_reduce(op: Reduce, b: Converter) -> list[Value]:
    sizes, reduced = sizes_of(b, op.inputs[0]), sorted(op.dimensions)
    order = [axis for axis in range(len(sizes)) if axis not in reduced] + reduced
    axes = [AffineDim(order.index(axis)) for axis in range(len(sizes))]
    return _reduce(op, b, [(x, axes) for x in op.inputs], [sizes[axis] for axis in reduced])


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
    pairs = zip(op.inputs, op.inits, strict=True)
    inputs = [pad(b, x, extract(b, init), low, high, spread) for x, init in pairs]
    return _reduce(op, b, [(x, axes) for x in inputs], [sizes[axis] for axis in moving])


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
    overlaps = [-(-size // stride) for size, stride in zip(sizes, strides, strict=True)]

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
