"""Shardy: how tensors are laid out over a mesh of devices."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    ISOLATED,
    PURE,
    SYMBOL,
    SYMBOL_NAME,
    TENSOR,
    TERMINATOR,
    UNFOLDABLE,
    VARIADIC,
    Attribute,
    AttributeParser,
    Codec,
    Dialect,
    Draft,
    Inferred,
    Op,
    OpaqueAttr,
    Parser,
    Printer,
    Region,
    Shapes,
    Value,
    attribute,
    operand,
    operands,
    region,
)
from passctl_mhlo.ops.common import TYPES, hlo

sdy = Dialect("sdy")
sdy.constants(hlo.make_constant)
sdy.casts(hlo.make_cast)


class _Stripped(Codec[str]):
    """An attribute as the text that a format shows of it: all between `prefix` and `suffix`."""

    def __init__(self, prefix: str, suffix: str, opener: str) -> None:
        self._prefix, self._suffix, self._opener = prefix, suffix, opener
        self.description = f"an attribute that starts with {prefix}{opener}"

    def decode(self, attribute: Attribute, spelling: str) -> str:
        source = attribute.source if isinstance(attribute, OpaqueAttr) else ""
        body = source.removeprefix(self._prefix).removesuffix(self._suffix).strip()
        if not body.startswith(self._opener):
            raise self.mismatch()
        return body

    def encode(self, value: str, spelling: str) -> Attribute:
        gap = " " if self._prefix.startswith("#sdy<") and self._opener == "[" else ""
        return OpaqueAttr(f"{self._prefix}{gap}{value}{self._suffix}")

    def parse(self, p: AttributeParser, spelling: str) -> str:
        return p.balanced() if p.peek(self._opener) else super().parse(p, spelling)

    def text(self, value: str, spelling: str) -> str:
        return value


_MESH = _Stripped("#sdy.mesh", "", "<")
_SHARDING = _Stripped("#sdy.sharding", "", "<")
_SHARDINGS = _Stripped("#sdy.sharding_per_value<", ">", "[")
_MANUAL_AXES = _Stripped("#sdy<manual_axes", ">", "{")


class Mesh(Op, dialect=sdy, name="mesh", results=0, traits=[SYMBOL]):
    """Names a grid of devices and its axes."""

    sym_name: str = attribute(SYMBOL_NAME)
    mesh: str = attribute(_MESH)
    syntax = "$sym_name `=` $mesh attr-dict"


class Annotation(Op, dialect=sdy, traits=[UNFOLDABLE]):
    """Gives `x` back, and says something of how it is sharded."""

    x: Value = operand()

    def shape(self, s: Shapes) -> Inferred:
        return s.of(self.x) if TENSOR.accepts(self.x.type) else self.x.type

    def has_custom_form(self) -> bool:
        return self.type is self.x.type


class ShardingConstraint(Annotation, name="sharding_constraint"):
    """`x`, sharded as given. Even without users it constrains `x`, so it is never dropped."""

    sharding: str = attribute(_SHARDING)
    syntax = "$x $sharding attr-dict `:` type(results)"


class Reshard(Annotation, name="reshard", traits=[PURE]):
    """`x`, moved to another sharding."""

    sharding: str = attribute(_SHARDING)
    syntax = "$x $sharding attr-dict `:` type(results)"


class Return(Op, dialect=sdy, name="return", results=0, traits=[TERMINATOR]):
    """Ends the body of a computation with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict $values (`:` type($values)^)?"


class Computation(Op, dialect=sdy, results=VARIADIC, traits=[PURE, ISOLATED, UNFOLDABLE]):
    """Runs `body` on `inputs`."""

    inputs: Sequence[Value] = operands()
    body: Region = region()

    @classmethod
    def parse_body(cls, p: Parser, draft: Draft) -> None:
        draft["body"] = p.region(p.delimited("(", p.argument, ")"))

    def print_body(self, out: Printer) -> str:
        arguments = ", ".join(map(out.argument, self.body.arguments))
        return f"({arguments}) {out.region(self.body, arguments=False)}"


class ManualComputation(Computation, name="manual_computation"):
    """Runs `body` on each device's own part of `inputs` along `manual_axes`."""

    in_shardings: str = attribute(_SHARDINGS)
    out_shardings: str = attribute(_SHARDINGS)
    manual_axes: str = attribute(_MANUAL_AXES)
    syntax = (
        "`(` $inputs `)` `in_shardings` `` `=` `` $in_shardings"
        " `out_shardings` `` `=` `` $out_shardings `manual_axes` `` `=` `` $manual_axes"
        " custom<body>" + TYPES
    )
