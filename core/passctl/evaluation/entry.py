"""Calling a module's function from Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from passctl.errors import counted
from passctl.evaluation.arrays import fits, optional_dtype
from passctl.evaluation.evaluator import Evaluator
from passctl.evaluation.memory import compact
from passctl.ir.ops import Op
from passctl.ir.symbols import find_function, function_type, symbol_name
from passctl.ir.types import TupleType, Type

_MOST_EXPANDED = 1 << 28
"""A result of more bytes that repeats its elements stays a read-only view of them."""


def evaluate(module: Op, *arrays: Any, entry: str = "main") -> list[Any]:
    """Runs a function of the module on NumPy arrays, and returns arrays that the caller owns."""
    function = find_function(module, entry)
    results = Evaluator().call(function, *checked_arguments(function, arrays))
    return [_owned(result) for result in results]


def reference_backend(module: Op, entry: str = "main") -> Callable[..., list[Any]]:
    """The evaluator, in the form of a back end."""
    return partial(evaluate, module, entry=entry)


def checked_arguments(function: Op, arrays: Sequence[Any]) -> list[Any]:
    """The arrays, if they have the number, dtypes and shapes that the function takes."""
    types, name = function_type(function).inputs, symbol_name(function)
    if len(arrays) != len(types):
        raise function.error(f"@{name} takes {counted(len(types), 'argument')}, not {len(arrays)}")

    def check(given: Any, type: Type, what: str) -> Any:
        if isinstance(type, TupleType):
            if not isinstance(given, tuple) or len(given) != len(type.items):
                raise function.error(f"{what} must be a tuple for {type}")
            return tuple(
                [check(given[i], t, f"item {i} of {what}") for i, t in enumerate(type.items)]
            )
        array, dtype = np.asarray(given), optional_dtype(type.element)
        if dtype is not None and (array.dtype != dtype or not fits(array.shape, type)):
            message = f"{what} is {array.dtype}{list(array.shape)}, but must be {type}"
            if array.dtype.type is np.void:
                message += "; numpy.save has lost its type, which passctl.save_arrays keeps"
            raise function.error(message)
        return array

    return [check(arrays[i], type, f"argument {i} of @{name}") for i, type in enumerate(types)]


def _owned(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_owned, result))
    if not isinstance(result, np.ndarray):
        return result
    if result.nbytes > _MOST_EXPANDED and 0 in result.strides:
        return np.broadcast_to(np.array(compact(result)[0], order="C"), result.shape)
    return np.array(result, order="C")
