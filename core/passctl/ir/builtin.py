"""The builtin dialect, and ops that no installed plugin defines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from passctl.ir.blocks import Block, Region
from passctl.ir.codecs import STRING, SYMBOL_NAME
from passctl.ir.definition import VARIADIC
from passctl.ir.dialect import GRAPH, ISOLATED, PURE, SYMBOL, SYMBOL_TABLE, Dialect
from passctl.ir.fields import attribute, operands, region, regions, successors
from passctl.ir.interning import Attribute
from passctl.ir.ops import Op, create
from passctl.ir.shapes import Shapes
from passctl.ir.signature import signature
from passctl.ir.types import Type
from passctl.ir.values import Value, types_of

builtin = Dialect("builtin")

PROPERTIES = "<properties>"
"""The key under which an unregistered op keeps its `<{...}>`."""

ResourcePath = tuple[str, str, str]
"""Such as `("external_resources", "my_tool", "note")`."""


class Module(
    Op,
    dialect=builtin,
    name="module",
    results=0,
    traits=[ISOLATED, GRAPH, SYMBOL, SYMBOL_TABLE],
    default_dialect="builtin",
):
    """The top of a program: a table of functions and other symbols."""

    __slots__ = ("__dict__", "_results", "regions")

    body: Region = region()
    sym_name: str | None = attribute(SYMBOL_NAME, default=None)
    sym_visibility: str | None = attribute(STRING, default=None)
    syntax = "($sym_name^)? attr-dict-with-keyword $body"

    def shape(self, s: Shapes) -> None:
        s.require(len(self.body.blocks) == 1, "must hold one block")
        s.require(not self.body.arguments, "takes no arguments")

    def __iter__(self) -> Iterator[Op]:
        return iter(self.body.block)

    @property
    def resources(self) -> Mapping[ResourcePath, str]:
        """The entries of its file's resource section that no constant stands for, as text."""
        found: Mapping[ResourcePath, str] = vars(self).get("_resources", {})
        return found

    @resources.setter
    def resources(self, entries: Mapping[ResourcePath, str]) -> None:
        vars(self)["_resources"] = dict(entries)

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        copy = super().clone(mapping)
        copy.resources = self.resources
        return copy

    def has_locations(self) -> bool:
        """Whether any op carries a `loc(...)`."""
        return any(isinstance(op.origin, tuple) for op in (self, *self.walk_built()))

    def chunks(self, *, generic: bool = False, locations: bool = False) -> Iterator[str]:
        """The module's text in pieces, so that it can be written without being joined."""
        from passctl.text.printer import print_op

        return print_op(self, generic=generic, locations=locations)

    def text(self, generic: bool = False, locations: bool = False) -> str:
        return "".join(self.chunks(generic=generic, locations=locations))

    def __str__(self) -> str:
        return self.text()


class UnrealizedCast(
    Op, dialect=builtin, name="unrealized_conversion_cast", results=VARIADIC, traits=[PURE]
):
    """Stands between converted and unconverted types while a lowering is under way."""

    inputs: Sequence[Value] = operands()
    syntax = "($inputs^ `:` type($inputs))? `to` type(results) attr-dict"


class Unregistered(Op, dialect=Dialect(""), results=VARIADIC, traits=[GRAPH]):
    """An op of a dialect that is not installed. It may have any effect."""

    __slots__ = ("_results", "regions", "successors")

    inputs: Sequence[Value] = operands()
    bodies: Sequence[Region] = regions()
    targets: Sequence[Block] = successors()

    @staticmethod
    def named(
        name: str,
        inputs: Sequence[Value],
        types: Sequence[Type],
        attributes: Mapping[str, Attribute],
    ) -> Op:
        taken = types_of(inputs)
        return create(signature(Unregistered, name, taken, tuple(types), attributes), inputs)
