"""Evaluator rules for `scf`."""

from __future__ import annotations

import numpy as np

from passctl import Array, Evaluator, reference, returns_views
from passctl_std.numerics import bits, from_bits, signed_bits
from passctl_std.ops import scf


@reference
@returns_views
def counted_loop(op: scf.For, run: Evaluator, *arrays: Array) -> list[Array]:
    read = bits if op.unsigned else signed_bits
    lower, upper, step = [int(read(bound)) for bound in arrays[:3]]
    carried = list(arrays[3:])
    if lower >= upper:
        return carried
    if step <= 0:
        raise op.error(f"the step must be positive, but is {step}")
    for counter in range(lower, upper, step):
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
