"""Evaluator rules for branches, loops, tuples and tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import Array, Error, Evaluator, Op, lookup, reference, returns_views
from passctl_mhlo.ops import control_flow as ops
from passctl_mhlo.ops.scans import Scanning
from passctl_mhlo.ops.tokens import AfterAll, CreateToken


@reference
@returns_views
def if_(op: ops.If, run: Evaluator, pred: Array) -> list[Any]:
    return run.region(op.branch(pred))


@reference
@returns_views
def case(op: ops.Case, run: Evaluator, index: Array) -> list[Any]:
    return run.region(op.branch(int(index)))


@reference
@returns_views
def while_(op: ops.While, run: Evaluator, *inits: Any) -> list[Any]:
    carried, cond, body = list(inits), op.cond, op.body
    while run.region(cond, *carried)[0]:
        carried = run.consume(body, carried)
    return carried


@reference
def scan(op: Scanning, run: Evaluator, *arrays: Array) -> list[Array]:
    axis, count = op.dimension, len(op.results) - len(op.inits)
    inputs, carried = arrays[: len(op.inputs)], arrays[len(op.inputs) :]
    steps = inputs[0].shape[axis] if inputs else op.types[0].shape[axis]
    if steps < 0:
        raise Error("the number of steps follows from neither an input nor an output's type")
    order, rows = slice(None, None, -1 if op.is_reverse else 1), []
    for step in range(steps)[order]:
        found = run.region(op.body, *[np.asarray(x.take(step, axis)) for x in inputs], *carried)
        rows.append(found[:count])
        carried = tuple(found[count:])
    outputs = [np.stack(column, axis) for column in zip(*rows[order], strict=True)]
    return [*(outputs or [np.zeros(np.maximum(t.shape, 0)) for t in op.types[:count]]), *carried]


@reference
@returns_views
def optimization_barrier(op: ops.OptimizationBarrier, *inputs: Any) -> Sequence[Any]:
    return inputs


@reference
def tuple_(op: ops.Tuple, *items: Any) -> tuple[Any, ...]:
    return items


@reference
@returns_views
def get_tuple_element(op: ops.GetTupleElement, x: tuple[Any, ...]) -> Any:
    return x[op.index]


@reference
@returns_views
def composite(op: ops.Composite, run: Evaluator, *inputs: Any) -> list[Any]:
    return call_named(op, run, op.decomposition, inputs)


def call_named(op: Op, run: Evaluator, name: str, inputs: Sequence[Any]) -> list[Any]:
    function = lookup(op, name)
    if function is None:
        raise Error(f"there is no function @{name}")
    return run.call(function, *inputs)


@reference
def token(op: AfterAll | CreateToken, *tokens: Any) -> Any:
    return np.True_
