"""Ops that read or write at positions that another tensor gives."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    BOOL,
    I64,
    PURE,
    VARIADIC,
    Extent,
    Op,
    Region,
    Shaped,
    Shapes,
    Value,
    attribute,
    operand,
    operands,
    region,
)
from passctl_mhlo.ops.codecs import (
    GATHER_DIMENSIONS,
    INTS,
    SCATTER_DIMENSIONS,
    Axes,
    GatherDimensions,
    ScatterDimensions,
)
from passctl_mhlo.ops.common import ANY, INTEGERS, check_axes, hlo
from passctl_mhlo.ops.movement import check_fits


def _gathered(
    s: Shapes, x: Value, indices: Value, numbers: GatherDimensions, sizes: Sequence[Extent]
) -> Shaped:
    check_fits(s, sizes, s.of(x).dims, "the slice")
    dropped = numbers.collapsed_slice_dims + numbers.operand_batching_dims
    window = [size for axis, size in enumerate(sizes) if axis not in dropped]
    dims = [n for axis, n in enumerate(s.of(indices).dims) if axis != numbers.index_vector_dim]
    s.require(len(window) == len(numbers.offset_dims), "offset_dims must name each kept axis")
    check_axes(s, numbers.offset_dims, len(dims) + len(window), "offset_dims")
    for axis, size in zip(numbers.offset_dims, window, strict=True):
        dims.insert(axis, size)
    return Shaped(dims, x.type.element)


class Gather(Op, dialect=hlo, name="gather", traits=[PURE], returns=ANY):
    """A slice of `x` at each of `indices`, clamped to lie inside it."""

    x: Value = operand(ANY)
    indices: Value = operand(INTEGERS)
    dimension_numbers: GatherDimensions = attribute(GATHER_DIMENSIONS)
    slice_sizes: Axes = attribute(INTS)
    indices_are_sorted: bool = attribute(BOOL, default=False)

    def shape(self, s: Shapes) -> Shaped:
        return _gathered(s, self.x, self.indices, self.dimension_numbers, self.slice_sizes)


class DynamicGather(Op, dialect=hlo, name="dynamic_gather", traits=[PURE], returns=ANY):
    """A `gather` whose slice sizes are an operand."""

    x: Value = operand(ANY)
    indices: Value = operand(INTEGERS)
    slice_sizes: Value = operand(INTEGERS)
    dimension_numbers: GatherDimensions = attribute(GATHER_DIMENSIONS)
    indices_are_sorted: bool = attribute(BOOL, default=False)

    def shape(self, s: Shapes) -> Shaped:
        return _gathered(
            s, self.x, self.indices, self.dimension_numbers, s.values(self.slice_sizes)
        )


class Scatter(Op, dialect=hlo, name="scatter", traits=[PURE], results=VARIADIC, returns=ANY):
    """`inputs` with `updates` combined in by `body` at `indices`. Those outside are skipped."""

    inputs: Sequence[Value] = operands(ANY)
    indices: Value = operand(INTEGERS)
    updates: Sequence[Value] = operands(ANY)
    body: Region = region()
    dimension_numbers: ScatterDimensions = attribute(
        SCATTER_DIMENSIONS, key="scatter_dimension_numbers"
    )
    indices_are_sorted: bool = attribute(BOOL, default=False)
    unique_indices: bool = attribute(BOOL, default=False)

    def shape(self, s: Shapes) -> list[Shaped]:
        s.require(self.inputs, "needs an input")
        return [Shaped(s.of(self.inputs[0]).dims, v.type.element) for v in self.body.returned]


class TorchIndexSelect(Op, dialect=hlo, name="torch_index_select", traits=[PURE], returns=ANY):
    """Picks `indices` along axis `dim`. The first `batch_dims` axes of both are paired."""

    x: Value = operand(ANY)
    indices: Value = operand(ANY)
    dim: int = attribute(I64)
    batch_dims: int = attribute(I64)

    def shape(self, s: Shapes) -> Shaped:
        dims, element = s.of(self.x)
        axis = self.dim + len(dims) * (self.dim < 0)
        return Shaped(
            [*dims[:axis], *s.of(self.indices).dims[self.batch_dims :], *dims[axis + 1 :]], element
        )
