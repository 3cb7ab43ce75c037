"""Extents in a shape rule: an `int`, or an expression over what only run time knows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    from passctl.ir.values import Value


class Symbolic:
    """An extent that is not known at compile time. Arithmetic on it builds a `Formula`."""

    __slots__ = ()

    def __add__(self, other: Extent) -> Extent:
        return self if other == 0 else Formula("+", self, other)

    def __sub__(self, other: Extent) -> Extent:
        return self + -other if isinstance(other, int) else Formula("-", self, other)

    def __rsub__(self, other: int) -> Extent:
        return Formula("-", other, self)

    def __mul__(self, other: Extent) -> Extent:
        return self if other == 1 else 0 if other == 0 else Formula("*", self, other)

    def __floordiv__(self, other: Extent) -> Extent:
        return self if other == 1 else Formula("//", self, other)

    def __rfloordiv__(self, other: int) -> Extent:
        return Formula("//", other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        return "?"


Extent = int | Symbolic


@dataclass(frozen=True, slots=True, repr=False)
class Dim(Symbolic):
    """The extent of a tensor along an axis."""

    value: Value
    axis: int


@dataclass(frozen=True, slots=True, repr=False)
class Element(Symbolic):
    """An element, in row-major order, of an integer tensor or scalar."""

    value: Value
    position: int


@dataclass(frozen=True, slots=True, repr=False)
class Formula(Symbolic):
    """`operator` is a key of `OPERATORS`."""

    operator: str
    left: Extent
    right: Extent


class Unknown(Symbolic):
    """An extent that does not follow from the operands' shapes."""

    __slots__ = ()


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "max": max,
    "min": min,
    "broadcast": lambda a, b: b if a == 1 else a,
}


def combine(name: str, left: Extent, right: Extent) -> Extent:
    """Applies one of `OPERATORS`, such as `combine("max", extent, 0)`."""
    if isinstance(left, int) and isinstance(right, int):
        return OPERATORS[name](left, right)
    if name in ("max", "min", "broadcast") and left == right:
        return left
    if name == "broadcast" and (isinstance(left, int) or isinstance(right, int)):
        known, other = (left, right) if isinstance(left, int) else (right, left)
        return other if known == 1 else known
    return Formula(name, left, right)


@overload
def ceil_div(extent: int, divisor: int) -> int: ...
@overload
def ceil_div(extent: Extent, divisor: Extent) -> Extent: ...
def ceil_div(extent: Extent, divisor: Extent) -> Extent:
    return (extent + (divisor - 1)) // divisor
