"""Evaluates an op that has no rule of its own by running its decomposition."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from passctl import (
    ELEMENTWISE,
    Array,
    Block,
    Builder,
    ConcreteShapes,
    Error,
    Evaluator,
    Op,
    Region,
    Rule,
    Signature,
    Value,
    create,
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
    if not _rules(type(op)):
        raise Error("no plugin has a rule to evaluate it")
    shapes: list[Any] = [x.shape for x in inputs]
    if op.has_trait(ELEMENTWISE):  # Its formula for scalars serves for arrays of any shape.
        shapes = [()] * (len(inputs) + len(op.types))
    else:
        shapes += ConcreteShapes(op, inputs).checked()
    listed = zip((*op.sig.operand_types, *op.types), shapes, strict=True)
    types = tuple([type if shape is None else type.with_shape(shape) for type, shape in listed])
    sig = op.sig.replace(operand_types=types[: len(inputs)], result_types=types[len(inputs) :])
    # The ops of a formula are no part of the module, so nobody is told of them.
    observe, run.observe = run.observe, None
    try:
        results = run.region(_formula(sig), *inputs)
    finally:
        run.observe = observe
    return results[0] if type(op).result_count == 1 else results


def _rules(kind: type[Op]) -> tuple[Rule, ...]:
    from passctl_mhlo.decompose.table import decomposition  # Most folding does without these.

    return decomposition.rules(kind)


@lru_cache(maxsize=256)
def _formula(sig: Signature) -> Region:
    """A region that computes what an op of this signature does, in simpler ops."""
    region = Region(block := Block(sig.operand_types))
    op = block.insert(create(sig, block.arguments))
    b = Builder.before(op)
    for rule in _rules(sig.cls):
        found = rule.function(op, b)
        if found is not None:
            values = found.results if isinstance(found, Op) else found
            Builder(block).emit(Return([values] if isinstance(values, Value) else values))
            op.erase()
            return region
    raise Error("no plugin has a rule to evaluate it on operands of these types")
