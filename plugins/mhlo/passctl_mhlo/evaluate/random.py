"""Evaluator rules for random numbers. Every evaluation starts from the same seed."""

from __future__ import annotations

import numpy as np

from passctl import Array, Error, Evaluator, reference
from passctl_mhlo.evaluate.layout import result_shape
from passctl_mhlo.ops.random import Rng
from passctl_std import numerics
from passctl_std.numerics import precise


@reference
def rng(op: Rng, run: Evaluator, a: Array, b: Array, output_shape: Array) -> Array:
    if Rng not in run.state:
        run.state[Rng] = np.random.default_rng(0)
    generator: np.random.Generator = run.state[Rng]
    shape = result_shape(op, a, b, output_shape)
    if op.distribution == "NORMAL":
        return precise(a) + precise(b) * generator.standard_normal(shape)
    low, high = numerics.widen(a), numerics.widen(b)
    if op.type.is_complex or not low <= high:
        raise Error(f"there are no numbers from {a} up to {b}")
    if not op.type.is_float:
        return generator.integers(int(low), max(int(high), int(low) + 1), shape, low.dtype)
    drawn = precise(a) + (precise(b) - precise(a)) * generator.random(shape)
    rounded = numerics.convert(drawn, a.dtype)
    return np.where(numerics.widen(rounded) < high, rounded, a)
