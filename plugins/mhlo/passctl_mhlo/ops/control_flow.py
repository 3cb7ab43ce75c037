"""Branches, loops, tuples, and calls to code outside the op set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from passctl import (
    ANY_ATTRIBUTE,
    BOOL,
    I32,
    PURE,
    STRING,
    SYMBOL_NAME,
    SYMBOL_USE,
    TERMINATOR,
    UNFOLDABLE,
    VARIADIC,
    Attribute,
    DictAttr,
    Draft,
    Name,
    Op,
    Parser,
    Plain,
    Printer,
    Region,
    Shapes,
    TupleType,
    Type,
    Value,
    attribute,
    operand,
    operands,
    region,
    regions,
    set_types,
    types_text,
)
from passctl_mhlo.ops.common import INTEGERS, PREDICATE, TUPLE, hlo


class Return(Op, dialect=hlo, name="return", results=0, traits=[TERMINATOR]):
    """Ends a region of an HLO op with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "$values attr-dict (`:` type($values)^)?"


def _returned_types(region: Region) -> list[Type]:
    return [value.type for value in region.returned]


class If(Op, dialect=hlo, name="if", traits=[PURE], results=VARIADIC):
    """Runs one of two regions."""

    pred: Value = operand(PREDICATE)
    on_true: Region = region()
    on_false: Region = region()

    def shape(self, s: Shapes) -> list[Type]:
        return _returned_types(self.on_true)


class Case(Op, dialect=hlo, name="case", traits=[PURE], results=VARIADIC):
    """Runs the branch at `index`, or the last one if there is no such branch."""

    index: Value = operand(INTEGERS)
    branches: Sequence[Region] = regions()

    def shape(self, s: Shapes) -> list[Type]:
        s.require(self.branches, "needs a branch")
        return _returned_types(self.branches[0])


class While(Op, dialect=hlo, name="while", traits=[PURE, UNFOLDABLE], results=VARIADIC):
    """Replaces its values by what `body` returns, for as long as `cond` holds of them."""

    inits: Sequence[Value] = operands()
    cond: Region = region()
    body: Region = region()
    syntax = "`` custom<loop>"

    def shape(self, s: Shapes) -> Sequence[Type]:
        return self.sig.operand_types

    def has_custom_form(self) -> bool:
        lists = (self.types, self.cond.block.argument_types, self.body.block.argument_types)
        return all(types == self.sig.operand_types for types in lists)

    @classmethod
    def parse_loop(cls, p: Parser, draft: Draft) -> None:
        def carried() -> tuple[Name, Name]:
            name = p.operand()
            p.expect("=")
            return name, p.operand()

        pairs = p.delimited("(", carried, ")")
        draft["inits"] = [init for _, init in pairs]
        draft.types = p.types() if p.accept(":") else []
        set_types(draft.operands, draft.types)
        if p.accept("attributes"):
            draft.attributes |= p.dictionary()
        for word, field in (("cond", "cond"), ("do", "body")):
            p.expect(word)
            draft[field] = p.region([Name(name.text, name.pos, init.type) for name, init in pairs])

    def print_loop(self, out: Printer) -> str:
        for argument, named in zip(self.body.arguments, self.cond.arguments, strict=True):
            out.share_name(argument, named)
        pairs = zip(self.cond.arguments, self.inits, strict=True)
        text = f"({', '.join([f'{out.name(name)} = {out.name(init)}' for name, init in pairs])})"
        if self.inits:
            text += f" : {types_text(self.types)}"
        if others := out.attributes(self):
            text += f" attributes {others}"
        cond, body = [out.region(each, arguments=False) for each in self.regions]
        return f"{text}\ncond {cond} do {body}"


class OptimizationBarrier(
    Op, dialect=hlo, name="optimization_barrier", traits=[PURE, UNFOLDABLE], results=VARIADIC
):
    """Gives its operands back. No rewrite sees through it."""

    inputs: Sequence[Value] = operands()
    syntax = "attr-dict custom<pairs>"

    def shape(self, s: Shapes) -> Sequence[Type]:
        return self.sig.operand_types

    def has_custom_form(self) -> bool:
        return self.types == self.sig.operand_types

    @classmethod
    def parse_pairs(cls, p: Parser, draft: Draft) -> None:
        draft["inputs"] = p.operands()
        p.expect(*[":"] if draft.operands else ["(", ")"])
        draft.types = p.types() if draft.operands else []
        set_types(draft.operands, draft.types)

    def print_pairs(self, out: Printer) -> str:
        return f"{out.names(self.inputs)} : {types_text(self.types)}" if self.inputs else "()"


class Tuple(Op, dialect=hlo, name="tuple", traits=[PURE], returns=TUPLE):
    """Packs values into one."""

    items: Sequence[Value] = operands()
    syntax = "$items attr-dict `:` type(results)"

    def shape(self, s: Shapes) -> Type:
        return TupleType(self.sig.operand_types)

    def has_custom_form(self) -> bool:
        return self.type is TupleType(self.sig.operand_types)


class GetTupleElement(Op, dialect=hlo, name="get_tuple_element", traits=[PURE]):
    """One item of a tuple."""

    x: Value = operand(TUPLE)
    index: int = attribute(I32)
    syntax = "$x `[` $index `]` attr-dict `:` functional-type(operands, results)"

    def shape(self, s: Shapes) -> Type:
        type = self.x.type
        assert isinstance(type, TupleType)
        s.require(0 <= self.index < len(type.items), f"{type} has no item {self.index}")
        return type.items[self.index]


class CustomCall(Op, dialect=hlo, name="custom_call", results=VARIADIC, traits=[UNFOLDABLE]):
    """Calls code that the back end supplies under the name `target`."""

    target: str = attribute(SYMBOL_NAME, key="call_target_name")
    inputs: Sequence[Value] = operands()
    has_side_effect: bool = attribute(BOOL, default=False)
    backend_config: Attribute | None = attribute(ANY_ATTRIBUTE, default=None)
    syntax = "$target `(` $inputs `)` attr-dict `:` functional-type(operands, results)"

    @classmethod
    def has_effects(cls, fields: Mapping[str, Any]) -> bool:
        return bool(fields["has_side_effect"]) or fields["target"].startswith("check.")


class Composite(Op, dialect=hlo, name="composite", results=VARIADIC):
    """A named op that means what the function `decomposition` computes."""

    composite_name: str = attribute(STRING, key="name")
    inputs: Sequence[Value] = operands()
    decomposition: str = attribute(SYMBOL_USE)
    composite_attributes: DictAttr | None = attribute(Plain(DictAttr), default=None)
    version: int = attribute(I32, default=0)
    syntax = "$composite_name $inputs attr-dict `:` functional-type(operands, results)"
