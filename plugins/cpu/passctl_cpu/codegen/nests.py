"""A stage that is one loop nest: it visits a shape, and stores an element of each target."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from passctl import Type, Value, dtype_of
from passctl_cpu.codegen.emitter import Element, Emitter
from passctl_cpu.codegen.indices import Index, Lane, Position, flatten
from passctl_cpu.codegen.loops import TASKS_PER_THREAD, Point, Walk, last_extent, loops, tiled_loops
from passctl_cpu.codegen.stages import Buffer, Stage
from passctl_cpu.codegen.views import in_whole, reshaped
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import processor
from passctl_std.ops import tensor

if TYPE_CHECKING:
    from passctl_cpu.codegen.schedule import Schedule

_FEW = 4
_TASK_COST = 20_000
"""Instructions below which a task is not worth handing to another thread."""
_TRIAL_COST = 2_000
"""Instructions below which a nest is not worth writing a second time."""
_WIDE_COST = 100_000
"""Instructions from which sums of columns are worth the longer code of wide vectors."""
_TILED_SIZE = 200_000
"""Elements from which a transpose is worth the longer code of tiles."""


class Target(NamedTuple):
    """A tensor of some `type`, and where it goes."""

    buffer: Buffer
    type: Type
    element: Element
    value: Value | None = None
    place: Callable[[Emitter, Position], Index] | None = None
    """The offset of each position, if the buffer is larger than the tensor."""

    @staticmethod
    def of(value: Value, buffer: Buffer) -> Target:
        return Target(buffer, value.type, lambda e, at: e.element(value, at), value)

    @staticmethod
    def window(op: tensor.InsertSlice, buffer: Buffer) -> Target:
        def place(e: Emitter, at: Position) -> Index:
            return flatten(in_whole(op, op.source, at, e.index), op.type.shape)

        return Target.of(op.source, buffer)._replace(place=place)


def walk_for(schedule: Schedule, types: Sequence[Type]) -> Walk:
    """A few numbers are better off in registers of their own, and so are very wide ones."""
    is_awkward = any([type.size <= _FEW or type.width > 64 for type in types])
    return Walk.ROWS if schedule.vectorizes and not is_awkward else Walk.SCALAR


def task_count(work: int, pieces: int) -> int:
    """Into how many tasks to split so many instructions."""
    threads = processor().threads
    tasks = min(pieces, TASKS_PER_THREAD * threads, work // _TASK_COST)
    return max(1, tasks - tasks % threads if tasks > threads else tasks)


def _write_targets(
    e: Emitter, targets: Sequence[Target], shape: Sequence[int], point: Point
) -> list[Index]:
    """Gives the offsets written. All loads come first, so that an output may replace an input."""
    positions = [reshaped(point.position, shape, target.type.shape) for target in targets]
    elements = [target.element(e, at) for target, at in zip(targets, positions, strict=True)]
    offsets = []
    for (buffer, type, _, _, place), at, x in zip(targets, positions, elements, strict=True):
        offsets.append(place(e, at) if place else flatten(at, type.shape))
        e.store(x, buffer, type, offsets[-1], point.mask)
    return offsets


class _Attempt(NamedTuple):
    emitter: Emitter
    point: Point
    stage: Stage


def nest(schedule: Schedule, targets: Sequence[Target]) -> Stage:
    """The stage for targets of one size."""
    best = _best_attempt(schedule, targets)
    schedule.written.update(best.emitter.copies.keys())
    return best.stage


def _best_attempt(schedule: Schedule, targets: Sequence[Target]) -> _Attempt:
    """If lanes along rows do badly, other loops are tried."""
    shapes = [target.type.shape for target in targets]
    shape = max(shapes, key=lambda shape: len(shape) - shape.count(1))

    def attempt(walk: Walk, width: int = 1) -> _Attempt:
        return _attempt(
            schedule, targets, shape, lambda code: loops(code, shape, walk, True), width
        )

    walk = walk_for(schedule, [target.type for target in targets])
    first = attempt(walk)
    attempts, code, row = [first], first.emitter.code, last_extent(shape)
    if walk is Walk.SCALAR or code.cost < _TRIAL_COST:
        return first
    if row < math.prod(shape) and 4 * (-row % code.lanes) > row:
        attempts.append(attempt(Walk.FLAT))
    if code.gathers:
        if math.prod(shape) > _TILED_SIZE and (axis := _transposed_axis(first)) is not None:
            return _attempt(schedule, targets, shape, lambda x: tiled_loops(x, shape, axis))
        attempts.append(attempt(Walk.SCALAR))
    elif first.emitter.sums_columns and code.cost > _WIDE_COST:
        # Longer vectors read more of each row before they leave its page.
        fitting = [n for n in (8, 4, 2) if n * code.lanes * processor().threads <= row]
        attempts += [attempt(Walk.ROWS, width) for width in fitting[:1]]
    return min(attempts, key=lambda each: each.emitter.code.cost)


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
    schedule: Schedule,
    targets: Sequence[Target],
    shape: Sequence[int],
    visit: Callable[[Code], AbstractContextManager[Point]],
    width: int = 1,
) -> _Attempt:
    e = Emitter(schedule, {target.value for target in targets if target.value}, width)
    with visit(e.code) as point:
        offsets = _write_targets(e, targets, shape, point)
    tasks = task_count(e.code.cost * width, point.pieces)
    in_place = {
        target.buffer: _replaceable(e, target, offset)
        for target, offset in zip(targets, offsets, strict=True)
        if target.place is None
    }
    return _Attempt(e, point, Stage(e.code, tasks, list(e.pointers), in_place))


def _replaceable(e: Emitter, target: Target, offset: Index) -> list[Buffer]:
    """The buffers that are read only where the target is written."""
    spot = {(offset, dtype_of(target.type).itemsize)}
    return [b for b, spots in e.reads.items() if spots == spot and b.bytes == target.buffer.bytes]
