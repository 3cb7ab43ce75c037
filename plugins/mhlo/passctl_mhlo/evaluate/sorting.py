"""The evaluator rule for `sort`, with any comparator."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from passctl import Array, Evaluator, reference
from passctl_mhlo.evaluate.bodies import Body
from passctl_mhlo.evaluate.elementwise import total_order
from passctl_mhlo.ops.reduction import Sort
from passctl_std import numerics

Precedes = Callable[[Array, Array], Array]
"""Whether the elements at some positions belong before those at others."""


@reference
def sort(op: Sort, run: Evaluator, *inputs: Array) -> Sequence[Array]:
    """The sort is always stable. It tries NumPy's order of likely keys, and tests that."""
    if not inputs[0].size:
        return inputs
    comparator, rows = Body(run, op.comparator), [x.swapaxes(op.dimension, -1) for x in inputs]

    def at(positions: Array) -> list[Array]:
        return [np.take_along_axis(x, positions, -1) for x in rows]

    def precedes(left: Array, right: Array) -> Array:
        pairs = list(zip(at(left), at(right), strict=True))
        (before,) = comparator(*[x for pair in pairs for x in pair])
        (after,) = comparator(*[x for pair in pairs for x in pair[::-1]])
        return np.where(before == after, left < right, before)

    for order in _likely_orders(op, rows):
        if precedes(order[..., :-1], order[..., 1:]).all():
            break
    else:
        order = _bitonic_order(rows[0].shape, precedes)
    return [x.swapaxes(op.dimension, -1) for x in at(order)]


def _likely_orders(op: Sort, rows: Sequence[Array]) -> Iterator[Array]:
    """Rising and falling by the first input, then rising by all that the comparator reads."""
    keys = [numerics.widen(x) for x in rows]
    yield np.argsort(keys[0], stable=True)
    if not op.inputs[0].type.is_complex:
        key = total_order(rows[0]) if op.inputs[0].type.is_float else keys[0]
        yield np.argsort(~key, stable=True)
    read = [x for x, left in zip(keys, op.comparator.arguments[::2], strict=True) if left.users]
    if len(read) > 1:
        yield np.lexsort(read[::-1])


def _bitonic_order(shape: tuple[int, ...], precedes: Precedes) -> Array:
    """Runs a sorting network, each of whose stages is one call on whole arrays."""
    count = shape[-1]
    positions = np.arange(count)
    order = np.broadcast_to(positions, shape).copy()
    for level in range((count - 1).bit_length()):
        for mask in [(2 << level) - 1, *[1 << bit for bit in reversed(range(level))]]:
            partners = positions ^ mask
            low = positions[(positions < partners) & (partners < count)]
            left, right = order[..., low], order[..., low ^ mask]
            stays = precedes(left, right)
            order[..., low] = np.where(stays, left, right)
            order[..., low ^ mask] = np.where(stays, right, left)
    return order
