"""Whether a new array may stand for an old one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from passctl import Array, compact, is_inexact

_FEW = 4096


@dataclass
class Difference:
    """An element that is not allowed."""

    index: tuple[int, ...]
    was: Any
    now: Any
    count: int
    """How many such elements there are, of `size`."""
    size: int
    error: float
    share: float
    """The mean error, as a share of the mean magnitude."""


@cache
def float_info(dtype: np.dtype[Any]) -> Any:
    """`finfo`, or `None` for an integer."""
    if not is_inexact(np.zeros((), dtype)):
        return None
    if dtype.isbuiltin == 1:
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def aligned(*values: Any) -> list[Array]:
    """Arrays of one shape, without repeats, and integers with the sign of the first."""
    first, *others = map(np.asarray, values)
    if float_info(first.dtype) is None:
        others = [x.astype(first.dtype, copy=False) for x in others]
    return compact(first, *others)


def changed_kind(was: Array, now: Array) -> str | None:
    """Says so if the shape or the type has changed. An integer may change its sign."""
    are_integers = float_info(was.dtype) is None and float_info(now.dtype) is None
    is_alike = was.dtype == now.dtype or (are_integers and was.itemsize == now.itemsize)
    if is_alike and was.shape == now.shape:
        return None
    return f"was {was.dtype}{list(was.shape)}, but is {now.dtype}{list(now.shape)}"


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
    """Infinite where only one is NaN."""
    a, b = widened(a), widened(b)
    apart: Array = np.abs(a - b)
    if not np.isfinite(apart).all():
        apart = np.where(unequal(a, b), np.where(np.isnan(apart), np.inf, apart), 0)
    return apart


def magnitude(array: Array) -> Array:
    sizes = np.abs(widened(array))
    return np.where(np.isfinite(sizes), sizes, 0)


def typical(sizes: Array, quantile: float = 0.5) -> float:
    """Cancellation makes errors follow the typical element. The largest may be a mask."""
    some = sizes.ravel()[:: sizes.size // _FEW | 1]
    some = np.sort(some[(some > 0) & (some < np.inf)])
    return float(some[int(quantile * (len(some) - 1) + 0.5)]) if len(some) else 0.0


def relative_errors(was: Array, now: Array) -> Array:
    """What `--tolerance` limits."""
    sizes = magnitude(was)
    errors = distance(was, now)
    return np.where(errors > 0, errors / (sizes + typical(sizes)), 0)


def difference(was: Array, now: Array, wrong: Array) -> Difference | None:
    """The largest of the errors where `wrong` is set."""
    if not wrong.any():
        return None
    errors = np.where(wrong, distance(was, now), -1)
    at = np.unravel_index(np.argmax(errors), errors.shape)
    share = np.maximum(errors, 0).sum() / magnitude(was).sum()
    count = int(np.count_nonzero(wrong))
    return Difference(
        tuple(map(int, at)), was[at], now[at], count, was.size, float(errors[at]), float(share)
    )
