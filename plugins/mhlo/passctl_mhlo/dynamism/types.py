"""Types that say more, or less, of a value's shape, and the casts between them."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    DYNAMIC,
    Builder,
    Error,
    Extent,
    TensorType,
    TupleType,
    Type,
    Value,
    compatible,
    index,
    is_tensor,
)
from passctl_mhlo.ops.common import ANY
from passctl_mhlo.ops.control_flow import GetTupleElement, Tuple
from passctl_mhlo.ops.elementwise import Convert
from passctl_std.ops import tensor


def is_static(type: Type) -> bool:
    return all(map(is_static, type.items)) if isinstance(type, TupleType) else type.static


def is_hlo_tensor(type: Type) -> bool:
    return ANY.accepts(type) and type.element is not index


def with_extents(type: Type, dims: Sequence[Extent] | None) -> Type:
    """`type`, with the constants among `dims` where it has open extents."""
    if dims is None or not is_tensor(type) or type.static:
        return type
    declared = type.shape if type.ranked else [DYNAMIC] * len(dims)
    pairs = zip(declared, dims, strict=True)
    shape = tuple([new if old == DYNAMIC and isinstance(new, int) else old for old, new in pairs])
    encoding = type.encoding if isinstance(type, TensorType) else None
    if encoding is not None and "bounds" in encoding.text:
        # Bounds belong to open extents, so they go all at once or not at all.
        return type if DYNAMIC in shape else type.with_shape(shape)
    return TensorType(shape, type.element, encoding)


def narrowed(type: Type, other: Type) -> Type:
    """What is known of a value that has both of two compatible types."""
    if isinstance(type, TupleType) and isinstance(other, TupleType):
        return TupleType(tuple(map(narrowed, type.items, other.items)))
    fits = other.ranked and not (type.ranked and type.rank != other.rank)
    return with_extents(type, other.shape if fits else None)


def cast(value: Value, type: Type, b: Builder) -> Value:
    """`value` under a compatible type."""
    if value.type is type:
        return value
    if not compatible(value.type, type):
        raise Error(f"a value turns out to be {value.type}, where {type} is needed")
    if isinstance(type, TupleType):
        items = [b.emit(GetTupleElement(value, i)) for i in range(len(type.items))]
        return b.emit(Tuple([cast(x, t, b) for x, t in zip(items, type.items, strict=True)]))
    # The casts of `tensor` results fold into their ops.
    is_std = value.owner is not None and value.owner.spelling == "tensor"
    is_hlo = is_hlo_tensor(type) and type.ranked and value.type.ranked
    return b.emit((Convert if is_hlo and not is_std else tensor.Cast)(value, type=type))
