"""Which value or block a name stands for, including names that are used before they are defined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from passctl.errors import Error
from passctl.ir.blocks import Block
from passctl.ir.values import Argument, Value
from passctl.text.draft import Name
from passctl.text.scanner import Scanner


class Scope:
    def __init__(self, p: Scanner) -> None:
        self._p = p
        self.values: dict[str, Value] = {}
        self.awaited: dict[str, tuple[Value, int]] = {}
        """A stand-in, and the place of first use, for each value that is not defined yet."""
        self._blocks: dict[str, tuple[Block, int]] = {}
        self.is_straight = True
        """With no branches and no use before its definition, scoping implies dominance."""

    @contextmanager
    def region(self, *, isolated: bool) -> Iterator[None]:
        outer = (self.values, self.awaited, self._blocks)
        visible = len(self.values)
        self._blocks = {}
        if isolated:
            self.values, self.awaited = {}, {}
        yield
        for label, (block, pos) in self._blocks.items():
            if block.region is None:
                raise self._p.error(f"the block {label} is never defined", pos)
            self.is_straight &= len(block.region.blocks) == 1
        if isolated and self.awaited:
            text, (_, pos) = next(iter(self.awaited.items()))
            hint = ", and this region cannot use values from outside" if text in outer[0] else ""
            raise self._p.error(f"{text} is not defined here{hint}", pos)
        self.values, self.awaited, self._blocks = outer
        while len(self.values) > visible:
            self.values.popitem()

    def block(self, label: str, pos: int) -> Block:
        return self._blocks.setdefault(label, (Block(), pos))[0]

    def resolve(self, name: Name) -> Value:
        text = name.text.removesuffix("#0")
        value = self.values.get(text)
        if value is None:
            if name.type is None:
                raise self._p.error(f"{name.text} is not defined here", name.pos)
            self.is_straight = False
            value = self.awaited.setdefault(text, (Argument(Block(), 0, name.type), name.pos))[0]
        if name.type is not None and value.type is not name.type:
            raise self._error(f"{name.text} has type {value.type}, not {name.type}", name, value)
        return value

    def _error(self, message: str, name: Name, known: Value) -> Error:
        """With a note on where the value that `name` stands for is defined."""
        error = self._p.error(message, name.pos)
        origin = known.origin if isinstance(known, Argument) else known.owner and known.owner.origin
        offset = origin[0] if isinstance(origin, tuple) else origin
        if isinstance(offset, int):
            error.with_note(f"{name.text} is defined here", self._p.source.position(offset))
        return error

    def define_results(self, text: str, pos: int, values: Sequence[Value]) -> None:
        """Several are `%name#0`, `%name#1` and so on, and the first is `%name` too."""
        self.define(text, pos, values[0])
        if len(values) > 1:
            for number, value in enumerate(values):
                self.define(f"{text}#{number}", pos, value)

    def define(self, text: str, pos: int, value: Value) -> None:
        if (first := self.values.setdefault(text, value)) is not value:
            raise self._error(f"{text} is defined twice", Name(text, pos), first)
        if text in self.awaited:
            stand_in, used = self.awaited.pop(text)
            if stand_in.type is not value.type:
                raise self._p.error(f"{text} has type {value.type}, not {stand_in.type}", used)
            stand_in.replace_uses(value)
