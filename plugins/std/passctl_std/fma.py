"""`a * b + c` with one rounding, which NumPy lacks."""

from __future__ import annotations

import numpy as np

from passctl import Array
from passctl_std.numerics import convert, to_odd

_SAFE = 2.0**400
"""Factors from the inverse of this up to it give a product whose error a double holds."""


def fma(a: Array, b: Array, c: Array) -> Array:
    if a.dtype == np.float64:
        return _of_doubles(*np.broadcast_arrays(a, b, c))
    product = a.astype(np.float64) * b.astype(np.float64)  # It is exact.
    return convert(to_odd(*_two_sum(product, c.astype(np.float64))), a.dtype)


def _of_doubles(a: Array, b: Array, c: Array) -> Array:
    """After Boldo and Melquiond: the two errors are summed with rounding to odd."""
    product, product_error = _two_product(a, b)
    total, sum_error = _two_sum(product, c)
    is_exact = (a == 0) | (b == 0) | ~np.isfinite(a) | ~np.isfinite(b)
    result = np.where(is_exact, total, total + to_odd(*_two_sum(sum_error, product_error)))
    is_safe = (np.maximum(abs(a), abs(b)) < _SAFE) & (np.minimum(abs(a), abs(b)) > 1 / _SAFE)
    rare = ~(is_exact | (is_safe & (abs(c) < _SAFE**2)))
    result[rare] = list(map(_by_fractions, a[rare], b[rare], c[rare]))
    return result


def _two_sum(x: Array, y: Array) -> tuple[Array, Array]:
    """The rounded sum, and what rounding took from it."""
    total = np.asarray(x + y)
    absorbed = total - x
    return total, (x - (total - absorbed)) + (y - absorbed)


def _two_product(x: Array, y: Array) -> tuple[Array, Array]:
    """The rounded product, and what rounding took from it, by Dekker's method."""
    (x_high, x_low), (y_high, y_low), product = _halves(x), _halves(y), x * y
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _by_fractions(a: float, b: float, c: float) -> float:
    from fractions import Fraction  # Slow to import, and seldom needed.

    if not np.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return np.inf if exact > 0 else -np.inf
