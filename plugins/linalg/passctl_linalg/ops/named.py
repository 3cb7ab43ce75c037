"""Named ops, whose maps and body follow from their name, and the elementwise ones among them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import new_class
from typing import Any, ClassVar

from passctl import (
    AffineMap,
    Attribute,
    Codec,
    Draft,
    Enum,
    Error,
    Op,
    OpaqueAttr,
    Parser,
    Printer,
    Region,
    Shaped,
    Shapes,
    SharedBody,
    Type,
    Value,
    attribute,
    counted,
    dense,
    f64,
    i32,
    is_tensor,
    operand,
    operands,
    region,
)
from passctl_linalg.ops import scalars
from passctl_linalg.ops.structured import (
    MAPS,
    SHAPED,
    Index,
    Structured,
    element_of,
    is_shaped,
    loop_map,
)
from passctl_linalg.ops.syntax import (
    operands_text,
    parse_operands,
    parse_results,
    results_suffix,
    types_of,
)
from passctl_std.ops import arith

Attributes = Mapping[str, Attribute]

CAST = Enum("type_fn", ("cast_signed", "cast_unsigned"), dotted=True)
_MEMOIZED_MAPS = "linalg.memoized_indexing_maps"


class _Dropped(Codec[None]):
    """An attribute that follows from the rest of the op, and that MLIR's generic form shows."""

    def upgrade(self, attribute: Attribute, spelling: str) -> None:
        return None


DROPPED = _Dropped()


class Named(Structured, sized_segments=True):
    """A structured op whose body only the generic form spells."""

    arity: ClassVar[int] = 1
    syntax = "custom<named>"

    @classmethod
    def input_count(cls, attributes: Attributes) -> int:
        return cls.arity

    @classmethod
    def compute(cls, attributes: Attributes, *elements: Value) -> Value:
        """The new element of the output, from those of the inputs and the output."""
        raise NotImplementedError

    @classmethod
    def implied_body(cls, attributes: Attributes, types: Sequence[Type]) -> Region:
        elements = [element_of(type) for type in types]
        return scalars.body_of(elements, lambda *given: cls.compute(attributes, *given))

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        """By default, one loop for each axis."""
        rank = self.operands[-1].type.rank
        return (loop_map(rank, range(rank)),) * len(self.operands)

    def shape(self, s: Shapes) -> list[Shaped]:
        self._check_counts(self.attributes, len(self.inputs), len(self.outputs))
        return super().shape(s)

    @classmethod
    def _check_counts(cls, attributes: Attributes, inputs: int, outputs: int) -> None:
        if (inputs, outputs) != (needed := cls.input_count(attributes), 1):
            raise Error(f"needs {counted(needed, 'value')} in ins(...) and 1 in outs(...)")

    def has_custom_form(self) -> bool:
        try:
            implied = self.implied_body(self.attributes, self.operand_types)
        except Error:
            return False
        return scalars.outline(implied) == scalars.outline(self.body)

    @classmethod
    def parse_head(cls, p: Parser, draft: Draft) -> None:
        """What stands ahead of the attributes."""

    def head(self) -> dict[str, str]:
        """The text of that, by the keys of the attributes that it stands for."""
        return {}

    @classmethod
    def parse_named(cls, p: Parser, draft: Draft) -> None:
        cls.parse_head(p, draft)
        if p.accept("<"):
            draft.attributes |= p.dictionary()
            p.expect(">")
        draft.attributes |= p.optional_dictionary()
        inputs, outputs = parse_operands(p)
        draft.attributes |= p.optional_dictionary()
        draft.types = parse_results(p)
        cls._check_counts(draft.attributes, len(inputs), len(outputs))
        for field, names in zip(cls.operand_fields, (inputs, outputs), strict=True):
            draft[field.name] = names
        draft["body"] = cls.implied_body(draft.attributes, types_of(inputs + outputs))
        cls.add_defaults(draft)

    @classmethod
    def add_defaults(cls, draft: Draft) -> None:
        """Stores the attributes that MLIR stores even where the text leaves them out."""

    def print_named(self, out: Printer) -> str:
        head = self.head()
        attributes = out.attributes(self, {*head, "operandSegmentSizes"})
        parts = [*head.values(), attributes, operands_text(out, self.inputs, self.outputs)]
        return " ".join(filter(None, parts)) + results_suffix(self)


class Fill(Named, name="fill"):
    """Gives every element of `output` one value. Build it with `Fill.of`."""

    value: Value = operand()
    output: Value = operand(SHAPED)
    body: Region = region()

    @staticmethod
    def of(value: Value, output: Value) -> Fill:
        types = [output.type] if is_tensor(output.type) else []
        return Fill(value, output, _fill_body(output.type.element).region(), types=types)

    @classmethod
    def compute(cls, attributes: Attributes, *elements: Value) -> Value:
        return elements[0]

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        rank = self.output.type.rank
        return loop_map(rank, ()), loop_map(rank, range(rank))

    def shape(self, s: Shapes) -> list[Shaped]:
        element = self.output.type.element
        s.require(self.value.type is element, f"its value must be of type {element}")
        return super().shape(s)

    def verify(self) -> None:
        block = self.body.view.block
        if block.first is not block.last or block.terminator.operands != block.arguments[:1]:
            raise self.error("its body must only yield its first argument")

    def has_custom_form(self) -> bool:
        return True


@lru_cache(maxsize=64)
def _fill_body(element: Type) -> SharedBody:
    body = SharedBody.of(Fill.implied_body({}, [element, element]))
    assert body is not None
    return body


class Listed(Named):
    """A named op that has its operands in two lists."""

    inputs: Sequence[Value] = operands()
    outputs: Sequence[Value] = operands(SHAPED)
    body: Region = region()
    memoized_maps: None = attribute(DROPPED, default=None, key=_MEMOIZED_MAPS)


def declare(base: type[Op], name: str, doc: str, **members: Any) -> None:
    """Adds one member of a family to the dialect."""
    title = name.title().replace("_", "")
    body = {"__doc__": doc, "__module__": base.__module__, **members}
    new_class(title, (base,), {"name": name}, lambda namespace: namespace.update(body))


def casts_unsigned(attributes: Attributes) -> bool:
    return "cast" in attributes and CAST.decode(attributes["cast"], "linalg") == "cast_unsigned"


class Copy(Listed, name="copy"):
    """Copies each element, and converts it to the type of the output's."""

    cast: str = attribute(CAST, default="cast_signed")

    @classmethod
    def compute(cls, attributes: Attributes, *elements: Value) -> Value:
        return scalars.cast(elements[0], elements[1].type, unsigned=casts_unsigned(attributes))


class Function(Listed):
    """Applies one scalar function to operands of one shape."""

    function: ClassVar[str]

    @classmethod
    def compute(cls, attributes: Attributes, *elements: Value) -> Value:
        return scalars.apply(cls.function, *elements[:-1])

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        """A scalar stands for every element."""
        rank = self.operands[-1].type.rank
        return tuple([loop_map(rank, range(rank * is_shaped(t))) for t in self.operand_types])


for _function in sorted(
    scalars.ARITY.keys() - {*scalars.NEWER_UNARY, "max_unsigned", "min_unsigned"}
):
    _name = _function.removesuffix("_signed")
    _doc = f"`{_name}` of the inputs' elements at each index."
    declare(Function, _name, _doc, function=_function, arity=scalars.ARITY[_function])


class Remappable(Listed):
    """A named op whose maps `indexing_maps = [...]` may replace."""

    given_maps: tuple[AffineMap, ...] = attribute(MAPS, default=(), key="indexing_maps")

    @classmethod
    def default_maps(cls, types: Sequence[Type]) -> tuple[AffineMap, ...]:
        raise NotImplementedError

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return self.given_maps or self.default_maps(self.operand_types)

    @classmethod
    def parse_head(cls, p: Parser, draft: Draft) -> None:
        if p.accept("indexing_maps"):
            p.expect("=")
            draft.attributes["indexing_maps"] = p.attribute()

    @classmethod
    def add_defaults(cls, draft: Draft) -> None:
        if "indexing_maps" not in draft.attributes:
            draft["given_maps"] = cls.default_maps(types_of(draft.operands))

    def head(self) -> dict[str, str]:
        is_usual = self.indexing_maps == self.default_maps(self.operand_types)
        text = "" if is_usual else f"indexing_maps = {self.attributes['indexing_maps']}"
        return {"indexing_maps": text}


class _BareKind(Attribute):
    """A kind that was read as newer MLIR spells it, `<add>`, and is printed so again."""

    word: str

    def __str__(self) -> str:
        return f"#linalg.elementwise_kind<{self.word}>"


class _Kinds(Enum):
    def decode(self, attribute: Attribute, spelling: str) -> str:
        return super().decode(OpaqueAttr(str(attribute)), spelling)


_KINDS = _Kinds("elementwise_kind", tuple(scalars.ARITY), dotted=True)


class Elementwise(Remappable, name="elementwise"):
    """Applies the scalar function `kind`. Its maps may broadcast or transpose the inputs."""

    kind: str = attribute(_KINDS, default="")

    @classmethod
    def _kind_in(cls, attributes: Attributes) -> str:
        if "kind" not in attributes:
            raise Error("needs the attribute 'kind'")
        return _KINDS.decode(attributes["kind"], "linalg")

    @classmethod
    def input_count(cls, attributes: Attributes) -> int:
        return scalars.ARITY[cls._kind_in(attributes)]

    @classmethod
    def compute(cls, attributes: Attributes, *elements: Value) -> Value:
        return scalars.apply(cls._kind_in(attributes), *elements[:-1])

    @classmethod
    def default_maps(cls, types: Sequence[Type]) -> tuple[AffineMap, ...]:
        return (loop_map(types[-1].rank, range(types[-1].rank)),) * len(types)

    @classmethod
    def parse_head(cls, p: Parser, draft: Draft) -> None:
        if p.accept("<"):
            draft.attributes["kind"] = _BareKind(p.choice(scalars.ARITY))
            p.expect(">")
        else:
            p.expect("kind", "=")
            draft.attributes["kind"] = p.attribute()
        super().parse_head(p, draft)

    def head(self) -> dict[str, str]:
        kind = self.attributes["kind"]
        is_bare = isinstance(kind, _BareKind) or self.kind in scalars.NEWER_UNARY
        return {"kind": f"<{self.kind}>" if is_bare else f"kind={kind}", **super().head()}


class FillRng2D(Listed, name="fill_rng_2d"):
    """Fills a matrix with numbers between a least and a greatest, from a seed and their indices."""

    arity: ClassVar[int] = 3

    @classmethod
    def compute(cls, attributes: Attributes, *elements: Value) -> Value:
        def number(value: float, type: Type) -> Value:
            return arith.Constant(dense(value, type))

        least, greatest, state, old = elements
        for loop in range(2):  # Two rounds of C's `rand`.
            state = arith.AddI(scalars.cast(Index(loop), i32), state)
            state = arith.AddI(arith.MulI(state, number(1103515245, i32)), number(12345, i32))
        positive = arith.AddF(number(2**31 - 1, f64), scalars.cast(state, f64))
        step = arith.MulF(arith.SubF(greatest, least), number(2.3283064e-10, f64))
        return scalars.cast(arith.AddF(arith.MulF(positive, step), least), old.type)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return (*[loop_map(2, ())] * 3, loop_map(2, range(2)))
