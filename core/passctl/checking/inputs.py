"""Arguments for a function: from files, from a seed, or carried over from an older signature."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passctl.errors import Error
from passctl.evaluation.arrays import Array, dtype_of, optional_dtype
from passctl.ir.nodes import Op
from passctl.ir.symbols import function_type
from passctl.ir.types import DYNAMIC, TupleType, Type, is_tensor

MAX_GENERATED_ELEMENTS = 1 << 31
_NUMBERED = re.compile(r"(?:in|arr_|arg)(\d+)")
_DYNAMIC_EXTENTS = (3, 8, 4, 1)


class _Style(NamedTuple):
    signed_from_rank: int
    integers_below: int


# Signs and large integers show more faults, but a variance or an index may not allow them.
_STYLES = (_Style(0, 8), _Style(2, 2), _Style(1 << 30, 2), _Style(1 << 30, 1))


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


def generate(
    types: Sequence[Type], seed: int, run: Callable[[list[Any]], list[Any]]
) -> tuple[list[Any], list[Any]]:
    """Seeded arrays, one for each leaf of `types`, that suit `run`; and its results on them.

    Kinds of input are tried in turn until the results are finite. Otherwise the best is taken.
    """
    types = leaves(types)
    failures: list[Error] = []
    for extent in _DYNAMIC_EXTENTS[: None if any(not type.static for type in types) else 1]:
        tried: list[tuple[float, list[Any], list[Any]]] = []
        for style in _STYLES[: None if types else 1]:
            rng = np.random.default_rng(seed)
            arrays = [_random(type, extent, style, rng) for type in types]
            try:
                results = run(arrays)
            except Error as error:
                failures.append(error)
                continue
            tried = [
                min([*tried, (_share_not_finite(results), arrays, results)], key=itemgetter(0))
            ]
            if not tried[0][0]:
                break
        if tried:
            return tried[0][1:]
    raise failures[0]


def _random(type: Type, extent: int, style: _Style, rng: np.random.Generator) -> Any:
    if not is_tensor(type) and optional_dtype(type) is None:
        return np.True_  # A token or a witness.
    shape = [extent if n == DYNAMIC else n for n in type.shape] if type.ranked else [extent]
    if type.with_shape(shape).size > MAX_GENERATED_ELEMENTS:
        raise Error(f"{type} is too large to generate an input for")
    if type.is_bool or type.is_integer:
        below = 2 if type.is_bool or type.width < 4 else style.integers_below
        return np.asarray(rng.integers(0, below, shape)).astype(dtype_of(type))

    def part() -> Array:
        values: Array = rng.random(shape) if type.width > 32 else rng.random(shape, np.float32)
        # A matrix is scaled as weights are, so that products neither vanish nor overflow.
        fan_in = np.prod(shape) / max(shape) if len(shape) > 1 and all(shape) else 1
        if len(shape) >= style.signed_from_rank:
            return np.asarray((values - 0.5) * float(2 / np.sqrt(fan_in)))
        return np.asarray((values + 0.25) * float(1 / fan_in))

    return np.asarray(part() + 1j * part() if type.is_complex else part()).astype(dtype_of(type))


def is_inexact(array: Array) -> bool:
    return "float" in array.dtype.name or array.dtype.kind == "c"


def _share_not_finite(results: list[Any]) -> float:
    arrays = [array for array in map(np.asarray, leaves(results)) if is_inexact(array)]
    return float(sum([1 - np.isfinite(array).mean() for array in arrays if array.size]))
