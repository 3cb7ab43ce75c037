"""Matrix products take in the transposes and reshapes around them."""

from __future__ import annotations

from passctl import Builder, Value, canonical
from passctl_mhlo.canonicalize.axes import inverse, is_sorted
from passctl_mhlo.canonicalize.common import full, source_type
from passctl_mhlo.ops.codecs import Axes, DotDimensions
from passctl_mhlo.ops.contraction import Dot, DotGeneral, free_axes
from passctl_mhlo.ops.convolution import Convolution
from passctl_mhlo.ops.elementwise import Add, Multiply
from passctl_mhlo.ops.movement import BroadcastInDim, Reshape, Transpose

Product = Dot | DotGeneral


def _is_plain(op: Product) -> bool:
    """Whether no algorithm, scale or quantized axis ties the operands to their places."""
    is_special = isinstance(op, DotGeneral) and (op.algorithm is not None or op.extras)
    return not is_special and all(type.width for type in op.operand_types)


def _untransposed(x: Value, batch: Axes, summed: Axes) -> tuple[Value, Axes, Axes]:
    if isinstance(x, Transpose):
        source = x.permutation
        if is_sorted([source[axis] for axis in free_axes(len(source), batch, summed)]):
            return x.x, tuple([source[i] for i in batch]), tuple([source[i] for i in summed])
    return x, batch, summed


@canonical(producer=Transpose, when=_is_plain)
def dot_of_transpose(op: Product, b: Builder) -> Value | None:
    left_batch, right_batch, left_sum, right_sum = op.dimension_numbers
    lhs, left_batch, left_sum = _untransposed(op.lhs, left_batch, left_sum)
    rhs, right_batch, right_sum = _untransposed(op.rhs, right_batch, right_sum)
    if (lhs, rhs) == op.operands:
        return None
    numbers = DotDimensions(left_batch, right_batch, left_sum, right_sum)
    return DotGeneral(lhs, rhs, numbers, op.precision_config, None, type=op.type)


def _keeps_rows_and_columns(op: Transpose) -> bool:
    dot = op.x
    if not isinstance(dot, Product) or not _is_plain(dot):
        return False
    left_batch, _, left_sum, _ = dot.dimension_numbers
    first_row, first_column = len(left_batch), source_type(dot).rank - len(left_sum)
    rows, columns = range(first_row, first_column), range(first_column, op.type.rank)
    return op.permutation[first_row:] in ((*rows, *columns), (*columns, *rows))


@canonical(producer=Product, when=_keeps_rows_and_columns)
def transpose_of_dot(op: Transpose, b: Builder) -> Value | None:
    """The batch axes can come in any order, and the operands can change sides."""
    dot = op.x
    if not isinstance(dot, Product) or not dot.only_user:
        return None
    left_batch, right_batch, left_sum, right_sum = dot.dimension_numbers
    order, free = op.permutation[: len(left_batch)], op.permutation[len(left_batch) :]
    left, right = tuple([left_batch[i] for i in order]), tuple([right_batch[i] for i in order])
    if is_sorted(free):
        numbers = DotDimensions(left, right, left_sum, right_sum)
        return DotGeneral(dot.lhs, dot.rhs, numbers, dot.precision_config, None, type=op.type)
    numbers = DotDimensions(right, left, right_sum, left_sum)
    return DotGeneral(dot.rhs, dot.lhs, numbers, dot.precision_config[::-1], None, type=op.type)


def _rows(op: Reshape) -> Axes | None:
    """The extents into which a reshape splits a product's rows, if it leaves the columns."""
    dot = op.x
    if not (isinstance(dot, Product) and _is_plain(dot)):
        return None
    left_batch, _, left_sum, _ = dot.dimension_numbers
    last = source_type(dot).rank - 1
    if left_batch or left_sum != (last,) or op.type.size <= 0:
        return None
    columns = dot.type.shape[last:]
    rows = op.type.shape[: op.type.rank - len(columns)]
    return rows if rows + columns == op.type.shape else None


@canonical(producer=Product, when=lambda op: _rows(op) is not None)
def reshape_of_dot(op: Reshape, b: Builder) -> Value | None:
    """Rows that were flattened only for the product, as PyTorch's linear layers do."""
    dot, rows = op.x, _rows(op)
    if rows is None or not (isinstance(dot, Product) and isinstance(dot.lhs, Reshape)):
        return None
    if dot.lhs.x.type.shape != (*rows, dot.lhs.type.shape[-1]) or not dot.only_user:
        return None
    numbers = DotDimensions((), (), (len(rows),), dot.dimension_numbers.rhs_contracting_dimensions)
    return DotGeneral(dot.lhs.x, dot.rhs, numbers, dot.precision_config, None, type=op.type)


@canonical(when=lambda op: not op.dimension_numbers.lhs_contracting_dimensions)
def dot_without_sum(op: DotGeneral, b: Builder) -> Value | None:
    """With no axis to contract, a product is elementwise, and so can fuse."""
    left_batch, right_batch, _, _ = op.dimension_numbers
    types = (op.type, *op.operand_types)
    if not _is_plain(op) or op.type.is_complex:
        return None
    if not all(type.static and type.element is op.type.element for type in types):
        return None
    # Each operand's axes, in the order in which the result has them.
    left = (*left_batch, *free_axes(op.lhs.type.rank, left_batch, ()))
    right = (*right_batch, *free_axes(op.rhs.type.rank, right_batch, ()))
    columns = (*range(len(right_batch)), *range(len(left), op.type.rank))
    product = Multiply(
        BroadcastInDim(op.lhs, inverse(left), type=op.type),
        BroadcastInDim(op.rhs, tuple([columns[i] for i in inverse(right)]), type=op.type),
    )
    # The sum starts at 0.0, which turns -0.0 into 0.0.
    return Add(product, b.constant(0, op.type)) if op.type.is_float else product


@canonical(when=lambda op: 0 in (op.lhs.type.size, op.rhs.type.size))
def sum_of_no_products(op: Product | Convolution, b: Builder) -> Value | None:
    # A convolution still multiplies its padding by the kernel, which may hold NaN.
    is_padded = isinstance(op, Convolution) and op.rhs.type.size != 0
    return None if is_padded else full(0, op.type)


@canonical(when=lambda op: not op.dimension_numbers.input_spatial)
def convolution_without_window(op: Convolution, b: Builder) -> Value | None:
    n = op.dimension_numbers
    if (op.feature_group_count, op.batch_group_count) != (1, 1):
        return None
    image, kernel = (n.input_feature,), (n.kernel_input_feature,)
    if n.output_batch == 0:
        numbers = DotDimensions((), (), image, kernel)
        return DotGeneral(op.lhs, op.rhs, numbers, op.precision_config, None, type=op.type)
    numbers = DotDimensions((), (), kernel, image)
    return DotGeneral(op.rhs, op.lhs, numbers, op.precision_config[::-1], None, type=op.type)
