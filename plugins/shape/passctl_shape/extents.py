"""Symbolic extents: what is known of each tensor's shape, and of the integers that describe shapes.

Facts flow from a value's definition alone, never back from its uses, so they hold wherever the
value exists. A constraint therefore never proves itself through an op that relies on it.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from passctl import (
    DYNAMIC,
    ISOLATED,
    SEALED,
    Dim,
    Element,
    Error,
    Extent,
    Op,
    RuleTable,
    Shaped,
    Shapes,
    Type,
    Unknown,
    UnknownRank,
    Value,
    is_tensor,
)
from passctl_shape.algebra import Algebra

Vector = tuple[Extent, ...]
Contents = Sequence[Extent] | None

MOST_ELEMENTS = 64
"""The elements of larger tensors are data, not extents."""

extent_rules = RuleTable("extents")
"""`(op, known)`: returns the elements of the op's integer result in row-major order, all of its
`Facts`, or `None`. For an op class with `.results`, it returns one such answer for each."""


@dataclass(frozen=True, slots=True)
class Facts:
    """`None` stands for an unknown rank, and for elements that are not followed."""

    dims: Vector | None
    contents: Vector | None = None


class Extents:
    """Computes facts on demand, once per value. In a rule, use `b.analysis(Extents)`.

    Extents that compare equal are equal in every run in which no op has failed so far.
    """

    def __init__(self) -> None:
        self.algebra = Algebra()
        self._facts: dict[Value, Facts] = {}
        self._started: set[Op] = set()
        self._holders: dict[Hashable, Value] = {}

    def facts(self, value: Value) -> Facts:
        found = self._facts.get(value)
        if found is None:
            if _is_open(value) and value.owner is not None:
                self._solve(value.owner)
            found = self._facts.get(value) or self._record(value, None, None)
        return found

    def dims(self, value: Value) -> Vector | None:
        """The extents of a tensor."""
        return value.type.shape if value.type.static else self.facts(value).dims

    def contents(self, value: Value) -> Vector | None:
        """The elements of a shape, a size, or a small tensor of integers."""
        return self.facts(value).contents

    def scalar(self, value: Value) -> Extent | None:
        contents = self.contents(value)
        return contents[0] if contents else None

    def numbers(self, value: Value) -> list[int] | None:
        """`contents`, if all are constants."""
        contents = self.contents(value)
        numbers = [n for n in contents or () if isinstance(n, int)]
        return numbers if contents is not None and len(numbers) == len(contents) else None

    def identity(self, value: Value) -> Vector | Value:
        """Equal for two values that are known to hold the same."""
        contents = self.contents(value)
        return value if contents is None else contents

    def joined(self, values: Sequence[Value]) -> list[Extent] | None:
        """The contents of some values, one after another."""
        parts = [part for value in values if (part := self.contents(value)) is not None]
        return [n for part in parts for n in part] if len(parts) == len(values) else None

    def of_branches(self, op: Op) -> list[Facts]:
        """For each result of an op that runs one of its regions, what all of them agree on."""
        returned = [map(self.facts, region.returned) for region in op.regions if region.blocks]
        return [
            Facts(_agreed([f.dims for f in facts]), _agreed([f.contents for f in facts]))
            for facts in zip(*returned, strict=False)
        ]

    def elementwise(self, op: Op, operator: str) -> list[Extent] | None:
        """The contents of an op that applies one of `OPERATORS` to integers that may wrap.

        "/" is division that rounds toward zero.
        """
        left, right = map(self.contents, op.operands)
        if left is None or right is None or not op.type.is_integer:
            return None
        algebra, results = self.algebra, list[Extent]()
        for a, b in zip(left, right, strict=False):
            found = algebra.apply("//" if operator == "/" else operator, a, b)
            rounds_down = operator != "/" or all(map(algebra.is_nonnegative, (a, b)))
            results.append(found if rounds_down and algebra.fits(found, op.type) else Unknown())
        return results

    def converted(self, value: Value, type: Type) -> list[Extent] | None:
        """The contents of integers that are converted to another type by their value."""
        source, contents = value.type, self.contents(value)
        if contents is None or not (source.is_integer and type.is_integer):
            return None
        widens = type.width >= source.width and type.is_unsigned == source.is_unsigned
        return [n if widens or self.algebra.fits(n, type) else Unknown() for n in contents]

    def earlier_equal(self, op: Op) -> Value | None:
        """A value of the same type and contents that can stand for the result of `op`."""
        contents = self.contents(op)
        if contents is None:
            return None
        holder = self._holders.setdefault((op.type, contents), op)
        if holder is not op and holder.type is op.type and is_available(holder, op):
            return holder
        self._holders[op.type, contents] = op
        return None

    def origin(self, extent: Extent | None, user: Op) -> Dim | None:
        """The tensor and axis that an extent first belonged to, if `user` can refer to it."""
        meaning = None if extent is None else self.algebra.meaning(extent)
        return meaning if isinstance(meaning, Dim) and is_available(meaning.value, user) else None

    def shapes(self, op: Op) -> Shapes:
        """What to run the shape rule of `op` with."""
        return _SymbolicShapes(op, self)

    def _solve(self, wanted: Op) -> None:
        if wanted in self._started:
            return  # Ops in unreachable blocks may use their own results.
        pending = [(wanted, False)]
        while pending:
            op, is_ready = pending.pop()
            if is_ready:
                self._derive(op)
            elif op not in self._started:
                self._started.add(op)
                pending.append((op, True))
                for value in _inputs(op):
                    if value not in self._facts and value.owner and _is_open(value):
                        pending.append((value.owner, False))

    def _derive(self, op: Op) -> None:
        results = op.results
        answers: Sequence[Any] = [None] * len(results)
        shapes: Sequence[Shaped | Type | None] = answers
        try:
            if not all(type.static for type in op.types):
                shapes = self.shapes(op).results() or shapes
        except Error:
            pass  # The op fails when it runs, or a rank is unknown.
        if rule := extent_rules.rule_for(op):
            try:
                found = rule.function(op, self)
            except UnknownRank:
                found = None
            answers = [found] if type(op).result_count == 1 else found or answers
        for result, shaped, answer in zip(results, shapes, answers, strict=False):
            facts = answer if isinstance(answer, Facts) else Facts(None, answer)
            dims = _dims_in(shaped, op) if facts.dims is None else facts.dims
            self._record(result, dims, facts.contents)

    def _record(
        self, value: Value, dims: Sequence[Extent] | None, contents: Sequence[Extent] | None
    ) -> Facts:
        type, literal = value.type, value.literal
        if literal is not None and holds_extents(literal.type):
            contents = literal.values
        if contents is not None and is_tensor(type) and type.size not in (DYNAMIC, len(contents)):
            contents = None  # The op fails when it runs.
        if contents is not None and type.ranked and type.rank == 1:
            dims = [len(contents)]
        known = self._completed_dims(value, dims)
        if contents is None and known is not None and _is_followed(type, known):
            size = self.algebra.product(known)
            contents = [Unknown()] * size if isinstance(size, int) else None
        if contents is not None and len(contents) <= MOST_ELEMENTS:
            contents = tuple(
                [
                    self.algebra.symbol(Element(value, i))
                    if isinstance(item, Unknown)
                    else self.algebra.normal(item)
                    for i, item in enumerate(contents)
                ]
            )
            if (holder := self._holders.get((type, contents))) is None or holder.block is None:
                self._holders[type, contents] = value
        else:
            contents = None
        facts = self._facts[value] = Facts(known, contents)
        return facts

    def _completed_dims(self, value: Value, derived: Sequence[Extent] | None) -> Vector | None:
        """What the type says, else what was derived, else a symbol for the axis."""
        type = value.type
        if type.static:
            return type.shape
        if derived is None or (type.ranked and len(derived) != type.rank):
            if not type.ranked:
                return None
            derived = [Unknown()] * type.rank
        declared = type.shape if type.ranked else [DYNAMIC] * len(derived)
        dims: list[Extent] = []
        for axis, (stated, extent) in enumerate(zip(declared, derived, strict=True)):
            if stated == DYNAMIC and not isinstance(extent, Unknown):
                extent = self.algebra.normal(extent, self._resolved)
            if stated != DYNAMIC:
                extent = stated
            elif isinstance(extent, Unknown) or (isinstance(extent, int) and extent < 0):
                extent = self.algebra.normal(Dim(value, axis))
            dims.append(extent)
        return tuple(dims)

    def _resolved(self, leaf: Extent) -> Extent:
        """What is known of a leaf that a shape rule made itself, without asking `Shapes`."""
        found = None
        if isinstance(leaf, Dim):
            found = item_at(self.dims(leaf.value), leaf.axis)
        elif isinstance(leaf, Element):
            found = item_at(self.contents(leaf.value), leaf.position)
        return found[0] if found else leaf


class _SymbolicShapes(Shapes):
    def __init__(self, op: Op, known: Extents) -> None:
        super().__init__(op)
        self._known = known

    def of(self, value: Value) -> Shaped:
        dims = self._known.dims(value) if self.op in value.users else None
        return super().of(value) if dims is None else Shaped(dims, value.type.element)

    def extent(self, value: Value, axis: int) -> Extent:
        dims = self._known.dims(value) if self.op in value.users else None
        return Unknown() if dims is None else dims[axis]

    def values(self, value: Value) -> list[Extent]:
        contents = self._known.contents(value)
        return super().values(value) if contents is None else list(contents)


def item_at(vector: Vector | None, position: Extent | None) -> Vector | None:
    """The contents of a scalar that is picked from `vector`."""
    if vector and isinstance(position, int) and 0 <= position < len(vector):
        return (vector[position],)
    return None


def is_available(value: Value, user: Op) -> bool:
    """Whether `user` may take `value` as an operand. It does not look across branches."""
    op: Op | None = user
    while op is not None and op.block is not value.block:
        op = op.parent
        if op is not None and (op.has_trait(ISOLATED) or op.has_trait(SEALED)):
            return False
    return op is not None and (value.owner is None or value.owner.is_before(op))


def holds_extents(type: Type) -> bool:
    return (type.is_integer or type.is_bool) and type.static and type.size <= MOST_ELEMENTS


def _is_followed(type: Type, dims: Vector) -> bool:
    """Whether the elements of a value get symbols when nothing else is known of them."""
    small = all(isinstance(n, int) and n <= MOST_ELEMENTS for n in dims) and len(dims) < 2
    return small and (type.is_integer or type.text == "!shape.size")


def _is_open(value: Value) -> bool:
    """Whether the op behind a value may tell more than its type does."""
    type = value.type
    if holds_extents(type):
        return value.literal is None
    return not (type.static and (is_tensor(type) or type.is_float))


def _inputs(op: Op) -> Sequence[Value]:
    """The values whose facts those of the results may follow from."""
    has_rule = extent_rules.rule_for(op) is not None
    if not has_rule and all(type.static for type in op.types):
        return ()
    blocks = [block for region in op.regions for block in region.blocks] if has_rule else []
    return [*op.operands, *[v for block in blocks if block.last for v in block.last.operands]]


def _dims_in(answer: Shaped | Type | None, op: Op) -> Sequence[Extent] | None:
    if isinstance(answer, Shaped):
        return answer.dims
    # The type that a loop or branch answers with is only one of those that its result may have.
    if answer is None or op.regions or not answer.ranked:
        return None
    return [Unknown() if n == DYNAMIC else n for n in answer.shape]


def _agreed(vectors: Sequence[Vector | None]) -> Vector | None:
    known = [vector for vector in vectors if vector is not None]
    if len(known) < len(vectors) or len({*map(len, known)}) != 1:
        return None
    return tuple([col[0] if len({*col}) == 1 else Unknown() for col in zip(*known, strict=True)])
