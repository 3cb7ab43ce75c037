"""A function's arguments and results as flat lists, which outlast a change of signature."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from passctl.evaluation.arrays import Array
from passctl.ir.ops import Op
from passctl.ir.symbols import function_type
from passctl.ir.types import TupleType, Type


def leaves(values: Iterable[Any]) -> list[Any]:
    """The arrays or types in nested tuples or tuple types."""
    found = []
    for value in values:
        items = value.items if isinstance(value, TupleType) else value
        found += leaves(items) if isinstance(items, tuple) else [value]
    return found


def arguments_for(function: Op, flat: Sequence[Any]) -> list[Any]:
    """Arrays nested as the function takes them. A wrong count is left for the call to report."""
    types = function_type(function).inputs
    if len(flat) != len(leaves(types)):
        return list(flat)
    remaining = iter(flat)

    def take(type: Type) -> Any:
        if isinstance(type, TupleType):
            return tuple(map(take, type.items))
        return np.asarray(next(remaining))

    return list(map(take, types))


def is_inexact(array: Array) -> bool:
    return "float" in array.dtype.name or array.dtype.kind == "c"
