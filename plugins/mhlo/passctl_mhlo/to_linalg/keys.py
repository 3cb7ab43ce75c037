"""Sorts by 64-bit keys, for a back end with `linalg_ext`. A key holds a rank above a position."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Converter, Region, Value, i64, index
from passctl_linalg import (
    Number,
    extensions,
    extract,
    generic,
    may_use_extensions,
    sizes_of,
    to_linalg,
)
from passctl_mhlo.ops.elementwise import Compare
from passctl_mhlo.ops.reduction import Sort
from passctl_mhlo.to_linalg.elementwise import call
from passctl_mhlo.to_linalg.scalars import as_compared, total_order

_POSITION_BITS = 31


@to_linalg(benefit=1)
def lower_sort_by_rank(op: Sort, b: Converter) -> list[Value] | None:
    """Most comparators apply one function to both sides, and compare its results."""
    (test,) = op.comparator.returned
    if not (may_use_extensions(b, op) and isinstance(test, Compare) and _compares_ranks(test, op)):
        return None
    sizes = sizes_of(b, op.inputs[0])
    axis = op.dimension % len(sizes)
    if not op.types[0].size or op.types[0].shape[axis] >> _POSITION_BITS:
        return None
    ranking = _returning_the_left_side(op.comparator)

    def key(at: list[Number]) -> Number:
        position = [*at[:axis], at[-1], *at[axis:-1]]
        elements = [extract(b, x, position) for x in op.inputs]
        (rank,) = call(b, ranking, [x for x in elements for _ in range(2)])
        rank = as_compared(test, rank)
        rank = (total_order(rank.eq(0).select(0, rank)) if rank.type.is_float else rank).to(i64)
        return (~rank if test.direction == "GT" else rank) << _POSITION_BITS | at[-1].to(i64)

    (keys,) = generic(b, [*sizes[:axis], *sizes[axis + 1 :], sizes[axis]], key)
    order = b.emit(extensions.Sort(keys))

    def in_order(x: Value) -> Value:
        def element(at: Sequence[Number]) -> Number:
            before, after = at[:axis], at[axis + 1 :]
            found = extract(b, order, [*before, *after, at[axis]]) & (1 << _POSITION_BITS) - 1
            return extract(b, x, [*before, found.to(index), *after])

        return generic(b, sizes, element)[0]

    return list(map(in_order, op.inputs))


def _compares_ranks(test: Compare, op: Sort) -> bool:
    type, arguments = test.lhs.type, op.comparator.arguments
    if type.is_complex or type.width > 32:
        return False
    if test.block is not op.comparator.block or test.direction not in ("LT", "GT"):
        return False
    # Which value of the right side does what each of the left side does.
    twins: dict[Value, Value] = dict(zip(arguments[::2], arguments[1::2], strict=True))
    pending = [(test.lhs, test.rhs)]
    while pending:
        left, right = pending.pop()
        if left not in twins and left.block is test.block:
            first, second = left.owner, right.owner
            if not (first is left and second is right and first and second) or first.regions:
                return False
            if first.signature != second.signature:
                return False
            twins[left] = right
            pending += zip(first.operands, second.operands, strict=True)
        elif twins.get(left, left) is not right:
            return False
    return True


def _returning_the_left_side(comparator: Region) -> Region:
    copy = comparator.clone()
    (test,) = copy.returned
    assert isinstance(test, Compare)
    copy.block.terminator.set_operands([test.lhs])
    return copy
