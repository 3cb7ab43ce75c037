"""A sum of products, with its loops sorted by the part that they play."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property

from passctl import Op, Type, Value, i32
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import (
    ZERO,
    Index,
    Position,
    Symbol,
    flatten,
    is_intricate,
    unflatten,
)
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.schedule import Schedule
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.codegen.totals import Total
from passctl_cpu.codegen.views import is_zero, operand_position, origin, result_loops
from passctl_cpu.codegen.work import loop_extents, repeats
from passctl_cpu.llvm.registers import Reg
from passctl_linalg import Factor, loops_of
from passctl_linalg.ops import Generic
from passctl_std.ops import arith

Counters = Mapping[int, Index]
"""Where some loops stand, by their numbers. The others are at zero."""
Read = Callable[[Emitter, Counters], Reg]

_FEW_PARTS = 16
"""Partial sums up to which they are added without a loop."""


class Product:
    """Its `batches` run along both operands and the result, and its `steps` are summed over."""

    def __init__(self, op: Generic, factors: Sequence[Factor], schedule: Schedule) -> None:
        self.op, self.schedule, self.extents = op, schedule, loop_extents(op)
        self.kept = [loop for loop in result_loops(op) if self.extents[loop] > 1]
        self.steps = [n for n, size in enumerate(self.extents) if size > 1 and n not in self.kept]
        left, right = [loops_of(op.indexing_maps[each.input].results) for each in factors]
        self.batches = [loop for loop in self.kept if (loop in left) == (loop in right)]
        self.sides = [
            Side(self, factor, [n for n in self.kept if n in used and n not in self.batches])
            for factor, used in zip(factors, (left, right), strict=True)
        ]
        element = op.types[0].element
        self.element = i32 if element.width < 32 else element
        """What the sums are kept in. Narrow integers wrap to the same in the end."""

    def shape(self, loops: Sequence[int]) -> list[int]:
        return [self.extents[loop] for loop in loops]

    def count(self, loops: Sequence[int]) -> int:
        return math.prod(self.shape(loops))

    def at(self, loops: Sequence[int], flat: Index) -> dict[int, Index]:
        """Where some loops stand when they are run as one."""
        return dict(zip(loops, unflatten(flat, self.shape(loops)), strict=True))

    def flat(self, loops: Sequence[int], counters: Counters) -> Index:
        return flatten([counters[loop] for loop in loops], self.shape(loops))

    def order_steps(self, side: Side) -> None:
        """Makes the steps go through the memory of an operand from its start to its end."""
        self.steps = sorted(self.steps, key=lambda loop: -side.strides.get(loop, 0))

    def finish(self, sums: Buffer, type: Type, order: Sequence[int]) -> None:
        """Says what the result is. `sums` has an axis of partial sums, then one for each loop."""
        op, schedule, parts = self.op, self.schedule, type.shape[0]
        (result,), (start,) = op.results, op.outputs
        add = arith.AddF if self.element.is_float else arith.AddI

        def element(e: Emitter, position: Position) -> Reg:
            counters = dict(zip(result_loops(op), position, strict=True))
            place = [counters[loop] for loop in order]
            if parts <= _FEW_PARTS:
                terms = [e.load(sums, type, (Index(n), *place)) for n in range(parts)]
                while len(terms) > 1:
                    terms = [*terms[2:], terms[0] + terms[1]]
            else:
                with e.code.hoisted(repeats(e.code, position)) as terms:
                    zero = e.code.constant(0, register_type(self.element))
                    total = Total(add, zero, any([index.varies for index in place]))
                    with e.code.loop(0, parts, trips=parts) as part:
                        total.add(e.load(sums, type, (e.symbol(part, 0, parts - 1), *place)))
                    terms.append(total.of_each_lane())
            found = terms[0].cast("trunc", register_type(result.type.element))
            return found if is_zero(start) else found + e.element(start, position)

        is_result = list(order) == self.kept and type.size == result.type.size
        if is_result and self.element is result.type.element and is_zero(start):
            schedule.stored[result] = sums
        else:
            schedule.derived[result] = element
            if parts > _FEW_PARTS:
                schedule.store(result)


class Side:
    """An operand of a product. Its `own` loops run along it and the result, but not the other."""

    def __init__(self, product: Product, factor: Factor, own: list[int]) -> None:
        self._product, self._number, self.own = product, factor.input, own
        self.value = product.op.operands[factor.input]
        self.casts: list[Op] = []
        """What the product does to an element before it multiplies."""
        source: Value = factor.value
        while isinstance(source, Op):
            self.casts.insert(0, source)
            source = source.operands[0]

    def position(self, counters: Counters) -> Position:
        loops = [counters.get(loop, ZERO) for loop in range(self._product.op.loop_count)]
        return operand_position(self._product.op, self._number, loops)

    def cast(self, e: Emitter, x: Reg) -> Reg:
        """An element of `value`, in the type of the sums."""
        for cast in self.casts:
            e.scalars[cast.operands[0]] = x
            (e.scalars[cast],) = e.compute(cast)
            x = e.element(cast)
        return x.cast("sext", register_type(self._product.element))

    def read(self, e: Emitter, counters: Counters) -> Reg:
        e.copies.clear()  # A product asks for a fixed number of elements.
        return self.cast(e, e.element(self.value, self.position(counters)))

    def views(self, e: Emitter, counters: Counters) -> list[tuple[Value, Position]]:
        """Where an element lies: in `value`, and in all that this is a slice or transpose of."""
        found, stored = [(self.value, self.position(counters))], self._product.schedule.stored
        while found[-1][0] not in stored and (source := origin(*found[-1], e.index)):
            if is_intricate(source[1]):
                break
            found.append(source)
        return found

    @cached_property
    def is_computed(self) -> bool:
        """Whether its elements are not in memory as the product needs them."""
        schedule = self._product.schedule
        source = self.views(Emitter(schedule), {})[-1][0]
        is_stored = source in schedule.stored or source.literal is not None
        return bool(self.casts) or not is_stored or source.type.element is not self._product.element

    @cached_property
    def strides(self) -> dict[int, float]:
        """How far each loop moves through the largest buffer that the elements come from."""
        product, e = self._product, Emitter(self._product.schedule)
        symbols: dict[int, Symbol] = {}
        with ExitStack() as stack:
            for loop in (*product.batches, *self.own, *product.steps):
                extent = product.extents[loop]
                counter = stack.enter_context(e.code.loop(0, extent, trips=extent))
                symbols[loop] = Symbol(counter, 0, extent - 1)
            self.read(e, {loop: Index.of(symbol) for loop, symbol in symbols.items()})
        reads = [(buffer.bytes, offset) for buffer, spots in e.reads.items() for offset, _ in spots]
        offset = max(reads, key=lambda read: read[0], default=(0, ZERO))[1]
        ends = {loop: min(symbol.high, 2) for loop, symbol in symbols.items()}
        moves = {
            n: offset.evaluate({symbols[n]: end}) - offset.evaluate({}) for n, end in ends.items()
        }
        return {loop: abs(move) / ends[loop] for loop, move in moves.items() if move}

    def stored(self, order: Sequence[int]) -> Buffer:
        """Stores its elements in the type of the sums, with an axis for each of some loops."""
        type = self._product.element.with_shape(self._product.shape(order))

        def element(e: Emitter, position: Position) -> Reg:
            return self.read(e, dict(zip(order, position, strict=True)))

        return self._product.schedule.fill(type, element)

    def copied(self, order: Sequence[int]) -> Read:
        """Stores its elements likewise, and reads them from there."""
        buffer = self.stored(order)
        type = self._product.element.with_shape(self._product.shape(order))
        return lambda e, counters: e.load(buffer, type, tuple([counters[n] for n in order]))
