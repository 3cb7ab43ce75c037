"""The tables `refine` and `static-form`, and the builder that their rules get."""

from __future__ import annotations

from typing import ClassVar

from passctl import (
    Block,
    Builder,
    Dense,
    Error,
    FunctionInterface,
    Op,
    Region,
    RuleTable,
    Type,
    Value,
    compatible,
    is_tensor,
    lookup,
)
from passctl_shape.extents import Extents
from passctl_std.ops import tensor

refine = RuleTable("refine")
"""`(op, b: Refiner)`, for what an op's shape rule cannot say. The op has its refined operands and
its old result types. Returns its replacement, the op after changing it, or `None`."""

static_form = RuleTable("static-form")
"""As `refine`, but run once for like ops. So a rule may read only the op, its operands' types and
their literals. It returns the first operand, one new op on the leading operands, or `None`."""


class Refiner(Builder):
    """Emits a refined copy. A subclass may keep constants and casts in one dialect."""

    constant_classes: ClassVar[tuple[type[Op], ...]] = ()
    """Constants of these classes are already as `make_constant` would have them."""

    def __init__(self, block: Block, anchor: Op | None = None, like: Op | None = None) -> None:
        super().__init__(block, anchor, like)
        self.known = self.analysis(Extents)

    def within(self, block: Block, anchor: Op | None = None) -> Refiner:
        """A builder for another block of the same function."""
        other = type(self)(block, anchor, self.like)
        other.known = self.known
        return other

    def body_of(self, name: str) -> Region:
        """The body of a function of the module, as it was."""
        function = self.like and lookup(self.like, name)
        if not isinstance(function, FunctionInterface) or len(function.regions[0].blocks) != 1:
            raise Error(f"@{name} must be a function of one block")
        return function.callable_region()

    def make_constant(self, literal: Dense) -> Op | None:
        return self.like and type(self.like).dialect.make_constant(literal, literal.type)

    def make_cast(self, value: Value, to: Type) -> Op | None:
        """The dialect of the producer goes first, since its rules may fold the cast into it."""
        for op in filter(None, (value.owner, self.like)):
            if cast := type(op).dialect.make_cast(value, to):
                return cast
        return tensor.Cast(value, type=to) if is_tensor(to) else None

    def cast(self, value: Value, type: Type) -> Value:
        """`value` under a compatible type."""
        if value.type is type:
            return value
        if not compatible(value.type, type) or (cast := self.make_cast(value, type)) is None:
            raise Error(f"a value turns out to be {value.type}, where {type} is needed")
        return self.emit(cast)
