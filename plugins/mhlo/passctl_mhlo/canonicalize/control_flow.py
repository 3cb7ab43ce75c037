"""Tuples, branches and loops."""

from __future__ import annotations

from passctl import ANY_TYPE, Builder, Replacement, Value, canonical, is_tensor
from passctl_mhlo.canonicalize.common import splat
from passctl_mhlo.ops.control_flow import GetTupleElement, If, Tuple, While
from passctl_mhlo.ops.elementwise import Select


@canonical(producer=Tuple, understands=ANY_TYPE)
def item_of_tuple(op: GetTupleElement, b: Builder) -> Replacement:
    return [op.x.operands[op.index]] if isinstance(op.x, Tuple) else None


@canonical(understands=ANY_TYPE)
def tuple_of_items(op: Tuple, b: Builder) -> Value | None:
    sources = {
        item.x if isinstance(item, GetTupleElement) and item.index == position else None
        for position, item in enumerate(op.items)
    }
    whole = sources.pop() if len(sources) == 1 else None
    return whole if whole is not None and whole.type is op.type else None


@canonical
def if_as_select(op: If, b: Builder) -> Replacement:
    if any(branch.block.first is not branch.block.last for branch in op.regions):
        return None
    # A `select` needs equal extents on both sides, which open ones need not be.
    if len(op.types) != 1 or not (is_tensor(op.types[0]) and op.types[0].static):
        return None
    return Select(op.pred, op.on_true.returned[0], op.on_false.returned[0], type=op.types[0])


@canonical(understands=ANY_TYPE)
def loop_that_never_runs(op: While, b: Builder) -> Replacement:
    test = op.cond.returned[0]
    if test in op.cond.arguments:
        test = op.inits[op.cond.arguments.index(test)]
    is_quiet = all(inner.is_pure() for inner in list(op.cond.block)[:-1])
    return op.inits if splat(test) is False and is_quiet else None
