"""Helpers for patterns that must not depend on how a framework happened to spell a formula."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any, Self

from passctl.ir.dialect import COMMUTATIVE, ELEMENTWISE
from passctl.ir.ops import Op
from passctl.ir.values import Value

Placing = tuple[int | None, ...]
"""For each axis of a tensor, an axis of another; `None` for one of extent 1."""


def either_order(op: Op) -> list[tuple[Value, Value]]:
    """The two operands, and also the two swapped if the op is commutative."""
    left, right = op.operands
    return [(left, right), (right, left)] if op.has_trait(COMMUTATIVE) else [(left, right)]


@dataclass(frozen=True, match_args=False)
class Expression:
    """A tensor in the formula for `root`, without the ops that only move or repeat its elements.

    It matches as `Expression(op, operands)`. Two are equal if they give the same element at every
    index of `root`, so a mean that was broadcast along the wrong axis is not taken for the right
    one. A dialect's subclass says in `source` which ops to see through.
    """

    __match_args__ = ("op", "operands")

    value: Value
    axes: Placing
    """The axis of `root` that each axis of `value` runs along."""
    root: Value = field(compare=False)
    whole: Value | None = field(compare=False)
    """A value of the type of `root` with these elements, if the program has one."""

    @classmethod
    def of(cls, root: Value) -> Self:
        return cls(root, (), root, None).at(root, range(root.type.rank))

    def source(self, op: Op) -> tuple[Value, Placing] | None:
        """If `op` only moves or repeats an operand: that one, and the axes that its own become."""
        return None

    def at(self, value: Value, axes: Sequence[int | None]) -> Self:
        """Another value of the same formula, whose axes run along these of `root`."""
        upright, whole = _long(self.root, range(self.root.type.rank)), None
        while True:
            axes = _long(value, axes)
            if value.type is self.root.type and axes == upright:
                whole = whole or value
            if not (found := value.owner and self.source(value.owner)):
                break
            value, axes = found[0], [None if i is None else axes[i] for i in found[1]]
        is_splat = value.literal is not None and value.literal.splat is not None
        return replace(self, value=value, axes=() if is_splat else tuple(axes), whole=whole)

    @property
    def op(self) -> Op | None:
        return self.value.owner

    @property
    def operands(self) -> list[Self]:
        """Those of an elementwise op. Any other has none, since its axes are not theirs."""
        if self.op is None or not self.op.has_trait(ELEMENTWISE):
            return []
        return [self.at(x, self.axes if x.type.rank else ()) for x in self.op.operands]

    @property
    def number(self) -> Any:
        """The number in every element of a constant, or `None`."""
        literal = self.value.literal
        return literal.splat if literal is not None and self.value.type.width else None

    def pairs(self, kind: type[Op]) -> list[tuple[Self, Self]]:
        """The operands of a binary op of this kind, in either order if it is commutative."""
        if not isinstance(self.op, kind):
            return []
        return [(self.at(a, self.axes), self.at(b, self.axes)) for a, b in either_order(self.op)]

    def terms(self, kind: type[Op], count: int) -> list[tuple[Self, ...]]:
        """Each way to read a sum or product as so many terms, however it is grouped or ordered."""
        readings: list[tuple[Self, ...]] = [(self,)]
        for _ in range(count - 1):
            readings = [
                (*terms[:i], *term.operands, *terms[i + 1 :])
                for terms in readings
                for i, term in enumerate(terms)
                if isinstance(term.op, kind)
            ]
        return [order for terms in readings for order in permutations(terms)]

    def without(self, kind: type[Op], number: complex) -> Self:
        """The `x` of `kind(x, number)`, such as a clamp at zero; otherwise this expression."""
        return next((x for x, other in self.pairs(kind) if other.number == number), self)


def _long(value: Value, axes: Sequence[int | None]) -> Placing:
    return tuple([None if n == 1 else axis for n, axis in zip(value.type.shape, axes, strict=True)])
