"""Helpers for patterns that find formulas, such as softmax, in exported HLO."""

from __future__ import annotations

import math
from typing import NamedTuple

from passctl import DYNAMIC, Expression, Op, Placing, Type, Value
from passctl_mhlo.canonicalize.axes import inverse, long_axes
from passctl_mhlo.canonicalize.common import reshaped, spread
from passctl_mhlo.ops import movement
from passctl_mhlo.ops.chlo import Square
from passctl_mhlo.ops.elementwise import Add, Convert, Divide, Maximum, Minimum, Multiply, Subtract
from passctl_mhlo.ops.reduction import Reduce, combiner

_IDENTITIES: dict[type[Op], float] = {Add: 0, Multiply: 1, Maximum: -math.inf, Minimum: math.inf}


class Along(NamedTuple):
    """What a statistic is taken of, and along which axis of the root."""

    x: Hlo
    axis: int


class Hlo(Expression):
    """Sees through broadcasts, transposes, and reshapes that add or drop axes of extent 1.

    It also sees through conversions among the root's float type and wider ones, so a formula that
    it finds is equal up to rounding. Run `optimize` first: that inlines calls, merges repeated ops
    and proves which dynamic broadcasts expand nothing.
    """

    def source(self, op: Op) -> tuple[Value, Placing] | None:
        match op:
            case movement.BroadcastInDim(x, axes):
                return x, axes
            case movement.Broadcast(x, sizes):
                return x, tuple(range(len(sizes), op.type.rank))
            case movement.DynamicBroadcastInDim(x, _, axes, _, kept):
                is_known = all(n != DYNAMIC or i in kept for i, n in enumerate(x.type.shape))
                return (x, axes) if is_known else None
            case movement.Transpose(x, permutation):
                return x, inverse(permutation)
            case movement.Reshape(x) | movement.DynamicReshape(x) if _keeps_axes(x.type, op.type):
                moved = dict(zip(long_axes(x.type), long_axes(op.type), strict=True))
                return x, tuple(map(moved.get, range(x.type.rank)))
            case Convert(x) if self._is_precise(x.type) and self._is_precise(op.type):
                return x, tuple(range(x.type.rank))
        return None

    def _is_precise(self, type: Type) -> bool:
        own = self.root.type
        is_wider = type.is_float and own.is_float and type.width > own.width
        return is_wider or type.element is own.element

    def vector(self, axis: int) -> Value | None:
        """This as a tensor of rank 1, if it varies along no axis of the root but that one."""
        extent = self.root.type.shape[axis]
        if self.value.type.element is not self.root.type.element or extent == DYNAMIC:
            return None
        if self.number is not None:
            return spread(self.value, [extent])
        is_vector = {*self.axes} - {None} == {axis} and self.value.type.static
        return reshaped(self.value, [extent]) if is_vector else None

    def reduction(self, kind: type[Op]) -> Along | None:
        """What this is the `Add`, `Multiply`, `Maximum` or `Minimum` of, along one axis."""
        bare = self.without(kind, _IDENTITIES[kind])
        op, kept = bare.op, bare.axes
        if not (isinstance(op, Reduce) and isinstance(combiner(op.body), kind)):
            return None
        free = [axis for axis in long_axes(self.root.type) if axis not in kept]
        starts_empty = self.at(op.inits[0], ()).number == _IDENTITIES[kind]
        if not (starts_empty and len(free) == len(op.dimensions) == 1):
            return None
        (axis,), (position,), (source,) = free, op.dimensions, op.inputs
        extent = source.type.shape[position]
        x = self.at(source, (*kept[:position], axis, *kept[position:]))
        # Two extents that are both `?` are known to be equal only as those of one tensor.
        is_as_long = extent == self.root.type.shape[axis] and (extent != DYNAMIC or axis in x.axes)
        return Along(x, axis) if is_as_long else None

    def squared(self) -> Hlo | None:
        """What this is the square of."""
        match self:
            case Hlo(Square(), [x]):
                return x
            case Hlo(Multiply(), [x, y]) if x == y:
                return x
        return None

    def mean(self) -> Along | None:
        """What this is the mean of, along one axis of static extent."""
        match self:
            case Hlo(Divide(), [total, count]) if found := total.reduction(Add):
                return found if count.number == self.root.type.shape[found.axis] > 0 else None
        return None

    def variance(self) -> Along | None:
        """The `x` of `mean((x - mean(x))²)`, or of `mean(x²) - mean(x)²`, clamped or not."""
        match self.without(Maximum, 0):
            case Hlo(Subtract(), [left, right]):
                of_squares, mean = left.mean(), right.squared()
                found = mean and mean.mean()
                if found and of_squares and (of_squares.x.squared(), of_squares.axis) == found:
                    return found
            case spread_out if of_squares := spread_out.mean():
                centred = of_squares.x.squared()
                found = centred and centred.centred()
                return found if found and found.axis == of_squares.axis else None
        return None

    def centred(self) -> Along | None:
        """The `x` of `x - mean(x)`."""
        match self:
            case Hlo(Subtract(), [x, mean]) if (found := mean.mean()) and found.x == x:
                return found._replace(x=x)
        return None


def _keeps_axes(old: Type, new: Type) -> bool:
    """Whether a reshape only adds and drops axes of extent 1. One `?` follows from the size."""
    before, after = [[n for n in type.shape if n != 1] for type in (old, new)]
    return before == after and before.count(DYNAMIC) <= 1 and 0 not in before
