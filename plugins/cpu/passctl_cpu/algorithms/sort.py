"""Sorts rows of keys by a bitonic network, whose every comparison runs on whole vectors."""

from __future__ import annotations

import numpy as np

from passctl import i64
from passctl_cpu.codegen.access import within
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Position
from passctl_cpu.codegen.nests import task_count
from passctl_cpu.codegen.schedule import Schedule, staged
from passctl_cpu.codegen.stages import Buffer, Stage, stage_code, task_range
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import processor, routine
from passctl_cpu.llvm.memory import Variable, advance, entry_of, load, store
from passctl_cpu.llvm.registers import Reg
from passctl_linalg import extensions

_CHUNK = 4096
"""How many keys stay in the first-level cache while all that concerns only them is done."""
_LAST_KEY = (1 << 63) - 1


def _lanes() -> int:
    return processor().lanes // 2


@staged
def sort(op: extensions.Sort, schedule: Schedule) -> None:
    *batch, length = op.type.shape
    padded = max(_lanes(), 1 << (length - 1).bit_length())
    type, chunk = i64.with_shape([*batch, padded]), min(padded, _CHUNK)

    def key(e: Emitter, at: Position) -> Reg:
        found, is_real = e.element(op.x, at), within(e.code, at[-1], length)
        return is_real.choose(found, _LAST_KEY) if is_real else found

    def add_stage(function: Code, pieces: int, rounds: int, *settings: int) -> None:
        tasks = task_count(4 * rounds * type.size // _lanes(), pieces)
        table = Buffer.holding(np.array([pieces, padded, *settings], np.int64))
        schedule.steps.append(Stage(function, tasks, [keys, table]))

    keys = schedule.fill(type, key)
    chunks, levels, near = type.size // chunk, chunk.bit_length(), routine(_write_near)
    add_stage(near, chunks, levels**2 // 2, chunk, 2, chunk)
    for level in range(levels, padded.bit_length()):
        for bit in reversed(range(levels - 1, level)):
            add_stage(routine(_write_far), type.size // (2 * _lanes()), 1, 1 << level, 1 << bit)
        add_stage(near, chunks, levels, chunk, 1 << level, 1 << level)
    schedule.derived[op] = lambda e, at: e.load(keys, type, at)


def _started(count: int) -> tuple[Reg, Reg, Reg, list[Reg]]:
    """A routine's keys, the range of the pieces for its task, and its `count` other settings."""
    code = stage_code(_lanes())
    keys, table = [entry_of(code.parameters[0], n, "ptr") for n in range(2)]
    first, end = task_range(code, entry_of(table, 0))
    return keys, first, end, [entry_of(table, 1 + n) for n in range(count)]


def _write_far() -> Code:
    """One step of merging runs of some length, between keys that lie in different chunks."""
    keys, first, end, (row, run, distance) = _started(3)
    with keys.code.loop(first, end) as pair:
        _exchange_vectors(keys, pair * keys.code.lanes, run & row - 1, distance)
    return keys.code


def _write_near() -> Code:
    """All steps within each chunk, of merging runs from a first length to a last."""
    keys, first, end, (row, chunk, first_run, last_run) = _started(4)
    code = keys.code
    with code.loop(first * chunk, end * chunk, chunk) as start:
        runs = Variable.of(first_run)
        with code.forever() as sorted:
            run = runs.get()
            distances = Variable.of(code.intrinsic("umin", run, chunk) >> 1)
            with code.forever() as merged:
                code.leave(merged, (distance := distances.get()) < code.lanes)
                with code.loop(start >> 1, start + chunk >> 1, code.lanes) as pair:
                    _exchange_vectors(keys, pair, run & row - 1, distance)
                distances.set(distance >> 1)
            with code.loop(start, start + chunk, code.lanes) as position:
                _exchange_lanes(keys, position, run, row)
            code.leave(sorted, run.equals(last_run))
            runs.set(run << 1)
    return code


def _exchange_vectors(keys: Reg, pair: Reg, descent: Reg, distance: Reg) -> None:
    """Orders two vectors. They descend where their position has the bit `descent`."""
    code, first = keys.code, pair + (pair & -distance)
    places = [advance(keys, position, "i64") for position in (first, first + distance)]
    a, b = [load(place, "i64", True, now=True) for place in places]
    ascends = (first & descent).equals(0)
    store(code.intrinsic("smin", a, b), ascends.choose(*places))
    store(code.intrinsic("smax", a, b), ascends.choose(*places[::-1]))


def _exchange_lanes(keys: Reg, position: Reg, run: Reg, row: Reg) -> None:
    """The last steps of a merge, between the lanes of one vector."""
    code, place, lanes = keys.code, advance(keys, position, "i64"), range(keys.code.lanes)
    numbers, x = code.sequence(list(lanes), "i64"), load(place, "i64", True, now=True)
    descends = ~((numbers + position) & (run & row - 1)).equals(0)
    # Keys with their bits flipped ascend where the keys descend.
    flips = descends.cast("sext", "i64")
    x = code.binary("xor", x, flips)
    for distance in [1 << bit for bit in reversed(range(code.lanes.bit_length() - 1))]:
        partner = x.shuffle(x, [lane ^ distance for lane in lanes])
        low, high = code.intrinsic("smin", x, partner), code.intrinsic("smax", x, partner)
        ordered = low.shuffle(high, [lane + code.lanes * bool(lane & distance) for lane in lanes])
        x = (run > distance).choose(ordered, x) if distance > 1 else ordered
    store(code.binary("xor", x, flips), place)
