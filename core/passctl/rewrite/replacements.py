"""Holds what a rule answers to what it is to replace."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from passctl.errors import Error, counted
from passctl.ir.builder import Builder
from passctl.ir.dialect import TAKES_SHAPE
from passctl.ir.ops import Op
from passctl.ir.signature import NOT_A_VALUE
from passctl.ir.types import Type, compatible
from passctl.ir.values import Value
from passctl.plugins.patterns import special_types
from passctl.plugins.rules import Rule
from passctl.rewrite.constant_extents import fault_on

Replacement = Value | Sequence[Value | None] | None
"""What a rule returns: values for the results (`None` for an unused one), the op itself after
changing it in place, or `None` if the rule does not apply. New ops need not be emitted first."""


class Refused(Error):
    """A rule's answer is no mistake, but cannot be used on this op."""


def fitted(op: Op, found: object, b: Builder) -> Sequence[Value | None]:
    """For each result of `op`, a value of its type that is in a block."""
    if isinstance(found, Value) and found.type is op.type is not NOT_A_VALUE:
        return (b.emit(found) if found.block is None and isinstance(found, Op) else found,)
    is_list = isinstance(found, Sequence) and all(isinstance(x, Value | None) for x in found)
    if not (is_list or isinstance(found, Value)):
        raise Error(f"it gave {found!r}, but must give a value, one for each result, or None")
    values = b.values(found)  # type: ignore[arg-type]
    if len(values) != len(op.types):
        raise Error(
            f"it gave {counted(len(values), 'value')} for {counted(len(op.types), 'result')}"
        )
    return [x and _cast(x, type, op, b) for x, type in zip(values, op.types, strict=True)]


def _cast(value: Value, wanted: Type, op: Op, b: Builder) -> Value:
    if value.type is wanted:
        return value
    cast = type(op).dialect.make_cast(value, wanted)
    if cast is None and not compatible(value.type, wanted):
        raise Error(f"it gave a value of type {value.type} for a result of type {wanted}")
    if cast is None:
        raise Refused(f"it gave {value.type} for {wanted}, and the op's dialect has no such cast")
    if type(cast) is type(op) and cast.operands == op.operands:
        raise Refused("its answer needs the very cast that it would replace")
    return b.emit(cast)


def require_understood(rule: Rule, created: Iterable[Op]) -> None:
    """A rule for plain numbers may have looked through a producer, to operands that are not."""
    for op in created:
        if type := rule.pattern.not_understood(special_types(op)):
            raise Refused(f"it does not declare that it understands {type}")


def require_valid_users(op: Op, values: Sequence[Value | None]) -> None:
    """The verifier reads constant extents, so a fold could make a run-time failure invalid IR."""
    for result, value in zip(op.results, values, strict=True):
        if value is None or value.literal is None:
            continue
        for user in result.users:
            if user.has_trait(TAKES_SHAPE):
                operands = [value if x is result else x for x in user.operands]
                if fault := fault_on(user, operands):
                    raise Refused(f"its constant would be invalid in {fault.message}")
