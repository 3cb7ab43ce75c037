"""`softmax`, `pack` and `unpack`: ops that take more than one loop nest."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    DYNAMIC,
    I64,
    I64_ARRAY,
    INDEX,
    PURE,
    RANKED_TENSOR,
    Draft,
    Op,
    Parser,
    Printer,
    Shaped,
    Shapes,
    Type,
    Value,
    attribute,
    ceil_div,
    compatible,
    operand,
    operands,
)
from passctl_linalg.ops.named import DROPPED
from passctl_linalg.ops.structured import SHAPED, DestinationStyle, dialect
from passctl_linalg.ops.syntax import parse_results, results_suffix
from passctl_std.ops.tensor.mixed import Mixed, check_list, join, list_text, parse_list, shape_of


class Softmax(DestinationStyle, name="softmax"):
    """`exp(x)` over its sum along one axis."""

    input: Value = operand(SHAPED)
    output: Value = operand(SHAPED)
    dimension: int = attribute(I64)
    syntax = (
        "attr-dict `dimension` `` `(` $dimension `)` `ins` `` `(` $input `:` type($input) `)`"
        " `outs` `` `(` $output `:` type($output) `)` custom<results>"
    )

    def shape(self, s: Shapes) -> list[Shaped]:
        given, result = s.of(self.input), s.of(self.output)
        s.same_dims(given.dims, result.dims, "the shapes of its input and output")
        s.require(
            given.element is result.element, "its input and output must have one element type"
        )
        s.require(0 <= self.dimension < len(given.dims), f"there is no axis {self.dimension}")
        return self.output_shapes(s)

    def require_floats(self) -> None:
        """Other elements are valid in MLIR, but have no meaning."""
        if not self.input.type.is_float:
            raise self.error(f"it is defined for floats, not for {self.input.type.element}")

    @classmethod
    def parse_results(cls, p: Parser, draft: Draft) -> None:
        draft.types = parse_results(p)

    def print_results(self, out: Printer) -> str:
        return results_suffix(self).lstrip()


class Relayout(Op, dialect=dialect, traits=[PURE], returns=RANKED_TENSOR):
    """Between a plain tensor and a packed one.

    That has the plain one's axes in the order `outer_dims_perm`, counted in tiles, and then an axis
    within a tile for each of `inner_dims_pos`.
    """

    source: Value = operand(RANKED_TENSOR)
    dest: Value = operand(RANKED_TENSOR)
    inner_dims_pos: tuple[int, ...] = attribute(I64_ARRAY)
    static_inner_tiles: tuple[int, ...] = attribute(I64_ARRAY)
    outer_dims_perm: tuple[int, ...] = attribute(I64_ARRAY, default=())

    @property
    def dynamic_inner_tiles(self) -> Sequence[Value]:
        raise NotImplementedError

    @property
    def tiles(self) -> list[Mixed]:
        return join(self.dynamic_inner_tiles, self.static_inner_tiles)

    def axis_order(self, rank: int) -> list[int]:
        """For each axis of the packed tensor, its place once each tile follows the axis it cuts."""
        starts = [axis + sum([x < axis for x in self.inner_dims_pos]) for axis in range(rank)]
        outer = [starts[axis] for axis in self.outer_dims_perm or range(rank)]
        return outer + [starts[axis] + 1 for axis in self.inner_dims_pos]

    def check_layout(self, s: Shapes, plain: Type, packed: Type, *, may_pad: bool) -> Shaped:
        rank, cut, order = plain.rank, self.inner_dims_pos, self.outer_dims_perm
        check_list(s, self.dynamic_inner_tiles, self.static_inner_tiles, len(cut), "tiles")
        s.require(len(set(cut) & set(range(rank))) == len(cut), f"needs distinct axes below {rank}")
        is_order = not order or sorted(order) == list(range(rank))
        s.require(is_order, "its outer_dims_perm must be a permutation of the axes")
        s.require(packed.rank == rank + len(cut), f"{packed} must have {rank + len(cut)} axes")
        s.require(plain.element is packed.element, "its tensors must have one element type")
        s.require(all([n > 0 for n in self.tiles if isinstance(n, int)]), "a tile is empty")
        tiles, outer = shape_of(self.tiles), list(plain.shape)
        for axis, tile in zip(cut, tiles, strict=True):
            is_known = DYNAMIC not in (outer[axis], tile)
            fits = may_pad or not is_known or outer[axis] % tile == 0
            s.require(fits, f"needs a padding_value, as {tile} does not divide {outer[axis]}")
            outer[axis] = ceil_div(outer[axis], tile) if is_known else DYNAMIC
        wanted = packed.with_shape((*[outer[axis] for axis in order or range(rank)], *tiles))
        s.require(
            compatible(packed, wanted), f"the packed type is {packed}, but should be {wanted}"
        )
        s.require(s.inferring or self.type is self.dest.type, "its result must be like 'dest'")
        return s.of(self.dest)

    @classmethod
    def parse_tiles(cls, p: Parser, draft: Draft) -> None:
        parse_list(p, draft, "inner_tiles")

    def print_tiles(self, out: Printer) -> str:
        return list_text(out, self.tiles)


_LAYOUT = """
    (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos
    `inner_tiles` `=` custom<tiles>($static_inner_tiles) `into` $dest attr-dict
    `:` type($source) `->` type($dest)
"""


class Pack(Relayout, name="pack", sized_segments=True):
    """Cuts a tensor into tiles. `padding_value` fills those that reach past its end."""

    padding_value: Value | None = operand(default=None)
    dynamic_inner_tiles: Sequence[Value] = operands(INDEX, default=())
    syntax = (
        "$source (`padding_value` `` `(` $padding_value^ `:` type($padding_value) `)`)?" + _LAYOUT
    )

    def shape(self, s: Shapes) -> Shaped:
        padding, plain = self.padding_value, self.source.type
        s.require(not padding or padding.type is plain.element, "must pad with an element")
        return self.check_layout(s, plain, self.dest.type, may_pad=padding is not None)


class Unpack(Relayout, name="unpack"):
    """The reverse of `pack`. It drops what lies beyond the extents of `dest`."""

    dynamic_inner_tiles: Sequence[Value] = operands(INDEX, default=())
    newer_segments: None = attribute(DROPPED, default=None, key="operandSegmentSizes")
    syntax = "$source" + _LAYOUT

    def shape(self, s: Shapes) -> Shaped:
        return self.check_layout(s, self.dest.type, self.source.type, may_pad=True)
