"""Brings the operands of a product with many rows into a form that tables of offsets describe."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from passctl import Array, IntType, Value, ceil_div, i8, i32, index
from passctl_cpu.codegen.access import within
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, Position, Symbol, flatten
from passctl_cpu.codegen.loops import Walk, loops
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.codegen.views import is_zero, only_op
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.memory import Variable
from passctl_cpu.llvm.registers import Reg
from passctl_cpu.products.product import Counters, Product, Side
from passctl_cpu.products.routines import Arithmetic
from passctl_cpu.products.tables import Matrix, Plan
from passctl_std.ops import arith

_MASKED_BLOCK = 256
"""The most steps that are skipped, or not, as one."""


def add_tiled(product: Product) -> None:
    # Vectors run along the result's last axes, so the operand that has those is the right one.
    left, right = sorted(product.sides, key=lambda side: side.own[-1] == product.kept[-1])
    if _is_masked(right) and not _is_masked(left):
        left, right = right, left
    order, batches, columns = product.kept, product.batches, right.own
    if order[-len(columns) :] != columns:
        order = [*batches, *left.own, *columns]
    if len(product.steps) > 1:
        product.order_steps(right)

    arithmetic = Arithmetic(register_type(product.element), _depth(product))
    if arithmetic.depth > 1:
        a = _in_words(product, left, arithmetic.depth, flips_sign=arithmetic.depth == 4)
        b = _in_words(product, right, arithmetic.depth)
    else:
        a = _with_flags(product, left) if _is_masked(left) else _viewed(product, left)
        b = _viewed(product, right)
    symbols = _symbols(product)
    offset = product.flat(order, {loop: Index.of(symbols[loop]) for loop in order})
    plan = Plan(a, b, arithmetic)
    type = product.element.with_shape([plan.parts, *product.shape(order)])
    sums = Buffer.of(type)
    product.schedule.steps.append(plan.stage(sums, _table(offset, symbols, batches, left.own)))
    product.finish(sums, type, order)


def _symbols(product: Product) -> list[Symbol]:
    return [Symbol(None, 0, extent - 1) for extent in product.extents]


def _table(
    offset: Index, symbols: Sequence[Symbol], outer: Sequence[int], inner: Sequence[int]
) -> Array:
    """How far two groups of loops move an offset."""
    used = [symbols[loop] for loop in (*outer, *inner)]
    shape = [symbol.high + 1 for symbol in used]
    numbers = dict(zip(used, np.indices(shape, np.int64, sparse=True), strict=True))
    table = np.broadcast_to(offset.evaluate(numbers) - offset.evaluate({}), shape)
    return table.reshape(np.prod(shape[: len(outer)], dtype=int), -1)


def _viewed(product: Product, side: Side) -> Matrix:
    """Looks through transposes, slices and reshapes, as far as two tables can follow."""
    schedule, symbols = product.schedule, _symbols(product)
    steps, every = {symbols[loop] for loop in product.steps}, set(symbols)
    views = side.views(Emitter(schedule), dict(enumerate(map(Index.of, symbols))))
    for depth, (value, position) in reversed(list(enumerate(views))):
        offset = flatten(position, value.type.shape)
        is_plain = not side.casts and value.type.element is product.element
        is_ready = is_plain and (value in schedule.stored or value.literal is not None)
        # The tables and the base are added, so no term may belong to two of them.
        kinds = [{(x in steps, x in every) for x in atom.symbols} for atom in offset.terms]
        if max(map(len, kinds), default=0) > 1:
            continue
        starts = _table(offset, symbols, product.batches, side.own)
        (along,) = _table(offset, symbols, (), product.steps)
        room = (
            -int(starts.min() + along.min()),
            value.type.size - 1 - int(starts.max() + along.max()),
        )
        if room[0] <= room[1] and (is_ready or value.type.size <= side.value.type.size):
            buffer = schedule.store(value) if is_plain else _converted(product, side, value)
            return Matrix(buffer, starts, along, _base(product, side, depth, *room))
    return _dense(product, side)


def _converted(product: Product, side: Side, value: Value) -> Buffer:
    type = value.type.with_element(product.element)
    return product.schedule.fill(type, lambda e, at: side.cast(e, e.element(value, at)))


def _base(product: Product, side: Side, depth: int, least: int, most: int) -> Buffer:
    """The offset of the first element. A slice's may be known only when the product runs."""

    def offset(e: Emitter) -> Index:
        value, position = side.views(e, {})[depth]
        return flatten(position, value.type.shape)

    def clamped(e: Emitter, at: Position) -> Reg:
        raised = e.code.intrinsic("smax", offset(e).emit(e.code), least)
        return e.code.intrinsic("smin", raised, most)

    if not (known := offset(Emitter(product.schedule))).terms:
        return Buffer.holding(np.array([min(max(known.constant, least), most)], np.int64))
    return product.schedule.fill(index, clamped)


def _in_rows(buffer: Buffer, batches: int, rows: int, steps: int) -> Matrix:
    starts = np.arange(batches * rows).reshape(batches, rows) * steps
    return Matrix(buffer, starts, np.arange(steps))


def _dense(product: Product, side: Side) -> Matrix:
    groups = (product.batches, side.own, product.steps)
    buffer = side.stored([loop for group in groups for loop in group])
    return _in_rows(buffer, *map(product.count, groups))


# Zeros that a mask leaves, as in the groups of a ragged product.


def _is_masked(side: Side) -> bool:
    op = only_op(side.value)
    if op is None or not isinstance(op[0], arith.Select):
        return False
    return any(map(is_zero, op[1][1:]))


def _with_flags(product: Product, side: Side) -> Matrix:
    """Stores the operand, and for each row and block of steps whether it has more than zeros."""
    outer, steps = [*product.batches, *side.own], product.count(product.steps)
    inner = product.extents[product.steps[-1]]
    block = next(n for n in range(min(inner, _MASKED_BLOCK), 0, -1) if inner % n == 0)
    e = Emitter(product.schedule)
    if block < 2 * e.code.lanes:
        return _viewed(product, side)
    shape = [*product.shape(outer), steps // block]
    type, flag_type = product.element.with_shape([*shape, block]), i8.with_shape(shape)
    buffer, flags = Buffer.of(type), Buffer.of(flag_type)
    with loops(e.code, shape, Walk.SCALAR, True) as task:
        *row, number = task.position
        seen = Variable.of((false := e.code.constant(0, "i1")).spread())
        with loops(e.code, [block], Walk.ROWS) as point:
            counters = product.at(product.steps[:-1], number // (inner // block))
            counters[product.steps[-1]] = number % (inner // block) * block + point.position[0]
            x = side.read(e, counters | dict(zip(outer, row, strict=True)))
            e.store(
                x, buffer, type, flatten((*task.position, *point.position), type.shape), point.mask
            )
            seen.set(seen.get() | (~x.equals(0) & point.mask if point.mask else ~x.equals(0)))
        flag = e.code.reduced("or", seen.get(), false).cast("zext", "i8")
        e.store(flag, flags, flag_type, flatten(task.position, shape), None)
    product.schedule.add(e, task.pieces)
    matrix = _in_rows(buffer, product.count(product.batches), product.count(side.own), steps)
    return matrix._replace(flags=flags, block=block)


# Narrow integers, of which the processor multiplies several steps at once.


def _depth(product: Product) -> int:
    """How many steps go into a word of 32 bits."""
    if product.element is not i32:
        return 1
    bits = max(map(_signed_bits, product.sides))
    return next((n for n in processor().dot_depths if n * bits <= 32), 1)


def _signed_bits(side: Side) -> int:
    """How many bits its elements need. Those that the result wraps off do not count."""
    casts = side.casts or [op for op, _ in filter(None, [only_op(side.value)])]
    match casts:
        case [arith.ExtSI() | arith.ExtUI() as cast]:
            return cast.operands[0].type.width + isinstance(cast, arith.ExtUI)
    return (side.casts[-1] if side.casts else side.value).type.width


def _in_words(product: Product, side: Side, depth: int, flips_sign: bool = False) -> Matrix:
    """Stores the operand in words. They run along whichever way it lies in memory."""
    steps, bits = product.count(product.steps), 32 // depth
    words, batches, rows = ceil_div(steps, depth), product.batches, side.own

    def item(e: Emitter, counters: Counters, step: Index) -> Reg:
        x = side.read(e, {**counters, **product.at(product.steps, step)})
        inside = within(e.code, step, steps)
        x = (inside.choose(x, 0) if inside else x).cast("trunc", f"i{bits}")
        return e.code.binary("xor", x, 1 << bits - 1) if flips_sign else x

    def along_steps(e: Emitter, at: Position) -> Reg:
        return item(e, dict(zip((*batches, *rows), at, strict=False)), at[-1])

    def along_rows(e: Emitter, at: Position) -> Reg:
        counters = dict(zip((*batches, *rows), at[1:], strict=True))
        items = [item(e, counters, at[0] * depth + n).cast("zext", "i32") for n in range(depth)]
        return sum([x << n * bits for n, x in enumerate(items[1:], 1)], items[0])

    shape, counts = product.shape([*batches, *rows]), (product.count(batches), product.count(rows))
    if side.strides.get(rows[-1]) != 1:
        type = IntType(bits).with_shape([*shape, words * depth])
        return _in_rows(product.schedule.fill(type, along_steps), *counts, words)
    buffer = product.schedule.fill(i32.with_shape([words, *shape]), along_rows)
    starts = np.arange(counts[0] * counts[1]).reshape(counts)
    return Matrix(buffer, starts, np.arange(words) * starts.size)
