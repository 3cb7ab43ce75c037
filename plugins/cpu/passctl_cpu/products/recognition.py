"""Finds the matrix product in a `linalg.generic`, and where its operands really lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from passctl import Array, Type, Value, f32, f64
from passctl_cpu.codegen.indices import Index, Position, Symbol, flatten
from passctl_cpu.codegen.nests import Target
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.codegen.views import operand_position, origin, result_loops
from passctl_cpu.codegen.work import loop_extents
from passctl_cpu.products.tables import Factor, product_stage
from passctl_linalg.ops import Fill, Generic
from passctl_linalg.structure import factors
from passctl_std.ops import arith

if TYPE_CHECKING:
    from passctl_cpu.codegen.kernel import Kernel

_MIN_WORK = 4096
"""Multiplications below which a plain loop nest does as well."""
_MIN_STEPS = 4
"""Likewise, for the terms of each sum."""


def store_product(kernel: Kernel, op: Generic) -> bool:
    """Adds the stage that computes `op`, if it is a matrix product worth the name."""
    numbers, extents = _factors(op), loop_extents(op)
    if numbers is None or math.prod(extents) < _MIN_WORK:
        return False
    symbols = [Symbol(None, 0, extent - 1) for extent in extents]
    counters = list(map(Index.of, symbols))
    positions = [operand_position(op, number, counters) for number in numbers]
    uses = [{symbol for index in position for symbol in index.symbols} for position in positions]
    kept = [symbols[loop] for loop in result_loops(op) if extents[loop] > 1]
    steps = [symbol for symbol in symbols if symbol.high and symbol not in kept]
    if not kept or _count(steps) < _MIN_STEPS:
        return False

    # Vectors run along the result's last axes, so the operand that has those is the right one.
    left, right = (1, 0) if kept[-1] in uses[0] else (0, 1)
    columns: list[Symbol] = []
    while kept and kept[-1] not in uses[left]:
        columns.insert(0, kept.pop())
    rows = [symbol for symbol in kept if symbol not in uses[right]]
    batches = [symbol for symbol in kept if symbol in uses[right]]
    # With one row, each element on the right is used once, so a copy of it would not pay.
    if not columns or not rows:
        return False

    (result,) = op.results
    a, b = [
        _factor(
            kernel, op.operands[numbers[side]], positions[side], result.type, batches, own, steps
        )
        for side, own in ((left, rows), (right, columns))
    ]
    if a is None or b is None:
        return False
    buffer, accumulates = kernel.buffer_for(result), not _is_zero(op.outputs[0])
    if accumulates:
        kernel.write([Target(op.outputs[0], buffer)])
    offset = flatten(operand_position(op, len(op.inputs), counters), result.type.shape)
    element, starts = register_type(result.type.element), _table(offset, batches, rows)
    kernel.stages.append(product_stage(a, b, buffer, starts, element, accumulates))
    kernel.stored[result] = buffer
    return True


def _factors(op: Generic) -> list[int] | None:
    """The numbers of the two inputs whose products the op sums, as they are or widened."""
    found = factors(op)
    if found is None or op.types[0].element not in (f32, f64):
        return None
    sources = [x.x if isinstance(x, arith.ExtF) else x for x, _ in found]
    return [side.input for side in found] if all([x.owner is None for x in sources]) else None


def _is_zero(value: Value) -> bool:
    filled = value.value if isinstance(value, Fill) else value
    return filled.literal is not None and filled.literal.splat == 0


def _count(symbols: Sequence[Symbol]) -> int:
    return math.prod([symbol.high + 1 for symbol in symbols])


def _table(offset: Index, outer: Sequence[Symbol], inner: Sequence[Symbol]) -> Array:
    """The offset for all values of two groups of counters, with the others at zero."""
    shape = [symbol.high + 1 for symbol in (*outer, *inner)]
    numbers = dict(zip((*outer, *inner), np.indices(shape, np.int64, sparse=True), strict=True))
    return np.broadcast_to(offset.evaluate(numbers), shape).reshape(_count(outer), _count(inner))


def _factor(
    kernel: Kernel,
    value: Value,
    position: Position,
    wanted: Type,
    batches: Sequence[Symbol],
    own: Sequence[Symbol],
    steps: Sequence[Symbol],
) -> Factor | None:
    """Looks through transposes, slices and reshapes, as far as two tables can follow."""
    views = [(value, position)]
    while value not in kernel.stored and (found := origin(value.owner, position)):
        views.append(found)
        value, position = found
    for value, position in reversed(views):
        offset = flatten(position, value.type.shape)
        is_ready = value in kernel.stored and value.type.element is wanted.element
        # The two tables are added, so no term may depend on both a step and a row or batch.
        mixes = [atom.symbols & {*steps} and atom.symbols - {*steps} for atom in offset.terms]
        if not any(mixes) and (is_ready or value.type.size <= views[0][0].type.size):
            starts, (along,) = _table(offset, batches, own), _table(offset, (), steps)
            along = along - offset.evaluate({})
            if starts.min() + along.min() >= 0 and starts.max() + along.max() < value.type.size:
                return Factor(_stored_as(kernel, value, wanted), starts, along)
    return None


def _stored_as(kernel: Kernel, value: Value, wanted: Type) -> Buffer:
    if value.type.element is wanted.element:
        return kernel.store(value)
    type = value.type.with_element(wanted.element)
    kernel.write([Target(value, buffer := Buffer.of(type), type)])
    return buffer
