"""Evaluator rules for elementwise ops."""

import numpy as np

from passctl import Array, reference
from passctl_mhlo.ops.elementwise import Sqrt


@reference
def sqrt(op: Sqrt, x: Array) -> Array:
    result: Array = np.sqrt(x)
    return result
