"""Evaluator rules for `cf`."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Array, Jump, reference
from passctl_std.ops import cf


@reference
def check(op: cf.Assert, condition: Array) -> None:
    if not condition.all():
        raise op.error(op.message)


def _jump(op: cf.Branching, edge: int, arrays: Sequence[Array]) -> Jump:
    target, values = op.edges[edge]
    held = dict(zip(op.operands, arrays, strict=True))
    return Jump(target, [held[value] for value in values])


@reference
def branch(op: cf.Branch, *arguments: Array) -> Jump:
    return Jump(op.target, arguments)


@reference
def branch_on_condition(op: cf.CondBranch, *arrays: Array) -> Jump:
    return _jump(op, 0 if arrays[0] else 1, arrays)


@reference
def switch(op: cf.Switch, *arrays: Array) -> Jump:
    return _jump(op, op.edge_number(int(arrays[0])), arrays)
