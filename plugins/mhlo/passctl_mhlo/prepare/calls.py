"""Spells out composites, and custom calls with a decomposition, so that kernels take them in."""

from __future__ import annotations

from passctl import Builder
from passctl_flow import prepare
from passctl_linalg import to_linalg
from passctl_mhlo.decompose.table import decomposition
from passctl_mhlo.ops.control_flow import Composite, CustomCall
from passctl_mhlo.to_linalg.control_flow import lower_composite
from passctl_mhlo.to_linalg.degenerate import lower_to_nothing
from passctl_std.ops.func import Call


@prepare
def decompose_call(op: CustomCall) -> bool:
    b = Builder.before(op)
    for rule in decomposition.rules_for(op):
        if (found := rule.function(op, b)) is not None:
            op.replace_with(b.values(found))
            return True
    return False


@prepare
def call_decomposition(op: Composite) -> bool:
    """A call can be inlined. A composite that a plugin lowers in its own way stays."""
    rules = [rule for rule in to_linalg.rules_for(op) if rule.function is not lower_to_nothing]
    if rules[0].function is not lower_composite:
        return False
    op.replace_with(Builder.before(op).emit(Call(op.decomposition, op.inputs, types=op.types)))
    return True
