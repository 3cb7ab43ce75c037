"""Sorting, by a bitonic network: each of its few steps is parallel over the whole tensor."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Converter, Value, i32, i64, index
from passctl_linalg import Number, Size, extract, generic, repeat, sizes_of, to_linalg
from passctl_mhlo.ops.reduction import Sort
from passctl_mhlo.to_linalg.elementwise import call
from passctl_std.ops import math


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

    def exchange(order: Value | None, mask: Size) -> list[Value]:
        """Puts each element in order with the one whose position differs by the bits of `mask`."""

        def element(at: list[Number]) -> Number:
            here, partner = at[axis], at[axis] ^ mask
            there = (partner < length).select(partner, here)
            pair = here.min(there), here.max(there)
            low, high = [i.to(i32) if order is None else along(order, at, i) for i in pair]
            return comes_first(at, low, high).eq(here < there).select(low, high)

        return generic(b, sizes, element)

    def merge(level: Number, order: Value) -> list[Value]:
        """Merges runs of `2 << level` in pairs. Mirroring first makes every comparison ascend."""
        half = level.like(2) << level

        def step(i: Number, order: Value) -> list[Value]:
            return exchange(order, i.eq(0).select(half * 2 - 1, half >> i))

        return repeat(b, level + 2, [order], step)

    (order,) = repeat(b, _levels(length) - 1, exchange(None, 1), merge)

    def elements(at: list[Number]) -> list[Number]:
        source = extract(b, order, at)
        return [along(x, at, source) for x in op.inputs]

    return generic(b, sizes, elements)


def _levels(length: Size) -> Size:
    """How often runs of one must double to reach `length`; at least once."""
    if isinstance(length, int):
        return max(length - 1, 1).bit_length()
    return (64 - (length - 1).max(1).to(i64).apply(math.CtLz)).to(index)
