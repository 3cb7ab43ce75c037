"""Evaluator rules for `scf`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from passctl import Array, Evaluator, Op, Value, reference, returns_views
from passctl_std.evaluate.tensor import numbers, write_slice
from passctl_std.numerics import bits, from_bits, signed_bits
from passctl_std.ops import scf, tensor


def _counters(op: Op, lower: int, upper: int, step: int) -> range:
    if step <= 0 and lower < upper:
        raise op.error(f"the step must be positive, but is {step}")
    return range(lower, upper, max(step, 1))


@reference
@returns_views
def counted_loop(op: scf.For, run: Evaluator, *arrays: Array) -> list[Array]:
    read = bits if op.unsigned else signed_bits
    lower, upper, step = [int(read(bound)) for bound in arrays[:3]]
    carried = list(arrays[3:])
    for counter in _counters(op, lower, upper, step):
        carried.insert(0, from_bits(np.array(counter), arrays[0].dtype))
        carried = run.consume(op.body, carried)
    return carried


@reference
@returns_views
def while_loop(op: scf.While, run: Evaluator, *inits: Array) -> list[Array]:
    carried = run.region(op.before, *inits)
    while carried.pop(0):
        carried = run.consume(op.before, run.consume(op.after, carried))
    return carried


@reference
@returns_views
def branch(op: scf.If, run: Evaluator, condition: Array) -> list[Array]:
    taken = op.then if condition else op.otherwise
    return run.region(taken) if taken.blocks else []


@reference
@returns_views
def index_switch(op: scf.IndexSwitch, run: Evaluator, selector: Array) -> list[Array]:
    return run.region(op.branch(int(selector)))


@reference
@returns_views
def execute_region(op: scf.ExecuteRegion, run: Evaluator) -> list[Array]:
    return run.region(op.body)


def _rounds(op: scf.Parallel | scf.Forall, arrays: Sequence[Array]) -> Iterator[list[Array]]:
    """The counters of each round, in row-major order."""
    bounds = zip(*[numbers(op, arrays, items) for items in op.bounds], strict=True)
    for counters in itertools.product(*[_counters(op, *axis) for axis in bounds]):
        yield [np.array(counter) for counter in counters]


@reference
@returns_views
def parallel_loop(op: scf.Parallel, run: Evaluator, *arrays: Array) -> list[Array]:
    totals, reducers = list(arrays[len(arrays) - len(op.inits) :]), op.body.block.terminator.regions
    for counters in _rounds(op, arrays):
        rows = zip(reducers, totals, run.region(op.body, *counters), strict=True)
        totals = [run.region(reducer, total, part)[0] for reducer, total, part in rows]
    return totals


@reference
def for_all(op: scf.Forall, run: Evaluator, *arrays: Array) -> list[Array]:
    inits = arrays[len(arrays) - len(op.inits) :]
    shared: dict[Value, Array] = dict(zip(op.shared, [init.copy() for init in inits], strict=True))
    writes = op.body.block.terminator.walk(tensor.ParallelInsertSlice)
    for counters in _rounds(op, arrays):
        run.region(op.body, *counters, *inits)
        for write in writes:
            source, _, *window = map(run.value, write.operands)
            write_slice(write, source, shared[write.dest], *window)
    return list(shared.values())
