"""Scalar arithmetic with Python's operators, which emit `arith`, `math` and `complex` ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from passctl import (
    ComplexType,
    Converter,
    Error,
    FloatType,
    Op,
    Type,
    Value,
    dense,
    f32,
    i1,
    i64,
    index,
)
from passctl_std.ops import arith
from passctl_std.ops import complex as complexes
from passctl_std.ops.common import make_constant, signless

MakeOp = Callable[..., Op]


class ByKind(NamedTuple):
    """The op to use on each kind of number."""

    boolean: MakeOp | None = None
    signed: MakeOp | None = None
    unsigned: MakeOp | None = None
    float: MakeOp | None = None
    complex: MakeOp | None = None

    def on(self, type: Type) -> MakeOp:
        kinds = (type.is_bool, type.is_integer and not type.is_unsigned, type.is_unsigned)
        for make, applies in zip(self, (*kinds, type.is_float, type.is_complex), strict=True):
            if applies and make is not None:
                return make
        raise Error(f"it has no lowering for numbers of type {type}")


_ADD = ByKind(arith.OrI, arith.AddI, arith.AddI, arith.AddF, complexes.Add)
_SUBTRACT = ByKind(None, arith.SubI, arith.SubI, arith.SubF, complexes.Sub)
_MULTIPLY = ByKind(arith.AndI, arith.MulI, arith.MulI, arith.MulF, complexes.Mul)
_DIVIDE = ByKind(None, arith.DivSI, arith.DivUI, arith.DivF, complexes.Div)
_REMAINDER = ByKind(None, arith.RemSI, arith.RemUI, arith.RemF)
_NEGATE = ByKind(float=arith.NegF, complex=complexes.Neg)
_SHIFT_RIGHT = ByKind(None, arith.ShRSI, arith.ShRUI)
_MAXIMUM = ByKind(arith.OrI, arith.MaxSI, arith.MaxUI, arith.MaximumF)
_MINIMUM = ByKind(arith.AndI, arith.MinSI, arith.MinUI, arith.MinimumF)


class Number:
    """A scalar that the program computes. `type` has the sign that `value` has lost.

    Python numbers mix in. On `i1`, `+` is or and `*` is and. On integers, `/` and `%` round toward
    zero, and as in `arith` a divisor must not be 0, nor a shift reach the width.
    """

    __slots__ = ("b", "type", "value")

    def __init__(self, b: Converter, value: Value, type: Type | None = None) -> None:
        self.b = b
        self.value = value
        self.type = type or value.type

    def like(self, other: Operand) -> Number:
        """`other`, as a constant of this type if it is a Python number."""
        return other if isinstance(other, Number) else constant(self.b, other, self.type)

    def apply(self, make: MakeOp | ByKind, *others: Operand) -> Number:
        """Emits an op, such as `math.Exp`, on this number and any others."""
        make = make.on(self.type) if isinstance(make, ByKind) else make
        op = self.b.emit(make(self.value, *[self.like(other).value for other in others]))
        return Number(self.b, op, self.type if op.type is self.value.type else None)

    def __add__(self, other: Operand) -> Number:
        return self if self._is_exactly(other, 0) else self.apply(_ADD, other)

    def __sub__(self, other: Operand) -> Number:
        return self if self._is_exactly(other, 0) else self.apply(_SUBTRACT, other)

    def __mul__(self, other: Operand) -> Number:
        return self if self._is_exactly(other, 1) else self.apply(_MULTIPLY, other)

    def __truediv__(self, other: Operand) -> Number:
        return self if self._is_exactly(other, 1) else self.apply(_DIVIDE, other)

    def __mod__(self, other: Operand) -> Number:
        return self.apply(_REMAINDER, other)

    def __rsub__(self, other: complex) -> Number:
        return self.like(other) - self

    def __rtruediv__(self, other: complex) -> Number:
        return self.like(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Number:
        return 0 - self if self.type.is_integer else self.apply(_NEGATE)

    def _is_exactly(self, other: Operand, neutral: int) -> bool:
        return self.type.is_integer and other == neutral

    # Bits.

    def __and__(self, other: Operand) -> Number:
        return self.apply(arith.AndI, other)

    def __or__(self, other: Operand) -> Number:
        return self.apply(arith.OrI, other)

    def __xor__(self, other: Operand) -> Number:
        return self.apply(arith.XOrI, other)

    def __invert__(self) -> Number:
        return self ^ (True if self.type.is_bool else -1)

    def __lshift__(self, other: Operand) -> Number:
        return self if other == 0 else self.apply(arith.ShLI, other)

    def __rshift__(self, other: Operand) -> Number:
        return self if other == 0 else self.apply(_SHIFT_RIGHT, other)

    # Order. Complex numbers go by their real, then their imaginary parts.

    def compare(self, relation: str, other: Operand) -> Number:
        """`relation` is `eq`, `ne`, `lt`, `le`, `gt` or `ge`. Only `ne` holds of a NaN."""
        other, is_equality = self.like(other), relation in ("eq", "ne")
        op: Op
        if self.type.is_complex:
            real, imag = (
                self.real.compare(relation, other.real),
                self.imag.compare(relation, other.imag),
            )
            if is_equality:
                return real & imag if relation == "eq" else real | imag
            return self.real.eq(other.real).select(imag, real)
        if self.type.is_float:
            op = arith.CmpF(("u" if relation == "ne" else "o") + relation, self.value, other.value)
        else:
            sign = "" if is_equality else "u" if self.type.is_unsigned or self.type is i1 else "s"
            op = arith.CmpI(sign + relation, self.value, other.value)
        return Number(self.b, self.b.emit(op))

    def eq(self, other: Operand) -> Number:
        return self.compare("eq", other)

    def ne(self, other: Operand) -> Number:
        return self.compare("ne", other)

    def __lt__(self, other: Operand) -> Number:
        return self.compare("lt", other)

    def __le__(self, other: Operand) -> Number:
        return self.compare("le", other)

    def __gt__(self, other: Operand) -> Number:
        return self.compare("gt", other)

    def __ge__(self, other: Operand) -> Number:
        return self.compare("ge", other)

    def __bool__(self) -> bool:
        raise TypeError("a Number is known only when the program runs; use select()")

    def select(self, on_true: Operand, on_false: Operand) -> Number:
        """`on_true` if this `i1` holds. Two Python numbers give an `index`."""
        given = [side.type for side in (on_true, on_false) if isinstance(side, Number)]
        type = given[0] if given else index
        sides = [as_number(self.b, side, type).value for side in (on_true, on_false)]
        return Number(self.b, self.b.emit(arith.Select(self.value, *sides)), type)

    def max(self, other: Operand) -> Number:
        if self.type.is_complex:
            return (self > other).select(self, other)
        return self.apply(_MAXIMUM, other)

    def min(self, other: Operand) -> Number:
        if self.type.is_complex:
            return (self < other).select(self, other)
        return self.apply(_MINIMUM, other)

    def clamp(self, low: Operand, high: Operand) -> Number:
        return self.like(low) if low == high else self.max(low).min(high)

    # Complex numbers.

    @property
    def real(self) -> Number:
        return self.apply(complexes.Re) if self.type.is_complex else self

    @property
    def imag(self) -> Number:
        return self.apply(complexes.Im) if self.type.is_complex else self.like(0)

    def with_imag(self, imag: Operand) -> Number:
        return self.apply(complexes.Create, imag)

    def conjugate(self) -> Number:
        return self.real.with_imag(-self.imag) if self.type.is_complex else self

    # Types.

    def bitcast(self, type: Type) -> Number:
        """The same bits as another type of the same width."""
        return self._cast(arith.Bitcast, type)

    def to(self, type: Type) -> Number:
        """The nearest number of another type. Floats go to integers toward zero, and saturate."""
        old = self.type
        if type is old:
            return self
        if isinstance(type, ComplexType):
            return self.real.to(type.part).with_imag(
                self.imag.to(type.part) if old.is_complex else 0
            )
        if old.is_complex:
            return self.real.to(type)
        if type.is_bool:
            return self.ne(0)
        if old.is_float and type.is_float:
            if old.width == type.width:
                return self.to(f32).to(type)
            return self._cast(arith.ExtF if type.width > old.width else arith.TruncF, type)
        if index in (old, type) and (old.is_float or type.is_float):
            return self.to(i64).to(type)
        if old.is_float:
            return self.widened()._saturated(type)
        has_sign = not (old.is_unsigned or old.is_bool)
        if type.is_float:
            return self._cast(arith.SIToFP if has_sign else arith.UIToFP, type)
        if index in (old, type):
            return self._cast(arith.IndexCast if has_sign else arith.IndexCastUI, type)
        extend = arith.ExtSI if has_sign else arith.ExtUI
        return self._cast(extend if type.width > old.width else arith.TruncI, type)

    def widened(self) -> Number:
        """A float in at least 32 bits, which is what `math` ops are accurate in."""
        return self.to(wide(self.type))

    def _saturated(self, type: Type) -> Number:
        limit = 1 << (type.width - (not type.is_unsigned))
        least = 0 if type.is_unsigned else -limit
        whole = self._cast(arith.FPToUI if type.is_unsigned else arith.FPToSI, type)
        whole = (self >= float(limit)).select(limit - 1, whole)
        return self.ne(self).select(0, (self <= float(least)).select(least, whole))

    def _cast(self, make: MakeOp, type: Type) -> Number:
        plain, value = signless(type), self.value
        cast = value if plain is value.type else self.b.emit(make(value, type=plain))
        return Number(self.b, cast, type)


Operand = Number | complex
Size = Number | int
"""An extent or a position: an `index`, or a plain number if it is known."""


def wide(type: Type) -> Type:
    """`f32` for a narrower float, and any other type as it is."""
    return f32 if isinstance(type, FloatType) and type.width < 32 else type


def constant(b: Converter, number: complex, type: Type = index) -> Number:
    if type.is_integer:
        half = 1 << (type.width - 1)
        number = (int(number.real) + half) % (2 * half) - half
    op = make_constant(dense(number, signless(type)), signless(type))
    if op is None:
        raise Error(f"it has no lowering for numbers of type {type}")
    return Number(b, b.emit(op), type)


def as_number(b: Converter, given: Operand, type: Type = index) -> Number:
    return given if isinstance(given, Number) else constant(b, given, type)


def maximum(x: Size, y: Size) -> Size:
    return x.max(y) if isinstance(x, Number) else y.max(x) if isinstance(y, Number) else max(x, y)


def minimum(x: Size, y: Size) -> Size:
    return x.min(y) if isinstance(x, Number) else y.min(x) if isinstance(y, Number) else min(x, y)


def product(sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total


def quotient(x: Size, y: Size) -> Size:
    """Of sizes that are not negative."""
    if isinstance(x, Number):
        return x / y
    return x / y if isinstance(y, Number) else x // y
