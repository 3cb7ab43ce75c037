"""What the globals of `util` and of `ml_program` have in common."""

from __future__ import annotations

import re
from collections.abc import Sequence

from passctl import (
    ANY_ATTRIBUTE,
    FLAG,
    STRING,
    SYMBOL,
    SYMBOL_NAME,
    SYMBOL_USE,
    UNFOLDABLE,
    Attribute,
    Dense,
    Draft,
    Effect,
    Error,
    Op,
    OpaqueAttr,
    Parser,
    Plain,
    Printer,
    Type,
    Value,
    attribute,
    lookup,
    operand,
    parse_type,
)
from passctl_std.ops.func import VISIBILITIES


def type_of(value: Attribute) -> Type | None:
    """That of a constant, or the one that follows a dialect's attribute, as a parameter's does."""
    if isinstance(value, OpaqueAttr):
        suffix = _TYPE_SUFFIX.search(value.source)
        return suffix and parse_type(suffix[1])
    return value.type if isinstance(value, Dense) else None


_TYPE_SUFFIX = re.compile(r" : ([!\w.]+(?:<[^\"<>]*(?:<[^\"<>]*>)?>)?)$")


class Variable(Op, results=0, traits=[SYMBOL]):
    """A variable of the module, which keeps its value from one call to the next."""

    sym_name: str = attribute(SYMBOL_NAME)
    held_type: Type = attribute(Plain(Type), key="type")
    initial_value: Attribute | None = attribute(ANY_ATTRIBUTE, default=None)
    is_mutable: bool = attribute(FLAG, default=False)
    sym_visibility: str | None = attribute(STRING, default=None)

    @classmethod
    def parse_kind(cls, p: Parser, draft: Draft) -> None:
        for visibility in VISIBILITIES:
            if p.accept(visibility):
                draft["sym_visibility"] = visibility
        if p.accept("mutable"):
            draft["is_mutable"] = True

    def print_kind(self, out: Printer) -> str:
        return " ".join(filter(None, [self.sym_visibility, "mutable" if self.is_mutable else ""]))


def variable_named(op: Op, name: str, type: Type) -> Variable:
    """The global that `op` takes to hold a value of `type`."""
    found = lookup(op, name)
    if not isinstance(found, Variable):
        raise Error(f"there is no global @{name}")
    if found.held_type is not type:
        raise Error(f"@{name} holds a {found.held_type}, not a {type}")
    return found


class Load(Op, traits=[UNFOLDABLE]):
    """The value that a global has now. Build it with `type=`."""

    variable: str = attribute(SYMBOL_USE, key="global")

    @property
    def target(self) -> Variable:
        return variable_named(self, self.variable, self.type)

    def effects(self) -> Sequence[Effect]:
        return () if self.is_pure() else [Effect("read", self.variable)]

    def verify(self) -> None:
        _ = self.target


class Store(Op, results=0):
    """Gives a global the value `x`."""

    x: Value = operand()
    variable: str = attribute(SYMBOL_USE, key="global")

    @property
    def target(self) -> Variable:
        return variable_named(self, self.variable, self.x.type)

    def effects(self) -> Sequence[Effect]:
        return [Effect("write", self.variable)]
