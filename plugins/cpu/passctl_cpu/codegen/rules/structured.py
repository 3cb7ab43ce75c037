"""The `linalg` dialect. An element of a reduction is a loop, as far out as it can stand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from passctl import Op
from passctl_cpu.codegen.emitter import Emitter, native
from passctl_cpu.codegen.indices import ZERO, Index, Position
from passctl_cpu.codegen.loops import Walk, last_extent, loops
from passctl_cpu.codegen.rules.scalars import LOWERINGS
from passctl_cpu.codegen.views import operand_position, result_loops
from passctl_cpu.codegen.work import loop_extents, repeats
from passctl_cpu.llvm.code import BITS, Reg
from passctl_cpu.llvm.memory import Variable
from passctl_linalg import ops as linalg
from passctl_linalg.ops import Fill, Generic
from passctl_linalg.structure import combiners
from passctl_std.ops import arith


class _Combiner(NamedTuple):
    """An op that may take its operands in any order."""

    intrinsic: str
    identity: float
    flips_sign: bool = False
    """Whether the identity's top bit is to be flipped, which gives the signed extremes."""


_COMBINERS: dict[type[Op], _Combiner] = {
    arith.AddF: _Combiner("fadd", -0.0),
    arith.MulF: _Combiner("fmul", 1.0),
    arith.MaximumF: _Combiner("fmaximum", -math.inf),
    arith.MinimumF: _Combiner("fminimum", math.inf),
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
    for number, argument in enumerate(op.body.arguments):
        if given[number] is None and argument.users:
            given[number] = e.element(op.operands[number], operand_position(op, number, counters))
    e.counters[op] = counters
    return e.body(op.body.block, given)


def _reduce(
    op: Generic, e: Emitter, position: Position, fixed: dict[int, Index], reduced: list[int]
) -> list[Reg]:
    """If the position varies, each lane has a sum of its own; else the lanes share the terms."""
    code, varies = e.code, any([index.varies for index in position])
    initial = [e.element(output, position) for output in op.outputs]
    classes = _reorderable(op) if e.kernel.vectorizes and not varies else []
    shares = bool(classes) and 2 * math.prod(reduced) > code.lanes
    walk = Walk.ROWS if last_extent(reduced) >= code.lanes else Walk.FLAT

    with code.hoisted(repeats(code, position)) as results:
        starts = list(map(_identity, classes, initial)) if shares else initial
        totals = [Variable.of(x.spread() if shares or varies else x) for x in starts]
        with loops(code, reduced, walk if shares else Walk.SCALAR) as (inner, mask, _):
            counters = [fixed.get(loop, index) for loop, index in enumerate(inner)]
            before = [total.get() for total in totals]
            for total, old, new in zip(totals, before, _step(op, e, counters, before), strict=True):
                total.set(mask.choose(new, old) if mask else new)
        results += [total.get() for total in totals]
    return list(map(_across_lanes, classes, results, initial)) if shares else results


def _reorderable(op: Generic) -> list[type[Op]]:
    """The class of the op that adds a term to each sum; none unless all allow any order."""
    found = [combiner.op for combiner in combiners(op) or ()]
    is_rounded = any([each.type.is_float and each.type.width < 32 for each in found])
    classes = [type(each) for each in found]
    return classes if _COMBINERS.keys() >= set(classes) and not is_rounded else []


def _identity(cls: type[Op], like: Reg) -> Reg:
    _, identity, flips_sign = _COMBINERS[cls]
    if flips_sign:
        identity = int(identity) ^ (1 << BITS[like.element] - 1)
    return like.code.constant(identity, like.element)


def _across_lanes(cls: type[Op], vector: Reg, initial: Reg) -> Reg:
    code, name = vector.code, _COMBINERS[cls].intrinsic
    arguments = [_identity(cls, initial), vector] if name in ("fadd", "fmul") else [vector]
    text = code.call_text(f"llvm.vector.reduce.{name}.{vector.mangled}", vector.element, *arguments)
    if len(arguments) == 2:
        text = text.replace("call", "call reassoc", 1)
    total = LOWERINGS[cls](initial, code.pure(text, vector.element, False, vector))
    assert isinstance(total, Reg)
    return total
