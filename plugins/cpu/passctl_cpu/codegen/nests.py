"""A stage that is one loop nest: it visits a shape, and stores an element of each target."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from passctl import Type, Value, dtype_of
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, Lane, Position, flatten
from passctl_cpu.codegen.loops import TASKS_PER_THREAD, Point, Walk, last_extent, loops, tiled_loops
from passctl_cpu.codegen.numbers import widen, write
from passctl_cpu.codegen.stages import Buffer, Stage
from passctl_cpu.codegen.views import in_whole, reshaped
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import processor
from passctl_std.ops import tensor

if TYPE_CHECKING:
    from passctl_cpu.codegen.kernel import Kernel

_TASK_COST = 20_000
"""Instructions below which a task is not worth handing to another thread."""
_TRIAL_COST = 2_000
"""Instructions below which a nest is not worth writing a second time."""
_WIDE_COST = 100_000
"""Instructions from which sums of columns are worth the longer code of wide vectors."""
_TILED_SIZE = 200_000
"""Elements from which a transpose is worth the longer code of tiles."""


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


class _Attempt(NamedTuple):
    emitter: Emitter
    point: Point
    stage: Stage


def nest(kernel: Kernel, targets: Sequence[Target]) -> Stage:
    """The stage for targets of one size. If lanes along rows do badly, other loops are tried."""
    shapes = [target.value.type.shape for target in targets]
    shape = max(shapes, key=lambda shape: len(shape) - shape.count(1))

    def attempt(walk: Walk, width: int = 1) -> _Attempt:
        return _attempt(kernel, targets, shape, lambda code: loops(code, shape, walk, True), width)

    first = attempt(default_walk(kernel))
    attempts, code, row = [first], first.emitter.code, last_extent(shape)
    if not kernel.vectorizes or code.cost < _TRIAL_COST:
        return first.stage
    if row < math.prod(shape) and 4 * (-row % code.lanes) > row:
        attempts.append(attempt(Walk.FLAT))
    if code.gathers:
        if math.prod(shape) > _TILED_SIZE and (axis := _transposed_axis(first)) is not None:
            return _attempt(kernel, targets, shape, lambda x: tiled_loops(x, shape, axis)).stage
        attempts.append(attempt(Walk.SCALAR))
    elif first.emitter.sums_columns and code.cost > _WIDE_COST:
        # Longer vectors read more of each row before they leave its page.
        fitting = [n for n in (8, 4, 2) if n * code.lanes * processor().threads <= row]
        attempts += [attempt(Walk.ROWS, width) for width in fitting[:1]]
    return min(attempts, key=lambda each: each.emitter.code.cost).stage


def _transposed_axis(attempt: _Attempt) -> int | None:
    """The axis along which some buffer lies side by side, if that is not the last."""
    offsets = [offset for spots in attempt.emitter.reads.values() for offset, _ in spots]
    for offset in offsets:
        if any([isinstance(atom, Lane) and step > 4 for atom, step in offset.terms.items()]):
            for axis, index in enumerate(attempt.point.position):
                if not index.varies and any([offset.terms.get(atom) == 1 for atom in index.terms]):
                    return axis
    return None


def _attempt(
    kernel: Kernel,
    targets: Sequence[Target],
    shape: Sequence[int],
    visit: Callable[[Code], AbstractContextManager[Point]],
    width: int = 1,
) -> _Attempt:
    e = Emitter(kernel, {target.value for target in targets}, width)
    with visit(e.code) as point:
        offsets = write_targets(e, targets, shape, point)
    threads = processor().threads
    tasks = min(point.pieces, TASKS_PER_THREAD * threads, e.code.cost * width // _TASK_COST)
    tasks = max(1, tasks - tasks % threads if tasks > threads else tasks)
    in_place = {
        target.buffer: _replaceable(e, target, offset)
        for target, offset in zip(targets, offsets, strict=True)
        if target.type is None
    }
    return _Attempt(e, point, Stage(e.code, tasks, list(e.pointers), in_place, tasks > 1))


def _replaceable(e: Emitter, target: Target, offset: Index) -> list[Buffer]:
    """The buffers that are read only where the target is written."""
    spot = {(offset, dtype_of(target.value.type).itemsize)}
    return [b for b, spots in e.reads.items() if spots == spot and b.bytes == target.buffer.bytes]
