"""Blocks, which hold ops in order, and regions, which hold blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from passctl.errors import Error
from passctl.ir.locations import Origin
from passctl.ir.types import Type
from passctl.ir.values import Argument, Value, types_of

if TYPE_CHECKING:
    from passctl.ir.ops import Op
    from passctl.ir.templates import SharedBody

O = TypeVar("O", bound="Op")  # noqa: E741

ERASED = float("inf")
"""The `order` of an op that has been erased."""


class Block:
    """Arguments, and a list of ops. The current op may be erased or moved while iterating."""

    __slots__ = ("arguments", "first", "last", "region", "symbols")

    def __init__(self, types: Iterable[Type] = (), origin: Origin = None) -> None:
        self.arguments = tuple([Argument(self, i, type, origin) for i, type in enumerate(types)])
        self.first: Op | None = None
        self.last: Op | None = None
        self.region: Region | None = None
        self.symbols: dict[str, Op] | None = None

    def __iter__(self) -> Iterator[Op]:
        op = self.first
        while op is not None:
            following = op.next
            yield op
            op = following

    @property
    def parent(self) -> Op | None:
        return self.region.parent if self.region else None

    @property
    def argument_types(self) -> tuple[Type, ...]:
        return types_of(self.arguments)

    @property
    def terminator(self) -> Op:
        if self.last is None:
            raise Error("a block is empty, but needs a terminator")
        return self.last

    def insert(self, op: O, before: Op | None = None) -> O:
        """Puts `op` before another op, or else at the end, and links its uses."""
        if op.block is not None or op.order is ERASED:
            raise op.error("is already in a block" if op.block else "was erased")
        if before is None:
            previous = self.last
            op.order = 0 if previous is None else previous.order + 1
            self.last = op
        elif before.block is self:
            previous = before.prev
            op.order = before.order
            before.prev = op
        else:
            raise op.error(f"cannot go before '{before.name}', which is in another block")
        if previous is None:
            self.first = op
        else:
            previous.next = op
        op.block, op.prev, op.next = self, previous, before
        for value in op.operands:
            value.users[op] = None
        return op

    def add_arguments(self, types: Iterable[Type], origin: Origin = None) -> tuple[Argument, ...]:
        count = len(self.arguments)
        self.arguments += tuple([Argument(self, i, t, origin) for i, t in enumerate(types, count)])
        return self.arguments[count:]

    def erase_arguments(self, erased: Iterable[Argument]) -> None:
        erased = set(erased)
        for argument in erased:
            if user := next(iter(argument.users), None):
                raise user.error(f"uses argument {argument.index}, so that cannot be erased")
        self.arguments = tuple([kept for kept in self.arguments if kept not in erased])
        for position, argument in enumerate(self.arguments):
            argument.index = position
        for argument in erased:
            argument.block = None

    def _break_ties(self, op: Op) -> None:
        """Spreads out the ops that share `op`'s order, since inserting copies a neighbour's."""
        top = op.order
        while op.prev is not None and op.prev.order == top:
            op = op.prev
        bottom, run = -1.0 if op.prev is None else op.prev.order, [op]
        while (following := run[-1].next) is not None and following.order == top:
            run.append(following)
        step = (top - bottom) / len(run)
        if step < 1e-7:
            bottom, step, run = -1.0, 1.0, list(self)
        for position, member in enumerate(run, 1):
            member.order = bottom + position * step


class Region:
    """The blocks that an op holds. Nearly all have one, and the properties here speak of it."""

    __slots__ = ("blocks", "parent", "shared")

    def __init__(self, *blocks: Block) -> None:
        self.blocks: list[Block] = []
        self.parent: Op | None = None
        self.shared: SharedBody | None = None
        """What stands for the blocks, as long as nobody has looked inside."""
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> Block:
        if block.region is not None:
            raise Error("the block is already in a region")
        block.region = self
        self.blocks.append(block)
        return block

    @property
    def view(self) -> Region:
        """This region, or an equal one that is quicker to get at. It is only for reading."""
        return self.shared.view if self.shared else self

    def take(self) -> Region:
        """A new region with this one's blocks, to give to another op. This one is left empty."""
        taken = Region()
        taken.blocks, self.blocks = self.blocks, []
        for block in taken.blocks:
            block.region = taken
        return taken

    def clone(self, mapping: dict[Value, Value] | None = None) -> Region:
        from passctl.ir.cloning import clone_region

        return clone_region(self, {} if mapping is None else mapping)

    @property
    def block(self) -> Block:
        if not self.blocks:
            raise Error("a region is empty, but needs a block")
        return self.blocks[0]

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.block.arguments

    @property
    def returned(self) -> tuple[Value, ...]:
        """The operands of the terminator."""
        return self.block.terminator.operands
