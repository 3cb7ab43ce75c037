"""The dialect's constants, and the casts between its types and the builtin ones."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Dense, Op, Type, Value, dense, index
from passctl_shape.ops.shapes import FromExtentTensor, ToExtentTensor, const_shape
from passctl_shape.ops.sizes import ConstSize, IndexToSize, SizeToIndex
from passctl_shape.ops.types import EXTENT_TENSOR, SHAPE, dialect, shape_type, size_type
from passctl_std.ops import common


def constant_of(numbers: Sequence[int], type: Type) -> Op | None:
    """A constant with these contents. For `tensor<?xindex>` it has a static length."""
    if SHAPE.accepts(type):
        return const_shape(numbers, type)
    if type is size_type:
        return ConstSize(dense(numbers, index))
    return common.make_constant(dense(numbers, type), type) if type.size == len(numbers) else None


@dialect.constants
def _constant(value: Dense, type: Type) -> Op | None:
    return constant_of(value.values, type) if type.static else None


@dialect.casts
def cast(value: Value, type: Type) -> Op | None:
    if value.type is shape_type and EXTENT_TENSOR.accepts(type):
        return ToExtentTensor(value, type=type)
    if type is shape_type and EXTENT_TENSOR.accepts(value.type):
        return FromExtentTensor(value)
    if (value.type, type) == (index, size_type):
        return IndexToSize(value)
    if (value.type, type) == (size_type, index):
        return SizeToIndex(value)
    return common.make_cast(value, type)
