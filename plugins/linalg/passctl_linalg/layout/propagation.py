"""Moves reshapes and transposes out from between two `linalg.generic` ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from math import prod
from typing import ClassVar

from passctl import (
    Affine,
    AffineDim,
    AffineMap,
    Builder,
    Op,
    Pass,
    RuleTable,
    Value,
    apply_rules,
    canonical,
    dense,
    index,
)
from passctl_linalg.layout.nests import (
    is_static,
    like,
    replace_counters,
    reshaped,
    reshapes,
    substituted,
)
from passctl_linalg.ops import PARALLEL, REDUCTION, Fill, Generic, Index, loop_map
from passctl_linalg.structure import factors, loops_of, plain_loops
from passctl_std.ops import arith, tensor

_rules = RuleTable("linalg-propagate-layouts")


class PropagateLayouts(Pass, name="linalg-propagate-layouts"):
    """Lets generics with static shapes meet without a reshape or a transpose between them.

    Parallel loops are split as the reshape splits their axes, and a reduction or contraction writes
    its result in the order in which its one consumer reads it.
    """

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        apply_rules(module, _rules, reshapes, canonical)


@_rules(producer=tensor.CollapseShape, when=is_static)
def split_consumer(op: Generic, b: Builder) -> Sequence[Value] | None:
    for value, map in zip(op.inputs, op.indexing_maps, strict=False):
        if not (
            isinstance(value, tensor.CollapseShape) and isinstance(value.source.owner, Generic)
        ):
            continue
        if splits := _splits(op, map, value.groups, value.source.type.shape):
            results = zip(_split(op, splits, b).results, op.types, strict=True)
            return [reshaped(result, type.shape, b) for result, type in results]
    return None


@_rules(producer=Generic, when=is_static)
def split_producer(op: tensor.ExpandShape, b: Builder) -> Value | None:
    producer = op.source.owner
    if not (isinstance(producer, Generic) and is_static(producer)):
        return None
    if len(producer.results) > 1 or op.source.only_user is not op or producer.block is not op.block:
        return None
    if not any([isinstance(user, Generic | tensor.CollapseShape) for user in op.users]):
        return None
    if _follows_product(producer) or _is_activation(producer, producer.operands[0]):
        return None  # It shares a kernel with that product, as long as it keeps its shape.
    splits = _splits(producer, producer.indexing_maps[-1], op.groups, op.type.shape)
    return reshaped(_split(producer, splits, b).results[0], op.type.shape, b) if splits else None


@_rules(producer=tensor.ExpandShape, when=is_static)
def join_activation(op: Generic, b: Builder) -> Value | None:
    """An elementwise op on a product that is only reshaped can share that product's kernel."""
    expanded = op.operands[0]
    if not (isinstance(expanded, tensor.ExpandShape) and _is_activation(op, expanded.source)):
        return None
    shape = expanded.source.type.shape
    operands = [expanded.source, reshaped(op.outputs[0], shape, b)]
    loops = [AffineDim(loop) for loop in range(len(shape))]
    joined = b.emit(like(op, operands, [loops, loops], [PARALLEL] * len(shape)))
    return reshaped(joined.results[0], op.types[0].shape, b)


def _follows_product(op: Generic) -> bool:
    return any([isinstance(x.owner, Generic) and factors(x.owner) for x in op.inputs])


def _is_activation(op: Generic, x: Value) -> bool:
    """Whether `op` is a function of one element, and `x` a product or what comes right after."""
    producer, identity = x.owner, loop_map(op.loop_count, range(op.loop_count))
    if not (isinstance(producer, Generic) and (factors(producer) or _follows_product(producer))):
        return False
    is_pointwise = op.indexing_maps == (identity, identity) and REDUCTION not in op.iterator_types
    return (
        is_pointwise and len(op.inputs) == 1 and producer.block is op.block and not op.walk(Index)
    )


@_rules(producer=tensor.ExtractSlice, when=is_static)
def split_before_slicing(op: tensor.ExpandShape, b: Builder) -> Op | None:
    """A dispatch can load a slice, but a reshaped slice must be copied."""
    part = op.source
    if not (isinstance(part, tensor.ExtractSlice) and is_static(part)):
        return None
    if part.source.type.rank != part.type.rank or set(part.strides) != {1}:
        return None
    shape: list[int] = []
    offsets: list[int] = []
    for group, extent, offset in zip(op.groups, part.source.type.shape, part.offsets, strict=True):
        inner = [op.type.shape[axis] for axis in group[1:]]
        if not isinstance(offset, int) or extent % prod(inner) or offset % prod(inner):
            return None
        shape += [extent // prod(inner), *inner]
        offsets += [offset // prod(inner), *[0] * len(inner)]
    whole = tensor.ExpandShape.of(part.source, op.groups, shape)
    return tensor.ExtractSlice.of(whole, offsets, op.type.shape)


def _splits(
    op: Generic, map: AffineMap, groups: Sequence[Sequence[int]], fine: Sequence[int]
) -> dict[int, list[int]]:
    """The extents that each loop is to be split into. There are none if one cannot be."""
    indices = [each for map in op.indexing_maps for each in map.results]
    mixed = loops_of([each for each in indices if not isinstance(each, AffineDim)])
    if factors(op):  # A product with several loops for its rows or columns runs at half the speed.
        left, right = [set(plain_loops(each.results)) for each in op.indexing_maps[:2]]
        mixed |= left ^ right
    found: dict[int, list[int]] = {}
    for at, group in zip(map.results, groups, strict=False):
        if len(group) > 1:
            loop = at.position if isinstance(at, AffineDim) else None
            if loop is None or loop in mixed | found.keys() or op.iterator_types[loop] == REDUCTION:
                return {}
            found[loop] = [fine[axis] for axis in group]
    return {} if any([n < 2 for extents in found.values() for n in extents]) else found


def _split(op: Generic, splits: Mapping[int, list[int]], b: Builder) -> Generic:
    numbers = count()
    parts = [[next(numbers) for _ in splits.get(loop, [0])] for loop in range(op.loop_count)]
    loops = {loop: AffineDim(own[0]) for loop, own in enumerate(parts)}
    operands, maps = [], []
    for value, map in zip(op.operands, op.indexing_maps, strict=True):
        indices: list[Affine] = []
        shape: list[int] = []
        for at, extent in zip(map.results, value.type.shape, strict=False):
            if isinstance(at, AffineDim) and at.position in splits:
                indices += [AffineDim(part) for part in parts[at.position]]
                shape += splits[at.position]
            else:
                indices.append(substituted(at, loops))
                shape.append(extent)
        operands.append(reshaped(value, shape, b) if indices else value)
        maps.append(indices)

    def joined(loop: int) -> Op:
        first, *others = parts[loop]
        total: Op = Index(first)
        for part, extent in zip(others, splits.get(loop, [0])[1:], strict=True):
            total = arith.AddI(arith.MulI(total, arith.Constant(dense(extent, index))), Index(part))
        return total

    kinds = [kind for kind, own in zip(op.iterator_types, parts, strict=True) for _ in own]
    return replace_counters(b.emit(like(op, operands, maps, kinds)), joined, b)


@_rules(producer=Generic, when=lambda op: is_static(op) and REDUCTION not in op.iterator_types)
def transpose_producer(op: Generic, b: Builder) -> Op | None:
    written = op.indexing_maps[-1].results
    for position, (value, map) in enumerate(zip(op.inputs, op.indexing_maps, strict=False)):
        producer, read = value.owner, map.results
        is_permuted = read != written and len(read) == op.loop_count and set(read) == set(written)
        if is_permuted and isinstance(producer, Generic) and _may_transpose(producer, op):
            operands, maps = list(op.operands), [map.results for map in op.indexing_maps]
            operands[position] = _transposed(producer, [read.index(at) for at in written], b)
            maps[position] = written
            return like(op, operands, maps, op.iterator_types)
    return None


def _may_transpose(op: Generic, user: Generic) -> bool:
    is_private = len(op.results) == 1 and op.results[0].only_user is user and op.block is user.block
    written = op.indexing_maps[-1].results
    return (
        is_private
        and user.operands.count(op.results[0]) == 1
        and REDUCTION in op.iterator_types
        and is_static(op)
        and isinstance(op.outputs[0].owner, Fill)
        and len(set(plain_loops(written))) == len(written) == op.iterator_types.count(PARALLEL)
    )


def _transposed(op: Generic, axes: list[int], b: Builder) -> Value:
    """The result with its axes in another order, by loops that run in that order."""
    fill, written = op.outputs[0].owner, plain_loops(op.indexing_maps[-1].results)
    assert isinstance(fill, Fill)
    order = [written[axis] for axis in axes]
    order += [loop for loop in range(op.loop_count) if loop not in written]
    loops = {old: AffineDim(new) for new, old in enumerate(order)}
    maps = [[substituted(at, loops) for at in map.results] for map in op.indexing_maps[:-1]]
    maps.append([AffineDim(loop) for loop in range(len(axes))])
    empty = tensor.Empty.of([op.types[0].shape[axis] for axis in axes], op.types[0].element)
    output = b.emit(Fill.of(fill.value, empty)).results[0]
    new = b.emit(like(op, [*op.inputs, output], maps, [op.iterator_types[x] for x in order]))
    return replace_counters(new, lambda loop: Index(order.index(loop)), b).results[0]
