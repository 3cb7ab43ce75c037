"""The `linalg` dialect. An element of a reduction is a loop, as far out as it can stand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from passctl import ceil_div
from passctl_cpu.codegen.access import ELEMENTS_AHEAD, both, within
from passctl_cpu.codegen.emitter import Emitter, native
from passctl_cpu.codegen.indices import ZERO, Index, Lane, Position
from passctl_cpu.codegen.loops import Point, Walk, last_extent, loops
from passctl_cpu.codegen.totals import has_total, total_of
from passctl_cpu.codegen.views import operand_position, result_loops
from passctl_cpu.codegen.work import loop_extents, repeats
from passctl_cpu.llvm.memory import Variable
from passctl_cpu.llvm.registers import Reg
from passctl_linalg import combiners, factors
from passctl_linalg import ops as linalg
from passctl_linalg.ops import Fill, Generic

_LONG_COLUMN = 64
"""Terms from which a sum down a column may gain from wider vectors."""
_SHORT_SUM = 16
"""Terms up to which a sum is accurate enough in its own type."""
_SHORT_PRODUCT = 64
"""Likewise for a sum of products, such as the window of a depthwise convolution."""


@native
def fill(op: Fill, e: Emitter, position: Position) -> Reg:
    return e.element(op.value)


@native
def counter(op: linalg.Index, e: Emitter, position: Position) -> Index:
    return next(e.counters[outer] for outer in op.ancestors() if outer in e.counters)[op.dim]


@native
def generic(op: Generic, e: Emitter, position: Position) -> list[Reg]:
    fixed, extents = dict(zip(result_loops(op), position, strict=True)), loop_extents(op)
    count = math.prod([extent for loop, extent in enumerate(extents) if loop not in fixed])
    if count == 0:
        return [e.element(output, position) for output in op.outputs]
    if count == 1:
        counters = [fixed.get(loop, ZERO) for loop in range(len(extents))]
        return _step(op, e, counters, [None] * len(op.outputs))
    return reduced(op, e, position)


def _step(op: Generic, e: Emitter, counters: list[Index], sums: Sequence[Reg | None]) -> list[Reg]:
    """Runs the body once. An output for which `sums` has no register is read."""
    given = [*[None] * len(op.inputs), *sums]
    # What comes last in the program is asked for first. It may leave a row that the rest needs.
    for number in sorted(range(len(given)), key=lambda n: -op.operands[n].order):
        if given[number] is None and op.body.arguments[number].users:
            given[number] = e.element(op.operands[number], operand_position(op, number, counters))
    e.counters[op] = counters
    return e.body(op.body.block, given)


class Part(NamedTuple):
    """One of `total` stretches of a reduction's outermost loop."""

    number: Index
    total: int


def reduced(op: Generic, e: Emitter, position: Position, part: Part | None = None) -> list[Reg]:
    """The results at a position. Those of a `part` leave out what the outputs start with."""
    fixed = dict(zip(result_loops(op), position, strict=True))
    over = [1 if loop in fixed else extent for loop, extent in enumerate(loop_extents(op))]
    outermost, extent = next(each for each in enumerate(over) if each[1] > 1)
    initial = [e.element(output, position) for output in op.outputs]
    if part:
        over[outermost], position = ceil_div(extent, part.total), (part.number, *position)
    code, count = e.code, math.prod(over)
    varies = any([index.varies for index in position])
    e.sums_columns |= varies and count >= _LONG_COLUMN
    found = combiners(op) or []
    is_unordered = bool(found) and all([has_total(each.op) for each in found])
    is_long = count > (_SHORT_PRODUCT if factors(op) else _SHORT_SUM)
    walk = Walk.SCALAR
    if is_unordered and e.schedule.vectorizes and not varies and 2 * count > code.lanes:
        walk = Walk.ROWS if last_extent(over) >= code.lanes else Walk.FLAT
    shares_terms = walk is not Walk.SCALAR

    with code.hoisted(repeats(code, position)) as results:
        if shares_terms or part or (is_unordered and is_long):
            pairs = zip(found, initial, strict=True)
            totals = [total_of(c.op, x, varies or shares_terms, not part) for c, x in pairs]
            with loops(code, over, walk) as point:
                counters, mask = _counters(op, e, fixed, point), point.mask
                if part:
                    counters[outermost] += part.number * over[outermost]
                    mask = both(mask, within(code, counters[outermost], extent))
                _step(op, e, counters, initial)
                for total, each in zip(totals, found, strict=True):
                    total.add(e.element(each.term), mask)
            results += [x.of_all_lanes() if shares_terms else x.of_each_lane() for x in totals]
        else:
            running = [Variable.of(x.spread() if varies else x) for x in initial]
            with loops(code, over, walk) as point:
                stepped = _step(op, e, _counters(op, e, fixed, point), [x.get() for x in running])
                for variable, new in zip(running, stepped, strict=True):
                    variable.set(new)
            results += [variable.get() for variable in running]
    return results


def _counters(op: Generic, e: Emitter, fixed: dict[int, Index], point: Point) -> list[Index]:
    """Where the loops of a reduction stand. Notes the innermost of a product as a stream."""
    if factors(op):
        innermost = next((index for index in reversed(point.position) if index.terms), ZERO)
        counters = [x for x in innermost.symbols if not isinstance(x, Lane)]
        e.streams |= dict.fromkeys(counters, ELEMENTS_AHEAD // e.code.lanes)
    return [fixed.get(loop, index) for loop, index in enumerate(point.position)]
