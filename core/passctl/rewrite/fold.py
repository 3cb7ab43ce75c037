"""Constant folding, by running an op's evaluator rule."""

from __future__ import annotations

from passctl.errors import Error
from passctl.ir.builder import Builder
from passctl.ir.dense import Dense
from passctl.ir.dialect import CONSTANT, ELEMENTWISE, UNFOLDABLE
from passctl.ir.nodes import Op, Value
from passctl.rewrite.rules import Rule

MAX_FOLDED_ELEMENTS = 1 << 16
"""No fold reads or writes a constant with more elements, unless it is a splat."""


def fold(op: Op, b: Builder) -> list[Value] | None:
    if not op.sig.pure or op.has_trait(CONSTANT) or op.has_trait(UNFOLDABLE):
        return None
    literals = [literal for value in op.operands if (literal := value.literal) is not None]
    if len(literals) < len(op.operands) or not all(type.static for type in op.types):
        return None
    if op.regions and (not op.is_pure() or op.captures()):
        return None
    uniform = op.has_trait(ELEMENTWISE) and all(x.splat is not None for x in literals)
    types = (*op.sig.operand_types, *op.types)
    if not uniform and any(type.size > MAX_FOLDED_ELEMENTS for type in types):
        return None
    folded = _evaluate(op, literals, uniform)
    if folded is None:
        return None
    make = type(op).dialect.make_constant
    constants = [c for x, type in zip(folded, op.types, strict=True) if (c := make(x, type))]
    return list(constants) if len(constants) == len(folded) else None


def _evaluate(op: Op, literals: list[Dense], uniform: bool) -> list[Dense] | None:
    from passctl.evaluation.arrays import to_array, to_dense
    from passctl.evaluation.evaluator import Evaluator

    try:
        arrays = [to_array(x.reshaped(x.type.with_shape(())) if uniform else x) for x in literals]
        results = Evaluator().op(op, *arrays)
        return [to_dense(array, type) for array, type in zip(results, op.types, strict=True)]
    except Error:
        return None  # The op fails, or cannot be evaluated, at run time too.


FOLD = Rule(fold, "fold", "core")
