"""Deciding constraints and JAX's shape assertions at compile time."""

from __future__ import annotations

from collections.abc import Sequence

import passctl
from passctl import Op, Value
from passctl_mhlo.dynamism.canonicalize import SHAPE_ASSERTION
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_shape import ops as shape
from passctl_shape.contents.shape import are_broadcastable, are_equal
from passctl_shape.extents import Extents
from passctl_shape.passes.constraints import failure_message
from passctl_std.ops import cf


def is_satisfied(op: Op, operands: Sequence[Value], known: Extents) -> bool:
    """Whether `op` is a check that holds of these operands. Raises if it is one that cannot."""
    match op:
        case shape.ShapeCstr():
            decide = are_equal if isinstance(op, shape.CstrEq) else are_broadcastable
            holds = decide(operands, known)
            if holds is False:
                shapes = " and ".join(
                    [str([*c]) for c in map(known.contents, operands) if c is not None]
                )
                raise op.error(f"{failure_message(op)}, but are {shapes}")
            return bool(holds)
        case shape.CstrRequire(_, message) | cf.Assert(_, message):
            if _truth(operands[0]) is False:
                raise op.error(message)
            return bool(_truth(operands[0]))
        case CustomCall(target) if target == SHAPE_ASSERTION and operands and not op.types:
            if _truth(operands[0]) is False:
                # The evaluator words the error, with the operands that the message refers to.
                arrays = [
                    "?" if x.literal is None else passctl.to_array(x.literal) for x in operands
                ]
                passctl.Evaluator().op(op, *arrays)
            return bool(_truth(operands[0]))
    return False


def _truth(condition: Value) -> bool | None:
    literal = condition.literal
    return None if literal is None else all(literal.values)
