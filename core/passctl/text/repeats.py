"""The cache in front of the general parser.

A model writes the same op again and again under other names. The text from one result name to the
next, without the SSA names and the location, is a key to the signature that the general parser
found. Cutting the text up like this may go wrong, say at a `%` in a string, but then no key
matches, since one is stored only if the general parser saw the same op.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from passctl.ir.blocks import Block
from passctl.ir.locations import Origin
from passctl.ir.ops import Linked, Op, create
from passctl.ir.signature import Signature
from passctl.ir.templates import SharedBody
from passctl.ir.types import function_text, types_text
from passctl.ir.values import Value, types_of
from passctl.text.syntax import syntax_of

if TYPE_CHECKING:
    from passctl.text.parser import Parser

USE = re.compile(r"%[\w$.-]+(?:#[0-9]+)?", re.ASCII)
_TEXT = r"[^%]{0,1000}+"
_LETTERS = "0-9a-zA-Z_$.-"  # A range is matched more quickly than `\w`.
_OPERAND = rf"%[#{_LETTERS}]++(?! =|:)"
_INDENTED = "(?<=  )"  # The quickest sign that the next name starts another op.
# A result and up to two operands, each with the text after it, and then any further operands. The
# empty alternative ends a run of ops.
_ops_from = re.compile(
    rf"(%[{_LETTERS}]++)({_TEXT})"
    rf"(?:{_INDENTED}|({_OPERAND})({_TEXT})"
    rf"(?:{_INDENTED}|({_OPERAND})({_TEXT})(?:{_INDENTED}|((?:{_OPERAND}{_TEXT})*+))|)|)(?=%|\Z)|",
    re.ASCII,
).finditer
_split_at_operands = re.compile(f"({_OPERAND})", re.ASCII).split
_unnamed_op = re.compile(r"\n *+(?=return\b|[a-z_]++\.[a-z])").search
Key = tuple[Any, ...]
"""The types of an op's operands, and then the text that follows its result and each operand."""
_LOC = " loc("
_blank: Any = Linked


class Repeats:
    def __init__(self, p: Parser) -> None:
        self._p = p
        self._known: dict[Key, Signature] = {}
        self._untyped: dict[Hashable, Signature] = {}
        self._bodies: dict[Key, SharedBody] = {}

    def read(self, block: Block) -> None:
        """Appends the ops that the cache knows, and then one through the general parser."""
        text = self._p.text
        found = self._read_known(block, len(text))
        # An op without results starts with no name, so the match for the op before runs into it.
        if following := _unnamed_op(text, *found.span()):
            found = self._read_known(block, following.end())
        if self._p.pos < found.end() or not following:
            self._learn(block, found)

    def _read_known(self, block: Block, end: int) -> re.Match[str]:
        """Gives the match for the first op that is not known."""
        p, known = self._p, self._known
        values, last = p.scope.values, block.last
        key: Key
        operands: tuple[Value, ...]
        origin: Origin
        for found in _ops_from(p.text, p.pos, end):
            name, head, a, after_a, b, after_b, more = found.groups()
            origin = start = found.start()
            # The common arities are written out: this loop is most of the time spent reading.
            try:
                if not a:
                    operands = ()
                    key = (head or "",)
                elif not b:
                    operands = (x := values[a],)
                    key = (x.type, head, after_a)
                elif not more:
                    operands = (x := values[a], y := values[b])
                    key = (x.type, y.type, head, after_a, after_b)
                else:
                    parts = _split_at_operands(more)
                    operands = tuple(map(values.__getitem__, (a, b, *parts[1::2])))
                    key = (*types_of(operands), head, after_a, after_b, *parts[2::2])
            except KeyError:
                break
            if (sig := known.get(key)) is None:
                text, has_location, place = key[-1].partition(_LOC)
                key = (*key[:-1], text)
                if (sig := known.get(key) or self._with_other_types(key)) is None:
                    break
                if has_location:
                    if (location := p.locations.ending_at(found.end(), place)) is None:
                        break
                    origin = (start, location)
            if name in values:
                break
            if not sig.plain:
                block.last = last
                body = self._bodies.get(key)
                last = block.insert(create(sig, operands, [body.region()] if body else ()))
                last.origin = origin
                p.scope.define_results(name, start, last.results)
                continue
            # Its class is set last: Python is quicker at a place that sees only one class.
            op = values[name] = _blank()
            op.sig = sig
            op.type = sig.type
            op.operands = operands
            op.users = {}
            op.origin = origin
            op.block = block
            op.order = start  # No op is shorter than one step of `Block.insert`.
            op.prev = last
            op.next = None
            op.__class__ = sig.cls
            if last is None:
                block.first = op
            else:
                last.next = op
            last = op
            for value in operands:
                value.users[op] = None
        block.last, p.pos = last, found.start()
        return found

    def _with_other_types(self, key: Key) -> Signature | None:
        """The signature of an op that differs from a known one only after its last colon."""
        shape, spelled = _split_at_types(key)
        like = self._untyped.get(shape)
        if like is None:
            return None
        types = key[: len(key) // 2]
        inputs, arrow, output = spelled.rpartition(" -> ")
        result = self._p.plain_types[output]
        expected = inputs == f"({types_text(types)})" if arrow else {*types} == {result}
        if result is None or not expected:
            return None
        self._known[key] = sig = like.replace(operand_types=types, result_types=(result,))
        return sig

    def _learn(self, block: Block, found: re.Match[str]) -> None:
        """Has the general parser read the op at the match, and files it if the two agree."""
        p = self._p
        end = found.end()
        op, names, stopped = p.operation(block)
        sig = op.sig
        if p.pos != end or not sig.result_types or op.successors:
            return
        *pieces, tail = _split_at_operands(p.text[found.end(1) : end])[::2]
        tail, has_location, place = tail.partition(_LOC)
        if stopped != (end - len(place) - len("loc(") if has_location else end):
            return
        # Each `%` must be an operand, and in order: not part of a string, a comment or a region.
        positions = [name.pos for name in names]
        if len(names) != len(pieces) or positions != sorted(set(positions)):
            return
        key = (*sig.operand_types, *pieces, tail)
        if op.regions:
            if (body := _implied_body(op)) is None:
                return
            self._bodies[key] = body
        elif sig.simple and names and _ends_in_types(op, pieces[0]):
            shape, spelled = _split_at_types(key)
            if spelled in (op.type.text, function_text(sig.operand_types, sig.result_types)):
                self._untyped[shape] = sig
        self._known[key] = sig


def _implied_body(op: Op) -> SharedBody | None:
    """The op's one region, if the syntax stands for it, as in `reduce ... applies add`."""
    if len(op.regions) != 1 or any([inner.origin is not op.origin for inner in op.walk()]):
        return None
    return SharedBody.of(op.regions[0])


def _split_at_types(key: Key) -> tuple[Hashable, str]:
    """A key without its types, but with whether they have an arrow; and the types."""
    head, colon, spelled = key[-1].rpartition(" : ")
    return (key[len(key) // 2 : -1], head, colon, " -> " in spelled), spelled.rstrip()


def _ends_in_types(op: Op, head: str) -> bool:
    syntax = syntax_of(type(op), op.spelling)
    is_generic = head.partition("=")[2].lstrip().startswith('"')
    return is_generic or (syntax is not None and syntax.ends_in_types)
