"""Evaluator rules for `func`."""

from passctl import Array, Evaluator, Op, reference
from passctl_std.ops import indirect
from passctl_std.ops.func import Call


@reference
def call(op: Call, run: Evaluator, *arguments: Array) -> list[Array]:
    return run.call(op.function, *arguments)


@reference
def constant(op: indirect.Constant) -> Op:
    return op.function


@reference
def call_indirect(
    op: indirect.CallIndirect, run: Evaluator, function: Op, *arguments: Array
) -> list[Array]:
    if not isinstance(function, Op):
        raise op.error("the callee must come from a 'func.constant'")
    return run.call(function, *arguments)
