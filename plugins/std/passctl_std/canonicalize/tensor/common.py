"""Finding out more about shapes than an op's own types and attributes say."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import DYNAMIC, Type, Value
from passctl_std.canonicalize.common import number
from passctl_std.ops import tensor
from passctl_std.ops.tensor import Mixed


def refines(precise: Type, vague: Type) -> bool:
    """Whether one of two compatible types says all that the other does about the shape."""
    if not (precise.ranked and vague.ranked):
        return not vague.ranked
    return all(n in (DYNAMIC, known) for known, n in zip(precise.shape, vague.shape, strict=True))


def uncast(value: Value) -> Value:
    """`value` before a cast that only forgot something about its shape."""
    if isinstance(value, tensor.Cast) and refines(value.source.type, value.type):
        return value.source
    return value


def with_numbers(items: Sequence[Mixed]) -> list[Mixed]:
    """Each constant as its number. A negative one stays an operand, as no type can hold it."""
    found = [number(item) if isinstance(item, Value) else None for item in items]
    return [item if n is None or n < 0 else n for item, n in zip(items, found, strict=True)]


def cast_to(value: Value, type: Type) -> Value:
    return value if value.type is type else tensor.Cast(value, type=type)
