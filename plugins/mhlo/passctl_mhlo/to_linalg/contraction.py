"""Matrix products and convolutions."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Affine, AffineDim, ComplexType, Converter, Error, Type, Value
from passctl_linalg import (
    Number,
    Read,
    Size,
    as_index,
    constant,
    extract,
    generic,
    join_axes,
    loop_indices,
    product,
    quotient,
    result_sizes,
    sizes_of,
    split_axis,
    splits_sums,
    staged_reduction,
    to_linalg,
    wide,
    with_element,
)
from passctl_mhlo.ops.contraction import Contraction, Dot, DotGeneral, free_axes
from passctl_mhlo.ops.convolution import Convolution, DynamicConv
from passctl_mhlo.to_linalg.movement import margins, pad, reverse

_LONGEST, _TURN = 1024, 512
"""A product of up to so many terms stays one op. A longer one is a loop over shorter products."""


def _accumulator(op: Contraction) -> Type:
    """As in XLA, sums are taken in the widest of the types, and floats in `f32` at least."""
    elements = [x.type.element for x in (op, op.lhs, op.rhs)]
    parts = [t.part if isinstance(t, ComplexType) else t for t in elements]
    if not (floats := [wide(type) for type in parts if type.is_float]):
        return max(elements, key=lambda type: type.width) if op.type.is_bool else elements[0]
    widest = max(floats, key=lambda type: type.width)
    return ComplexType(widest) if any([type.is_complex for type in elements]) else widest


def _contract(
    b: Converter,
    sizes: Sequence[Size],
    over: Sequence[Size],
    inputs: Sequence[Read],
    op: Contraction,
) -> Value:
    """Sums products, and converts each sum to the result's type once."""
    type = _accumulator(op)
    zeros = [constant(b, 0, type)]

    def add_product(at: list[Number], x: Number, y: Number, total: Number) -> Number:
        return total + x.to(type) * y.to(type)

    is_vectors = op.type.size == 1
    is_short = all([isinstance(n, int) for n in over]) and product(over) <= _LONGEST
    if type.is_integer or not splits_sums(b) or (is_short and not is_vectors):
        (sums,) = generic(b, sizes, add_product, inputs, over=over, inits=zeros)
    else:
        (sums,) = staged_reduction(
            b,
            sizes,
            add_product,
            inputs,
            over=over,
            inits=zeros,
            neutrals=zeros,
            merge=lambda at, part, total: total + part,
            in_turns_of=None if is_vectors else _TURN,
        )
    return with_element(b, sums, op.type.element)


def _read(x: Value, axes: Sequence[int], indices: Sequence[Affine]) -> Read:
    found = dict(zip(axes, indices, strict=True))
    return x, [found[axis] for axis in range(len(axes))]


@to_linalg
def lower_dot(op: Dot | DotGeneral, b: Converter) -> Value | None:
    if isinstance(op, DotGeneral) and op.extras:
        return None  # Its decomposition is lowered.
    left_batch, right_batch, left_sum, right_sum = op.dimension_numbers
    left_free = free_axes(op.lhs.type.rank, left_batch, left_sum)
    right_free = free_axes(op.rhs.type.rank, right_batch, right_sum)
    batch = loop_indices(len(left_batch))
    rows = loop_indices(len(left_free), len(batch))
    columns = loop_indices(len(right_free), len(batch + rows))
    summed = loop_indices(len(left_sum), len(batch + rows + columns))
    inputs = [
        _read(op.lhs, [*left_batch, *left_free, *left_sum], batch + rows + summed),
        _read(op.rhs, [*right_batch, *right_free, *right_sum], batch + columns + summed),
    ]
    extents = sizes_of(b, op.lhs)
    over = [extents[axis] for axis in left_sum]
    return _contract(b, result_sizes(b, op), over, inputs, op)


@to_linalg
def lower_convolution(op: Convolution | DynamicConv, b: Converter) -> Value:
    n, ones = op.dimension_numbers, [1] * len(op.dimension_numbers.input_spatial)
    if op.type.rank != len(ones) + 2:
        raise Error("it has axes that its dimension numbers do not name")
    reversals = zip(n.kernel_spatial, op.window_reversal, strict=False)
    image, kernel = _padded(op, b), reverse(b, op.rhs, [axis for axis, flag in reversals if flag])
    sizes, kernel_sizes = result_sizes(b, op), sizes_of(b, kernel)
    groups = op.feature_group_count * op.batch_group_count

    # With groups, the loop over output features is two: the group, and the feature in it.
    outer = [AffineDim(a + (groups > 1 and a >= n.output_feature)) for a in range(len(sizes))]
    *offsets, channel = loop_indices(len(ones) + 1, len(sizes) + (groups > 1))
    steps = zip(
        n.output_spatial, op.window_strides or ones, offsets, op.rhs_dilation or ones, strict=True
    )
    positions = [outer[axis] * stride + offset * gap for axis, stride, offset, gap in steps]
    inputs = [
        _read(
            image,
            [n.input_batch, n.input_feature, *n.input_spatial],
            [outer[n.output_batch], channel, *positions],
        ),
        _read(
            kernel,
            [n.kernel_output_feature, n.kernel_input_feature, *n.kernel_spatial],
            [outer[n.output_feature], channel, *offsets],
        ),
    ]
    over = [kernel_sizes[axis] for axis in (*n.kernel_spatial, n.kernel_input_feature)]
    if groups == 1:
        return _contract(b, sizes, over, inputs, op)

    shared = n.input_feature if op.feature_group_count > 1 else n.input_batch
    inputs = [
        _grouped(b, read, axis, groups, AffineDim(n.output_feature))
        for read, axis in zip(inputs, (shared, n.kernel_output_feature), strict=True)
    ]
    feature = n.output_feature
    sizes[feature : feature + 1] = groups, quotient(sizes[feature], groups)
    return join_axes(b, _contract(b, sizes, over, inputs, op), feature)


def _padded(op: Convolution | DynamicConv, b: Converter) -> Value:
    axes, rank = op.dimension_numbers.input_spatial, op.lhs.type.rank
    sides: Sequence[Sequence[Size]]
    if isinstance(op, Convolution):
        sides = margins(op.padding, len(axes))
    else:
        rows = range(len(axes))
        sides = [[as_index(extract(b, op.padding, [row, side])) for row in rows] for side in (0, 1)]

    def on_all_axes(amounts: Sequence[Size], default: int) -> list[Size]:
        given = dict(zip(axes, amounts, strict=False))
        return [given.get(axis, default) for axis in range(rank)]

    low, high = [on_all_axes(side, 0) for side in sides]
    zero = constant(b, 0, op.lhs.type.element)
    return pad(b, op.lhs, zero, low, high, on_all_axes(op.lhs_dilation, 1))


def _grouped(b: Converter, read: Read, axis: int, groups: int, group: Affine) -> Read:
    """An input whose `axis` is cut into groups."""
    x, indices = read
    cut = split_axis(b, x, axis, groups, quotient(sizes_of(b, x)[axis], groups))
    return cut, [*indices[:axis], group, *indices[axis:]]
