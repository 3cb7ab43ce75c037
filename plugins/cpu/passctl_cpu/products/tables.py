"""Cuts a matrix product into tasks, and makes the tables that the routines read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from passctl import Array
from passctl_cpu.codegen.loops import TASKS_PER_THREAD
from passctl_cpu.codegen.stages import Buffer, Stage
from passctl_cpu.llvm.code import BITS
from passctl_cpu.llvm.jit import processor, routine
from passctl_cpu.llvm.memory import LINE_BITS
from passctl_cpu.products.routines import (
    BLOCK_STEPS,
    PACE_BITS,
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


class Factor(NamedTuple):
    """An operand. Its element for a batch, a row or column, and a step is `starts + steps` in."""

    buffer: Buffer
    starts: Array
    """Indexed by batch, then by row or column."""
    steps: Array


def _ceil(count: int, unit: int) -> int:
    return -(-count // unit)


def _padded(table: Array, unit: int) -> Array:
    """Repeats the last column, up to a multiple of `unit`."""
    count = table.shape[1]
    return table[:, np.minimum(np.arange(_ceil(count, unit) * unit), count - 1)]


def _best_tile(rows: int, columns: int, lanes: int) -> Tile:
    def cycles(tile: Tile) -> float:
        products, loads = tile.rows * tile.vectors, tile.rows + tile.vectors + 3
        tiles = _ceil(rows, tile.rows) * _ceil(columns, tile.vectors * lanes)
        return tiles * (max(products, loads) + 2)

    return min(_TILES[processor().registers], key=cycles)


def layout_of(right: Factor, lanes: int) -> str:
    """Along which axis each vector's worth of elements lies side by side."""
    for layout, table in (("columns", right.starts), ("steps", right.steps[None])):
        gaps = np.diff(table) != 1
        gaps[:, lanes - 1 :: lanes] = False
        if not gaps.any():
            return layout
    return "anywhere"


def product_stage(
    left: Factor, right: Factor, result: Buffer, result_rows: Array, element: str, accumulates: bool
) -> Stage:
    """The result's columns lie side by side, from `result_rows`, by batch and row."""
    (batches, rows), columns, steps = left.starts.shape, right.starts.shape[1], len(left.steps)
    lanes, threads = lanes_of(element), processor().threads
    tile = _best_tile(rows, columns, lanes)
    width = tile.vectors * lanes
    left_rows, right_columns = _padded(left.starts, tile.rows), _padded(right.starts, width)
    block_steps = _ceil(_ceil(steps, _ceil(steps, BLOCK_STEPS)), lanes) * lanes

    panels, tiles = _ceil(columns, width), _ceil(rows, tile.rows)
    bands = _ceil(TASKS_PER_THREAD * threads, batches * panels)
    bands = max(min(bands, rows // _MIN_ROWS), _ceil(rows, _MAX_ROWS))
    batch, band, panel = np.indices((batches, bands, panels)).reshape(3, -1)
    first_column = (batch * panels + panel) * width
    tasks = Tasks(
        first_row=(batch * tiles + band * tiles // bands) * tile.rows,
        end_row=(batch * tiles + (band + 1) * tiles // bands) * tile.rows,
        first_column=first_column,
        columns=np.minimum(width, columns - panel * width),
        result_column=panel * width,
        next_panel=np.roll(right_columns.ravel()[first_column], -threads),
    )

    layout = layout_of(right, lanes)
    lines = _lines(right, layout, width, block_steps, LINE_BITS // BITS[element])
    pace = ((len(lines) - 1) << PACE_BITS) // (_ceil(tiles, bands) * min(steps, block_steps))
    settings = Settings(routine(write_pack, element, layout), steps, block_steps, pace, accumulates)
    tables = (
        settings, np.stack(tasks, axis=1), left_rows, left.steps, right_columns, right.steps,
        _padded(result_rows, tile.rows), lines,
    )  # fmt: skip
    buffers = [Buffer.holding(np.asarray(table, np.int64)) for table in tables]
    multiply = routine(write_multiply, element, tile)
    is_large = batches * rows * columns * steps > _SHARED_WORK and len(batch) > 1
    return Stage(
        multiply, len(batch), [left.buffer, right.buffer, result, *buffers], shares=is_large
    )


def _lines(right: Factor, layout: str, width: int, block_steps: int, line: int) -> Array:
    """An offset in each cache line of a block, from its first element. They are only hints."""
    columns, steps = right.starts[0, :width], right.steps[:block_steps]
    columns, steps = columns - columns[0], steps - steps[0]
    across, along = (columns, steps) if layout == "steps" else (steps, columns)
    lines: Array = (across[:, None] + np.append(along[::line], along[-1])).ravel()
    return lines
