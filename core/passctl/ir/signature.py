"""Signatures: all of an op but its operands and regions, interned so that work is done once."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from passctl.errors import Error, counted
from passctl.ir.attributes import OpaqueAttr, StringAttr, SymbolRef, unescaped
from passctl.ir.codecs import I32_ARRAY, Plain
from passctl.ir.dense import Dense, DenseArray
from passctl.ir.dialect import COMMUTATIVE, IDEMPOTENT, PURE_ON_VALUES, TERMINATOR
from passctl.ir.fields import REQUIRED, RESULT_SEGMENT_SIZES, SEGMENT_SIZES, Field
from passctl.ir.interning import Attribute, InternTable
from passctl.ir.memrefs import is_memref
from passctl.ir.types import IntType, OpaqueType, TensorType, Type

if TYPE_CHECKING:
    from passctl.ir.ops import Op

NOT_A_VALUE = OpaqueType("<<an op with no single result; use its .results>>")
_SYMBOL_IN_TEXT = re.compile(r'@([\w$.-]+|"(?:[^"\\\n]|\\[0-9a-fA-F]{2}|\\[nt"\\])*")')
_NONE: Mapping[str, Attribute] = {}
_interned: InternTable[Signature] = InternTable()


class Signature:
    """An op's class, name, operand types, result types and attributes. Make it with `signature`."""

    __slots__ = (
        "__weakref__", "_symbols", "annotations", "attributes", "cls", "commutes", "mergeable",
        "name", "operand_types", "plain", "pure", "result_types", "simple", "spelling",
        "terminates", "type", "values", "verified", "verified_bodies", "verified_constants",
    )  # fmt: skip

    def __init__(
        self,
        cls: type[Op],
        name: str,
        operand_types: tuple[Type, ...],
        result_types: tuple[Type, ...],
        attributes: Mapping[str, Attribute],
        values: dict[str, Any] | None = None,
    ) -> None:
        self.cls = cls
        self.name = name
        self.spelling = name.partition(".")[0]
        self.operand_types = operand_types
        self.result_types = result_types
        self.attributes = attributes
        self.type = result_types[0] if cls.result_count == 1 and result_types else NOT_A_VALUE
        self.values = self._field_values() if values is None else values
        # An undeclared attribute with a dialect prefix, such as a sharding, means something to
        # someone else, so rewrites must keep it.
        self.annotations: Mapping[str, Attribute] = _NONE
        if not cls.keys.issuperset(attributes):
            self.annotations = {
                k: v for k, v in attributes.items() if "." in k and k not in cls.keys
            }
        self.terminates = TERMINATOR in cls.traits
        self.pure = not self.terminates and not cls.has_effects(self.values)
        if PURE_ON_VALUES in cls.traits:
            self.pure = not any(map(is_memref, operand_types))
        self.mergeable = self.pure or IDEMPOTENT in cls.traits
        self.simple = self.pure and cls.result_count == 1 and not cls.region_fields
        self.plain = self.simple and cls.has_plain_layout
        self.commutes = COMMUTATIVE in cls.traits and len(operand_types) == 2
        self.verified = False
        self.verified_bodies: set[Hashable] = set()
        self.verified_constants: set[Hashable] | None = None
        """For a shape rule that reads its operands' values, those with which it has held."""
        self._symbols: tuple[str, ...] | None = None

    def _field_values(self) -> dict[str, Any]:
        """For an attribute field its value; for an operand field its index, slice or `None`."""
        cls = self.cls
        if cls.flexible_operands or len(self.operand_types) != len(cls.operand_fields):
            values = self._operand_places()
        else:
            values = cls.operand_positions.copy()
        for field in cls.attribute_fields:
            values[field.name] = self._decode(field)
        return values

    def _operand_places(self) -> dict[str, Any]:
        places: dict[str, Any] = {}
        start = 0
        for field, size in zip(self.cls.operand_fields, self._segment_sizes(), strict=True):
            single = start if size else None
            places[field.name] = slice(start, start + size) if field.count == "many" else single
            start += size
        return places

    def _segment_sizes(self) -> list[int]:
        key = SEGMENT_SIZES if self.cls.sized_segments else ""
        return self._shares(self.cls.operand_fields, len(self.operand_types), key, "operand")

    def result_sizes(self) -> list[int]:
        """How many results each of the class's result fields has."""
        key = RESULT_SEGMENT_SIZES if self.cls.sized_results else ""
        return self._shares(self.cls.result_fields, len(self.result_types), key, "result")

    def _shares(self, fields: tuple[Field, ...], total: int, key: str, noun: str) -> list[int]:
        """The sizes in the attribute `key`; without one, those that vary are equal."""
        if key:
            if key not in self.attributes:
                raise Error(f"'{self.name}' needs the attribute '{key}'")
            sizes = list(I32_ARRAY.decode(self.attributes[key], self.spelling))
        elif flexible := sum([field.count != "one" for field in fields]):
            share = (total - len(fields) + flexible) // flexible
            sizes = [1 if field.count == "one" else share for field in fields]
        elif total == len(fields):
            return [1] * total
        else:
            raise Error(f"'{self.name}' takes {counted(len(fields), noun)}, not {total}")
        if len(sizes) != len(fields) or sum(sizes) != total or not all(map(_fits, fields, sizes)):
            names = ", ".join([field.name for field in fields])
            raise Error(f"'{self.name}' cannot share {counted(total, noun)} among {names}")
        return sizes

    def _decode(self, field: Field) -> Any:
        stored = self.attributes.get(field.key)
        if stored is None:
            if field.default is REQUIRED:
                raise Error(f"'{self.name}' needs the attribute '{field.key}'")
            return field.default
        try:
            if isinstance(field.codec, Plain):  # The attribute must not come to hold itself.
                return field.codec.decode(stored, self.spelling)
            key, decodings = (field.codec, self.spelling), stored.decodings
            if key not in decodings:
                decodings[key] = field.codec.decode(stored, self.spelling)
            return decodings[key]
        except Error as error:
            raise Error(f"'{self.name}' attribute '{field.key}': {error.message}") from None

    @property
    def symbols(self) -> tuple[str, ...]:
        """The names of the symbols that the attributes refer to."""
        if self._symbols is None:
            found: list[str] = []
            for attribute in (*self.attributes.values(), *self.result_types):
                for part in () if _is_plain_data(attribute) else attribute.walk():
                    if isinstance(part, SymbolRef):
                        found += (part.name, *part.nested)
                    elif isinstance(part, (OpaqueAttr, OpaqueType)):
                        found += _symbols_in(part.source)
            self._symbols = tuple(found)
        return self._symbols

    def replace(
        self,
        *,
        operand_types: tuple[Type, ...] | None = None,
        result_types: tuple[Type, ...] | None = None,
        attributes: Mapping[str, Attribute] | None = None,
    ) -> Signature:
        operand_types = self.operand_types if operand_types is None else operand_types
        result_types = self.result_types if result_types is None else result_types
        if attributes is not None or len(operand_types) != len(self.operand_types):
            attributes = self.attributes if attributes is None else attributes
            return signature(self.cls, self.name, operand_types, result_types, attributes)
        key = (self.cls, self.name, operand_types, result_types, tuple(self.attributes.items()))
        return _interned.get(key) or _interned.add(
            key, Signature(*key[:4], self.attributes, self.values)
        )

    def respelled(self, spelling: str) -> Signature:
        """The same op under another of its dialect's prefixes."""
        attributes = dict(self.attributes)
        for field in self.cls.attribute_fields:
            if field.key in attributes:
                attributes[field.key] = field.codec.encode(self.values[field.name], spelling)
        name = f"{spelling}.{self.cls.mnemonic}"
        return signature(self.cls, name, self.operand_types, self.result_types, attributes)


def _is_plain_data(attribute: Attribute) -> bool:
    """Most attributes are, and need not be searched for symbols."""
    if isinstance(attribute, Dense):
        attribute = attribute.type
    if isinstance(attribute, TensorType):
        return not attribute.is_special
    return isinstance(attribute, (DenseArray, IntType, StringAttr))


def _symbols_in(text: str) -> list[str]:
    names = _SYMBOL_IN_TEXT.findall(text)
    return [unescaped(name[1:-1]) if name[0] == '"' else name for name in names]


def _fits(field: Field, size: int) -> bool:
    return size == 1 or (size == 0 and field.count != "one") or (size > 1 and field.count == "many")


def signature(
    cls: type[Op],
    name: str,
    operand_types: tuple[Type, ...],
    result_types: tuple[Type, ...],
    attributes: Mapping[str, Attribute],
) -> Signature:
    """The one signature with these parts. Raises if they do not fit the class's fields."""
    entries = tuple(sorted(attributes.items()))
    key = (cls, name, operand_types, result_types, entries)
    return _interned.get(key) or _interned.add(
        key, Signature(cls, name, operand_types, result_types, dict(entries))
    )
