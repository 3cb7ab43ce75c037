"""An op as the parser has it so far: names that are not yet values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from types import MappingProxyType
from typing import Any

from passctl.errors import Error, counted, suggestion
from passctl.ir.blocks import Block, Region
from passctl.ir.codecs import I32_ARRAY
from passctl.ir.fields import RESULT_SEGMENT_SIZES, SEGMENT_SIZES, Field
from passctl.ir.interning import Attribute
from passctl.ir.locations import Origin
from passctl.ir.ops import Op
from passctl.ir.relations import FieldTypes, attribute_types, solve
from passctl.ir.types import Type
from passctl.ir.values import Value

_GROUPS = ("operands", "regions", "successors")
_OLD_KEYS = {"operand_segment_sizes": SEGMENT_SIZES, "result_segment_sizes": RESULT_SEGMENT_SIZES}


class Name:
    """An SSA name in the text: an operand, or an argument that a region is to define."""

    attributes: Mapping[str, Attribute] = MappingProxyType({})
    alias: Value | None = None
    """Set on an argument to make it another name for this value."""

    def __init__(self, text: str, pos: int, type: Type | None = None) -> None:
        self.text = text
        self.pos = pos
        self.type = type
        """For an operand, `None` leaves it to the value's definition."""
        self.origin: Origin = pos


class Draft:
    """`draft["field"] = ...` takes names, a Python value, regions or blocks, as the field is."""

    def __init__(self, cls: type[Op], name: str) -> None:
        self.cls = cls
        self.name = name
        self.spelling = name.partition(".")[0]
        self.attributes: dict[str, Attribute] = {}
        self.types: Sequence[Type] | None = None
        """The result types. `None` leaves them to the shape rule."""
        self.given: dict[str, list[Any]] = {}
        self.field_types: dict[str, tuple[Type, ...]] = {}
        """Those of named results, and of operands whose names come later in the text."""

    def __setitem__(self, name: str, value: Any) -> None:
        field = self.cls.named_fields.get(name)
        if field is not None and field.kind == "attribute":
            self.attributes[field.key] = field.codec.encode(value, self.spelling)
        elif field is not None or name in _GROUPS:
            self.given[name] = list(value) if isinstance(value, (list, tuple)) else [value]
        else:
            hint = suggestion(name, self.cls.named_fields)
            raise Error(f"{self.cls.__name__} has no field '{name}' to parse{hint}")

    def set_field_types(self, name: str, types: Sequence[Type]) -> None:
        """Gives types to a field of operands or results, or to `operands` or `results`."""
        if name == "results":
            self.types = types
        elif names := self[name]:
            set_types(names, types)
        else:
            self.field_types[name] = tuple(types)

    def finish_operands(self) -> list[Name]:
        """All operands, with the types that came before their names."""
        for name, types in self.field_types.items():
            if name == "operands" or self.cls.named_fields[name].kind == "operand":
                set_types(self[name], types)
        return self.operands

    def implied_types(self, operands: Sequence[Type | None]) -> FieldTypes:
        """The types of the fields, as far as they follow from those that are known."""
        cls, counts = self.cls, {}
        known = attribute_types(cls, self.attributes) | self.field_types
        if self.types is not None and len(self.types) == len(cls.result_fields):
            known |= {f.name: (t,) for f, t in zip(cls.result_fields, self.types, strict=True)}
        rest = iter(operands)
        for field, names in self.operands_by_field():
            counts[field.name] = len(names)
            found = [type for type in islice(rest, len(names)) if type is not None]
            if len(found) == len(names):
                known[field.name] = tuple(found)
        return solve(cls, known, counts)

    def operands_by_field(self) -> list[tuple[Field, list[Name]]]:
        if "operands" in self.given:
            return self._shared_operands()
        return [(field, self[field.name]) for field in self.cls.operand_fields]

    def _shared_operands(self) -> list[tuple[Field, list[Name]]]:
        """Of `operands` as a whole, fields of any length get equal shares. Empty if that fails."""
        cls, rest = self.cls, iter(self.operands)
        spare = len(self.operands) - len(cls.operand_fields) + cls.flexible_operands
        share = spare // (cls.flexible_operands or 1)
        if cls.sized_segments or spare < 0 or spare != share * cls.flexible_operands:
            return []
        return [
            (f, list(islice(rest, 1 if f.count == "one" else share))) for f in cls.operand_fields
        ]

    def finish_results(self, operands: tuple[Type, ...]) -> None:
        """Puts together the types of named results, if the text spelled any of them."""
        fields = self.cls.result_fields
        if self.types is not None or not any([f.name in self.field_types for f in fields]):
            return
        known = self.implied_types(operands)
        if any([field.count == "one" and field.name not in known for field in fields]):
            return
        groups = [known.get(field.name, ()) for field in fields]
        self.types = [type for group in groups for type in group]
        if self.cls.sized_results:
            sizes = tuple(map(len, groups))
            self.attributes[RESULT_SEGMENT_SIZES] = I32_ARRAY.encode(sizes, self.spelling)

    def __getitem__(self, name: str) -> list[Any]:
        """What a field other than an attribute was given, always as a list."""
        if name == "operands":
            return self.operands
        if name not in self.given and "operands" in self.given:
            return next((names for f, names in self._shared_operands() if f.name == name), [])
        return self.given.get(name, [])

    @property
    def operands(self) -> list[Name]:
        """All of them, whether given by field or as `draft["operands"]`."""
        return self._all("operands", self.cls.operand_fields)

    def may_have_blocks(self) -> bool:
        """Whether the op takes regions or successors, or the generic form has given it some."""
        cls, given = self.cls, self.given
        return bool(
            cls.region_fields or cls.successor_fields or "regions" in given or "successors" in given
        )

    @property
    def regions(self) -> list[Region]:
        """A single region that was not given is empty."""
        for field in self.cls.region_fields:
            self.given.setdefault(field.name, [Region()] if field.count == "one" else [])
        return self._all("regions", self.cls.region_fields)

    @property
    def successors(self) -> list[Block]:
        return self._all("successors", self.cls.successor_fields)

    def _all(self, group: str, fields: Sequence[Any]) -> list[Any]:
        given = self.given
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
            try:
                given = given and field.codec.upgrade(given, self.spelling)
            except Error as error:
                raise Error(f"'{self.name}' attribute '{field.key}': {error.message}") from None
            if given and not (field.elided and self._is_default(field, given)):
                attributes[field.key] = given
        for old, new in _OLD_KEYS.items() if cls.sized_segments or cls.sized_results else ():
            if old in attributes and new in cls.keys:
                attributes.setdefault(new, attributes.pop(old))
        if cls.sized_segments and "operands" not in self.given:
            sizes = tuple([len(self[field.name]) for field in cls.operand_fields])
            attributes[SEGMENT_SIZES] = I32_ARRAY.encode(sizes, self.spelling)
        return attributes

    def _is_default(self, field: Field, given: Attribute) -> bool:
        return given is field.codec.encode(field.default, self.spelling)


def set_types(names: Sequence[Name], types: Sequence[Type]) -> None:
    """Gives each name its type."""
    if len(names) != len(types):
        raise Error(f"{counted(len(types), 'type')} for {counted(len(names), 'operand')}")
    for name, type in zip(names, types, strict=True):
        name.type = type
