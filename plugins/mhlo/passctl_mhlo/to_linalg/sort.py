"""Sorting, by a bitonic network: each of its few steps is parallel over the whole tensor."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Converter, Value, dense, i32, i64, index, tensor
from passctl_linalg import (
    Number,
    Size,
    empty,
    extract,
    generic,
    quotient,
    repeat,
    sizes_of,
    to_linalg,
)
from passctl_mhlo.ops.reduction import Sort
from passctl_mhlo.to_linalg.elementwise import call
from passctl_std.ops import arith, math

_MOST_LEVELS = 31  # Positions are i32.


@to_linalg
def lower_sort(op: Sort, b: Converter) -> list[Value]:
    """Sorts the positions of the elements. Those break ties, so the order is always stable."""
    sizes = sizes_of(b, op.inputs[0])
    axis = op.dimension % len(sizes)
    length = sizes[axis]

    def along(x: Value, at: Sequence[Number], position: Number) -> Number:
        return extract(b, x, [*at[:axis], position.to(index), *at[axis + 1 :]])

    def comes_first(at: Sequence[Number], i: Number, j: Number) -> Number:
        pairs = [(along(x, at, i), along(x, at, j)) for x in op.inputs]
        (before,) = call(b, op.comparator, [x for pair in pairs for x in pair])
        (after,) = call(b, op.comparator, [x for pair in pairs for x in pair[::-1]])
        return before.eq(after).select(i < j, before)

    def exchange(step: Number, order: Value) -> list[Value]:
        """Puts each element in order with the one whose position differs by the bits of a mask."""
        mask, is_first = extract(b, masks, [step]).to(index), step.eq(0)

        def element(at: list[Number]) -> Number:
            here, partner = at[axis], at[axis] ^ mask
            there = (partner < length).select(partner, here)
            pair = here.min(there), here.max(there)
            low, high = [is_first.select(i.to(i32), along(order, at, i)) for i in pair]
            return comes_first(at, low, high).eq(here < there).select(low, high)

        return generic(b, sizes, element)

    # The steps are one loop over a table, since IREE loses open extents in nested loops.
    levels = _levels(length)
    table = _masks(levels if isinstance(levels, int) else _MOST_LEVELS)
    masks = b.emit(arith.Constant(dense(table, tensor([len(table)], i32))))
    # The first step ignores what the loop starts with, which IREE may read at a wrong offset.
    (order,) = repeat(b, quotient(levels * (levels + 1), 2), [empty(b, sizes, i32)], exchange)

    def in_order(x: Value) -> Value:
        return generic(b, sizes, lambda at: along(x, at, extract(b, order, at)))[0]

    # One generic for each, so that an argsort drops the one for its keys.
    return list(map(in_order, op.inputs))


def _masks(levels: int) -> list[int]:
    """Each level merges runs in pairs. Mirroring them first makes every comparison ascend."""
    return [
        mask
        for level in range(levels)
        for mask in ((2 << level) - 1, *[1 << bit for bit in reversed(range(level))])
    ]


def _levels(length: Size) -> Size:
    """How often runs of one must double to reach `length`; at least once."""
    if isinstance(length, int):
        return max(length - 1, 1).bit_length()
    return (64 - (length - 1).max(1).to(i64).apply(math.CtLz)).to(index)
