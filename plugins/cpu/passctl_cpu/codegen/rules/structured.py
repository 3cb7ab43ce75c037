"""The `linalg` dialect. An element of a reduction is a loop, as far out as it can stand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from passctl import Op
from passctl_cpu.codegen.emitter import Emitter, native
from passctl_cpu.codegen.indices import ZERO, Index, Lane, Position
from passctl_cpu.codegen.loops import Point, Walk, last_extent, loops
from passctl_cpu.codegen.rules.scalars import LOWERINGS
from passctl_cpu.codegen.views import operand_position, result_loops
from passctl_cpu.codegen.work import loop_extents, repeats
from passctl_cpu.llvm.code import BITS, FLOATS, Reg
from passctl_cpu.llvm.memory import Variable
from passctl_linalg import ops as linalg
from passctl_linalg.ops import Fill, Generic
from passctl_linalg.structure import Combiner, combiners, factors
from passctl_std.ops import arith

_LONG_COLUMN = 64
"""Terms from which a sum down a column may gain from wider vectors."""


class _Combiner(NamedTuple):
    """An op that may take its operands in any order."""

    intrinsic: str
    identity: float
    flips_sign: bool = False
    """Whether the identity's top bit is to be flipped, which gives the signed extremes."""


_COMBINERS: dict[type[Op], _Combiner] = {
    arith.AddF: _Combiner("fadd", -0.0),
    arith.MulF: _Combiner("fmul", 1.0),
    arith.AddI: _Combiner("add", 0),
    arith.MulI: _Combiner("mul", 1),
    arith.AndI: _Combiner("and", -1),
    arith.OrI: _Combiner("or", 0),
    arith.XOrI: _Combiner("xor", 0),
    arith.MaxUI: _Combiner("umax", 0),
    arith.MinUI: _Combiner("umin", -1),
    arith.MaxSI: _Combiner("smax", 0, flips_sign=True),
    arith.MinSI: _Combiner("smin", -1, flips_sign=True),
}
_BY_RANK: dict[type[Op], type[Op]] = {arith.MaximumF: arith.MaxSI, arith.MinimumF: arith.MinSI}
"""Getting NaN and the zeros right makes these slow, so they compare integers that sort alike."""


@native
def fill(op: Fill, e: Emitter, position: Position) -> Reg:
    return e.element(op.value)


@native
def counter(op: linalg.Index, e: Emitter, position: Position) -> Index:
    return next(e.counters[outer] for outer in op.ancestors() if outer in e.counters)[op.dim]


@native
def generic(op: Generic, e: Emitter, position: Position) -> list[Reg]:
    fixed, extents = dict(zip(result_loops(op), position, strict=True)), loop_extents(op)
    reduced = [1 if loop in fixed else extent for loop, extent in enumerate(extents)]
    if not math.prod(reduced):
        return [e.element(output, position) for output in op.outputs]
    if math.prod(reduced) == 1:
        counters = [fixed.get(loop, ZERO) for loop in range(len(extents))]
        return _step(op, e, counters, [None] * len(op.outputs))
    return _reduce(op, e, position, fixed, reduced)


def _step(op: Generic, e: Emitter, counters: list[Index], sums: Sequence[Reg | None]) -> list[Reg]:
    """Runs the body once. An output for which `sums` has no register is read."""
    given = [*[None] * len(op.inputs), *sums]
    # What comes last in the program is asked for first. It may leave a row that the rest needs.
    for number in sorted(range(len(given)), key=lambda n: -op.operands[n].order):
        if given[number] is None and op.body.arguments[number].users:
            given[number] = e.element(op.operands[number], operand_position(op, number, counters))
    e.counters[op] = counters
    return e.body(op.body.block, given)


def _reduce(
    op: Generic, e: Emitter, position: Position, fixed: dict[int, Index], reduced: list[int]
) -> list[Reg]:
    code, count = e.code, math.prod(reduced)
    initial = [e.element(output, position) for output in op.outputs]
    varies = any([index.varies for index in position])
    e.sums_columns |= varies and count >= _LONG_COLUMN
    found = (
        _reorderable(op) if e.kernel.vectorizes and not varies and 2 * count > code.lanes else []
    )

    with code.hoisted(repeats(code, position)) as results:
        if found:
            results += _along_lanes(op, e, fixed, reduced, found, initial)
        else:
            # In order. If the position varies, each lane has a sum of its own.
            totals = [Variable.of(x.spread() if varies else x) for x in initial]
            with loops(code, reduced, Walk.SCALAR) as point:
                stepped = _step(op, e, _counters(op, e, fixed, point), [x.get() for x in totals])
                for total, new in zip(totals, stepped, strict=True):
                    total.set(new)
            results += [total.get() for total in totals]
    return results


def _counters(op: Generic, e: Emitter, fixed: dict[int, Index], point: Point) -> list[Index]:
    """Where the loops of a reduction stand. Notes the innermost of a product as a stream."""
    if factors(op):
        innermost = next((index for index in reversed(point.position) if index.terms), ZERO)
        e.streams |= {x for x in innermost.symbols if not isinstance(x, Lane)}
    return [fixed.get(loop, index) for loop, index in enumerate(point.position)]


def _reorderable(op: Generic) -> list[Combiner]:
    """What adds a term to each sum; nothing unless all allow any order."""
    found = combiners(op) or []
    is_known = all([type(each) in _COMBINERS or type(each) in _BY_RANK for each, _ in found])
    is_rounded = any([each.type.is_float and each.type.width < 32 for each, _ in found])
    return found if is_known and not is_rounded else []


def _along_lanes(
    op: Generic,
    e: Emitter,
    fixed: dict[int, Index],
    reduced: list[int],
    found: list[Combiner],
    initial: list[Reg],
) -> list[Reg]:
    """The lanes share the terms, and their sums are combined at the end."""
    sums = [_LaneSums(type(each), like) for (each, _), like in zip(found, initial, strict=True)]
    walk = Walk.ROWS if last_extent(reduced) >= e.code.lanes else Walk.FLAT
    with loops(e.code, reduced, walk) as point:
        _step(op, e, _counters(op, e, fixed, point), initial)
        for each, (_, term) in zip(sums, found, strict=True):
            each.add(e.element(term), point.mask)
    return [each.total() for each in sums]


class _LaneSums:
    """A partial result in each lane, of a reduction by the op `cls`."""

    def __init__(self, cls: type[Op], initial: Reg) -> None:
        self._cls, self._initial = cls, initial
        self._on_lanes = _BY_RANK.get(cls, cls)
        self._intrinsic, identity, flips_sign = _COMBINERS[self._on_lanes]
        bits = BITS[initial.element]
        element = f"i{bits}" if cls in _BY_RANK else initial.element
        # A variance is a small difference of two sums, so these are kept wide and rounded once.
        element = "double" if cls is arith.AddF else element
        number = int(identity) ^ (1 << bits - 1) if flips_sign else identity
        self._identity = initial.code.constant(number, element)
        self._sums = Variable.of(self._identity.spread())

    def add(self, term: Reg, mask: Reg | None) -> None:
        if self._cls in _BY_RANK:
            # The extreme that wins is the rank of a NaN.
            rank = _rank(term.cast("bitcast", self._identity.element))
            term = term.equals(term).choose(rank, ~self._identity)
        term = term.cast("fpext", self._identity.element)
        term = mask.choose(term, self._identity) if mask else term
        self._sums.set(_combine(self._on_lanes, self._sums.get(), term))

    def total(self) -> Reg:
        sums, code = self._sums.get(), self._initial.code
        name = f"llvm.vector.reduce.{self._intrinsic}.{sums.mangled}"
        if sums.element in FLOATS:
            text = code.call_text(name, sums.element, self._identity, sums)
            total = code.pure(text.replace("call", "call reassoc", 1), sums.element, False, sums)
        else:
            total = code.call(name, sums.element, False, sums)
        if self._cls in _BY_RANK:
            total = _rank(total).cast("bitcast", self._initial.element)
        initial = self._initial.cast("fpext", total.element)
        return _combine(self._cls, initial, total).cast("fptrunc", self._initial.element)


def _rank(bits: Reg) -> Reg:
    """Turns the bits of floats into integers in the same order, and back."""
    code = bits.code
    return code.binary("xor", bits, code.binary("ashr", bits, BITS[bits.element] - 1) >> 1)


def _combine(cls: type[Op], a: Reg, b: Reg) -> Reg:
    found = LOWERINGS[cls](a, b)
    assert isinstance(found, Reg)
    return found
