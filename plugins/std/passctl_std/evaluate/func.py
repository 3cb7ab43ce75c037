"""Evaluator rules for `func`."""

from passctl import Array, Evaluator, reference
from passctl_std.ops.func import Call


@reference
def call(op: Call, run: Evaluator, *arguments: Array) -> list[Array]:
    return run.call(op.function, *arguments)
