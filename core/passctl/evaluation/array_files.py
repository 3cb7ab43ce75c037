"""Arrays in `.npy`, `.npz` and `.safetensors` files, with the types that NumPy lacks.

NumPy's format has no names for those. It keeps `bfloat16` as two bare bytes, which can be nothing
else. Each one-byte type is written here as a record whose only field has the type's name.
"""

from __future__ import annotations

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from passctl.errors import Error
from passctl.evaluation.arguments import leaves
from passctl.evaluation.arrays import Array, named_dtype
from passctl.evaluation.safetensors_files import map_tensors, write_tensors
from passctl.files import reading, writing

INPUT_KEY = re.compile(r"(?:in|arr_|arg)(\d+)")
RESULT_KEY = re.compile(r"out(\d+)")
_E5M2_HEADER = b"{'descr': '<f1'"
"""What `numpy.save` writes for `float8_e5m2`, and `numpy.load` refuses."""
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, RuntimeError)
_BAD_ARRAY = (ValueError, EOFError, TypeError, SyntaxError, TokenError)


def load_arrays(path: str | os.PathLike[str], *, mapped: bool = False) -> dict[str, Array]:
    """Every array of a file, by name. A `.npy` file has one, `arr_0`.

    With `mapped`, those of a `.safetensors` file are read-only views of the file itself.
    """
    path = Path(path)
    if path.suffix == ".safetensors":
        return {key: x if mapped and x.flags.aligned else x.copy() for key, x in map_tensors(path)}
    try:
        with reading(path) as stream:
            is_archive = stream.read(2) == b"PK"
            stream.seek(0)
            if not is_archive:
                return {"arr_0": _from_npy(stream)}
            with zipfile.ZipFile(stream) as archive:
                names = archive.namelist()
                return {name.removesuffix(".npy"): _from_npy(archive.open(name)) for name in names}
    except (*_BAD_ARCHIVE, *_BAD_ARRAY):
        raise Error(f"{path} is not a .npy or .npz file of plain arrays") from None


def read_arrays(sources: Iterable[Any]) -> list[Any]:
    """Flat arguments, from arrays and paths, in their order. But `in2` never comes before two."""
    arrays: list[Any] = []
    early: dict[int, Array] = {}
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            arrays += leaves([source])
            continue
        for position, array in _arguments_in(Path(source)):
            if position <= len(arrays):
                arrays.append(array)
            elif early.setdefault(position, array) is not array:
                raise Error(f"{source} and a file before it both hold argument {position}")
    for position in sorted(early):
        arrays.insert(position, early[position])
    return arrays


def _arguments_in(path: Path) -> list[tuple[int, Array]]:
    """`in0`, `in1`, ... with their numbers, and then the others with 0.

    The results `out0`, `out1`, ... are arguments only if the file has nothing else.
    """
    stored = load_arrays(path)
    inputs, results = _numbered(stored, INPUT_KEY), _numbered(stored, RESULT_KEY)
    for (number, key), (next_number, next_key) in pairwise(inputs):
        if number == next_number:
            raise Error(f"'{key}' and '{next_key}' in {path} are the same argument")
    numbered = {key for _, key in inputs + results}
    named = [key for key in stored if key not in numbered]
    if path.suffix == ".safetensors":
        _require_one_order(named, path)
    keys = inputs + [(0, key) for key in named] or [(0, key) for _, key in results]
    return [(number, stored[key]) for number, key in keys]


def _numbered(keys: Iterable[str], pattern: re.Pattern[str]) -> list[tuple[int, str]]:
    return sorted([(int(found[1]), key) for key in keys if (found := pattern.fullmatch(key))])


def _require_one_order(names: list[str], path: Path) -> None:
    """JAX takes `layers.10` before `layers.2` from a dictionary, and after it from a list."""
    by_number = sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    for first, other in zip(names, by_number, strict=True):
        if first != other:
            raise Error(
                f"{path} does not say whether '{first}' or '{other}' comes first; name the arrays"
                " in0, in1, ..., or match them by name with the pass bind-arguments"
            )


def save_arrays(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    """Writes the whole file or nothing, in the format that its suffix names."""
    path = Path(path)
    plain = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    if path.suffix not in (".npz", ".safetensors", ".npy"):
        raise Error(f"arrays are saved as .npz, .safetensors or .npy, not as {path}")
    if path.suffix == ".npy" and len(plain) != 1:
        raise Error(f"{path} can hold one array, but there are {len(plain)}; name it .npz")
    with writing(path) as stream:
        if path.suffix == ".safetensors":
            write_tensors(stream, plain, path)
        elif path.suffix == ".npy":
            np.save(stream, _labelled(*plain.values()), allow_pickle=False)
        else:
            with zipfile.ZipFile(stream, "w") as archive:
                for key, array in plain.items():
                    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, _labelled(array), allow_pickle=False)


def _labelled(array: Array) -> Array:
    if array.itemsize == 1 and array.dtype.type.__module__ == "ml_dtypes":
        return array.view([(array.dtype.name, "V1")])
    return array


def _from_npy(stream: IO[bytes]) -> Array:
    is_e5m2 = _E5M2_HEADER in stream.read(32)
    stream.seek(0)
    if is_e5m2:
        stream = io.BytesIO(stream.read().replace(b"<f1", b"|u1", 1))
    array: Array = np.lib.format.read_array(stream)
    if is_e5m2 or array.dtype == np.dtype("V2"):
        return array.view(named_dtype("float8_e5m2" if is_e5m2 else "bfloat16"))
    if array.dtype.names:
        (name,) = array.dtype.names
        if array.itemsize != 1 or named_dtype(name).itemsize != 1:
            raise ValueError(name)
        return array.view(named_dtype(name))
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
