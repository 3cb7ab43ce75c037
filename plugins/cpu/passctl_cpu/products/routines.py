"""The matrix product: routines that take every shape and layout from tables.

The element (i, k) of the left operand lies at `left_rows[i] + left_steps[k]`, and likewise on the
right. That covers transposes, batches and the windows of a convolution without copying them.

A task copies a panel of the right operand to the stack, a block at a time, and runs tiles of the
left past it. While it does, it prefetches the next block, since weights come from main memory.
"""

from __future__ import annotations

from typing import NamedTuple

from passctl import Array
from passctl_cpu.codegen.stages import stage_code
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.memory import Variable, advance, allocate, entry_of, load, prefetch, store
from passctl_cpu.llvm.registers import BITS, Reg, multiply_add, transposed

BLOCK_STEPS = 768
"""How many steps of the sum a block holds at most. It has to fit the second-level cache."""
BURST_STEPS = 16
"""After how many steps a tile prefetches some more of the next block."""


class Tile(NamedTuple):
    """The part of the result that is summed in registers."""

    rows: int
    vectors: int


class Arithmetic(NamedTuple):
    element: str
    depth: int = 1
    """How many steps an element holds. Of four bytes, those on the left have 128 added."""


class Settings(NamedTuple):
    """The table of what all tasks share."""

    block_steps: int
    run_steps: int
    """How many terms are summed in registers, before they are added to the result."""
    burst_lines: int
    """How many of the `lines` are prefetched at a time."""


class Tasks(NamedTuple):
    """The columns of the table that has a row for each task."""

    first_row: Array
    end_row: Array
    first_step: Array
    end_step: Array
    first_column: Array
    """Where the panel starts in `right_columns`."""
    columns: Array
    result_column: Array
    next_panel: Array
    """The offset in the right operand of the panel that this thread will probably take next."""


def lanes_of(element: str) -> int:
    return processor().lanes * 32 // BITS[element]


def _first_lanes(code: Code, count: Reg) -> Reg:
    return code.sequence(list(range(code.lanes)), "i32") < count.resized("i32")


def write_multiply(arithmetic: Arithmetic, tile: Tile, skips_zeros: bool) -> Code:
    """The stage. It takes the three matrices, the tables of `Plan.stage`, and a `write_pack`."""
    element = arithmetic.element
    code = stage_code(lanes_of(element))
    (
        left, right, result, left_base, right_base, flags, settings, tasks,
        left_rows, left_steps, right_columns, right_steps, result_rows, lines, pack,
    ) = [entry_of(code.parameters[0], number, "ptr") for number in range(15)]  # fmt: skip
    left = advance(left, entry_of(left_base, 0), element)
    right = advance(right, entry_of(right_base, 0), element)
    block_steps, run_steps, burst_lines = _fields(settings, Settings)
    (
        first_row, end_row, first_step, end_step, first_column, columns, result_column, next_panel
    ) = _fields(advance(tasks, code.parameters[1] * len(Tasks._fields), "i64"), Tasks)  # fmt: skip

    width, vectors = tile.vectors * code.lanes, range(tile.vectors)
    block = _Block(allocate(code, element, BLOCK_STEPS * width), arithmetic, tile)
    panel = advance(right_columns, first_column, "i64")
    masks = [_first_lanes(code, columns - v * code.lanes) for v in vectors] * tile.rows
    with code.loop(first_step, end_step, block_steps) as start:
        count = code.intrinsic("smin", block_steps, end_step - start)
        source = (right, panel, columns, advance(right_steps, start, "i64"), count)
        code.do(code.call_text_at(pack, "void", block.start, code.constant(width, "i64"), *source))
        initial = block.initial_sums(count) * tile.rows
        is_finite = block.is_finite(count) if skips_zeros else None

        is_last = (start + count).equals(end_step)
        ahead = is_last.choose(next_panel, entry_of(panel, 0))
        ahead += entry_of(right_steps, is_last.choose(first_step, start + count))
        ahead = advance(right, ahead, element)
        progress = Variable.of(code.constant(0, "i64"))
        with code.loop(first_row, end_row, tile.rows) as row:
            rows = [row + i for i in range(tile.rows)]
            sources = [advance(left, entry_of(left_rows, i), element) for i in rows]
            places = [
                advance(result, entry_of(result_rows, i) + result_column + v * code.lanes, element)
                for i in rows
                for v in vectors
            ]
            needed = count
            if is_finite:
                # Zeros add nothing, unless they meet an infinity or a NaN.
                firsts = [entry_of(left_rows, i) + start for i in rows]
                found = [entry_of(flags, code.binary("udiv", x, block_steps), "i8") for x in firsts]
                needed = (is_finite & sum(found[1:], found[0]).equals(0)).choose(0, count)
            for place in places:
                prefetch(place)
            steps = advance(left_steps, start, "i64")
            with code.loop(0, count, run_steps) as run:
                sums = list(map(Variable.of, initial))
                end = code.intrinsic("smin", run + run_steps, needed)
                with code.loop(run, end, BURST_STEPS) as burst:
                    with code.loop(done := progress.get(), done + burst_lines) as line:
                        prefetch(advance(ahead, entry_of(lines, line), element))
                    progress.set(done + burst_lines)
                    with code.loop(burst, code.intrinsic("smin", burst + BURST_STEPS, end)) as k:
                        column = [advance(x, entry_of(steps, k), element) for x in sources]
                        block.add_step(sums, column, k)
                _store_tile(sums, places, masks, start + run > first_step)
    return code


def _store_tile(sums: list[Variable], places: list[Reg], masks: list[Reg], adds: Reg) -> None:
    """All loads come first: rows that pad a tile repeat the last one, and write the same sums."""
    with adds.code.when(adds):
        for total, place, mask in zip(sums, places, masks, strict=True):
            old = total.get()
            total.set(old + load(place, old.element, True, mask, now=True))
    for total, place, mask in zip(sums, places, masks, strict=True):
        store(total.get(), place, mask)


def _fields(table: Reg, layout: type[Settings | Tasks]) -> list[Reg]:
    return [entry_of(table, number) for number in range(len(layout._fields))]


class _Block(NamedTuple):
    """The copy of some steps of a panel."""

    start: Reg
    arithmetic: Arithmetic
    tile: Tile

    def add_step(self, sums: list[Variable], column: list[Reg], step: Reg) -> None:
        """Adds the outer product of a column on the left and a row of the block."""
        row, totals = self._row(step), iter(sums)
        for address in column:
            factor = load(address, self.arithmetic.element, now=True).spread()
            for vector, total in zip(row, totals, strict=False):
                total.set(self._multiply_add(factor, vector, total.get()))
            # All loads of the column at once would leave too few registers for the sums.
            step.code.keep_order()

    def initial_sums(self, count: Reg) -> list[Reg]:
        """What makes up for the 128 that is added to each byte on the left."""
        if self.arithmetic.depth < 4:
            return [self._zeros()] * self.tile.vectors
        return [-x for x in self._times(0x80808080, count)]

    def is_finite(self, count: Reg) -> Reg:
        code, products = self.start.code, self._times(0, count)
        is_zero = sum(products[1:], products[0]).equals(0)
        return code.reduced("and", is_zero, code.constant(1, "i1"))

    def _times(self, number: int, count: Reg) -> list[Reg]:
        """The product with a row that holds one number throughout."""
        code = self.start.code
        factor = code.constant(number, self.arithmetic.element).spread()
        sums = [Variable.of(self._zeros()) for _ in range(self.tile.vectors)]
        with code.loop(0, count) as step:
            for vector, total in zip(self._row(step), sums, strict=True):
                total.set(self._multiply_add(factor, vector, total.get()))
        return [total.get() for total in sums]

    def _zeros(self) -> Reg:
        return self.start.code.constant(0, self.arithmetic.element).spread()

    def _row(self, step: Reg) -> list[Reg]:
        element, lanes, count = self.arithmetic.element, step.code.lanes, self.tile.vectors
        row = advance(self.start, step * (count * lanes), element)
        return [
            load(advance(row, v * lanes, element), element, True, now=True) for v in range(count)
        ]

    def _multiply_add(self, x: Reg, y: Reg, total: Reg) -> Reg:
        depth = self.arithmetic.depth
        return _dot(depth, x, y, total) if depth > 1 else multiply_add(x, y, total)


def _dot(depth: int, x: Reg, y: Reg, total: Reg) -> Reg:
    """Adds the products of the `depth` integers in each lane, with x86's instruction for it."""
    code, bits = total.code, 32 * total.code.lanes
    items = f"<{code.lanes * depth} x i{32 // depth}>"
    a, b = [code.pure(f"bitcast {v} to {items}", items, False, v) for v in (x, y)]
    if depth == 4:
        return code.call(f"llvm.x86.avx512.vpdpbusd.{bits}", "i32", True, total, a, b)
    name = {128: "sse2.pmadd.wd", 256: "avx2.pmadd.wd", 512: "avx512.pmaddw.d.512"}[bits]
    return total + code.call(f"llvm.x86.{name}", "i32", True, a, b)


def write_pack(element: str, layout: str) -> Code:
    """Copies a block. Its elements lie side by side along `columns` or `steps`, or `anywhere`."""
    code = Code(lanes_of(element), "ptr", "i64", "ptr", "ptr", "i64", "ptr", "i64")
    block, width, source, columns, used, steps, count = code.parameters
    stride = code.lanes if layout == "steps" else 1
    loops = [code.loop(0, count, stride), code.loop(0, width, code.lanes)]
    # The inner loop follows the source, where that helps the hardware to fetch it.
    with loops[layout == "steps"] as outer, loops[layout != "steps"] as inner:
        k, j = (inner, outer) if layout == "steps" else (outer, inner)
        start = advance(source, entry_of(steps, k), element)
        if layout == "steps":
            lines = [advance(start, entry_of(columns, j + i), element) for i in range(code.lanes)]
            rows = transposed(
                [load(x, element, True, _first_lanes(code, count - k)) for x in lines]
            )
        else:
            offsets = load(advance(columns, j, "i64"), "i64", vector=layout == "anywhere")
            rows = [
                load(advance(start, offsets, element), element, True, _first_lanes(code, used - j))
            ]
        for i, row in enumerate(rows):
            store(row, advance(block, (k + i) * width + j, element))
    return code
