"""The general parser of ops, blocks and regions. Custom syntax calls its public methods."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from passctl.errors import Error, Source, counted
from passctl.ir.attributes import WORD, OpaqueAttr, dictionary
from passctl.ir.blocks import Block, Region
from passctl.ir.builtin import PROPERTIES, Module, Unregistered
from passctl.ir.dialect import FUNCTION, GRAPH, ISOLATED, SYMBOL_TABLE, Dialect
from passctl.ir.fields import Field
from passctl.ir.interning import Attribute
from passctl.ir.locations import Origin
from passctl.ir.ops import Op, create
from passctl.ir.shapes import Shapes, infer_types
from passctl.ir.signature import signature
from passctl.ir.types import Type
from passctl.ir.values import Argument, Value, types_of
from passctl.text import resources
from passctl.text.attributes import ALIAS, AttributeParser
from passctl.text.draft import Draft, Name, set_types
from passctl.text.locations import LocationReader
from passctl.text.plain_types import PLAIN_TENSOR
from passctl.text.repeats import USE, Repeats
from passctl.text.scope import Scope
from passctl.text.syntax import syntax_of

_DEFINITION = re.compile(r"%[\w$.-]+", re.ASCII)
_ARGUMENT = re.compile(rf"({_DEFINITION.pattern})\s*:", re.ASCII)
# The empty alternative ends a run.
_PLAIN_ARGUMENTS = re.compile(rf"({_DEFINITION.pattern}): ({PLAIN_TENSOR}), (?=%)|", re.ASCII)
_GAP = r"(?:\s++|//[^\r\n]*+)*+"
_USES = re.compile(rf"{USE.pattern}(?:{_GAP},{_GAP}{USE.pattern})*+", re.ASCII)
_USE_OR_COMMENT = re.compile(rf"{USE.pattern}|//[^\r\n]*", re.ASCII)
_ONE_RESULT = re.compile(rf"({_DEFINITION.pattern}) =", re.ASCII)
_LABEL = re.compile(r"\^[\w$.-]+", re.ASCII)


class Definitions(Protocol):
    """What the names in a file stand for. The registry of plugins knows."""

    def dialect(self, prefix: str) -> Dialect | None: ...
    def full_name(self, name: str) -> str: ...
    def has_op(self, name: str) -> bool: ...
    def op_class(self, name: str, *, allow_unregistered: bool = False) -> type[Op]: ...


class Parser(AttributeParser):
    """Reads one file. With `cache` off, every op goes through `operation`."""

    def __init__(
        self, source: Source, registry: Definitions, *, allow_unregistered: bool, cache: bool = True
    ) -> None:
        super().__init__(source)
        self.scope = Scope(self)
        self.locations = LocationReader(self)
        self._registry = registry
        self._allow_unregistered = allow_unregistered
        self._cache = cache
        self._repeats: dict[str, Repeats] = {}
        self._owners: list[type[Op]] = []

    def installed_dialect(self, prefix: str) -> Dialect | None:
        return self._registry.dialect(prefix)

    def other_alias(self, name: str, pos: int) -> Attribute:
        location = self.locations.aliases.get(name)
        if location is None or not location.parts:
            return super().other_alias(name, pos)
        return OpaqueAttr(self.located(pos, str, location))

    def module(self) -> Module:
        """The whole file, wrapped in a module unless it is one."""
        if (nul := self.text.find("\0")) >= 0:
            raise self.error("this is not MLIR text: it holds a NUL byte", nul)
        self.blobs, other_resources, section = resources.read_section(self.source)
        block = Block()
        with self.scope.region(isolated=True):
            while self.pos < len(self.text):
                if section and self.pos == section.start:
                    self.pos = section.stop
                elif self.text[self.pos] not in "#!":
                    self.operation(block)
                elif not self.locations.plain_definitions():
                    self._alias()
        self.locations.finish()
        self._repeats.clear()
        if isinstance(block.first, Module) and block.first is block.last:
            module = block.first
            module.detach()
        else:
            module = Module(Region(block))
        module.read_from = self.source
        module.resources = other_resources
        return module

    def _alias(self) -> None:
        name = self.take(ALIAS, "an alias")
        self.expect("=")
        if name[0] == "#" and self.accept("loc"):
            self.locations.define(name)
        else:
            self.define_alias(name)

    # For custom syntax.

    def operand(self) -> Name:
        start = self.pos
        return Name(self.take(USE, "a value such as %0"), start)

    def operands(self) -> list[Name]:
        """Any number, with commas between. A comma before anything else is left unread."""
        run = self.match(_USES)
        uses = _USE_OR_COMMENT.finditer(self.text, *run.span()) if run else ()
        return [Name(use[0], use.start()) for use in uses if use[0][0] == "%"]

    def argument(self) -> Name:
        """`%name: type`, with any attributes and location."""
        start = self.pos
        if not (found := self.match(_ARGUMENT)):
            raise self.expected("an argument such as %arg0: f32")
        name = Name(found[1], start, self.type())
        if self.text[self.pos : self.pos + 1] not in ",)":
            name.attributes = self.optional_dictionary()
            name.origin = self.origin(start)
        return name

    def arguments(self) -> list[Name]:
        """One or more, with commas between."""
        names = []
        while True:
            for plain in _PLAIN_ARGUMENTS.finditer(self.text, self.pos):
                text, spelled = plain.groups()
                if not (text and (type := self.plain_types[spelled])):
                    break
                names.append(Name(text, plain.start(), type))
            self.pos = plain.start()
            names.append(self.argument())
            if not self.accept(","):
                return names

    def origin(self, pos: int) -> Origin:
        """`pos`, with the location that follows, if one does."""
        return (pos, self.locations.location()) if self.accept("loc") else pos

    def successor(self) -> Block:
        return self.scope.block(pos=self.pos, label=self.take(_LABEL, "a block such as ^bb1"))

    def region(self, arguments: Sequence[Name] = ()) -> Region:
        """`{ ... }`. Its entry block takes `arguments`, or those that its own label lists."""
        region, owner = Region(), self._owners[-1]
        self.expect("{")
        self.descend()
        with self.scope.region(isolated=ISOLATED in owner.traits):
            if arguments or not (self.peek("^") or self.peek("}")):
                self._block(region.append(Block()), arguments)
            while self.peek("^"):
                start, block = self.pos, self.successor()
                if block.region is not None:
                    raise self.error("this block is defined twice", start)
                listed = self.delimited("(", self.argument, ")") if self.peek("(") else []
                self.expect(":")
                self._block(region.append(block), listed)
            self.expect("}")
        self.ascend()
        if not region.blocks and GRAPH in owner.traits and owner is not Unregistered:
            region.append(Block())
        return region

    def implied_op(
        self,
        name: str,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        attributes: Mapping[str, Attribute] | None = None,
    ) -> Op:
        """An op that the text leaves out or abbreviates, such as a terminator."""
        draft = Draft(self._registry.op_class(name), name)
        draft.attributes |= attributes or {}
        sig = signature(draft.cls, name, types_of(operands), tuple(types), draft.final_attributes())
        return create(sig, operands, draft.regions)

    # Ops.

    def _block(self, block: Block, arguments: Sequence[Name]) -> None:
        own: list[Argument] = []
        for name in arguments:
            if (value := name.alias) is None:
                if name.type is None:
                    raise self.error(f"{name.text} needs a type", name.pos)
                own.append(value := Argument(block, len(own), name.type, name.origin))
            self.scope.define(name.text, name.pos, value)
        block.arguments = tuple(own)
        # A name without a prefix may mean another op elsewhere, so each dialect has its own cache.
        dialect = self._default_dialect()
        repeats = self._repeats.get(dialect) or self._repeats.setdefault(dialect, Repeats(self))
        while self.text[self.pos : self.pos + 1] not in "}^":
            if self._cache and self.text[self.pos] == "%" and not self.scope.awaited:
                repeats.read(block)
            else:
                self.operation(block)

    def _default_dialect(self) -> str:
        """The prefix that may be left out here. Files of 0.1.0 omit it in any function."""
        owner = self._owners[-1] if self._owners else Module
        is_scope = FUNCTION in owner.traits or SYMBOL_TABLE in owner.traits
        return owner.default_dialect or (owner.dialect.name if is_scope else "")

    def operation(self, block: Block) -> tuple[Op, list[Name], int]:
        """Appends the next op. Also gives its operands' names, and where its location starts."""
        start = self.pos
        results = self._result_names()
        draft = self.located(self.pos, self._generic if self.peek('"') else self._custom)
        names = self.located(start, draft.finish_operands) if draft.field_types else draft.operands
        op = self.located(start, self._build, draft, names)
        end = self.pos
        op.origin = self.origin(start)
        block.insert(op)
        if op.regions:
            _inherit_origin(op)

        values, named = op.results, 0
        for text, pos, count in results:
            if group := values[named : named + count]:
                self.scope.define_results(text, pos, group)
            named += count
        if results and named != len(values):
            raise self.error(
                f"'{op.name}' has {counted(len(values), 'result')}, not {named}", start
            )
        return op, names, end

    def _result_names(self) -> list[tuple[str, int, int]]:
        """Each with its position, and the number of results that it stands for."""
        if found := self.match(_ONE_RESULT):
            return [(found[1], found.start(), 1)]
        if not self.peek("%"):
            return []
        results = self.separated(self._result_name)
        self.expect("=")
        return results

    def _result_name(self) -> tuple[str, int, int]:
        pos, text = self.pos, self.take(_DEFINITION, "a name such as %0")
        return text, pos, max(self.integer(), 0) if self.accept(":") else 1

    def _custom(self) -> Draft:
        word = self.take(WORD, "an op")
        if "." in word:
            return self._custom_form(word)
        declared, own = self._registry.full_name(word), f"{self._default_dialect()}.{word}"
        if not self._registry.has_op(own) or own == declared:
            return self._custom_form(declared)
        start, owners = self.pos, len(self._owners)
        try:
            return self._custom_form(own)
        except Error:
            if declared == word:
                raise
        # The word is also a declared bare name: `constant @f` is func's, and `constant 1` arith's.
        self.pos = start
        del self._owners[owners:]
        return self._custom_form(declared)

    def _custom_form(self, name: str) -> Draft:
        cls = self._registry.op_class(name, allow_unregistered=False)
        draft = Draft(cls, name)
        self._owners.append(cls)
        syntax_of(cls, draft.spelling, required=True).parse(self, draft)
        self._owners.pop()
        return draft

    def _generic(self) -> Draft:
        name = self._registry.full_name(self.string())
        cls = self._registry.op_class(name, allow_unregistered=self._allow_unregistered)
        draft = Draft(cls, name)
        draft["operands"] = self.delimited("(", self.operand, ")")
        draft["successors"] = self.delimited("[", self.successor, "]") if self.peek("[") else []
        if self.accept("<"):
            properties = self.dictionary()
            self.expect(">")
            opaque = cls is Unregistered
            draft.attributes = {PROPERTIES: dictionary(properties)} if opaque else properties
        self._owners.append(cls)
        draft["regions"] = self.separated(self.region) if self.accept("(") else []
        if draft.regions:
            self.expect(")")
        self._owners.pop()
        draft.attributes |= self.optional_dictionary()
        self.expect(":")
        inputs, draft.types = self.functional_type()
        set_types(draft.operands, inputs)
        return draft

    def _type_later_values(self, draft: Draft, names: list[Name]) -> None:
        """A value that is defined further on needs a type now. Constraints may give it one."""
        values = [self.scope.values.get(name.text.removesuffix("#0")) for name in names]
        types = [
            name.type or (v.type if v else None) for name, v in zip(names, values, strict=True)
        ]
        known = draft.implied_types(types)
        for field, group in draft.operands_by_field():
            if field.name in known:
                set_types(group, known[field.name])

    def _build(self, draft: Draft, names: list[Name]) -> Op:
        for name in names:
            if name.type is None and name.text.removesuffix("#0") not in self.scope.values:
                self._type_later_values(draft, names)
                break
        operands = tuple(map(self.scope.resolve, names))
        cls, types = draft.cls, types_of(operands)
        if draft.field_types:
            draft.finish_results(types)
        regions: Sequence[Region] = ()
        successors: Sequence[Block] = ()
        if draft.may_have_blocks():
            regions, successors = draft.regions, draft.successors
            self._check_count(draft, "region", cls.region_fields, len(regions))
            self._check_count(draft, "successor", cls.successor_fields, len(successors))
        sig = signature(cls, draft.name, types, tuple(draft.types or ()), draft.final_attributes())
        if draft.types is None and cls.result_count:
            trial = create(sig, operands, regions, successors)
            sig = sig.replace(result_types=infer_types(Shapes(trial, inferring=True)))
            regions = [region.take() for region in regions]
        return create(sig, operands, regions, successors)

    def _check_count(self, draft: Draft, noun: str, fields: Sequence[Field], found: int) -> None:
        needed = sum(field.count == "one" for field in fields)
        if found < needed or (found > needed == len(fields)):
            raise self.error(f"'{draft.name}' takes {counted(needed, noun)}, not {found}")


def _inherit_origin(op: Op) -> None:
    """What the syntax implied, such as a short `reduce`'s body, stands where its op does."""
    for region in op.regions:
        for block in region.blocks:
            if block.first and block.first.origin is not None:
                if block.last and block.last.origin is None:
                    block.last.origin = op.origin
                continue
            for argument in block.arguments:
                argument.origin = op.origin if argument.origin is None else argument.origin
            for implied in block:
                implied.origin = op.origin
