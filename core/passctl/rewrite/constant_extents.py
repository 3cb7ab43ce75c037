"""Keeps an op valid that would fail when it runs.

The verifier reads constant extents, as MLIR's does. So a pass that finds the constant value of an
operand could turn a failure at run time, perhaps in a branch that is never taken, into invalid IR.
"""

from __future__ import annotations

from collections.abc import Sequence

from passctl.errors import Error
from passctl.ir.blocks import Block
from passctl.ir.builder import Builder
from passctl.ir.dialect import TAKES_SHAPE
from passctl.ir.ops import Op
from passctl.ir.values import Value
from passctl.ir.verifier import verify


def fault_on(op: Op, operands: Sequence[Value]) -> Error | None:
    """Why an op that takes a shape would be invalid on these operands."""
    if op.has_trait(TAKES_SHAPE) and not op.regions:
        try:
            verify(op.rebuild(operands, op.types), uses=False)
        except Error as error:
            return error
    return None


def hide_invalid_constants(root: Op) -> list[Error]:
    """Puts casts between ops and the constants that make them invalid. Gives the faults."""
    faults = []
    for op in root.walk_built():
        fault = fault_on(op, op.operands)
        if fault and not fault_on(op, Block(op.operand_types).arguments):
            op.set_operands([_hidden(value, op) for value in op.operands])
            faults.append(Error(fault.message, op.position))
    return faults


def _hidden(value: Value, user: Op) -> Value:
    if isinstance(value, Op) and value.literal is not None and value.type.is_integer:
        for op in (user, value):
            if cast := type(op).dialect.make_cast(value, value.type):
                return Builder.before(user).emit(cast)
    return value
