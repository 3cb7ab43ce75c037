"""Positions in tensors, kept as formulas until an address is needed.

A formula shows what a register would hide: that a reshape undoes another, that the lanes of a
vector lie side by side, that a position is always in bounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from passctl import Affine, AffineBinary, AffineDim
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.registers import Reg, Scope

_LIMIT = 1 << 63
_MAX_NESTING = 3
"""Of divisions. Each level can double a formula, as in a chain of reshapes and transposes."""


@dataclass(eq=False, slots=True)
class Symbol:
    """An integer from `low` to `high`: a loop counter, a lane's number, or something loaded."""

    reg: Reg | None
    low: int = -_LIMIT
    high: int = _LIMIT - 1

    @property
    def symbols(self) -> set[Symbol]:
        return {self}


@dataclass(eq=False, slots=True)
class Lane(Symbol):
    """The number of each lane of a vector, in a loop along a row."""

    extent: int = 1
    """That of the row."""
    start: Index = field(default_factory=lambda: ZERO)
    """Where in the row the vector starts."""
    whole: bool = True
    """Whether this task visits all of the row."""


@dataclass(eq=False, slots=True)
class TileRow(Symbol):
    """The counter of a loop with as many rounds as there are lanes, in the scope `around`."""

    around: Scope | None = None


@dataclass(frozen=True, slots=True)
class Division:
    """The quotient of a division that rounds down, or its remainder."""

    dividend: Index
    divisor: int
    is_remainder: bool
    low: int = field(compare=False)
    high: int = field(compare=False)

    @property
    def symbols(self) -> set[Symbol]:
        return self.dividend.symbols


Atom = Symbol | Division


def is_vector(symbol: Symbol) -> bool:
    return symbol.reg is not None and symbol.reg.vector


class Index:
    """A constant plus multiples of atoms. Its value is always from `low` to `high`."""

    __slots__ = ("_hash", "_symbols", "constant", "high", "low", "terms")

    def __init__(self, constant: int = 0, terms: Mapping[Atom, int] | None = None) -> None:
        self.constant = low = high = constant
        self.terms = {atom: factor for atom, factor in terms.items() if factor} if terms else {}
        for atom, factor in self.terms.items():
            low += factor * (atom.low if factor > 0 else atom.high)
            high += factor * (atom.high if factor > 0 else atom.low)
        wraps = low < -_LIMIT or high >= _LIMIT
        self.low, self.high = (-_LIMIT, _LIMIT - 1) if wraps else (low, high)
        self._hash = 0
        self._symbols: set[Symbol] | None = None

    @staticmethod
    def of(atom: Atom) -> Index:
        return Index(atom.low) if atom.low == atom.high else Index(0, {atom: 1})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Index):
            return False
        return self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        self._hash = self._hash or hash((self.constant, frozenset(self.terms.items())))
        return self._hash

    def __add__(self, other: Index | int) -> Index:
        return weighted([(self, 1), (Index(other) if isinstance(other, int) else other, 1)])

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __mul__(self, factor: int) -> Index:
        return self if factor == 1 else weighted([(self, factor)])

    def __floordiv__(self, divisor: int) -> Index:
        whole, rest = self._split(divisor)
        if rest.low // divisor == rest.high // divisor:
            return whole + rest.low // divisor
        if coarse := rest._coarsened(divisor):
            scale, upper, _ = coarse
            return whole + upper // (divisor // scale)
        match list(rest.terms.items()), rest.constant:
            case [(Division(dividend, inner, False), 1)], 0:
                return whole + dividend // (inner * divisor)
        low, high = rest.low // divisor, rest.high // divisor
        return whole + Index.of(Division(rest, divisor, False, low, high))

    def __mod__(self, divisor: int) -> Index:
        _, rest = self._split(divisor)
        if rest.low // divisor == rest.high // divisor:
            return rest - rest.low // divisor * divisor
        if coarse := rest._coarsened(divisor):
            scale, upper, lower = coarse
            return upper % (divisor // scale) * scale + lower
        return Index.of(Division(rest, divisor, True, 0, divisor - 1))

    def _split(self, divisor: int) -> tuple[Index, Index]:
        """`whole` and `rest`, such that this is `whole * divisor + rest`."""
        whole = {atom: k // divisor for atom, k in self.terms.items() if k % divisor == 0}
        rest = {atom: k for atom, k in self.terms.items() if k % divisor}
        return Index(self.constant // divisor, whole), Index(self.constant % divisor, rest)

    def _coarsened(self, divisor: int) -> tuple[int, Index, Index] | None:
        """This as `upper * scale + lower`, where `lower` is too small to affect a quotient."""
        for scale in sorted({math.gcd(k, divisor) for k in self.terms.values()} - {1}):
            upper, lower = self._split(scale)
            if lower.within(scale):
                return scale, upper, lower
        return None

    def within(self, extent: int) -> bool:
        return self.low >= 0 and self.high < extent

    @property
    def symbols(self) -> set[Symbol]:
        if self._symbols is None:
            self._symbols = {symbol for atom in self.terms for symbol in atom.symbols}
        return self._symbols

    @property
    def varies(self) -> bool:
        """Whether it differs from lane to lane."""
        return any(map(is_vector, self.symbols))

    def evaluate(self, numbers: Mapping[Symbol, Any]) -> Any:
        """Its value, for integers or arrays of them. A symbol that is not given counts as 0."""
        total = self.constant
        for atom, factor in self.terms.items():
            if isinstance(atom, Symbol):
                total = total + factor * numbers.get(atom, 0)
            else:
                parts = divmod(atom.dividend.evaluate(numbers), atom.divisor)
                total = total + factor * parts[atom.is_remainder]
        return total

    def emit(self, code: Code, element: str | None = None) -> Reg:
        """Computes it. Vectors are 32 bits wide where that is enough."""
        element = element or (
            "i32" if max(-self.low, self.high) < 1 << 30 and self.varies else "i64"
        )
        parts = [] if self.terms and not self.constant else [code.constant(self.constant, element)]
        for atom, factor in self.terms.items():
            reg = _emit_atom(atom, code).resized(element)
            parts.append(reg if factor == 1 else reg * factor)
        # Outer terms come first, so that their sum stays outside the inner loops.
        parts.sort(key=lambda reg: (reg.scope.depth, reg.vector))
        return sum(parts[1:], parts[0])


def _emit_atom(atom: Atom, code: Code) -> Reg:
    if isinstance(atom, Symbol):
        assert atom.reg is not None
        return atom.reg
    dividend = atom.dividend.emit(code, "i64" if atom.divisor >= 1 << 30 else None)
    if atom.dividend.low >= 0:
        quotient = code.binary("udiv", dividend, atom.divisor)
    else:
        signs = code.binary("ashr", dividend, int(dividend.element[1:]) - 1)
        magnitude = code.binary("udiv", code.binary("xor", dividend, signs), atom.divisor)
        quotient = code.binary("xor", magnitude, signs)
    return dividend - quotient * atom.divisor if atom.is_remainder else quotient


Position = tuple[Index, ...]
ZERO: Index = Index()


def is_intricate(position: Sequence[Index], nesting: int = _MAX_NESTING) -> bool:
    """Whether its divisions nest too deep for it to go through more ops."""
    inner = [x.dividend for index in position for x in index.terms if isinstance(x, Division)]
    return bool(inner) and (nesting == 0 or is_intricate(inner, nesting - 1))


def weighted(parts: Iterable[tuple[Index, int]]) -> Index:
    constant = 0
    terms: dict[Atom, int] = {}
    for index, weight in parts:
        constant += index.constant * weight
        for atom, factor in index.terms.items():
            terms[atom] = terms.get(atom, 0) + factor * weight
    return Index(constant, terms)


def _strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) or 1 for axis in range(len(shape))]


def flatten(position: Sequence[Index], shape: Sequence[int]) -> Index:
    """The place of a position in row-major order. This undoes `unflatten`."""
    flat = weighted(zip(position, _strides(shape), strict=True))
    while (simpler := _rejoined(flat)) is not None:
        flat = simpler
    return flat


def _rejoined(index: Index) -> Index | None:
    """The index with fewer divisions, if one of its remainders makes a quotient whole again."""
    divisions = [atom for atom in index.terms if isinstance(atom, Division)]
    for atom in divisions:
        if atom.is_remainder and len(divisions) > 1:
            same = atom.dividend - atom.dividend // atom.divisor * atom.divisor
            other = index + (same - Index.of(atom)) * index.terms[atom]
            if sum([isinstance(term, Division) for term in other.terms]) < len(divisions):
                return other
    return None


def unflatten(flat: Index, shape: Sequence[int]) -> Position:
    position, outermost = [], True
    for extent, stride in zip(shape, _strides(shape), strict=True):
        if extent <= 1:
            position.append(ZERO)
        else:
            position.append(flat // stride if outermost else flat // stride % extent)
            outermost = False
    return tuple(position)


def substitute(expression: Affine, dims: Sequence[Index]) -> Index:
    """The value of an affine expression without symbols."""
    if isinstance(expression, int):
        return Index(expression)
    if isinstance(expression, AffineDim):
        return dims[expression.position]
    assert isinstance(expression, AffineBinary)
    left, right = substitute(expression.left, dims), substitute(expression.right, dims)
    match expression.operator:
        case "+":
            return left + right
        case "*":
            return right * left.constant if right.terms else left * right.constant
        case "mod":
            return left % right.constant
        case "ceildiv":
            return (left + right - 1) // right.constant
    return left // right.constant
