"""Copying ops and regions, and telling when two are copies of each other."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

from passctl.ir.blocks import Block, Region
from passctl.ir.ops import Op, create
from passctl.ir.values import Value, types_of

O = TypeVar("O", bound=Op)  # noqa: E741


def clone_op(op: O, mapping: dict[Any, Any]) -> O:
    operands = [mapping.get(value, value) for value in op.operands]
    sig = op.sig
    types = types_of(operands)
    if types != sig.operand_types:
        sig = sig.replace(operand_types=types)
    if sig.simple:
        copy: Any = create(sig, operands)
        mapping[op] = copy
    else:
        regions = [clone_region(region, mapping) for region in op.regions]
        copy = create(sig, operands, regions, [mapping.get(b, b) for b in op.successors])
        mapping.update(zip(op.results, copy.results, strict=True))
        if op.read_from is not None:
            copy.read_from = op.read_from
    copy.origin = op.origin
    return copy  # type: ignore[no-any-return]


def clone_region(region: Region, mapping: dict[Any, Any]) -> Region:
    if region.shared:
        return region.shared.region()
    copy = Region()
    for block in region.blocks:
        mapping[block] = twin = copy.append(Block(block.argument_types))
        for old, new in zip(block.arguments, twin.arguments, strict=True):
            new.origin = old.origin
            mapping[old] = new
    early: list[Value] = []
    for block, twin in zip(region.blocks, copy.blocks, strict=True):
        for op in block:
            twin.insert(clone_op(op, mapping))
            early += [value for value in op.results if _used_by_a_copy(value, region)]
    for value in early:
        value.replace_uses(mapping[value], [u for u in value.users if _lies_in(u, copy)])
    return copy


def _used_by_a_copy(value: Value, region: Region) -> bool:
    """Whether a use came before the definition, which several blocks or a graph allow."""
    if not value.users:
        return False
    newest = next(reversed(value.users))
    return newest.block is not value.block and not _lies_in(newest, region)


def _lies_in(op: Op, region: Region) -> bool:
    return any(o.block is not None and o.block.region is region for o in (op, *op.ancestors()))


def fingerprint(op: Op) -> Hashable:
    """Equal for two ops exactly if their regions compute the same, from the same outer values."""
    shared = op.shared_body
    return shared.fingerprint if shared else regions_fingerprint(op.regions)


def regions_fingerprint(regions: Sequence[Region]) -> Hashable:
    numbers: dict[object, int] = {}
    parts: list[object] = []
    pending = [regions]
    while pending:
        for region in pending.pop():
            region = region.view
            parts.append(len(region.blocks))
            for block in region.blocks:
                numbers[block] = len(numbers)
            for block in region.blocks:
                for argument in block.arguments:
                    numbers[argument] = len(numbers)
                    parts.append(argument.type)
                inner = block.first
                while inner is not None:
                    parts.append(inner.sig)
                    for used in inner.operands + inner.successors:
                        parts.append(numbers.get(used, used))
                    for result in inner._results or (inner,):
                        numbers[result] = len(numbers)
                    if inner.regions:
                        parts.append(len(inner.regions))
                        pending.append(inner.regions)
                    inner = inner.next
                parts.append(None)
    return tuple(parts)
