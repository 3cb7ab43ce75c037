"""SSA values, and their use lists."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, cast

from passctl.ir.dense import Dense
from passctl.ir.locations import Origin
from passctl.ir.types import Type
from passctl.ir.wide import Patched

if TYPE_CHECKING:
    from passctl.ir.blocks import Block
    from passctl.ir.ops import Op


_FEW_OPERANDS = 64
_type_of = attrgetter("type")


class Value:
    """An SSA value: an `Argument`, a `Result`, or an op that has exactly one result."""

    __slots__ = ("block", "order", "type", "users")

    type: Type
    users: dict[Op, tuple[int, ...] | None]
    """The ops that use this value, as an ordered set. Only `replace_uses` reads its values."""
    block: Block | None
    order: float
    """Never decreases along a block. `Op.is_before` settles ties."""
    sig: Hashable
    """Equal for values that look the same to one who does not follow their links."""

    @property
    def owner(self) -> Op | None:
        """The op that computes this value."""
        return None

    @property
    def literal(self) -> Dense | None:
        """This value's numbers, if it is a constant."""
        return None

    @property
    def only_user(self) -> Op | None:
        return next(iter(self.users)) if len(self.users) == 1 else None

    def replace_uses(self, new: Value, among: Iterable[Op] | None = None) -> None:
        """Makes all users, or those `among` some ops, use `new` instead."""
        if new is self:
            return
        moved = self.users
        if among is None:
            self.users = {}
        else:
            moved = {user: moved.pop(user) for user in list(among) if user in moved}
        gained = new.users
        for user, places in moved.items():
            operands = user.operands
            if len(operands) == 1:
                user.operands = (new,)
            elif len(operands) == 2:
                left, right = operands
                user.operands = (new if left is self else left, new if right is self else right)
            elif len(operands) <= _FEW_OPERANDS:
                user.operands = tuple([new if each is self else each for each in operands])
            else:
                places = places or _note_places(user)[self]
                user.operands = cast("tuple[Value, ...]", Patched(operands, places, new))
                places += gained.get(user) or ()
            gained[user] = places
        if new.type is not self.type:
            for user in moved:
                user._follow_operand_types()

    def _retype(self, type: Type) -> None:
        if type is not self.type:
            self.type = type
            for user in self.users:
                user._follow_operand_types()


def types_of(values: Iterable[Value]) -> tuple[Type, ...]:
    return tuple(map(_type_of, values))


def _note_places(user: Op) -> dict[Value, tuple[int, ...]]:
    """Tells all operands where they stand, so that an op with thousands is searched only once."""
    found: dict[Value, list[int]] = {}
    for place, value in enumerate(user.operands):
        found.setdefault(value, []).append(place)
    places = {value: tuple(listed) for value, listed in found.items()}
    for value in places:
        if user in value.users:
            value.users[user] = places[value]
    return places


class Argument(Value):
    """An argument of a block."""

    __slots__ = ("index", "origin")

    if not TYPE_CHECKING:
        sig = Value.type

    def __init__(self, block: Block, index: int, type: Type, origin: Origin = None) -> None:
        self.block = block
        self.index = index
        self.type = type
        self.origin = origin
        self.order = -1
        self.users = {}

    def set_type(self, type: Type) -> None:
        self._retype(type)

    def __repr__(self) -> str:
        return f"<argument {self.index}: {self.type}>"


class Result(Value):
    """A result of an op whose class does not have exactly one."""

    __slots__ = ("index", "op")

    def __init__(self, op: Op, index: int, type: Type) -> None:
        self.op = op
        self.index = index
        self.type = type
        self.users = {}

    @property
    def owner(self) -> Op:
        return self.op

    if not TYPE_CHECKING:
        block = property(attrgetter("op.block"))
        order = property(attrgetter("op.order"))
        sig = property(lambda self: (self.op.sig, self.index))

    def __repr__(self) -> str:
        return f"<result {self.index} of {self.op.name}: {self.type}>"
