"""Matrix products."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    ANY_ATTRIBUTE,
    PURE,
    STRING,
    Attribute,
    Draft,
    Extent,
    Op,
    OpaqueAttr,
    Parser,
    Printer,
    Shaped,
    Shapes,
    Value,
    attribute,
    operand,
)
from passctl_mhlo.ops.codecs import (
    DOT_DIMENSIONS,
    PRECISIONS,
    RAGGED_DIMENSIONS,
    Axes,
    DotDimensions,
    RaggedDimensions,
)
from passctl_mhlo.ops.common import ANY, INTEGERS, TYPES, check_axes, hlo


def free_axes(rank: int, batching: Axes, contracting: Axes) -> list[int]:
    """The axes of one side of a product that only that side has."""
    return [axis for axis in range(rank) if axis not in batching and axis not in contracting]


class Contraction(Op, dialect=hlo, traits=[PURE], returns=ANY):
    """Sums products of `lhs` and `rhs`. The result may have a wider element type."""

    lhs: Value = operand(ANY)
    rhs: Value = operand(ANY)

    def shaped(self, s: Shapes, dims: Sequence[Extent]) -> Shaped:
        return Shaped(dims, (self.lhs.type if s.inferring else s.declared()).element)

    def product(self, s: Shapes, numbers: DotDimensions) -> Shaped:
        left, right = s.of(self.lhs).dims, s.of(self.rhs).dims
        left_batch, right_batch, left_sum, right_sum = numbers
        check_axes(s, left_batch + left_sum, len(left), "the lhs dimensions")
        check_axes(s, right_batch + right_sum, len(right), "the rhs dimensions")
        s.same_dims(
            [left[i] for i in left_sum], [right[i] for i in right_sum], "contracted extents"
        )
        batch = s.same_dims(
            [left[i] for i in left_batch], [right[i] for i in right_batch], "batch extents"
        )
        rows = [left[i] for i in free_axes(len(left), left_batch, left_sum)]
        columns = [right[i] for i in free_axes(len(right), right_batch, right_sum)]
        return self.shaped(s, [*batch, *rows, *columns])


class Dot(Contraction, name="dot"):
    """The product of vectors or matrices."""

    precision_config: tuple[str, ...] = attribute(PRECISIONS, default=())
    syntax = {
        "stablehlo": "$lhs `,` $rhs (`,` `precision` `=` $precision_config^)? attr-dict"
        " `:` functional-type(operands, results)"
    }

    @property
    def dimension_numbers(self) -> DotDimensions:
        return DotDimensions((), (), (self.lhs.type.rank - 1,), (0,))

    def shape(self, s: Shapes) -> Shaped:
        s.require({self.lhs.type.rank, self.rhs.type.rank} <= {1, 2}, "takes vectors and matrices")
        return self.product(s, self.dimension_numbers)


class DotGeneral(Contraction, name="dot_general"):
    """A batched product. The result has the batch axes, then the free ones of `lhs` and of `rhs`."""

    dimension_numbers: DotDimensions = attribute(DOT_DIMENSIONS, key="dot_dimension_numbers")
    precision_config: tuple[str, ...] = attribute(PRECISIONS, default=())
    algorithm: Attribute | None = attribute(ANY_ATTRIBUTE, default=None)
    syntax = {
        "stablehlo": "$lhs `,` $rhs `,` custom<options>($dimension_numbers, $precision_config, $algorithm)"
        " attr-dict `:` functional-type(operands, results)"
    }

    def shape(self, s: Shapes) -> Shaped:
        return self.product(s, self.dimension_numbers)

    @classmethod
    def parse_options(cls, p: Parser, draft: Draft) -> None:
        def pair() -> tuple[Axes, Axes]:
            p.expect("=")
            left = p.integers()
            p.expect("x")
            return left, p.integers()

        batching = pair() if p.accept("batching_dims") else ((), ())
        p.accept(",")
        p.expect("contracting_dims")
        draft["dimension_numbers"] = DotDimensions(*batching, *pair())
        while p.accept(","):
            key = p.choice(["precision", "algorithm"])
            p.expect("=")
            if key == "precision":
                draft["precision_config"] = PRECISIONS.parse(p, draft.spelling)
            else:
                draft["algorithm"] = OpaqueAttr(f"#{draft.spelling}.dot_algorithm{p.balanced()}")

    def print_options(self, out: Printer) -> str:
        left_batch, right_batch, left_sum, right_sum = map(list, self.dimension_numbers)
        text = f"batching_dims = {left_batch} x {right_batch}, " if left_batch else ""
        text += f"contracting_dims = {left_sum} x {right_sum}"
        if "precision_config" in self.attributes:
            text += f", precision = {PRECISIONS.text(self.precision_config, self.spelling)}"
        if self.algorithm is not None:
            text += f", algorithm = <{self.algorithm.text.partition('<')[2]}"
        return text


class Einsum(Contraction, name="einsum"):
    """The product that `config` describes, such as `ab,bc->ac`. Build it with `type=`."""

    config: str = attribute(STRING, key="einsum_config")
    syntax = {"stablehlo": "$lhs `,` $rhs `,` `config` `=` $config" + TYPES}


class UnaryEinsum(
    Op, dialect=hlo, name="unary_einsum", spellings=["stablehlo"], traits=[PURE], returns=ANY
):
    """An `einsum` of one operand, such as `ab->a`. Build it with `type=`."""

    x: Value = operand(ANY)
    config: str = attribute(STRING, key="einsum_config")
    syntax = "$x `,` `config` `=` $config" + TYPES


class RaggedContraction(Contraction):
    """A `dot_general` in which one axis of `lhs` is cut into groups of `group_sizes`."""

    group_sizes: Value = operand(INTEGERS)
    dimension_numbers: RaggedDimensions = attribute(
        RAGGED_DIMENSIONS, key="ragged_dot_dimension_numbers"
    )
    precision_config: tuple[str, ...] = attribute(PRECISIONS, default=())
