"""How far apart the elements of two arrays are, whatever their type."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from passctl import Array, is_inexact


@cache
def float_info(dtype: np.dtype[Any]) -> Any:
    """`finfo`, or `None` for an integer."""
    if not is_inexact(np.zeros((), dtype)):
        return None
    if dtype.isbuiltin == 1:
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def widened(array: Array) -> Array:
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def unequal(was: Array, now: Array, *, signed_zeros: bool = False) -> Array:
    """Where they differ. All NaNs count as equal."""
    if was.dtype.kind == "c":
        parts = [unequal(f(was), f(now), signed_zeros=signed_zeros) for f in (np.real, np.imag)]
        return np.asarray(parts[0] | parts[1])
    if float_info(was.dtype) is None:
        return np.asarray(was != now)
    bits = f"u{was.itemsize}"
    wrong = np.asarray(was.view(bits) != now.view(bits))
    if wrong.any():
        was, now = widened(was), widened(now)
        wrong = wrong & ((was == was) | (now == now)) & (signed_zeros or was != now)
    return np.asarray(wrong)


def distance(a: Array, b: Array) -> Array:
    """For each element. It is infinite where only one is finite, and a NaN equals a NaN."""
    a, b = widened(a), widened(b)
    with np.errstate(all="ignore"):
        apart = np.asarray(np.abs(a - b))
    if not np.isfinite(apart).all():
        apart = np.where(unequal(a, b), np.where(np.isnan(apart), np.inf, apart), 0)
    return apart
