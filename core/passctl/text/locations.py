"""Reads `loc(...)`, and its aliases, which may be defined after they are used."""

from __future__ import annotations

import re

from passctl.ir.locations import UNKNOWN, Location
from passctl.text.attributes import ALIAS, AttributeParser
from passctl.text.scanner import STRING_LITERAL

_FILE_OR_NAME = re.compile(
    rf"{STRING_LITERAL}(\s*:\s*\d+(?:\s*:\s*\d+(?:\s*to\s*\d*\s*:\s*\d+)?)?)?", re.ASCII
)
_ALIAS = r"(#[A-Za-z_][\w$]*+)"
_ALIAS_ALONE = re.compile(rf"\({_ALIAS}\)", re.ASCII)
_ALIAS_TO_END = re.compile(rf"{_ALIAS}\)[ \r\n]*", re.ASCII)
_PLAIN_DEFINITION = re.compile(
    rf"{_ALIAS} = loc\((?:({STRING_LITERAL}(?::\d+:\d+(?: to \d*:\d+)?)?)"
    rf"|({STRING_LITERAL}\(){_ALIAS}\)|callsite\({_ALIAS} at {_ALIAS}\))\)\s*",
    re.ASCII,
)


class LocationReader:
    def __init__(self, p: AttributeParser) -> None:
        self.p = p
        self.aliases: dict[str, Location] = {}
        self._undefined: dict[str, int] = {}
        self._defining = False
        self._by_text: dict[str, Location] = {}

    def location(self) -> Location:
        """What follows the word `loc`."""
        if found := self.p.match(_ALIAS_ALONE):
            return self._alias(found[1], found.start(1))
        self.p.expect("(")
        location = self._content()
        self.p.expect(")")
        return location

    def ending_at(self, end: int, text: str) -> Location | None:
        """The location, if all of the `text` before `end` is what follows its `loc(`."""
        if location := self._by_text.get(text):
            return location
        start = end - len(text)
        if found := _ALIAS_TO_END.fullmatch(text):
            location = self._alias(found[1], start)
        else:
            self.p.pos = start - 1
            location = self.location()
            if self.p.pos != end:
                return None
        self._by_text[text] = location
        return location

    def define(self, name: str) -> None:
        """What follows `name = loc`."""
        alias = self.aliases.setdefault(name, Location())
        if alias.parts:
            raise self.p.error(f"{name} is defined twice")
        self._undefined.pop(name, None)
        self._defining = True
        alias.parts = self.location().parts
        self._defining = False

    def plain_definitions(self) -> bool:
        """Reads a run of the sound definitions that exporters write by the thousand, if any."""
        p, aliases, start = self.p, self.aliases, self.p.pos
        while found := _PLAIN_DEFINITION.match(p.text, p.pos):
            name, whole, head, child, callee, caller = found.groups()
            try:
                if whole:
                    parts: tuple[str | Location, ...] = (whole,)
                elif head and (inner := aliases[child]).parts:
                    parts = (head, inner, ")")
                elif callee and aliases[callee].parts and aliases[caller].parts:
                    parts = ("callsite(", aliases[callee], " at ", aliases[caller], ")")
                else:
                    break
            except KeyError:
                break
            if name not in aliases:
                aliases[name] = Location(*parts)
            elif self._undefined.pop(name, None) is not None:
                aliases[name].parts = parts
            else:
                break
            p.pos = found.end()
        p.move_to(p.pos)
        return p.pos != start

    def finish(self) -> None:
        if self._undefined:
            name, pos = next(iter(self._undefined.items()))
            raise self.p.error(f"the location {name} is never defined", pos)

    def _alias(self, name: str, pos: int) -> Location:
        alias = self.aliases.get(name)
        if alias is None:
            alias = self.aliases[name] = Location()
            self._undefined[name] = pos
        if self._defining and not alias.parts:  # Otherwise a location could hold itself.
            raise self.p.error(f"the location {name} is not defined above this one", pos)
        return alias

    def _content(self) -> Location:
        p, start = self.p, self.p.pos
        if found := p.match(ALIAS):
            return self._alias(found[0], start)
        if found := p.match(_FILE_OR_NAME):
            if found[1] or not p.accept("("):
                return Location(found[0])
            return Location(f"{found[0]}(", self._nested(")"), ")")
        if p.accept("callsite"):
            p.expect("(")
            return Location("callsite(", self._nested("at"), " at ", self._nested(")"), ")")
        if p.accept("fused"):
            metadata = p.delimited("<", p.attribute, ">") if p.peek("<") else []
            members = p.delimited("[", self._content, "]")
            listed = [part for member in members for part in (", ", member)][1:]
            return Location(f"fused{''.join(f'<{m}>' for m in metadata)}[", *listed, "]")
        if p.accept("unknown"):
            return UNKNOWN
        raise p.expected("a location")

    def _nested(self, closer: str) -> Location:
        self.p.descend()
        location = self._content()
        self.p.ascend()
        self.p.expect(closer)
        return location
