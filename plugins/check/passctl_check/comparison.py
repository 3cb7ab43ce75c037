"""Whether a new array may stand for an old one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from passctl import Array, compact
from passctl_check.distances import distance, float_info, widened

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
