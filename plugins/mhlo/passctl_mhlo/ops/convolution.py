"""Convolutions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from passctl import (
    I64,
    Attribute,
    AttributeParser,
    Codec,
    Draft,
    Extent,
    OpaqueAttr,
    Parser,
    Printer,
    Shaped,
    Shapes,
    Value,
    attribute,
    operand,
)
from passctl_mhlo.ops.codecs import BOOLS, INTS, PADDING, PRECISIONS, Axes, Padding
from passctl_mhlo.ops.common import INTEGERS
from passctl_mhlo.ops.contraction import Contraction
from passctl_mhlo.ops.windows import WindowAxis, check_window, window_axes

_LAYOUTS = re.compile(r"\[([^\]]*)\]\s*x\s*\[([^\]]*)\]\s*->\s*\[([^\]]*)\]")
_LETTERS = ("bf", "io", "bf")


class ConvDimensions(NamedTuple):
    """Which axis of the input, the kernel and the output is which."""

    input_batch: int
    input_feature: int
    input_spatial: Axes
    kernel_input_feature: int
    kernel_output_feature: int
    kernel_spatial: Axes
    output_batch: int
    output_feature: int
    output_spatial: Axes


class _Layouts(Codec[ConvDimensions]):
    description = "dimension numbers such as [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]"

    def decode(self, attribute: Attribute, spelling: str) -> ConvDimensions:
        text = attribute.source if isinstance(attribute, OpaqueAttr) else ""
        return self._from_match(
            _LAYOUTS.search(text) if text.startswith(f"#{spelling}.conv<") else None
        )

    def encode(self, value: ConvDimensions, spelling: str) -> Attribute:
        return OpaqueAttr(f"#{spelling}.conv<{self.text(value, spelling)}>")

    def parse(self, p: AttributeParser, spelling: str) -> ConvDimensions:
        return self._from_match(p.match(_LAYOUTS))

    def _from_match(self, found: re.Match[str] | None) -> ConvDimensions:
        if found is None:
            raise self.mismatch()
        numbers: list[object] = []
        for layout, letters in zip(found.groups(), _LETTERS, strict=True):
            labels = [label.strip() for label in layout.split(",")]
            spatial = [str(i) for i in range(len(labels) - 2)]
            if sorted(labels) != sorted([*letters, *spatial]):
                raise self.mismatch()
            numbers += [*map(labels.index, letters), tuple(map(labels.index, spatial))]
        return ConvDimensions._make(numbers)

    def text(self, value: ConvDimensions, spelling: str) -> str:
        layouts = []
        for (first, second, spatial), letters in zip(
            (value[:3], value[3:6], value[6:]), _LETTERS, strict=True
        ):
            labels = sorted(
                zip((first, second, *spatial), (*letters, *range(len(spatial))), strict=True)
            )
            layouts.append(f"[{', '.join([str(label) for _, label in labels])}]")
        return "{}x{}->{}".format(*layouts)


_WINDOW: dict[str, tuple[str, Codec[tuple[object, ...]]]] = {
    "stride": ("window_strides", INTS),
    "pad": ("padding", PADDING),
    "lhs_dilate": ("lhs_dilation", INTS),
    "rhs_dilate": ("rhs_dilation", INTS),
    "reverse": ("window_reversal", BOOLS),
}


class Convolution(Contraction, name="convolution"):
    """Slides the kernel `rhs` over `lhs`. An empty window list is the default on every axis."""

    dimension_numbers: ConvDimensions = attribute(_Layouts())
    feature_group_count: int = attribute(I64)
    batch_group_count: int = attribute(I64)
    window_strides: Axes = attribute(INTS, default=())
    padding: Padding = attribute(PADDING, default=())
    lhs_dilation: Axes = attribute(INTS, default=())
    rhs_dilation: Axes = attribute(INTS, default=())
    window_reversal: tuple[bool, ...] = attribute(BOOLS, default=())
    precision_config: tuple[str, ...] = attribute(PRECISIONS, default=())
    syntax = (
        "`(` operands `)` `dim_numbers` `=` $dimension_numbers `,` `window` `=` custom<window>("
        "$window_strides, $padding, $lhs_dilation, $rhs_dilation, $window_reversal)"
        " attr-dict `:` functional-type(operands, results)"
    )

    def window(self, kernel: Sequence[Extent]) -> list[WindowAxis]:
        """The window along each spatial axis, for a kernel of this shape."""
        sizes = [kernel[axis] for axis in self.dimension_numbers.kernel_spatial]
        return window_axes(
            sizes, self.window_strides, self.padding, self.lhs_dilation, self.rhs_dilation
        )

    def shape(self, s: Shapes) -> Shaped:
        image, kernel, n = s.of(self.lhs).dims, s.of(self.rhs).dims, self.dimension_numbers
        ranks = {
            len(spatial) + 2 for spatial in (n.input_spatial, n.kernel_spatial, n.output_spatial)
        }
        s.require(
            {len(image), len(kernel), *ranks} == {len(image)}, "the ranks and layouts must agree"
        )
        check_window(
            s,
            len(image) - 2,
            self.padding,
            self.window_strides,
            self.lhs_dilation,
            self.rhs_dilation,
        )
        s.require(
            min(self.feature_group_count, self.batch_group_count) > 0,
            "group counts must be positive",
        )
        dims = list(image)
        dims[n.output_batch] = image[n.input_batch] // self.batch_group_count
        dims[n.output_feature] = kernel[n.kernel_output_feature]
        for axis, source, target in zip(
            self.window(kernel), n.input_spatial, n.output_spatial, strict=True
        ):
            dims[target] = axis.positions(image[source])
        return self.shaped(s, dims)

    @classmethod
    def parse_window(cls, p: Parser, draft: Draft) -> None:
        def entry() -> None:
            field, codec = _WINDOW[p.choice(_WINDOW)]
            p.expect("=")
            draft[field] = codec.parse(p, draft.spelling)

        p.delimited("{", entry, "}")

    def print_window(self, out: Printer) -> str:
        entries = [
            f"{word} = {codec.text(getattr(self, field), self.spelling)}"
            for word, (field, codec) in _WINDOW.items()
            if field in self.attributes
        ]
        return f"{{{', '.join(entries)}}}"


class DynamicConv(Contraction, name="dynamic_conv"):
    """A `convolution` whose padding is an operand, with a row of low and high for each axis."""

    padding: Value = operand(INTEGERS)
    dimension_numbers: ConvDimensions = attribute(_Layouts())
    feature_group_count: int = attribute(I64)
    batch_group_count: int = attribute(I64)
    window_strides: Axes = attribute(INTS, default=())
    lhs_dilation: Axes = attribute(INTS, default=())
    rhs_dilation: Axes = attribute(INTS, default=())
    window_reversal: tuple[bool, ...] = attribute(BOOLS, default=())
    precision_config: tuple[str, ...] = attribute(PRECISIONS, default=())

    def window(self, kernel: Sequence[Extent], padding: Sequence[Extent]) -> list[WindowAxis]:
        """The window along each spatial axis, given the elements of the `padding` operand."""
        sizes = [kernel[axis] for axis in self.dimension_numbers.kernel_spatial]
        pairs = list(zip(padding[::2], padding[1::2], strict=True))
        return window_axes(sizes, self.window_strides, pairs, self.lhs_dilation, self.rhs_dilation)
