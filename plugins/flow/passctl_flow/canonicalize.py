"""Canonical rules for dispatch regions. A region left with no result goes as dead code."""

from __future__ import annotations

from passctl import Builder, Replacement, Value, canonical
from passctl_flow.ops.flow import DispatchRegion


@canonical
def drop_needless_results(op: DispatchRegion, b: Builder) -> Replacement:
    """A region need not return what nobody uses, what comes from outside, or a value twice."""
    body, returned = op.body.block, op.body.returned
    kept: dict[Value, list[Value]] = {}
    for result, value, extents in zip(op.results, returned, op.result_extents, strict=True):
        if result.users and value.block is body:
            kept.setdefault(value, extents)
    if len(kept) == len(returned) or not op.is_pure():
        return None
    body.terminator.set_operands(kept)
    smaller = DispatchRegion(
        [extent for extents in kept.values() for extent in extents],
        op.workload,
        op.body.take(),
        op.count.take(),
        types=[value.type for value in kept],
        attributes=op.attributes,
    )
    results = dict(zip(kept, b.emit(smaller).results, strict=True))
    return [results.get(value) if value.block is body else value for value in returned]
