"""An op as the parser has it so far: names that are not yet values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from passctl.errors import Error, counted
from passctl.ir.blocks import Block, Region
from passctl.ir.codecs import I32_ARRAY
from passctl.ir.fields import SEGMENT_SIZES
from passctl.ir.interning import Attribute
from passctl.ir.locations import Origin
from passctl.ir.ops import Op
from passctl.ir.types import Type
from passctl.ir.values import Value


class Name:
    """An SSA name in the text: an operand, or an argument that a region is to define."""

    __slots__ = ("alias", "attributes", "origin", "pos", "text", "type")

    def __init__(self, text: str, pos: int, type: Type | None = None) -> None:
        self.text = text
        self.pos = pos
        self.type = type
        """For an operand, `None` leaves it to the value's definition."""
        self.origin: Origin = pos
        self.attributes: dict[str, Attribute] = {}
        self.alias: Value | None = None
        """Set on an argument to make it another name for this value."""


class Draft:
    """`draft["field"] = ...` takes names, a Python value, regions or blocks, as the field is."""

    def __init__(self, cls: type[Op], name: str) -> None:
        self.cls = cls
        self.name = name
        self.spelling = name.partition(".")[0]
        self.attributes: dict[str, Attribute] = {}
        self.types: Sequence[Type] | None = None
        """The result types. `None` leaves them to the shape rule."""
        self._given: dict[str, list[Any]] = {}

    def __setitem__(self, name: str, value: Any) -> None:
        field = self.cls.named_fields.get(name)
        if field is not None and field.kind == "attribute":
            self.attributes[field.key] = field.codec.encode(value, self.spelling)
        else:
            self._given[name] = list(value) if isinstance(value, (list, tuple)) else [value]

    def __getitem__(self, name: str) -> list[Any]:
        """What a field other than an attribute was given, always as a list."""
        return self.operands if name == "operands" else self._given.get(name, [])

    @property
    def operands(self) -> list[Name]:
        """All of them, whether given by field or as `draft["operands"]`."""
        return self._all("operands", self.cls.operand_fields)

    @property
    def regions(self) -> list[Region]:
        """A single region that was not given is empty."""
        for field in self.cls.region_fields:
            self._given.setdefault(field.name, [Region()] if field.count == "one" else [])
        return self._all("regions", self.cls.region_fields)

    @property
    def successors(self) -> list[Block]:
        return self._all("successors", self.cls.successor_fields)

    def _all(self, group: str, fields: Sequence[Any]) -> list[Any]:
        given = self._given
        if group in given:
            return given[group]
        items: list[Any] = []
        for field in fields:
            items += given.get(field.name, ())
        return items

    def final_attributes(self) -> dict[str, Attribute]:
        attributes, cls = self.attributes, self.cls
        for field in cls.attribute_fields:
            given = attributes.pop(field.key, None)
            if given and (upgraded := field.codec.upgrade(given, self.spelling)):
                attributes[field.key] = upgraded
        if cls.sized_segments and "operands" not in self._given:
            sizes = tuple([len(self[field.name]) for field in cls.operand_fields])
            attributes[SEGMENT_SIZES] = I32_ARRAY.encode(sizes, self.spelling)
        return attributes


def set_types(names: Sequence[Name], types: Sequence[Type]) -> None:
    """Gives each name its type."""
    if len(names) != len(types):
        raise Error(f"{counted(len(types), 'type')} for {counted(len(names), 'operand')}")
    for name, type in zip(names, types, strict=True):
        name.type = type
