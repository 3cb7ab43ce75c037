"""The values of an LLVM function, and the scopes that they live in."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passctl_cpu.llvm.code import Code

BITS = {f"i{1 << n}": 1 << n for n in range(8)} | {"i6": 6, "float": 32, "double": 64, "ptr": 64}
FLOATS = ("float", "double")
_MANGLED = {"float": "f32", "double": "f64", "ptr": "p0"}


class Scope:
    """The instructions of a loop body, a branch or a group. It runs about `trips` times."""

    __slots__ = ("depth", "known", "lines", "needs", "open", "outer", "trips")

    def __init__(self, depth: int, trips: int) -> None:
        self.depth = depth
        self.trips = trips
        self.open = True
        self.outer: Scope | None = None
        """The scope that holds it, once it has ended."""
        self.lines: list[str | Scope] = []
        self.known: dict[str, Reg] = {}
        self.needs: set[Scope] = set()
        """The scopes whose registers are used here."""

    def surviving(self) -> Scope:
        """The innermost scope around this one that has not ended."""
        scope = self
        while scope.outer is not None:
            scope = scope.outer
        return scope

    def text(self) -> str:
        return "\n".join([line if isinstance(line, str) else line.text() for line in self.lines])


class Reg:
    """A register or a constant: a scalar, or a vector of the function's `lanes`.

    The operators take integers as signed, but for `>>`, and are false for NaN.
    """

    __slots__ = ("code", "element", "name", "scope", "vector")

    def __init__(self, code: Code, name: str, element: str, vector: bool, scope: Scope) -> None:
        self.code = code
        self.name = name
        self.element = element
        self.vector = vector
        self.scope = scope

    @property
    def type(self) -> str:
        return self.code.type(self.element, self.vector)

    @property
    def mangled(self) -> str:
        """How the type is spelled in the name of an intrinsic."""
        return f"v{self.code.lanes}" * self.vector + _MANGLED.get(self.element, self.element)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def _arithmetic(self, opcode: str, other: Operand) -> Reg:
        return self.code.binary("f" * (self.element in FLOATS) + opcode, self, other)

    def _compare(self, relation: str, other: Operand) -> Reg:
        return self.code.compare(("o" if self.element in FLOATS else "s") + relation, self, other)

    def __add__(self, other: Operand) -> Reg:
        return self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Reg:
        return self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> Reg:
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> Reg:
        return self._arithmetic("div", other)

    def __rsub__(self, other: float) -> Reg:
        return self.code.constant(other, self.element) - self

    def __rtruediv__(self, other: float) -> Reg:
        return self.code.constant(other, self.element) / self

    def __neg__(self) -> Reg:
        if self.element not in FLOATS:
            return 0 - self
        return self.code.pure(f"fneg {self}", self.element, self.vector, self)

    def __abs__(self) -> Reg:
        """Of a float."""
        return self.code.intrinsic("fabs", self)

    def __and__(self, other: Operand) -> Reg:
        return self.code.binary("and", self, other)

    def __or__(self, other: Operand) -> Reg:
        return self.code.binary("or", self, other)

    def __invert__(self) -> Reg:
        return self.code.binary("xor", self, -1)

    def __lshift__(self, other: Operand) -> Reg:
        return self.code.binary("shl", self, other)

    def __rshift__(self, other: Operand) -> Reg:
        return self.code.binary("lshr", self, other)

    def __lt__(self, other: Operand) -> Reg:
        return self._compare("lt", other)

    def __gt__(self, other: Operand) -> Reg:
        return self._compare("gt", other)

    def equals(self, other: Operand) -> Reg:
        return self.code.compare("oeq" if self.element in FLOATS else "eq", self, other)

    def choose(self, yes: Operand, no: Operand) -> Reg:
        """`yes` where this `i1` is true, else `no`."""
        a, b = self.code.alike(yes, no, vector=self.vector)
        return self.code.pure(f"select {self}, {a}, {b}", a.element, a.vector, self, a, b)

    def cast(self, opcode: str, element: str) -> Reg:
        if element == self.element:
            return self
        text = f"{opcode} {self} to {self.code.type(element, self.vector)}"
        return self.code.pure(text, element, self.vector, self)

    def resized(self, element: str, signed: bool = True) -> Reg:
        widen = "sext" if signed else "zext"
        return self.cast(widen if BITS[element] > BITS[self.element] else "trunc", element)

    def spread(self) -> Reg:
        """This value in every lane."""
        if self.vector:
            return self
        code, type = self.code, self.code.type(self.element, True)
        if not self.name.startswith("%"):
            return Reg(code, f"splat ({self})", self.element, True, self.scope)
        first = code.pure(f"insertelement {type} poison, {self}, i64 0", self.element, True, self)
        return first.shuffle(first, [0] * code.lanes)

    def lane(self, number: int) -> Reg:
        return self.code.pure(f"extractelement {self}, i64 {number}", self.element, False, self)

    def shuffle(self, other: Reg, order: list[int]) -> Reg:
        """Picks lanes from this vector followed by `other`."""
        text = f"shufflevector {self}, {other}, {self.code.sequence(order, 'i32')}"
        return self.code.pure(text, self.element, True, self, other)


Operand = Reg | float


def multiply_add(x: Reg, y: Operand, total: Reg) -> Reg:
    """Floats are rounded once, if the processor can."""
    return x.code.intrinsic("fmuladd", x, y, total) if x.element in FLOATS else x * y + total


def transposed(vectors: list[Reg]) -> list[Reg]:
    """Interleaving the first half with the second, log n times, transposes n vectors."""
    lanes = len(vectors)
    half = lanes // 2
    orders = [[s + i // 2 + i % 2 * lanes for i in range(lanes)] for s in (0, half)]
    for _ in range(lanes.bit_length() - 1):
        if vectors[0].scope is vectors[0].code.scope:
            vectors[0].code.keep_order()  # LLVM takes long to find that no shuffles merge.
        vectors = [vectors[i].shuffle(vectors[i + half], o) for i in range(half) for o in orders]
    return vectors
