"""The cache in front of the general parser.

A model writes the same op again and again under other names. An op's text without its SSA names
and its location is a key, and under it stands the signature that the general parser found.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from passctl.ir.locations import Location, Origin
from passctl.ir.nodes import Block, Op, Region, create
from passctl.ir.signature import Signature

if TYPE_CHECKING:
    from passctl.text.parser import Parser

USE = re.compile(r"%[\w$.-]+(?:#[0-9]+)?", re.ASCII)
_split_at_names = re.compile(f"({USE.pattern})", re.ASCII).split
_LONGEST_OP = 1000
_LOC = " loc("
_new = object.__new__


class Repeats:
    def __init__(self, p: Parser) -> None:
        self._p = p
        self._known: dict[tuple[str, ...], tuple[Signature, tuple[Region, ...]]] = {}
        self._locations: dict[str, Location] = {}
        self._located = _LOC in p.text

    def read(self, block: Block) -> None:
        """Appends the ops that the cache knows, and then one through the general parser.

        An op's text is taken to end where the next line starts with `%` at the same indentation.
        That may be wrong, but then no key matches, since a key is stored only if it was right.
        """
        p, known, located = self._p, self._known, self._located
        text, pos, values = p.text, p.pos, p.scope.values
        indent = text[max(text.rfind("\n", max(pos - _LONGEST_OP, 0), pos), 0) : pos]
        if not (indent.startswith("\n") and indent.isspace()) or p.scope.awaited:
            p.operation(block)
            return
        boundary, gap, find = indent + "%", len(indent), text.find
        last = block.last
        order = last.order if last else 0.0
        location = ""
        while (end := find(boundary, pos, pos + _LONGEST_OP)) >= 0:
            line = text[pos:end]
            if located and _LOC in line:
                line, _, location = line.rpartition(_LOC)
            parts = _split_at_names(line)
            name = parts[1]
            try:
                sig, regions = known[tuple(parts[2::2])]
                # The common arities are written out: this loop is most of the time spent reading.
                if len(parts) == 7:
                    a, b = operands = (values[parts[3]], values[parts[5]])
                    types: object = (a.type, b.type)
                elif len(parts) == 5:
                    operands = (a := values[parts[3]],)  # type: ignore[assignment]
                    types = (a.type,)
                elif len(parts) == 3:
                    types = operands = ()  # type: ignore[assignment]
                else:
                    operands = tuple([values[used] for used in parts[3::2]])  # type: ignore[assignment]
                    types = tuple([value.type for value in operands])
            except KeyError:
                break
            if types != sig.operand_types or name in values or "#" in name or parts[0]:
                break
            origin: Origin = pos
            if located and pos + len(line) < end:
                found = self._locations.get(location) or self._read_location(pos + len(line), end)
                if found is None:
                    break
                origin = (pos, found)
            if sig.simple:
                op = values[name] = _new(sig.cls)
                op.sig = sig
                op.type = sig.type
                op.operands = operands
                op.users = {}
                op.origin = origin
                op.block = block
                op.order = order = order + 1.0
                op.prev = last
                op.next = None
                if last is None:
                    block.first = op
                else:
                    last.next = op
                block.last = last = op
                for value in operands:
                    value.users[op] = None
            else:
                last = block.insert(create(sig, operands, [_copy(r, origin) for r in regions]))
                last.origin, order = origin, last.order
                values[name] = last.results[0]
            pos = end + gap
        p.pos = pos
        if end < 0:
            p.operation(block)
        else:
            self._learn(block, parts, pos + len(line), end + gap)

    def _read_location(self, start: int, end: int) -> Location | None:
        p = self._p
        p.move_to(start + len(_LOC) - 1)
        location = p.locations.location()
        if p.text[end : p.pos + 1].lstrip() != "%":
            return None
        self._locations[p.text[start + len(_LOC) : end]] = location
        return location

    def _learn(self, block: Block, parts: list[str], end: int, following: int) -> None:
        p = self._p
        start = p.pos
        op, names, stopped = p.operation(block)
        expected_stop = end + 1 if p.text.startswith(_LOC, end) else following
        if (p.pos, stopped) != (following, expected_stop) or len(op.results) != 1 or op.successors:
            return
        # Each `%` must be an operand, and in order: not part of a string, a comment or a region.
        offsets, at = [], start
        for part in parts:
            offsets.append(at)
            at += len(part)
        if [name.pos for name in names] != offsets[3::2] or not _is_implied(op):
            return
        self._known[tuple(parts[2::2])] = (op.sig, tuple([r.clone() for r in op.regions]))


def _is_implied(op: Op) -> bool:
    """Whether all that the op holds follows from its syntax and was not written out."""
    return all(inner.origin is op.origin and not inner.regions for inner in op.walk())


def _copy(region: Region, origin: Origin) -> Region:
    copy = region.clone()
    for block in copy.blocks:
        for argument in block.arguments:
            argument.origin = origin
        for op in block:
            op.origin = origin
    return copy
