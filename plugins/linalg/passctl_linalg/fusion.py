"""Moves the bodies of elementwise producers into the `linalg.generic` that reads their results.

A group of ops is planned on numbered elements alone. Its body is built from that plan, and so only
once for all the groups that have the same plan.
"""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from passctl import (
    COMMUTATIVE,
    Affine,
    AffineDim,
    AffineMap,
    Block,
    Dense,
    Op,
    Pass,
    Region,
    SharedBody,
    Type,
    Value,
    dense,
    dense_from_bytes,
    erase_dead_ops,
    index,
)
from passctl_linalg.ops import REDUCTION, Fill, Generic, Index, element_of
from passctl_linalg.structure import factors, plain_loops
from passctl_std.ops import arith
from passctl_std.ops.common import make_constant

Indices = tuple[Affine, ...]
"""Where a tensor is read, in terms of the consumer's loops."""


class FuseElementwise(Pass, name="linalg-fuse-elementwise-ops"):
    """Merges elementwise `linalg.generic` ops, fills and splats into the generic that reads them.

    No element is computed more often than before, and contractions stay as they are. With
    `into-contractions`, those read through transposes and broadcasts, by their own maps. With
    `through-broadcasts`, a producer that follows no reduction is computed again for each repeat.
    """

    nestable: ClassVar[bool] = True
    into_contractions: bool = False
    through_broadcasts: bool = False

    def run(self, module: Op) -> None:
        generics = module.walk(Generic)
        fusion = _Fusion(generics, self)
        # Consumers go first and take all that they can, so that no body is moved twice.
        self.count("fused", sum([fusion.fuse(op) for op in reversed(generics) if op.block]))


class _Nest:
    """What fusion needs to know of a generic. Like ops have the same one."""

    def __init__(self, op: Generic, body: SharedBody | Region) -> None:
        self.body = body
        maps, view = [map.results for map in op.indexing_maps], body.view
        self.loop_count = op.loop_count
        self.reads, self.writes = maps[: len(op.inputs)], maps[len(op.inputs) :]
        self.writes_all_loops = (
            len({n for at in self.writes for n in _loops_in(at)}) == op.loop_count
        )
        self.is_contraction = factors(op) is not None
        self.only_moves = view.block.first is view.block.last
        self.is_elementwise = (
            len(self.writes) == 1
            and REDUCTION not in op.iterator_types
            and not view.arguments[-1].users
            and len(maps[-1]) == len(_loops_in(maps[-1])) == op.loop_count
            and all(map(_is_simple, maps))
            and op.is_pure()
        )
        """Whether each element of its one result comes from one run of the body on the inputs."""
        self._sources: dict[Indices, list[Indices]] = {}

    def loops_at(self, indices: Indices) -> dict[int, Affine]:
        """Its loop indices at the element of its result that is read."""
        return dict(zip(plain_loops(self.writes[0]), indices, strict=True))

    def sources(self, indices: Indices) -> list[Indices]:
        """Where it reads each of its inputs for that element."""
        if (found := self._sources.get(indices)) is None:
            loops = self.loops_at(indices)
            found = self._sources[indices] = [
                tuple([loops[e.position] if isinstance(e, AffineDim) else e for e in read])
                for read in self.reads
            ]
        return found


class _Step(NamedTuple):
    """How an element is computed: by a nest's body, or as a constant or an outer scalar."""

    element: int
    source: _Nest | Dense | Value
    indices: Indices = ()
    inputs: tuple[int, ...] = ()


class _Plan(NamedTuple):
    consumer: _Nest
    consumed: tuple[int, ...]
    steps: tuple[_Step, ...]
    """Each before those that compute its inputs."""
    read: tuple[tuple[int, Type, Indices], ...]
    """The elements that still come from operands."""


class _Fusion:
    def __init__(self, generics: Sequence[Generic], options: FuseElementwise) -> None:
        self.options = options
        self.places = {x: place for place, op in enumerate(generics) for x in op.results}
        self._nests: dict[Hashable, _Nest] = {}
        self._fused: dict[Hashable, Generic] = {}

    def nest(self, op: Generic) -> _Nest:
        body = op.shared_body or SharedBody.of(op.body) or op.body
        if (found := self._nests.get(key := (op.signature, body))) is None:
            found = self._nests[key] = _Nest(op, body)
        return found

    def fuse(self, op: Generic) -> int:
        nest = self.nest(op)
        if nest.is_contraction and not self.options.into_contractions:
            return 0
        group = _Group(op, nest, self)
        inputs = [value for value, places in group.reads.items() for _ in places]
        if group.merged or len(inputs) < len(op.inputs):
            assert op.block is not None
            op.replace_with(op.block.insert(self._build(op, group.plan(), inputs), op).results)
            erase_dead_ops(group.absorbed)
        return group.merged

    def _build(self, op: Generic, plan: _Plan, inputs: list[Value]) -> Generic:
        if like := self._fused.get(plan):
            fused = like.rebuild([*inputs, *op.outputs], regions=[like.body.clone()])
        else:
            body = _fused_body(plan)
            shared = SharedBody.of(body)
            maps = [AffineMap(op.loop_count, indices, 0) for _, _, indices in plan.read]
            fused = Generic(
                inputs,
                op.outputs,
                (*maps, *op.indexing_maps[len(op.inputs) :]),
                op.iterator_types,
                shared.region() if shared else body,
                types=op.types,
                attributes={k: v for k, v in op.attributes.items() if k not in Generic.keys},
            )
            if shared:
                self._fused[plan] = fused.clone()
        fused.origin = op.origin
        return fused


class _Group:
    """A consumer, and the producers that it takes in."""

    def __init__(self, op: Generic, nest: _Nest, fusion: _Fusion) -> None:
        self.reads: dict[Value, dict[Indices, int]] = {}
        """For each input and place, the number of the element."""
        self.merged = 0
        self.absorbed: list[Op] = []
        self._op, self._nest, self._fusion = op, nest, fusion
        self._members: set[Op] = {op}
        self._steps: list[_Step] = []
        self._pending: list[tuple[int, int, Value]] = []
        self._elements = 0
        self._measures: list[int] = []
        """How many operands give each loop its extent, if the outputs do not give them all."""
        if not nest.writes_all_loops:
            self._measures = [0] * nest.loop_count
            self._measure(nest.writes, 1)
        self._consumed = tuple(map(self._read, op.operands, nest.reads))
        while self._pending:
            self._absorb(heapq.heappop(self._pending)[2])

    def plan(self) -> _Plan:
        read = [(n, x.type, at) for x, places in self.reads.items() for at, n in places.items()]
        return _Plan(self._nest, self._consumed, tuple(self._steps), tuple(read))

    def _read(self, value: Value, indices: Indices) -> int:
        if (places := self.reads.get(value)) is None:
            places = self.reads[value] = {}
            # The latest producer goes first, so that all its users here are known by then.
            place = self._fusion.places.get(value, -1)
            if place >= 0 or isinstance(value.owner, Fill) or value.literal is not None:
                heapq.heappush(self._pending, (-place, self._elements, value))
        if indices not in places:
            places[indices] = self._elements
            self._elements += 1
            if self._measures:
                self._measure([indices], 1)
        return places[indices]

    def _measure(self, places: Iterable[Indices], change: int) -> None:
        for indices in places:
            for loop in _loops_in(indices):
                self._measures[loop] += change

    def _absorb(self, value: Value) -> None:
        producer, places = value.owner, self.reads[value]
        assert producer is not None
        is_private = self._members.issuperset(value.users) and value not in self._op.outputs
        if isinstance(producer, Generic):
            nest = self._fusion.nest(producer)
            if not self._may_inline(producer, nest, places, is_private):
                return
            if not self._release(value, (each for at in places for each in nest.sources(at))):
                return
            for at, element in places.items():
                inputs = tuple(map(self._read, producer.operands, nest.sources(at)))
                self._steps.append(_Step(element, nest, at, inputs))
        elif self._nest.is_contraction:
            return
        elif (scalar := _uniform_element(producer)) is not None and self._release(value, []):
            self._steps += [_Step(element, scalar) for element in places.values()]
        else:
            return
        self.merged += 1
        self.absorbed.append(producer)
        if is_private:
            self._members.add(producer)

    def _may_inline(
        self, producer: Op, nest: _Nest, places: dict[Indices, int], is_private: bool
    ) -> bool:
        if not nest.is_elementwise or producer.block is not self._op.block:
            return False
        if not all(map(_is_simple, places)):
            return False
        if self._nest.is_contraction:
            return nest.only_moves and len(nest.reads) == 1
        first, *others = places
        is_once = not others and len(_loops_in(first)) == self._nest.loop_count
        if self._fusion.options.through_broadcasts and not (is_once or others):
            is_once = not any(map(_is_reduced, producer.operands))
        return nest.only_moves or (is_once and is_private)  # A move is free to repeat.

    def _release(self, value: Value, gained: Iterable[Indices]) -> bool:
        """Stops reading `value`, unless a loop would be left without an extent."""
        if self._measures:
            self._measure(self.reads[value], -1)
        if 0 in self._measures:
            kept = {loop for indices in gained for loop in _loops_in(indices)}
            if any([not n and loop not in kept for loop, n in enumerate(self._measures)]):
                self._measure(self.reads[value], 1)
                return False
        del self.reads[value]
        return True


def _is_reduced(value: Value) -> bool:
    return isinstance(value.owner, Generic) and REDUCTION in value.owner.iterator_types


def _fused_body(plan: _Plan) -> Region:
    consumer = plan.consumer.body.view
    outputs = consumer.block.argument_types[len(plan.consumed) :]
    block = Block([*[element_of(type) for _, type, _ in plan.read], *outputs])
    elements: dict[int, Value] = {n: block.arguments[i] for i, (n, _, _) in enumerate(plan.read)}
    constants: dict[Dense, Value] = {}
    for element, source, indices, inputs in reversed(plan.steps):
        if isinstance(source, _Nest):
            given = [elements[n] for n in inputs]
            elements[element] = _inline(source.body.view, given, source.loops_at(indices), block)
        elif isinstance(source, Dense):
            if source not in constants and (constant := make_constant(source, source.type)):
                constants[source] = block.insert(constant)
            elements[element] = constants[source]
        else:
            elements[element] = source
    given = [*[elements[n] for n in plan.consumed], *block.arguments[len(plan.read) :]]
    mapping: dict[Value, Value] = dict(zip(consumer.arguments, given, strict=True))
    for op in consumer.block:
        block.insert(op.clone(mapping))
    for op in block:  # `canonicalize` would do this in each copy of the body.
        if op.has_trait(COMMUTATIVE) and op.operands[0].literal:
            op.set_operands(op.operands[::-1])
    return Region(block)


def _inline(body: Region, inputs: list[Value], loops: dict[int, Affine], block: Block) -> Value:
    """Copies a producer's body, and gives the element that it yields."""
    mapping: dict[Value, Value] = dict(zip(body.arguments, inputs, strict=False))
    for op in list(body.block)[:-1]:
        if not isinstance(op, Index):
            block.insert(op.clone(mapping))
        elif isinstance(loop := loops[op.dim], AffineDim):
            mapping[op] = block.insert(Index(loop.position))
        elif isinstance(loop, int):
            mapping[op] = block.insert(arith.Constant(dense(loop, index)))
    (yielded,) = body.returned
    return mapping.get(yielded, yielded)


@lru_cache(maxsize=1024)
def _loops_in(indices: Indices) -> frozenset[int]:
    return frozenset(plain_loops(indices))


@lru_cache(maxsize=1024)
def _is_simple(indices: Indices) -> bool:
    return all(isinstance(each, AffineDim | int) for each in indices)


def _uniform_element(op: Op) -> Dense | Value | None:
    """What every element of a fill or a splat is."""
    if isinstance(op, Fill):
        return op.value.literal if isinstance(op.value, arith.Constant) else op.value
    literal = op.literal
    return None if literal is None or literal.splat is None else _scalar(literal)


@lru_cache(maxsize=256)
def _scalar(splat: Dense) -> Dense | None:
    scalar = dense_from_bytes(splat.data, splat.type.element)
    is_whole = element_of(splat.type) is not scalar.type  # The body takes a vector as it is.
    return None if is_whole or not make_constant(scalar, scalar.type) else scalar
