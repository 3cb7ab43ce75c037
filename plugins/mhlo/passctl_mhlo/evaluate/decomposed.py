"""Evaluates an op that has no rule of its own by running its decomposition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from passctl import (
    ELEMENTWISE,
    Array,
    Block,
    Builder,
    ConcreteShapes,
    Evaluator,
    NoRule,
    Op,
    Region,
    Rule,
    Type,
    Value,
    reference,
    returns_views,
    to_array,
)
from passctl_mhlo.ops.control_flow import Return


@reference
@returns_views
def decomposed(op: Op, run: Evaluator, *inputs: Array) -> Any:
    if op.literal is not None:
        return to_array(op.literal)
    if not _rules(op):
        raise NoRule("no plugin has a rule to evaluate it")
    shapes: list[Any] = [x.shape for x in inputs]
    if op.has_trait(ELEMENTWISE):  # Its formula for scalars serves for arrays of any shape.
        shapes = [()] * (len(inputs) + len(op.types))
    else:
        shapes += ConcreteShapes(op, inputs).checked()
    listed = zip((*op.operand_types, *op.types), shapes, strict=True)
    types = tuple([type if shape is None else type.with_shape(shape) for type, shape in listed])
    if (key := (_formula, op.signature, types)) not in run.state:
        run.state[key] = _formula(op, types[: len(inputs)], types[len(inputs) :])
    return in_place_of(op, run, lambda: run.region(run.state[key], *inputs))


def in_place_of(op: Op, run: Evaluator, compute: Callable[[], list[Array]]) -> Any:
    """What a rule for `op` returns, from ops that are no part of the module. Nobody sees those."""
    observe, run.observe = run.observe, None
    try:
        results = compute()
    finally:
        run.observe = observe
    return results[0] if type(op).result_count == 1 else results


def _rules(op: Op) -> list[Rule]:
    from passctl_mhlo.decompose.table import decomposition  # Most folding does without these.

    return decomposition.rules_for(op)


def _formula(like: Op, inputs: Sequence[Type], outputs: Sequence[Type]) -> Region:
    """A region that computes what such an op does at these types, in simpler ops."""
    region = Region(block := Block(inputs))
    op = block.insert(like.rebuild(block.arguments, outputs))
    b = Builder.before(op)
    for rule in _rules(op):
        found = rule.function(op, b)
        if found is not None:
            values = found.results if isinstance(found, Op) else found
            Builder(block).emit(Return([values] if isinstance(values, Value) else values))
            op.erase()
            return region
    raise NoRule("no plugin has a rule to evaluate it on operands of these types")
