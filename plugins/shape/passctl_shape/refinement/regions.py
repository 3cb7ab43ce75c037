"""Copies the body of a function, with all that its arguments tell of shapes worked in."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from passctl import (
    Block,
    CallInterface,
    ControlFlowInterface,
    Edge,
    Error,
    Op,
    Region,
    Type,
    Value,
    widened,
)
from passctl_shape.refinement.builder import Refiner
from passctl_shape.refinement.ops import as_declared, refine_op, settled
from passctl_shape.refinement.outcomes import Descriptions, Outcome, outcome_of, repeated
from passctl_shape.refinement.types import narrowed

T = TypeVar("T")

Work = Generator[Iterator[Any], None, T]
"""A job that yields the jobs to finish before it goes on. Calls may nest deeper than Python's."""

RefineCall = Callable[[CallInterface, list[Value], Refiner], Work[Sequence[Value] | None]]
"""Gives the results of a call on refined arguments; `None` if the callee is not refined."""

Known = Type | Value
"""Of a value that is passed on: its type, or the constant that it always is."""


class Refinement:
    """The state of one function's copy. The ops that it reads are left as they are."""

    def __init__(self, refine_call: RefineCall, outcomes: dict[Hashable, Outcome]) -> None:
        self._refine_call = refine_call
        self._outcomes = outcomes
        """By an op's signature, its shared body and the descriptions of its operands."""
        self._constants: dict[Hashable, Op] = {}
        self._descriptions = Descriptions()
        self._copies: dict[Value, Value] = {}
        self._passed: dict[Value, Known] = {}
        """What was given up in an earlier try at an enclosing loop is not tried again."""

    def region(self, source: Region, given: Sequence[Known], b: Refiner) -> Work[Region]:
        """A copy of a one-block region, for arguments of these types or with these values."""
        block = Block([type_of(known) for known in given])
        for old, new, known in zip(source.arguments, block.arguments, given, strict=True):
            new.origin = old.origin
            self._copies[old] = new if isinstance(known, Type) else self.constant(known, block)
        returned = yield from self._inline(source, b.within(block))
        block.insert(source.block.terminator.rebuild(returned))
        return Region(block)

    def constant(self, like: Value, block: Block) -> Op:
        """The block's copy of a constant. Shape computations make the same few many times over."""
        assert isinstance(like, Op)
        if (found := self._constants.get(key := (block, like.signature))) is None:
            found = self._constants[key] = block.insert(like.rebuild(()))
        return found

    def _inline(self, source: Region, b: Refiner) -> Work[list[Value]]:
        copies, outcomes, describe = self._copies, self._outcomes, self._descriptions.__getitem__
        for op in list(source.block)[:-1]:
            operands = [copies[x] for x in op.operands]
            key = (op.signature, op.regions and op.shared_body, *map(describe, operands))
            if (outcome := outcomes.get(key)) is None and isinstance(op, b.constant_classes):
                outcome = Outcome(constant=op)
            if outcome is None:
                results = yield from self._results(op, operands, b)
                copies.update(zip(op.results, results, strict=True))
                if outcome := outcome_of(op, operands, results):
                    outcomes[key] = outcome
                continue
            constant, like = outcome
            if constant is not None:
                copies[op] = self.constant(constant, b.block)
            elif like is not None:
                copies[op] = b.block.insert(repeated(like, op, operands))
            else:
                copies[op] = operands[0]
            if type(op).result_count != 1:  # Then the op is not itself its result.
                copies.update(zip(op.results, b.values(copies[op]), strict=True))
        return [copies[value] for value in source.returned]

    def _results(self, op: Op, operands: list[Value], b: Refiner) -> Work[list[Value]]:
        b.like = op
        try:
            results = yield from self._op(op, operands, b)
            b.like = op
            return [settled(x, b) for x in results]
        except Error as error:
            raise op.blamed(error) from None

    def _op(self, op: Op, operands: list[Value], b: Refiner) -> Work[Sequence[Value]]:
        if any([len(region.view.blocks) > 1 for region in op.regions]):
            used = {x: b.cast(self._copies[x], x.type) for x in dict.fromkeys(op.used_values())}
            return b.emit(op.clone(used)).results
        if isinstance(op, ControlFlowInterface):
            return (yield from self._control_flow(op, operands, b))
        if isinstance(op, CallInterface) and not op.regions:
            results = yield from self._refine_call(op, operands, b)
            if results is None:
                return b.emit(op.rebuild(as_declared(op, operands, b))).results
            return results
        regions = [Region() for _ in op.regions]
        for position, region in enumerate(op.regions):
            if region.shared:
                regions[position] = region.clone()
            elif region.blocks:
                regions[position] = yield from self.region(region, region.block.argument_types, b)
                cast_returned(regions[position], region.block.terminator.operand_types, b)
        return refine_op(op, operands, regions, b)

    def _control_flow(
        self, op: ControlFlowInterface, operands: list[Value], b: Refiner
    ) -> Work[Sequence[Value]]:
        edges = op.edges()
        if (taken := op.taken_region([x.literal for x in operands])) is not None:
            if not taken.blocks:
                return []
            entry = next(edge for edge in edges if edge.target is taken.block)
            for value, argument in zip(entry.values, entry.inputs, strict=True):
                self._copies[argument] = self._copies[value]
            return (yield from self._inline(taken, b))
        regions = yield from self._settled_regions(op, edges, operands, b)
        for old, new in zip(op.regions, regions, strict=True):
            if old.blocks:
                cast_returned(new, self._wanted(old.block.terminator, new.returned, edges), b)
        b.like = op
        operands = list(map(b.cast, operands, self._wanted(op, operands, edges)))
        known = [self._passed.get(result, result.type) for result in op.results]
        results = b.emit(op.rebuild(operands, map(type_of, known), regions)).results
        pairs = zip(known, results, strict=True)
        return [x if isinstance(k, Type) else self.constant(k, b.block) for k, x in pairs]

    def _wanted(self, source: Op, values: Sequence[Value], edges: list[Edge]) -> list[Type]:
        """The types for the operands of an op's copy, at which some of the edges start."""
        is_lenient = type(source).dialect.lenient
        types = [x.type for x in (values if is_lenient else source.operands)]
        for position, input in _passed_by(source, edges):
            types[position] = type_of(self._passed[input])
        return types

    def _settled_regions(
        self, op: Op, edges: list[Edge], operands: list[Value], b: Refiner
    ) -> Work[list[Region]]:
        """Takes carried values to keep their first shapes, and gives up what proves wrong."""
        passed, varying = self._passed, _varying(op, edges)
        self._pass_on(op, operands, edges, varying)
        while True:
            regions: list[Region] = []
            assumed: dict[Value, Known] = {}
            for region in op.regions:
                if not region.blocks:
                    regions.append(Region())
                    continue
                given = [passed.setdefault(x, x.type) for x in region.arguments]
                assumed.update(zip(region.arguments, given, strict=True))
                regions.append((yield from self.region(region, given, b)))
                self._pass_on(region.block.terminator, regions[-1].returned, edges, varying)
            if all([passed[argument] is known for argument, known in assumed.items()]):
                return regions
            for discarded in reversed([x for r in regions for block in r.blocks for x in block]):
                discarded.erase()

    def _pass_on(
        self, source: Op, values: Sequence[Value], edges: list[Edge], varying: set[Value]
    ) -> None:
        for position, input in _passed_by(source, edges):
            value = values[position]
            is_fixed = value.literal is not None and input not in varying
            known = _joined(self._passed.get(input), value if is_fixed else value.type)
            self._passed[input] = narrowed(input.type, known) if isinstance(known, Type) else known


def _passed_by(source: Op, edges: list[Edge]) -> Iterator[tuple[int, Value]]:
    """The position of each operand that an op passes on, with what it becomes."""
    for edge in edges:
        if edge.source is source:
            yield from zip(edge.positions, edge.inputs, strict=True)


def _varying(op: Op, edges: list[Edge]) -> set[Value]:
    """The arguments and results to which a region passes something that it may have computed."""
    arguments = {x for region in op.regions if region.blocks for x in region.arguments}
    return {
        input
        for edge in edges
        for value, input in zip(edge.values, edge.inputs, strict=True)
        if edge.source is not op and value not in arguments
    }


def _joined(old: Known | None, new: Known) -> Known:
    if old is None:
        return new
    if isinstance(old, Value) and isinstance(new, Value) and old.literal is new.literal:
        return old
    return widened(type_of(old), type_of(new))


def type_of(known: Known) -> Type:
    return known if isinstance(known, Type) else known.type


def cast_returned(region: Region, types: Sequence[Type], b: Refiner) -> None:
    end = region.block.terminator
    end.set_operands(map(b.within(region.block, end).cast, end.operands, types))
