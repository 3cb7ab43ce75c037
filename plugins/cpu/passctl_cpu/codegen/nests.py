"""A stage that is one loop nest: it visits a shape, and stores an element of each target."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from passctl import Type, Value, dtype_of
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, Position, flatten
from passctl_cpu.codegen.loops import TASKS_PER_THREAD, Point, Walk, last_extent, loops
from passctl_cpu.codegen.numbers import widen, write
from passctl_cpu.codegen.stages import Buffer, Stage
from passctl_cpu.codegen.views import in_whole, reshaped
from passctl_cpu.llvm.jit import processor
from passctl_std.ops import tensor

if TYPE_CHECKING:
    from passctl_cpu.codegen.kernel import Kernel

_TASK_COST = 20_000
"""Instructions below which a task is not worth handing to another thread."""
_TRIAL_COST = 2_000
"""Instructions below which a nest is not worth writing a second time."""


class Target(NamedTuple):
    """A value, and where it goes."""

    value: Value
    buffer: Buffer
    type: Type | None = None
    """That of the buffer, if it is larger than the value or has wider floats."""
    place: Callable[[Emitter, Position], Position] | None = None
    """Where a position of the value lies in a larger buffer."""


def window_target(op: tensor.InsertSlice, buffer: Buffer) -> Target:
    return Target(op.source, buffer, op.type, lambda e, at: in_whole(op, op.source, at, e.index))


def default_walk(kernel: Kernel) -> Walk:
    return Walk.ROWS if kernel.vectorizes else Walk.SCALAR


def write_targets(
    e: Emitter, targets: Sequence[Target], shape: Sequence[int], point: Point
) -> list[Index]:
    """Gives the offsets written. All loads come first, so that an output may replace an input."""
    positions = [reshaped(point.position, shape, target.value.type.shape) for target in targets]
    elements = [e.element(t.value, at) for t, at in zip(targets, positions, strict=True)]
    offsets = []
    for (value, buffer, type, place), at, x in zip(targets, positions, elements, strict=True):
        type = type or value.type
        if type.element is not value.type.element:
            x = widen(x, value.type)
            x = x.cast("fpext", "double") if type.width == 64 else x
        offsets.append(flatten(place(e, at) if place else at, type.shape))
        write(x, e.pointer(buffer), type, offsets[-1], point.mask)
    return offsets


def nest(kernel: Kernel, targets: Sequence[Target]) -> Stage:
    """The stage for targets of one size. If lanes along rows do badly, other walks are tried."""
    shapes = [target.value.type.shape for target in targets]
    shape = max(shapes, key=lambda shape: len(shape) - shape.count(1))
    first, stage = _attempt(kernel, targets, shape, default_walk(kernel))
    attempts, code = [(first, stage)], first.code
    if kernel.vectorizes and code.cost > _TRIAL_COST:
        row = last_extent(shape)
        if row < math.prod(shape) and 4 * (-row % code.lanes) > row:
            attempts.append(_attempt(kernel, targets, shape, Walk.FLAT))
        if code.gathers:
            attempts.append(_attempt(kernel, targets, shape, Walk.SCALAR))
    return min(attempts, key=lambda attempt: attempt[0].code.cost)[1]


def _attempt(
    kernel: Kernel, targets: Sequence[Target], shape: Sequence[int], walk: Walk
) -> tuple[Emitter, Stage]:
    e = Emitter(kernel, {target.value for target in targets})
    with loops(e.code, shape, walk, split=True) as point:
        offsets = write_targets(e, targets, shape, point)
    threads = processor().threads
    tasks = min(point.pieces, TASKS_PER_THREAD * threads, e.code.cost // _TASK_COST)
    tasks = max(1, tasks - tasks % threads if tasks > threads else tasks)
    in_place = {
        target.buffer: _replaceable(e, target, offset)
        for target, offset in zip(targets, offsets, strict=True)
        if target.type is None
    }
    return e, Stage(e.code, tasks, list(e.pointers), in_place)


def _replaceable(e: Emitter, target: Target, offset: Index) -> list[Buffer]:
    """The buffers that are read only where the target is written."""
    spot = {(offset, dtype_of(target.value.type).itemsize)}
    return [b for b, spots in e.reads.items() if spots == spot and b.bytes == target.buffer.bytes]
