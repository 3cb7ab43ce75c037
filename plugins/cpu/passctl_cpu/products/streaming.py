"""Products with few rows, as in decoding. They are bound by memory.

Each element of the large operand is read once, in the order in which it lies there. Whatever
slices, converts or scales it happens in registers.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from passctl import ceil_div
from passctl_cpu.codegen.access import ELEMENTS_AHEAD, read, write
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, Lane, Symbol, flatten
from passctl_cpu.codegen.loops import TASKS_PER_THREAD, Walk, loops
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.memory import Variable
from passctl_cpu.llvm.registers import Reg, multiply_add
from passctl_cpu.products.product import Product, Read, Side

_MIN_LANES = 8
_MAX_STEPS = 1024
"""How many terms a partial sum takes in each lane. This bounds its error."""
_MIN_STEPS = 32
_CACHED_SUMS = 4096
"""How many partial sums a task keeps in the first-level cache."""
_WAITING = 4
"""Instructions that one which waits for memory is worth."""


def add_streamed(product: Product, small: Side, large: Side) -> bool:
    """Adds the stage, unless no loop of the large operand suits the lanes of a vector."""
    strides = large.strides
    along = min(strides, key=strides.__getitem__, default=None)
    if along is None or strides[along] > 1 or product.extents[along] < _MIN_LANES:
        return False
    product.order_steps(large)
    is_summed = along in product.steps
    is_too_long = product.count(product.steps) > _MAX_STEPS * processor().lanes
    if along in product.batches or (is_summed and is_too_long):
        return False
    x: Read = small.read
    if small.is_computed or (is_summed and small.strides.get(along) != 1):
        x = small.copied([*product.batches, *small.own, *product.steps])
    if is_summed:
        _add_dot_products(product, x, small.own, large)
    else:
        _add_scaled_rows(product, x, small.own, large, along)
    return True


def _add_scaled_rows(product: Product, x: Read, rows: list[int], large: Side, along: int) -> None:
    """The lanes run along the result. A task adds up a stretch of the steps, a few at a time."""
    host, steps, row_count = processor(), product.count(product.steps), product.count(rows)
    extent = product.extents[along]
    panels = [n for n in (*product.batches, *large.own) if n != along]
    is_long = extent >= 4 * host.lanes and product.element.width < 64
    e = Emitter(product.schedule, width=2 if is_long else 1)
    code, element = e.code, register_type(product.element)
    group = next(n for n in (8, 4, 3, 2, 1) if steps % n == 0 and 4 * n <= host.registers)
    vectors = ceil_div(extent, code.lanes)
    blocks = min(vectors, ceil_div(extent * row_count, _CACHED_SUMS))
    wanted = ceil_div(TASKS_PER_THREAD * host.threads, product.count(panels) * blocks)
    parts = max(min(wanted, steps // (_MIN_STEPS * row_count)), ceil_div(steps, _MAX_STEPS))
    blocks = min(vectors, blocks * ceil_div(wanted, parts))

    order = [*panels, *rows, along]
    type = product.element.with_shape([parts, *product.shape(order[:-1]), vectors * code.lanes])
    sums = e.pointer(buffer := Buffer.of(type))
    with loops(code, [product.count(panels), parts, blocks], Walk.SCALAR, True) as task:
        panel, part, block = task.position
        with (
            _share(e, steps // group, part, parts) as (step, is_first),
            _share(e, vectors, block, blocks) as (vector, _),
        ):
            ahead = ceil_div(ELEMENTS_AHEAD * blocks, group * extent)
            e.streams = dict.fromkeys(step.terms, ahead)
            lane = Lane(code.sequence(list(range(code.lanes)), "i32"), 0, code.lanes - 1, extent)
            at = product.at(panels, panel) | {along: vector * code.lanes + Index.of(lane)}
            terms = [at | product.at(product.steps, step * group + n) for n in range(group)]
            weights = [large.read(e, term) for term in terms]
            e.streams = {}
            with loops(code, product.shape(rows), Walk.SCALAR) as point:
                row = dict(zip(rows, point.position, strict=True))
                total = x(e, terms[0] | row) * weights[0]
                for term, weight in zip(terms[1:], weights[1:], strict=True):
                    total = multiply_add(x(e, term | row), weight, total)
                offset = flatten([part, *[(at | row)[loop] for loop in order]], type.shape)
                old = read(code.renamed(sums, code.scope), type, offset)
                total += is_first.choose(code.constant(0, element), old)
                write(total, sums, type, offset, None)
    product.schedule.add(e, task.pieces, weight=_WAITING)
    product.finish(buffer, type, order)


@contextmanager
def _share(e: Emitter, count: int, part: Index, parts: int) -> Iterator[tuple[Index, Reg]]:
    """A loop over one of some equal parts of a range. It also says which round is its first."""
    start, stop = [(end * count // parts).emit(e.code) for end in (part, part + 1)]
    with e.code.loop(start, stop, trips=ceil_div(count, parts)) as counter:
        yield Index.of(Symbol(counter, 0, count - 1)), counter.equals(start)


def _add_dot_products(product: Product, x: Read, rows: list[int], large: Side) -> None:
    """The lanes run along the steps. A tile of the result is summed in registers."""
    e = Emitter(product.schedule)
    columns = sorted(large.own, key=lambda n: -large.strides.get(n, 0))
    code, zero = e.code, e.code.constant(0, register_type(product.element))
    row_count, column_count = product.count(rows), product.count(columns)
    row_tiles = ceil_div(row_count, processor().registers // 8)
    height, width = ceil_div(row_count, row_tiles), min(4, column_count)
    tiles = [product.count(product.batches), ceil_div(column_count, width)]

    order = [*product.batches, *rows, *columns]
    type = product.element.with_shape([1, *product.shape(order)])
    buffer = Buffer.of(type)
    with (
        loops(code, tiles, Walk.SCALAR, True) as task,
        loops(code, [row_tiles], Walk.SCALAR) as band,
    ):
        batch, tile = product.at(product.batches, task.position[0]), task.position[1]
        across = [product.at(columns, n) for n in _tile(e, tile, width, column_count)]
        down = [batch | product.at(rows, n) for n in _tile(e, band.position[0], height, row_count)]
        totals = [[Variable.of(zero.spread()) for _ in across] for _ in down]
        with loops(code, product.shape(product.steps), Walk.ROWS) as point:
            step = dict(zip(product.steps, point.position, strict=True))
            ahead = ceil_div(ELEMENTS_AHEAD, width * product.count(product.steps))
            e.streams = dict.fromkeys(tile.terms, ahead)
            weights = [large.read(e, batch | column | step) for column in across]
            e.streams = {}
            for row, line in zip(down, totals, strict=True):
                for weight, total in zip(weights, line, strict=True):
                    new = multiply_add(x(e, row | step), weight, old := total.get())
                    total.set(point.mask.choose(new, old) if point.mask else new)
        for row, line in zip(down, totals, strict=True):
            for column, total in zip(across, line, strict=True):
                offset = product.flat(order, row | column)
                e.store(code.reduced("add", total.get(), zero), buffer, type, offset, None)
    product.schedule.add(e, task.pieces, weight=_WAITING)
    product.finish(buffer, type, order)


def _tile(e: Emitter, tile: Index, size: int, count: int) -> list[Index]:
    """The last tile is moved back to end with the range, and repeats some of the one before."""
    start = tile * size
    if count % size:
        start = e.symbol(
            e.code.intrinsic("smin", start.emit(e.code), count - size), 0, count - size
        )
    return [start + n for n in range(size)]
