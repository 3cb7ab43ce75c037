"""Cuts a matrix product into tasks, and makes the tables that the routines read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from passctl import Array, ceil_div
from passctl_cpu.codegen.loops import TASKS_PER_THREAD
from passctl_cpu.codegen.stages import Buffer, Stage
from passctl_cpu.llvm.jit import processor, routine
from passctl_cpu.llvm.memory import LINE_BITS
from passctl_cpu.llvm.registers import BITS, FLOATS
from passctl_cpu.products.routines import (
    BLOCK_STEPS,
    BURST_STEPS,
    Arithmetic,
    Settings,
    Tasks,
    Tile,
    lanes_of,
    write_multiply,
    write_pack,
)

_TILES = {32: (Tile(6, 4), Tile(8, 3), Tile(8, 2), Tile(8, 1)), 16: (Tile(6, 2), Tile(8, 1))}
"""By the number of vector registers."""
_MIN_ROWS = 96
"""With fewer rows in a task, copying its panel is no small part of the work."""
_MAX_ROWS = 400
_SHARED_WORK = 200_000
"""Multiplications from which threads pay."""
_MAX_RUN = 384
"""The error of a running sum grows with its length."""
_MAX_BLOCKS = 8
"""How many blocks one partial sum takes. This bounds its error."""
_ZERO = Buffer.holding(np.zeros(1, np.int64))


class Matrix(NamedTuple):
    """An operand. Its element for a batch, a row or column, and a step is `starts + steps` in."""

    buffer: Buffer
    starts: Array
    """Indexed by batch, then by row or column."""
    steps: Array
    base: Buffer = _ZERO
    """Holds an offset that is added to all."""
    flags: Buffer = _ZERO
    """Holds a byte for each `block` of elements, which is 0 if they all are."""
    block: int = 0


def _padded(table: Array, unit: int) -> Array:
    """Repeats the last column, up to a multiple of `unit`."""
    count = table.shape[1]
    return table[:, np.minimum(np.arange(ceil_div(count, unit) * unit), count - 1)]


def _best_tile(rows: int, columns: int, lanes: int) -> Tile:
    def cycles(tile: Tile) -> float:
        products, loads = tile.rows * tile.vectors, tile.rows + tile.vectors + 3
        tiles = ceil_div(rows, tile.rows) * ceil_div(columns, tile.vectors * lanes)
        return tiles * (max(products, loads) + 2)

    return min(_TILES[processor().registers], key=cycles)


def _layout_of(right: Matrix, lanes: int) -> str:
    """Along which axis each vector's worth of elements lies side by side."""
    for layout, table in (("columns", right.starts), ("steps", right.steps[None])):
        gaps = np.diff(table) != 1
        gaps[:, lanes - 1 :: lanes] = False
        if not gaps.any():
            return layout
    return "anywhere"


class Plan:
    """The result is the sum of `parts` matrices, each over a stretch of the steps."""

    def __init__(self, left: Matrix, right: Matrix, arithmetic: Arithmetic) -> None:
        self._left, self._right, self._arithmetic = left, right, arithmetic
        steps, lanes = len(left.steps), lanes_of(arithmetic.element)
        even = ceil_div(ceil_div(steps, ceil_div(steps, BLOCK_STEPS)), lanes) * lanes
        self._block_steps = left.block or even
        self._blocks = ceil_div(steps, self._block_steps)
        self.parts = ceil_div(steps, _MAX_BLOCKS * BLOCK_STEPS)

    def stage(self, result: Buffer, result_rows: Array) -> Stage:
        """The result's columns lie side by side, from `result_rows`, by batch and row."""
        left, right, element = self._left, self._right, self._arithmetic.element
        rows, columns, lanes = left.starts.shape[1], right.starts.shape[1], lanes_of(element)
        tile = _best_tile(rows, columns, lanes)
        width = tile.vectors * lanes
        right_columns = _padded(right.starts, width)
        tasks = self._tasks(tile, width, right_columns)

        layout = _layout_of(right, lanes)
        lines = _lines(right, layout, width, self._block_steps, LINE_BITS // BITS[element])
        tiles = int((tasks.end_row - tasks.first_row).max()) // tile.rows
        bursts = tiles * ceil_div(min(len(left.steps), self._block_steps), BURST_STEPS)
        burst_lines = ceil_div(len(lines), bursts)
        lines = np.pad(lines, (0, bursts * burst_lines - len(lines)), "edge")
        tables = (
            Settings(self._block_steps, self._run_steps(), burst_lines),
            np.stack(tasks, axis=1), _padded(left.starts, tile.rows), left.steps,
            right_columns, right.steps, _padded(result_rows, tile.rows), lines,
        )  # fmt: skip
        buffers = [left.buffer, right.buffer, result, left.base, right.base, left.flags]
        buffers += [Buffer.holding(np.asarray(table, np.int64)) for table in tables]
        multiply = routine(write_multiply, self._arithmetic, tile, bool(left.block))
        pack = routine(write_pack, element, layout)
        is_brief = left.starts.size * columns * len(left.steps) <= _SHARED_WORK
        return Stage(multiply, len(tasks.columns), buffers, is_brief=is_brief, callees=[pack])

    def _run_steps(self) -> int:
        if self._arithmetic.element not in FLOATS:
            return self._block_steps
        runs = ceil_div(self._block_steps, _MAX_RUN)
        return ceil_div(self._block_steps, runs * BURST_STEPS) * BURST_STEPS

    def _tasks(self, tile: Tile, width: int, right_columns: Array) -> Tasks:
        (batches, rows), columns = self._left.starts.shape, self._right.starts.shape[1]
        panels, tiles = ceil_div(columns, width), ceil_div(rows, tile.rows)
        threads = processor().threads
        bands = ceil_div(TASKS_PER_THREAD * threads, self.parts * batches * panels)
        bands = max(min(bands, rows // _MIN_ROWS), ceil_div(rows, _MAX_ROWS))
        part, batch, band, panel = np.indices((self.parts, batches, bands, panels)).reshape(4, -1)
        first_column = (batch * panels + panel) * width
        ends = [n * self._blocks // self.parts * self._block_steps for n in (part, part + 1)]
        return Tasks(
            first_row=(batch * tiles + band * tiles // bands) * tile.rows,
            end_row=(batch * tiles + (band + 1) * tiles // bands) * tile.rows,
            first_step=ends[0],
            end_step=np.minimum(ends[1], len(self._left.steps)),
            first_column=first_column,
            columns=np.minimum(width, columns - panel * width),
            result_column=part * batches * rows * columns + panel * width,
            next_panel=np.roll(right_columns.ravel()[first_column], -threads),
        )


def _lines(right: Matrix, layout: str, width: int, block_steps: int, line: int) -> Array:
    """An offset in each cache line of a block, from its first element. They are only hints."""
    columns, steps = right.starts[0, :width], right.steps[:block_steps]
    columns, steps = columns - columns[0], steps - steps[0]
    across, along = (columns, steps) if layout == "steps" else (steps, columns)
    lines: Array = (across[:, None] + np.append(along[::line], along[-1])).ravel()
    return lines
