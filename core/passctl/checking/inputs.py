"""Arguments for a function: read from files, and kept flat across a change of signature."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from passctl.errors import Error
from passctl.evaluation.arrays import Array, optional_dtype
from passctl.evaluation.memory import compact
from passctl.ir.ops import Op
from passctl.ir.symbols import function_type
from passctl.ir.types import TupleType, Type

_NUMBERED = re.compile(r"(?:in|arr_|arg)(\d+)")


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
        array, dtype = np.asarray(next(remaining)), optional_dtype(type.element)
        # NumPy's files hold a type such as bfloat16 as plain bytes.
        is_raw = array.dtype.type is np.void and dtype and dtype.itemsize == array.itemsize
        return array.view(dtype) if dtype and is_raw else array

    return list(map(take, types))


def read_arrays(sources: Iterable[Any]) -> list[Any]:
    """Each source is an array or a path. An archive gives `in0`, `in1`, ..., or else all it has."""
    arrays: list[Any] = []
    for source in sources:
        arrays += _read(Path(source)) if isinstance(source, str | os.PathLike) else leaves([source])
    return arrays


def _read(path: Path) -> list[Array]:
    try:
        stored = np.load(path)
        if isinstance(stored, np.ndarray):
            return [stored]
        with stored:
            numbered = [(int(m[1]), key) for key in stored if (m := _NUMBERED.fullmatch(key))]
            keys = [key for _, key in sorted(numbered)]
            return [stored[key] for key in keys or [k for k in stored if not k.startswith("out")]]
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise Error(f"{path} is not a .npy or .npz file of plain arrays") from None


def is_inexact(array: Array) -> bool:
    return "float" in array.dtype.name or array.dtype.kind == "c"


def distinct(*arrays: Array) -> list[Array]:
    """Arrays of one shape without the axes along which all only repeat, as a splat does."""
    return compact(*arrays) if arrays[0].ndim else list(arrays)
