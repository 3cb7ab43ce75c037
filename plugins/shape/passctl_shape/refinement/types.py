"""Types that say more of a value's shape."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    DYNAMIC,
    Extent,
    TensorType,
    TupleType,
    Type,
    is_tensor,
)


def is_static(type: Type) -> bool:
    return all(map(is_static, type.items)) if isinstance(type, TupleType) else type.static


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
    if type is other:
        return type
    if isinstance(type, TupleType) and isinstance(other, TupleType):
        return TupleType(tuple(map(narrowed, type.items, other.items)))
    fits = other.ranked and not (type.ranked and type.rank != other.rank)
    return with_extents(type, other.shape if fits else None)
