"""Looking at arrays of any float type."""

from __future__ import annotations

from typing import Any

import numpy as np

from passctl import Array, ComplexType, FloatType, Op, bf16, compact, f64, is_inexact, leaves
from passctl_check.distances import widened

_SAMPLE = 4096
_MASK_RATIO = 1000


def is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray) and is_inexact(value)


def holds_nan(value: Any) -> bool:
    return is_float(value) and bool(np.isnan(compact(value)[0]).any())


def scale_of(array: Array) -> Array:
    """What each element's error is measured against: its size, plus that of a typical one.

    Cancellation leaves a small element with the error of its neighbours. Those that are far larger
    than most may be a mask, so they are not typical.
    """
    magnitude = np.nan_to_num(np.abs(widened(array)), nan=0, posinf=0)
    sample = magnitude.ravel()[:: magnitude.size // _SAMPLE | 1]
    sample = sample[sample > 0] if sample.any() else magnitude[magnitude > 0]
    if not sample.size:
        return np.ones_like(magnitude)
    smallish = np.partition(sample, sample.size // 4)[sample.size // 4]
    ratios = sample[sample / _MASK_RATIO <= smallish] / smallish
    return np.asarray(magnitude + smallish * np.sqrt(np.mean(ratios**2)))


def default_tolerance(module: Op) -> float:
    """Half the bits of the narrowest float in use. Those below `bf16` only store values."""
    types = {leaf.element for op in module.walk_built() for leaf in leaves(op.types)}
    parts = [type.part if isinstance(type, ComplexType) else type for type in types]
    bits = [type.format.mantissa for type in parts if isinstance(type, FloatType)]
    narrowest = min([n for n in bits if n >= bf16.format.mantissa], default=f64.format.mantissa)
    return float(2 ** (-narrowest / 2))


def first_index(mask: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(mask), mask.shape)))


def spelled(number: Any) -> str:
    """With as many digits as its type needs."""
    return str(np.asarray(number)[()]).removesuffix(".0")


def kind_of(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"
