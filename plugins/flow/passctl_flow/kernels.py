"""Measures of a finished region: what it moves through memory, and which others it equals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from passctl import Type, Value, ceil_div, fingerprint
from passctl_flow.ops.flow import DispatchRegion
from passctl_flow.planning.policy import Policy
from passctl_flow.roles import Role


class Traffic(NamedTuple):
    """In bytes. Tensors with dynamic extents are not counted."""

    read: int
    written: int


def traffic(region: DispatchRegion, policy: Policy) -> Traffic:
    """An input counts once at most, and only in part if slices or gathers pick from it."""
    body = region.body.block
    elements: Counter[Value] = Counter()
    for op in region:
        for value in op.operands:
            if value.block is not body:
                picks = policy.facts(op).role in (Role.INDEX, Role.LEAF_ONLY)
                elements[value] += (
                    op.types[0] if picks and op.types[0].static else value.type
                ).size
    read = [_bytes(value.type, min(count, value.type.size)) for value, count in elements.items()]
    return Traffic(sum(read), sum([_bytes(type, type.size) for type in region.types]))


def _bytes(type: Type, elements: int) -> int:
    return elements * ceil_div(type.storage.width, 8) if type.static else 0


def kernel_key(region: DispatchRegion) -> Hashable:
    """Equal for regions that differ only in the values that they take from outside."""
    parts = fingerprint(region)
    assert isinstance(parts, tuple)
    inputs: dict[Value, int] = {}
    return tuple(
        [-1 - inputs.setdefault(p, len(inputs)) if isinstance(p, Value) else p for p in parts]
    )
