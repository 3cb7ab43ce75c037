"""What an op became, kept for the ops that are like it and have like operands."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from passctl import CallInterface, ControlFlowInterface, Op, Value
from passctl_shape.extents import holds_extents
from passctl_shape.refinement.builder import refine


class Descriptions(dict[Value, Hashable]):
    """Equal for two values of which the same is known. One with symbols stands for itself."""

    def __missing__(self, value: Value) -> Hashable:
        type = value.type
        has_symbols = not type.static or holds_extents(type)
        found = self[value] = value.literal or (value if has_symbols else type)
        return found


class Outcome(NamedTuple):
    """A constant, an op to make again on the leading operands, or else the first operand."""

    constant: Op | None = None
    op: Op | None = None


def outcome_of(op: Op, operands: list[Value], results: list[Value]) -> Outcome | None:
    """`None` if the results may depend on more than the signature and the descriptions."""
    if not results or isinstance(op, (CallInterface, ControlFlowInterface)):
        return None
    if (op.regions and not op.shared_body) or refine.rules(type(op)):
        return None
    if results == operands[:1]:
        return Outcome()
    new = results[0].owner
    if new is None or new in operands or [*new.operands] != operands[: len(new.operands)]:
        return None
    if results != [*new.results] or (
        type(new) is not type(op) and (new.regions or results != [new])
    ):
        return None
    if new.literal is None:
        return Outcome(op=new)
    return Outcome(constant=new) if op.is_pure() and not new.operands else None


def repeated(like: Op, op: Op, operands: Sequence[Value]) -> Op:
    """What `op` becomes, given what a like op became."""
    regions = like.regions and [op.regions[0].clone()]
    new = like.rebuild(operands[: len(like.operands)], None, regions)
    new.origin = op.origin
    return new
