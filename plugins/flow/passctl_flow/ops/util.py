"""IREE's `util` dialect: functions, globals, and what holds optimizations back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from passctl import (
    ANY_ATTRIBUTE,
    CALL,
    FLAG,
    ISOLATED,
    PURE,
    SYMBOL_USE,
    TERMINATOR,
    TYPE_AGNOSTIC,
    UNFOLDABLE,
    VARIADIC,
    ArrayAttr,
    ArrayOf,
    Attribute,
    CallInterface,
    Dense,
    Dialect,
    Draft,
    Error,
    FunctionType,
    HasParent,
    Name,
    Op,
    OpaqueAttr,
    Parser,
    Plain,
    Printer,
    Region,
    Shaped,
    Shapes,
    Type,
    Value,
    attribute,
    compatible,
    function_type,
    is_private,
    lookup,
    operand,
    operands,
    region,
    set_types,
    types_text,
)
from passctl_flow.ops.ties import TIES, UNTIED, check_ties, parse_result, result_text
from passctl_flow.ops.variables import Load, Store, Variable, type_of
from passctl_std.ops.func import Function

dialect = Dialect("util")

_FUNCTION_TYPE = Plain(FunctionType, "a function type")
_NEVER_INLINE = OpaqueAttr("#util.inline.never")


class OptimizationBarrier(Op, dialect=dialect, name="optimization_barrier", traits=[TYPE_AGNOSTIC]):
    """Gives its operand unchanged. No pass folds, merges, drops or fuses across it."""

    x: Value = operand()
    syntax = "attr-dict $x `:` type($x)"

    def shape(self, s: Shapes) -> Shaped | Type:
        type = self.x.type
        s.require(s.inferring or s.declared() is type, "its result must have its operand's type")
        return s.of(self.x) if type.ranked and not type.static else type


class UnfoldableConstant(Op, dialect=dialect, name="unfoldable_constant"):
    """A constant whose value no pass looks at, so that a test's ops are really run."""

    value: Dense = attribute(Plain(Dense, "a number or a dense tensor"))
    syntax = "attr-dict $value"

    def shape(self, s: Shapes) -> Type:
        return self.value.type


class AssumeInt(
    Op, dialect=dialect, name="assume.int", results=VARIADIC, traits=[PURE, UNFOLDABLE]
):
    """Gives its integers unchanged, and promises IREE bounds and divisors of each."""

    values: Sequence[Value] = operands()
    assumptions: tuple[ArrayAttr, ...] = attribute(ArrayOf(Plain(ArrayAttr, "a list")))
    syntax = "custom<promises>($values, $assumptions) `:` type($values) attr-dict"

    def shape(self, s: Shapes) -> Sequence[Type]:
        s.require(len(self.assumptions) == len(self.values), "needs assumptions for each operand")
        return self.operand_types

    @classmethod
    def parse_promises(cls, p: Parser, draft: Draft) -> None:
        def assumption() -> Attribute:
            if not p.peek("<"):
                raise p.expected("an assumption such as <umin = 1>")
            return OpaqueAttr(_ASSUMPTION + p.balanced())

        def promise() -> tuple[Name, ArrayAttr]:
            name = p.operand()
            listed = p.delimited("[", assumption, "]") if p.peek("[") else [assumption()]
            return name, ArrayAttr(tuple(listed))

        draft["values"], draft["assumptions"] = zip(*p.separated(promise), strict=True)

    def print_promises(self, out: Printer) -> str:
        pairs = zip(self.values, self.assumptions, strict=True)
        return ", ".join([out.name(x) + row.text.replace(_ASSUMPTION, "") for x, row in pairs])


_ASSUMPTION = "#util.int.assumption"


class Func(Function, dialect=dialect, name="func"):
    """A function, whose results may be tied to its arguments. Without a body, it is imported."""

    tied_operands: tuple[int, ...] = attribute(TIES, default=())
    inlining_policy: Attribute | None = attribute(ANY_ATTRIBUTE, default=None)

    def shape(self, s: Shapes) -> None:
        super().shape(s)
        type = self.function_type
        check_ties(s, self.tied_operands, len(type.inputs), len(type.outputs))

    def can_inline(self) -> bool:
        return self.inlining_policy is not _NEVER_INLINE

    def has_custom_form(self) -> bool:
        return not self.tied_operands

    @classmethod
    def parse_result_type(cls, p: Parser, draft: Draft, arguments: Sequence[Name]) -> Type:
        type, tie = parse_result(p, arguments)
        earlier = draft.attributes.get("tied_operands", ArrayAttr(()))
        draft["tied_operands"] = (*TIES.decode(earlier, "util"), tie)
        return type


class Initializer(Op, dialect=dialect, name="initializer", results=0, traits=[ISOLATED]):
    """Runs once, ahead of any function, to give globals their values."""

    body: Region = region()
    function_type: FunctionType = attribute(_FUNCTION_TYPE, default=FunctionType((), ()))
    syntax = "custom<type>($function_type) attr-dict-with-keyword $body"

    def shape(self, s: Shapes) -> None:
        s.require(self.body.blocks and not self.body.arguments, "needs a body without arguments")

    @classmethod
    def parse_type(cls, p: Parser, draft: Draft) -> None:
        draft["function_type"] = FunctionType((), ())

    def print_type(self, out: Printer) -> str:
        return ""


class Return(
    Op,
    dialect=dialect,
    name="return",
    results=0,
    traits=[HasParent("util.func", "util.initializer"), TERMINATOR],
):
    """Ends a function with its results, or an initializer."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"

    def verify(self) -> None:
        assert isinstance(self.parent, Func | Initializer)
        if self.operand_types != (promised := self.parent.function_type.outputs):
            given = types_text(self.operand_types)
            raise Error(f"gives ({given}), but its function returns ({types_text(promised)})")


class Call(CallInterface, dialect=dialect, name="call", results=VARIADIC, traits=[CALL]):
    """Calls a `util.func`."""

    callee: str = attribute(SYMBOL_USE)
    arguments: Sequence[Value] = operands()
    tied_operands: tuple[int, ...] = attribute(TIES, default=())
    syntax = "$callee `(` $arguments `)` attr-dict `:` custom<types>($tied_operands)"

    def shape(self, s: Shapes) -> None:
        check_ties(s, self.tied_operands, len(self.arguments), len(self.types))

    def verify(self) -> None:
        if (callee := self.resolve_callee()) is None:
            raise Error(f"there is no function @{self.callee}")
        if (defined := function_type(callee)).parameters != (self.operand_types, self.types):
            raise Error(f"does not match the type of @{self.callee}, {defined}")

    @classmethod
    def parse_types(cls, p: Parser, draft: Draft) -> None:
        def result() -> tuple[Type, int]:
            return parse_result(p, draft["arguments"])

        set_types(draft["arguments"], p.delimited("(", p.type, ")"))
        p.expect("->")
        results = p.delimited("(", result, ")") if p.peek("(") else [result()]
        draft.types = [type for type, _ in results]
        draft["tied_operands"] = [tie for _, tie in results]

    def print_types(self, out: Printer) -> str:
        pairs = zip(self.types, self.tied_operands or [UNTIED] * len(self.types), strict=True)
        results = ", ".join([result_text(out, type, tie, self.arguments) for type, tie in pairs])
        listed = results if len(self.types) == 1 else f"({results})"
        return f"({types_text(self.operand_types)}) -> {listed}"


class Global(Variable, dialect=dialect, name="global"):
    """A variable of the module, which keeps its value from one call to the next."""

    inlining_policy: Attribute | None = attribute(ANY_ATTRIBUTE, default=None)
    syntax = (
        "custom<kind>($sym_visibility, $is_mutable) $sym_name custom<policy>($inlining_policy)"
        " attr-dict custom<start>($held_type, $initial_value)"
    )

    def shape(self, s: Shapes) -> None:
        given = self.initial_value.type if isinstance(self.initial_value, Dense) else self.held_type
        s.require(compatible(given, self.held_type), f"its value is no {self.held_type}")

    @classmethod
    def parse_policy(cls, p: Parser, draft: Draft) -> None:
        if p.accept("<"):
            p.expect("inlining_policy", "=")
            draft["inlining_policy"] = p.attribute()
            p.expect(">")

    def print_policy(self, out: Printer) -> str:
        return f"<inlining_policy = {self.inlining_policy}>" if self.inlining_policy else ""

    @classmethod
    def parse_start(cls, p: Parser, draft: Draft) -> None:
        type = p.type() if p.accept(":") else None
        if p.accept("="):
            draft["initial_value"] = value = p.attribute()
            type = type or type_of(value)
        if type is None:
            raise p.error("expected a type, or a value that has one")
        draft["held_type"] = type

    def print_start(self, out: Printer) -> str:
        value = self.initial_value
        type = "" if value and type_of(value) is self.held_type else f": {self.held_type}"
        return type if value is None else f"{type} = {value}".lstrip()


class GlobalLoad(Load, dialect=dialect, name="global.load"):
    """The value that a global has now. If `is_immutable`, it has that for good."""

    is_immutable: bool = attribute(FLAG, default=False)
    syntax = "(`immutable` $is_immutable^)? $variable attr-dict `:` type(results)"

    @classmethod
    def has_effects(cls, fields: Mapping[str, Any]) -> bool:
        return not fields["is_immutable"]

    def verify(self) -> None:
        if self.target.is_mutable and self.is_immutable:
            raise Error(f"@{self.variable} is mutable")


class GlobalStore(Store, dialect=dialect, name="global.store"):
    """Gives a global the value `x`. Only initializers can, unless it is mutable."""

    syntax = "$x `,` $variable attr-dict `:` type($x)"

    def verify(self) -> None:
        # An initializer may leave the store to a private function.
        holders = [op for op in self.ancestors() if isinstance(op, Initializer | Func)]
        may_initialize = any([isinstance(op, Initializer) or is_private(op) for op in holders])
        if not (self.target.is_mutable or may_initialize):
            raise Error(f"@{self.variable} is not mutable")


class GlobalAddress(Op, dialect=dialect, name="global.address", traits=[PURE, UNFOLDABLE]):
    """A `!util.ptr` to a global. Build it with `type=`."""

    variable: str = attribute(SYMBOL_USE, key="global")
    is_immutable: bool = attribute(FLAG, default=False)
    syntax = "(`immutable` $is_immutable^)? $variable attr-dict `:` type(results)"

    @property
    def target(self) -> Variable:
        if not isinstance(found := lookup(self, self.variable), Variable):
            raise Error(f"there is no global @{self.variable}")
        return found

    def verify(self) -> None:
        _ = self.target


class LoadIndirect(Op, dialect=dialect, name="global.load.indirect"):
    """The value of the global at an address. Build it with `type=`."""

    address: Value = operand()
    is_immutable: bool = attribute(FLAG, default=False)
    syntax = (
        "(`immutable` $is_immutable^)? $address attr-dict `:` type($address) `->` type(results)"
    )


class StoreIndirect(Op, dialect=dialect, name="global.store.indirect", results=0):
    """Gives the global at an address the value `x`."""

    x: Value = operand()
    address: Value = operand()
    syntax = "$x `,` $address attr-dict `:` type($x) `->` type($address)"
