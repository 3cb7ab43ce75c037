"""Reads types and attributes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from passctl.errors import Error, Source
from passctl.ir import types as t
from passctl.ir.attributes import (
    UNIT,
    WORD,
    ArrayAttr,
    OpaqueAttr,
    StringAttr,
    SymbolRef,
    dictionary,
    quoted,
)
from passctl.ir.dense import Dense, DenseArray, DenseResource
from passctl.ir.dialect import Dialect
from passctl.ir.floats import FORMATS
from passctl.ir.interning import Attribute
from passctl.ir.memrefs import is_memref
from passctl.ir.numbers import item_size
from passctl.ir.types import Type
from passctl.text import shaped_types
from passctl.text.affine import affine_map
from passctl.text.literals import NUMBER, from_blob, from_list, hex_bytes, number_bytes
from passctl.text.plain_types import PLAIN_FUNCTION, PLAIN_TENSORS, PLAIN_TYPE, PlainTypes
from passctl.text.scanner import STRING_LITERAL, Scanner
from passctl.text.shaped_types import EXTENTS, UNRANKED, shape_of

T = TypeVar("T")

ALIAS = re.compile(r"[#!][A-Za-z_$][\w$.-]*", re.ASCII)
_ALIAS_IN_BODY = re.compile(rf"{STRING_LITERAL}|{ALIAS.pattern}(?!<)", re.ASCII)
_TYPE_START = re.compile(
    r"[!(]|(?:tensor|memref|vector|tuple|complex)\s*<|(?:index|none|(?:[su]?i|[bt]?f)[0-9]\w*+)(?![\w.])"
)
_ASSIGNMENT = re.compile(rf"({WORD.pattern}) =", re.ASCII)
_NAME_IN_BODY = re.compile(rf"<\s*({WORD.pattern})", re.ASCII)
_PREFIX = re.compile(r"#(\w+)")
_TYPE_COLON = re.compile(r":(?=\s*[a-z!])")
_RESOURCE_USE = re.compile(rf"dense_resource<({WORD.pattern})>", re.ASCII)
_LINE_BREAK = re.compile(r"\s*\n\s*")
_FLAT_DICTIONARY = re.compile(r"\{[^}]{0,600}+\}")
_INTEGER_TYPE = re.compile(r"(i|si|ui)([1-9][0-9]{0,3})")
_DENSE_BODY = re.compile(rf'(?:[^>/"]++|//[^\r\n]*+|{STRING_LITERAL})*+')
_INTEGER_AHEAD = re.compile(r"-?[0-9]++(?!\s*:|\.)")
_OPAQUE_ATTRIBUTES = ("affine_set", "loc", "sparse", "distinct")
_MOST_EXPANSION = 100


class _WithBlobs(OpaqueAttr):
    blobs: tuple[DenseResource, ...]


class _Measured(NamedTuple, Generic[T]):
    """With the size that it has written out, since aliases of aliases grow exponentially."""

    value: T
    length: int
    depth: int


class AttributeParser(Scanner):
    """A scanner that also reads types and attributes."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._aliases: dict[str, _Measured[Attribute]] = {}
        self._expanded = 0
        self.blobs: dict[str, tuple[bytes, int]] = {}
        self.plain_types = PlainTypes()
        self._dictionaries: dict[str, _Measured[dict[str, Attribute]]] = {}

    def installed_dialect(self, prefix: str) -> Dialect | None:
        return None

    def located(self, pos: int, action: Callable[..., T], *arguments: Any) -> T:
        """Calls `action`, and points any error that has no position at `pos`."""
        try:
            return action(*arguments)
        except Error as error:
            raise (error if error.position else self.error(error.message, pos)) from None

    # Types.

    def type(self) -> Type:
        plain = PLAIN_TYPE.match(self.text, self.pos)
        if plain and (known := self.plain_types[plain[0]]):
            self.move_to(plain.end())
            return known
        self.descend()
        found = self._any_type()
        self.ascend()
        if plain:
            self.plain_types[plain[0]] = found
        return found

    def at_type(self) -> bool:
        """Whether a type comes next."""
        return bool(_TYPE_START.match(self.text, self.pos))

    def stripped(self, name: str) -> Attribute:
        """A dialect's type or attribute, whose `name`, such as `!d.name`, may be left out."""
        start = self.pos
        return self._named() if self.peek(name[0]) else self._of_dialect(name, start, has_body=True)

    def types(self) -> list[Type]:
        """One or more, with commas between."""
        run = PLAIN_TENSORS.match(self.text, self.pos)
        if not (run and (types := self.plain_types.listed(run[0]))):
            return self.separated(self.type)
        self.move_to(run.end())
        return types + self.separated(self.type) if self.accept(",") else types

    def result_types(self) -> list[Type]:
        """What follows an arrow."""
        return self.delimited("(", self.type, ")") if self.peek("(") else [self.type()]

    def functional_type(self) -> tuple[list[Type], list[Type]]:
        plain = PLAIN_FUNCTION.match(self.text, self.pos)
        if plain and (types := self.plain_types.listed(f"{plain[1]}, {plain[2]}")):
            self.move_to(plain.end())
            return types[:-1], types[-1:]
        inputs = self.delimited("(", self.type, ")")
        self.expect("->")
        return inputs, self.result_types()

    def _any_type(self) -> Type:
        start = self.pos
        if self.peek("("):
            inputs, outputs = self.functional_type()
            return t.FunctionType(tuple(inputs), tuple(outputs))
        if self.peek("!"):
            named = self._named()
            assert isinstance(named, Type)
            return named
        word = self.take(WORD, "a type")
        if word == "tensor":
            return self._tensor()
        if word in FORMATS:
            return t.FloatType(word)
        if integer := _INTEGER_TYPE.fullmatch(word):
            return t.IntType(int(integer[2]), integer[1])
        if word == "index":
            return t.index
        if word == "tuple":
            return t.TupleType(tuple(self.delimited("<", self.type, ">")))
        if word == "complex":
            self.expect("<")
            part = self.type()
            if not isinstance(part, t.FloatType | t.IntType):
                raise self.error(f"a complex number cannot have parts of type {part}", start)
            self.expect(">")
            return t.ComplexType(part)
        if word == "memref":
            return shaped_types.memref(self)
        if word == "vector":
            return shaped_types.vector(self)
        if word in ("none", "f80"):
            return t.OpaqueType(word)
        raise self.error(f"expected a type, found '{word}'", start)

    def _tensor(self) -> Type:
        self.expect("<")
        unranked = self.match(UNRANKED)
        extents = "" if unranked else self.take(EXTENTS, "a shape")
        start, element = self.pos, self.type()
        is_compound = isinstance(element, (t.TupleType, t.FunctionType))
        if is_compound or t.is_tensor(element) or is_memref(element):
            raise self.error(f"a tensor cannot have elements of type {element}", start)
        encoding = self.attribute() if not unranked and self.accept(",") else None
        self.expect(">")
        if unranked:
            return t.UnrankedType(element)
        tensor = t.TensorType(shape_of(extents), element, encoding)
        prefix = isinstance(encoding, OpaqueAttr) and _PREFIX.match(encoding.source)
        if prefix and (dialect := self.installed_dialect(prefix[1])):
            self.located(start, dialect.check_opaque, tensor)
        return tensor

    # Attributes.

    def attribute(self) -> Attribute:
        first = self.text[self.pos : self.pos + 1]
        if first == '"':
            text, suffix = self.string(), self._type_suffix()
            return OpaqueAttr(quoted(text) + suffix) if suffix else StringAttr(text)
        if first == "#":
            return self._named()
        if first == "[":
            return ArrayAttr(tuple(self.delimited("[", self.attribute, "]")))
        if first == "{":
            return dictionary(self.dictionary())
        if first == "@":
            names = [self.symbol()]
            while self.accept("::"):
                names.append(self.symbol())
            return SymbolRef(names[0], tuple(names[1:]))
        if NUMBER.match(self.text, self.pos):
            return self.number()
        return self._worded()

    def _worded(self) -> Attribute:
        start = self.pos
        word = (self.match(WORD) or [""])[0]
        if word == "dense":
            return self._dense(start)
        if word == "array":
            return self._array()
        if word == "unit":
            return UNIT
        if word == "dense_resource":
            return self._resource(start)
        if word == "strided":
            return shaped_types.strided(self)
        if word == "affine_map":
            return affine_map(self)
        if word in _OPAQUE_ATTRIBUTES:
            body = self._opaque_body(comparisons=word == "affine_set")
            body += self._opaque_body() if word == "distinct" else ""
            return self._opaque(word + body + self._type_suffix())
        self.pos = start
        if not (word or self.peek("(") or self.peek("!")):
            raise self.expected("an attribute")
        return self.type()

    def dictionary(self) -> dict[str, Attribute]:
        """`{key = value, flag}`. Ops with regions repeat theirs, so each text is read once."""
        flat = _FLAT_DICTIONARY.match(self.text, self.pos)
        if flat and (known := self._dictionaries.get(flat[0])):
            self.move_to(flat.end())
            return self._again(known).copy()
        read = self._measured(self._entries)
        if flat and self.text[flat.start() : self.pos].rstrip() == flat[0]:
            self._dictionaries[flat[0]] = read
        return read.value.copy()

    def _entries(self) -> dict[str, Attribute]:
        entries: dict[str, Attribute] = {}

        def entry() -> None:
            start, assignment = self.pos, self.match(_ASSIGNMENT)
            key = assignment[1] if assignment else self.key()
            if key in entries:
                raise self.error(f"the attribute '{key}' is given twice", start)
            entries[key] = self.attribute() if assignment or self.accept("=") else UNIT

        self.delimited("{", entry, "}")
        return entries

    def optional_dictionary(self) -> dict[str, Attribute]:
        return self.dictionary() if self.peek("{") else {}

    def number(self, type: Type | None = None) -> Dense:
        """A scalar of `type`; without one, of the type written after it, or else the default."""
        start, token = self.pos, self.take(NUMBER, "a number")
        if type is None and token in ("true", "false"):
            type = t.i1
        elif type is None:
            type = self.type() if self.accept(":") else t.f64 if "." in token else t.i64
        if type.element is not type:
            raise self.error(f"a single number cannot have type {type}; use dense<...>", start)
        return Dense(type, self.located(start, number_bytes, token, type))

    def parameter(self) -> Any:
        """An integer, bool, string or list as the Python value; anything else as an attribute."""
        if self.peek("["):
            return tuple(self.delimited("[", self.parameter, "]"))
        if _INTEGER_AHEAD.match(self.text, self.pos):
            return self.integer()
        found = self.attribute()
        if isinstance(found, Dense) and found.type in (t.i1, t.f64):
            return found.splat
        return found.value if isinstance(found, StringAttr) else found

    def _dense(self, start: int) -> Attribute:
        self.expect("<")
        first = self.pos
        is_blob = self.text.startswith('"', first)
        if (
            is_blob
            and (quote := self.text.find('"', first + 1)) > 0
            and self.text[quote - 1] != "\\"
        ):
            self.move_to(quote + 1)  # Quicker than a pattern, and a blob may be most of the file.
        else:
            self.take(_DENSE_BODY, "numbers")
        end = self.pos
        self.expect(">", ":")
        pos, type = self.pos, self.type()
        if isinstance(type.element, (t.OpaqueType, t.VectorType)):  # Such as strings.
            return OpaqueAttr(f"dense<{self.text[first:end]}> : {type}")
        self._require_static(type, pos)
        if not is_blob:
            return self.located(start, from_list, self.text[first:end], type)
        data = self.source.read_blob(first + len('"0x'), quote)
        data = data or self.located(start, hex_bytes, self.text, first + 1, quote)
        return self.located(start, from_blob, data, type)

    def _resource(self, start: int) -> DenseResource:
        self.expect("<")
        name = self.key()
        self.expect(">", ":")
        pos, type = self.pos, self.type()
        self._require_static(type, pos)
        data, alignment = self.blobs.get(name, (b"", 0))
        if alignment and len(data) != type.size * self.located(start, item_size, type.element):
            raise self.error(f"the {len(data):,} bytes of '{name}' do not fill {type}", start)
        return DenseResource(type, data, name, alignment)

    def _require_static(self, type: Type, start: int) -> None:
        if type.element is type or not (type.static or isinstance(type, t.VectorType)):
            raise self.error(f"a constant needs a tensor type of static shape, not {type}", start)

    def _array(self) -> DenseArray:
        self.expect("<")
        start, element = self.pos, self.type()
        tokens = self.separated(lambda: self.take(NUMBER, "a number")) if self.accept(":") else []
        self.expect(">")
        self.located(start, item_size, element)
        data = [self.located(start, number_bytes, token, element) for token in tokens]
        return DenseArray(element, b"".join(data))

    # What dialects define.

    def other_alias(self, name: str, pos: int) -> Attribute:
        raise self.error(f"the alias {name} is not defined", pos)

    def _opaque(self, source: str) -> OpaqueAttr:
        """With the blobs that it names, so that they are written again."""
        names = [name for name in _RESOURCE_USE.findall(source) if name in self.blobs]
        blobs = [DenseResource(t.i8, self.blobs[n][0], n, self.blobs[n][1]) for n in names]
        return _WithBlobs(source, tuple(blobs)) if blobs else OpaqueAttr(source)

    def define_alias(self, name: str) -> None:
        """What follows `name =`."""
        if name in self._aliases:
            raise self.error(f"{name} is defined twice")
        self._aliases[name] = self._measured(self.attribute if name[0] == "#" else self.type)

    def _measured(self, read: Callable[[], T]) -> _Measured[T]:
        start, expanded, deepest = self.pos, self._expanded, self._deepest
        self._deepest = self._depth
        value = read()
        depth, self._deepest = self._deepest - self._depth, max(deepest, self._deepest)
        return _Measured(value, self.pos - start + self._expanded - expanded, depth)

    def _again(self, known: _Measured[T]) -> T:
        """Counts what was read before against the limits, as if it were written out here."""
        self._expanded += known.length
        if self._expanded > _MOST_EXPANSION * len(self.text) + 100_000_000:
            raise self.error("the file's aliases stand for too much text")
        self.descend(known.depth)
        self.ascend(known.depth)
        return known.value

    def _named(self) -> Attribute:
        """An alias, or a dialect's type or attribute."""
        start, name = self.pos, self.take(ALIAS, "a name")
        has_body = self.text.startswith("<", start + len(name))
        if "." not in name and not has_body:
            known = self._aliases.get(name)
            return self._again(known) if known else self.other_alias(name, start)
        return self._of_dialect(name, start, has_body=has_body)

    def _of_dialect(self, name: str, start: int, *, has_body: bool) -> Attribute:
        dialect = self.located(start, self.installed_dialect, name[1:].partition(".")[0])
        if dialect and name in dialect.attributes:
            return self.located(start, dialect.attributes[name].parse, self)
        inner = _NAME_IN_BODY.match(self.text, self.pos) if "." not in name else None
        if dialect and inner and (kind := dialect.attributes.get(f"{name}.{inner[1]}")):
            self.move_to(inner.end())
            found = self.located(start, kind.parse, self)
            self.expect(">")
            return found
        source = name + (self._opaque_body() if has_body else "")
        source += self._type_suffix() if name[0] == "#" else ""
        opaque = t.OpaqueType(source) if name[0] == "!" else self._opaque(source)
        if dialect:
            self.located(start, dialect.check_opaque, opaque)
        return opaque

    def _opaque_body(self, *, comparisons: bool = False) -> str:
        """Text in brackets. Aliases are written out, since their definitions are not kept."""
        if self.text[self.pos : self.pos + 1] not in ("<", "(", "["):
            raise self.expected("a bracket")
        body = self.balanced(comparisons=comparisons)
        body = body if "//" in body else _LINE_BREAK.sub(" ", body)
        aliases = self._aliases
        return _ALIAS_IN_BODY.sub(
            lambda m: str(self._again(aliases[m[0]])) if m[0] in aliases else m[0], body
        )

    def _type_suffix(self) -> str:
        """A colon before a function type is left, since it belongs to the op."""
        return f" : {self.type()}" if self.match(_TYPE_COLON) else ""
