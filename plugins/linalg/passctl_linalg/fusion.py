"""Moves the bodies of elementwise producers into the `linalg.generic` that reads their results."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from passctl import (
    Affine,
    AffineDim,
    AffineMap,
    Block,
    Builder,
    Op,
    Pass,
    Region,
    Value,
    dense,
    dense_from_bytes,
    index,
)
from passctl_linalg.ops import REDUCTION, Fill, Generic, Index
from passctl_linalg.structure import factors, plain_loops
from passctl_std.ops import arith
from passctl_std.ops.common import make_constant

Indices = tuple[Affine, ...]
"""Where a tensor is read, in terms of the consumer's loops."""


class FuseElementwise(Pass, name="linalg-fuse-elementwise-ops"):
    """Merges elementwise `linalg.generic` ops, fills and splats into the generic that reads them.

    No element is computed more often than before, and contractions stay as they are.
    """

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        self.count("fused", fuse_elementwise(module))


def fuse_elementwise(root: Op) -> int:
    """Fuses the ops inside `root`, and counts the operands that were merged."""
    generics = root.walk(Generic)
    places = {op: place for place, op in enumerate(generics)}
    # Consumers go first and take all that they can, so that no body is moved twice.
    return sum(
        _Group(op, places).fuse() for op in reversed(generics) if op.block and not factors(op)
    )


class _Group:
    """A consumer, and the producers that it has taken in so far."""

    def __init__(self, op: Generic, places: dict[Generic, int]) -> None:
        self.op = op
        self.places = places
        self.members: dict[Op, None] = {op: None}
        self.block = op.body.block
        self.reads: dict[Value, dict[Indices, Value]] = {}
        """For each input and place, the scalar that stands for the element until the end."""
        self.pending: list[tuple[int, int, Value]] = []
        self.arrivals = 0
        self.measures = Counter(
            _measured(map.results for map in op.indexing_maps[len(op.inputs) :])
        )
        """How many operands give each loop its extent."""

    def fuse(self) -> int:
        op, merged = self.op, 0
        for value, map, argument in zip(
            op.inputs, op.indexing_maps, self.block.arguments, strict=False
        ):
            self._read(value, map.results, argument)
        while self.pending:
            merged += self._absorb(heapq.heappop(self.pending)[2])
        if merged or sum([len(each) for each in self.reads.values()]) < len(op.inputs):
            self._rebuild()
        return merged

    def _read(self, value: Value, indices: Indices, element: Value) -> None:
        if value not in self.reads:
            # The latest producer goes first, so that all its users here are known by then.
            place = self.places.get(value.owner, -1) if isinstance(value.owner, Generic) else -1
            self.arrivals += 1
            heapq.heappush(self.pending, (-place, self.arrivals, value))
        known = self.reads.setdefault(value, {})
        if indices in known:
            element.replace_uses(known[indices])
        else:
            known[indices] = element
            self.measures.update(plain_loops(indices))

    def _absorb(self, value: Value) -> bool:
        producer, reads = value.owner, self.reads[value]
        b = Builder(self.block, self.block.first, self.op)
        if isinstance(producer, Generic) and self._may_inline(producer, value):
            sources = {indices: _sources(producer, indices) for indices in reads}
            if not self._release(value, [each for found in sources.values() for each in found]):
                return False
            for indices, element in reads.items():
                element.replace_uses(self._inline(producer, indices, sources[indices], b))
        elif (scalar := _uniform_element(value)) is not None and self._release(value, []):
            if scalar.block is None and scalar.owner:
                b.emit(scalar.owner)
            for element in reads.values():
                element.replace_uses(scalar)
        else:
            return False
        if producer and self._is_private(value):
            self.members[producer] = None
        return True

    def _is_private(self, value: Value) -> bool:
        is_output = value in self.op.outputs
        return not is_output and all(user in self.members for user in value.users)

    def _may_inline(self, producer: Generic, value: Value) -> bool:
        reads = self.reads[value]
        if producer.block is not self.op.block or not _is_elementwise(producer):
            return False
        if not all(map(_is_simple, reads)):
            return False
        if producer.body.block.first is producer.body.block.last:
            return True  # It only moves elements, which is free to repeat.
        is_once = len(reads) == 1 and len(set(_measured(reads))) == self.op.loop_count
        return is_once and self._is_private(value)

    def _release(self, value: Value, gained: list[Indices]) -> bool:
        """Stops reading `value`, unless a loop would be left without an extent."""
        lost, kept = Counter(_measured(self.reads[value])), set(_measured(gained))
        if any(self.measures[loop] == count and loop not in kept for loop, count in lost.items()):
            return False
        self.measures -= lost
        del self.reads[value]
        return True

    def _inline(
        self, producer: Generic, indices: Indices, sources: list[Indices], b: Builder
    ) -> Value:
        """Copies the body, and gives the element that it yields."""
        elements = Block(producer.body.block.argument_types).arguments
        mapping: dict[Value, Value] = dict(zip(producer.body.arguments, elements, strict=True))
        loops = _loops(producer, indices)
        for op in list(producer.body.block)[:-1]:
            if not isinstance(op, Index):
                b.block.insert(op.clone(mapping), b.anchor)
            elif isinstance(loop := loops[op.dim], AffineDim):
                mapping[op] = b.emit(Index(loop.position))
            elif isinstance(loop, int):
                mapping[op] = b.emit(arith.Constant(dense(loop, index)))
        (yielded,) = producer.body.returned
        result = mapping.get(yielded, yielded)
        for value, source, element in zip(producer.inputs, sources, elements, strict=False):
            self._read(value, source, element)
            result = self.reads[value][source] if result is element else result
        return result

    def _rebuild(self) -> None:
        op, old = self.op, self.block
        reads = [(v, *read) for v, found in self.reads.items() for read in found.items()]
        elements = [element for _, _, element in reads] + list(old.arguments[len(op.inputs) :])
        block = Block([element.type for element in elements])
        for element, argument in zip(elements, block.arguments, strict=True):
            element.replace_uses(argument)
        for inner in old:
            inner.detach()
            block.insert(inner)
        maps = [AffineMap(op.loop_count, indices, 0) for _, indices, _ in reads]
        fused = Generic(
            [value for value, _, _ in reads],
            op.outputs,
            (*maps, *op.indexing_maps[len(op.inputs) :]),
            op.iterator_types,
            Region(block),
            types=op.types,
            attributes={k: v for k, v in op.attributes.items() if k not in Generic.keys},
        )
        unused = [value.owner for member in self.members for value in member.operands]
        op.replace_with(Builder.before(op).emit(fused).results)
        while unused:
            if (dead := unused.pop()) and dead.block and not dead.is_used() and dead.is_pure():
                unused += [value.owner for value in dead.operands]
                dead.erase()


def _measured(places: Iterable[Indices]) -> list[int]:
    return [loop for indices in places for loop in plain_loops(indices)]


def _is_simple(indices: Indices) -> bool:
    return all(isinstance(each, AffineDim | int) for each in indices)


def _is_elementwise(op: Generic) -> bool:
    """Whether each element of its one result comes from one run of the body on the inputs."""
    if len(op.outputs) != 1 or REDUCTION in op.iterator_types or op.body.arguments[-1].users:
        return False
    written = op.indexing_maps[-1].results
    is_one_to_one = len(written) == len(set(plain_loops(written))) == op.loop_count
    return (
        is_one_to_one and all(_is_simple(map.results) for map in op.indexing_maps) and op.is_pure()
    )


def _loops(producer: Generic, indices: Indices) -> dict[int, Affine]:
    """The producer's loop indices at the element that is read."""
    return dict(zip(plain_loops(producer.indexing_maps[-1].results), indices, strict=True))


def _sources(producer: Generic, indices: Indices) -> list[Indices]:
    """Where the producer reads each of its inputs for that element."""
    loops = _loops(producer, indices)
    return [
        tuple([loops[e.position] if isinstance(e, AffineDim) else e for e in map.results])
        for map in producer.indexing_maps[:-1]
    ]


def _uniform_element(value: Value) -> Value | None:
    if isinstance(value, Fill):
        return value.value
    literal, element = value.literal, value.type.element
    if literal is None or literal.splat is None:
        return None
    return make_constant(dense_from_bytes(literal.data, element), element)
