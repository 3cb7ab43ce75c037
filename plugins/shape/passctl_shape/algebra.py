"""A normal form for extents, in which those that are equal by algebra compare equal.

An extent is an `int` or a polynomial over symbols. What a polynomial cannot express, such as a
maximum, becomes a symbol of its own. So does a result that grows too large, which keeps the cost of
every operation bounded.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import reduce

from passctl import OPERATORS, Dim, Extent, Formula, Symbolic, Type

Monomial = tuple[int, ...]
"""The sorted numbers of the symbols that are multiplied."""

_MOST_TERMS = 16
_HIGHEST_DEGREE = 8
_LARGEST_FACTOR = 1 << 63


class Polynomial(Symbolic):
    """Monomials with their factors. It is never a constant."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Monomial, int]]) -> None:
        self.terms = frozenset(terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(self.terms)


def _terms(extent: Extent) -> Iterable[tuple[Monomial, int]]:
    if isinstance(extent, int):
        return [((), extent)]
    assert isinstance(extent, Polynomial)
    return extent.terms


class Algebra:
    """Makes extents in normal form. Those of two algebras cannot be compared."""

    def __init__(self) -> None:
        self._symbols: dict[Hashable, Polynomial] = {}
        self._meanings: dict[Extent, Hashable] = {}
        self._nonnegative: set[int] = set()
        self._data: set[int] = set()
        self._broadcast_of: dict[Extent, frozenset[Extent]] = {}

    def symbol(
        self, meaning: Hashable, *, nonnegative: bool = False, data: bool = True
    ) -> Polynomial:
        """The one symbol that stands for `meaning`. `data` is any number, not just an extent."""
        found = self._symbols.get(meaning)
        if found is None:
            number = len(self._symbols)
            found = self._symbols[meaning] = Polynomial([((number,), 1)])
            self._meanings[found] = meaning
            if nonnegative:
                self._nonnegative.add(number)
            if data:
                self._data.add(number)
        return found

    def meaning(self, extent: Extent) -> Hashable:
        """What an extent that is a lone symbol stands for; otherwise `None`."""
        return self._meanings.get(extent)

    def normal(self, extent: Extent, resolve: Callable[[Extent], Extent] = lambda n: n) -> Extent:
        """The normal form of what a shape rule computed. `resolve` may know more of its leaves."""
        if isinstance(extent, int):
            return extent
        spine: list[Formula] = []  # A sum over many operands leans to the left.
        while isinstance(extent, Formula):
            spine.append(extent)
            extent = extent.left
        extent = resolve(extent)
        if not isinstance(extent, (int, Polynomial)):
            is_dim = isinstance(extent, Dim)
            extent = self.symbol(extent, nonnegative=is_dim, data=not is_dim)
        for formula in reversed(spine):
            extent = self.apply(formula.operator, extent, self.normal(formula.right, resolve))
        return extent

    def apply(self, operator: str, a: Extent, b: Extent) -> Extent:
        """One of `OPERATORS` on two extents in normal form."""
        if isinstance(a, int) and isinstance(b, int) and (b or operator != "//"):
            return OPERATORS[operator](a, b)
        found = self._simplified(operator, a, b)
        if found is not None:
            return found
        operands = (a, b) if operator in ("-", "//") else frozenset((a, b))
        signs = (self.is_nonnegative(a), self.is_nonnegative(b))
        nonnegative = any(signs) if operator == "max" else operator != "-" and all(signs)
        data = self.is_data(a) or self.is_data(b)
        return self.symbol((operator, operands), nonnegative=nonnegative, data=data)

    def product(self, extents: Iterable[Extent]) -> Extent:
        one: Extent = 1
        return reduce(lambda a, b: self.apply("*", a, b), extents, one)

    def is_nonnegative(self, extent: Extent) -> bool:
        known = self._nonnegative
        return all(factor >= 0 and known.issuperset(term) for term, factor in _terms(extent))

    def is_data(self, extent: Extent) -> bool:
        """Whether it depends on more than the extents of tensors."""
        return not all(self._data.isdisjoint(term) for term, _ in _terms(extent))

    def fits(self, extent: Extent, type: Type) -> bool:
        """Whether an integer type holds it. One of 32 bits or more is taken to hold extents."""
        signed = not (type.is_unsigned or type.is_bool)
        limit = 1 << (type.width - signed)
        if isinstance(extent, int):
            return -limit * signed <= extent < limit
        if type.width < 32 or self.is_data(extent) or not (signed or self.is_nonnegative(extent)):
            return False
        return all(abs(factor) < limit for _, factor in _terms(extent))

    def differ(self, a: Extent, b: Extent) -> bool:
        """Whether two extents are never equal."""
        difference = self.apply("-", a, b)
        return isinstance(difference, int) and difference != 0

    def stretches_to(self, a: Extent, b: Extent) -> bool:
        """Whether `a` is always 1 or equal to `b`."""
        return a in (1, b) or self._parts(a) <= self._parts(b)

    def _parts(self, extent: Extent) -> frozenset[Extent]:
        """The extents that were broadcast to give this one."""
        return self._broadcast_of.get(extent) or frozenset([extent])

    def _simplified(self, operator: str, a: Extent, b: Extent) -> Extent | None:
        total: Counter[Monomial] = Counter()
        match operator:
            case "+" | "-":
                total.update(dict(_terms(a)))
                (total.update if operator == "+" else total.subtract)(dict(_terms(b)))
                return _polynomial(total)
            case "*":
                for left, m in _terms(a):
                    for right, n in _terms(b):
                        total[tuple(sorted(left + right))] += m * n
                return _polynomial(total)
            case "//":
                return _quotient(a, b)
            case "broadcast":
                return self._broadcast(a, b)
        for low, high in ((a, b), (b, a)):
            if self.is_nonnegative(self.apply("-", high, low)):
                return high if operator == "max" else low
        return None

    def _broadcast(self, a: Extent, b: Extent) -> Extent:
        for narrow, wide in ((a, b), (b, a)):
            if self.stretches_to(narrow, wide):
                return wide
        if isinstance(a, int) or isinstance(b, int):
            return a if isinstance(a, int) else b
        parts = self._parts(a) | self._parts(b)
        if len(parts) > _MOST_TERMS:
            parts = frozenset((a, b))
        nonnegative, data = all(map(self.is_nonnegative, parts)), any(map(self.is_data, parts))
        result = self.symbol(("broadcast", parts), nonnegative=nonnegative, data=data)
        self._broadcast_of[result] = parts
        return result


def _polynomial(factors: Mapping[Monomial, int]) -> Extent | None:
    """`None` if it is too large to keep."""
    terms = [(term, factor) for term, factor in factors.items() if factor]
    if not any(term for term, _ in terms):
        return factors.get((), 0)
    small = all(len(term) <= _HIGHEST_DEGREE and abs(n) < _LARGEST_FACTOR for term, n in terms)
    return Polynomial(terms) if small and len(terms) <= _MOST_TERMS else None


def _quotient(a: Extent, b: Extent) -> Extent | None:
    """`a // b`, where `b` is one term that divides all of `a`'s, bar a constant if `b` is one."""
    (divisor, n), *others = _terms(b)
    if others or n <= 0:
        return None
    factors: dict[Monomial, int] = {}
    for term, m in _terms(a):
        rest = Counter(term)
        rest.subtract(divisor)
        if min(rest.values(), default=0) < 0 or (term and m % n):
            return None
        factors[tuple(sorted(rest.elements()))] = m // n
    return _polynomial(factors)
