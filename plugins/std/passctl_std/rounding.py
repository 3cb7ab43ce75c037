"""Arithmetic that rounds in another way than to the nearest even. It is exact, and slow."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from passctl import Array
from passctl_std.numerics import bits, from_bits


def redirected(
    nearest: Array, mode: str, exact: Callable[..., Fraction], *operands: Array
) -> Array:
    """Moves each of the `nearest` results to its neighbour, where `mode` asks for that one."""
    result = np.array(nearest)
    # Neighbouring magnitudes have neighbouring patterns. Overflow gives the one after the largest.
    inner = from_bits(bits(result) - 1, result.dtype)
    outer = from_bits(bits(result) + 1, result.dtype)
    spread = np.broadcast_arrays(*operands)
    for at in np.ndindex(result.shape):
        try:
            wanted = exact(*[Fraction(float(array[at])) for array in spread])
        except (ValueError, OverflowError, ZeroDivisionError):
            continue  # Infinities and NaNs are not rounded.
        size, near, beyond = abs(wanted), abs(float(result[at])), abs(float(outer[at]))
        if mode == "to_nearest_away":
            if math.isfinite(near + beyond) and 2 * size == Fraction(near) + Fraction(beyond):
                result[at] = outer[at]
        elif mode == ("upward" if wanted > 0 else "downward"):
            result[at] = outer[at] if near < size else result[at]
        elif not near <= size:
            result[at] = inner[at]
    return result
