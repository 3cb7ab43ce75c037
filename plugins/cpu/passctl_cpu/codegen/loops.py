"""Loops over the positions of a shape."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from typing import NamedTuple

from passctl import ceil_div
from passctl_cpu.codegen.access import both, within
from passctl_cpu.codegen.indices import ZERO, Index, Lane, Position, Symbol, TileRow, unflatten
from passctl_cpu.codegen.stages import task_range
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.registers import Reg

TASKS_PER_THREAD = 4
"""More than one, so that a thread that starts late or is slowed holds no other up."""


class Walk(Enum):
    """What the lanes of a vector run along."""

    ROWS = auto()
    """The last axis."""
    FLAT = auto()
    """All elements, across the ends of rows."""
    SCALAR = auto()
    """Nothing: one element at a time."""


class Point(NamedTuple):
    position: Position
    mask: Reg | None
    """The lanes that are at a position of the shape, if not all are."""
    pieces: int
    """Into how many tasks the loops can be split."""


def last_extent(shape: Sequence[int]) -> int:
    return next((extent for extent in reversed(shape) if extent != 1), 1)


@contextmanager
def loops(code: Code, shape: Sequence[int], walk: Walk, split: bool = False) -> Iterator[Point]:
    """Visits a shape that is not empty. With `split`, only the part for this call's task."""
    axes = [math.prod(shape)] if walk is Walk.FLAT else shape
    extents = [extent for extent in axes if extent != 1]
    vector = walk is not Walk.SCALAR and bool(extents)
    counts = [*extents[:-1], ceil_div(extents[-1], code.lanes)] if vector else extents
    shared = _outer_loops(counts[: len(counts) - vector] or counts) if split else 0
    pieces = math.prod(counts[:shared])
    with ExitStack() as stack:
        indices = [*unflatten(_counter(stack, code, pieces, split), counts[:shared])]
        indices += [_counter(stack, code, count, False) for count in counts[shared:]]
        mask = None
        if vector:
            numbers = code.sequence(list(range(code.lanes)), "i32")
            start, whole = indices[-1] * code.lanes, shared < len(counts)
            indices[-1] = start + Index.of(
                Lane(numbers, 0, code.lanes - 1, extents[-1], start, whole)
            )
            mask = within(code, indices[-1], extents[-1])
        if walk is Walk.FLAT:
            position = unflatten(indices[0] if indices else ZERO, shape)
        else:
            position = tuple([ZERO if extent == 1 else indices.pop(0) for extent in shape])
        yield Point(position, mask, pieces)


@contextmanager
def tiled_loops(code: Code, shape: Sequence[int], axis: int) -> Iterator[Point]:
    """As split loops along rows, but each vector is followed by its neighbours along `axis`.

    Together they are a square, which can be read along `axis` and transposed in registers.
    """
    tiles = [ceil_div(n, code.lanes) if number == axis else n for number, n in enumerate(shape)]
    with loops(code, tiles, Walk.ROWS, True) as outer, ExitStack() as stack:
        position, around = list(outer.position), code.scope
        row = stack.enter_context(code.loop(0, code.lanes, trips=code.lanes))
        position[axis] *= code.lanes
        position[axis] += Index.of(TileRow(row, 0, code.lanes - 1, around))
        mask = both(outer.mask, within(code, position[axis], shape[axis]))
        yield Point(tuple(position), mask, outer.pieces)


def _outer_loops(counts: Sequence[int]) -> int:
    """How many loops to run as one, so that there are enough pieces for all tasks."""
    wanted = 2 * TASKS_PER_THREAD * processor().threads
    return next((n for n in range(len(counts)) if math.prod(counts[:n]) >= wanted), len(counts))


def _counter(stack: ExitStack, code: Code, count: int, split: bool) -> Index:
    if count == 1:
        return ZERO
    start, stop = task_range(code, count) if split else (0, count)
    return Index.of(Symbol(stack.enter_context(code.loop(start, stop, trips=count)), 0, count - 1))
