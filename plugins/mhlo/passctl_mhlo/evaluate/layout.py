"""Views and paddings of arrays that several op families need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from passctl import Array, ConcreteShapes, Error, Op, reserve
from passctl_mhlo.ops.windows import WindowAxis


def result_shape(op: Op, *inputs: Any) -> tuple[int, ...]:
    """The shape of the op's first result for these inputs, once they are found to suit it."""
    shape = ConcreteShapes(op, inputs).checked()[0]
    if shape is None:
        raise Error("the shape of its result does not follow from its operands")
    return shape


def as_indices(x: Array) -> Array:
    """Any integers as int64. Those far outside every array stay so, with room to add to them."""
    far = 1 << 62
    if x.dtype.itemsize == 8:
        x = np.maximum(np.minimum(x, far), 0 if x.dtype.kind == "u" else -far)
    return np.asarray(x).astype(np.int64)


def along(vector: Array, axis: int, rank: int) -> Array:
    """A vector as an array of that rank, which broadcasts along every other axis."""
    return vector.reshape([vector.size if i == axis else 1 for i in range(rank)])


def strided(x: Array, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """A read-only view of `x`. It goes through raw bytes, since NumPy cannot name every dtype."""
    return as_strided(x.view(f"V{x.itemsize}"), shape, strides, writeable=False).view(x.dtype)


def padded(
    x: Array, fill: Any, low: Sequence[int], high: Sequence[int], interior: Sequence[int]
) -> Array:
    """`fill` before, after and between the elements. Negative amounts cut."""
    if not (any(low) or any(high) or any(interior)):
        return x
    shape, sources, targets = [], [], []
    for extent, before, after, gap in zip(x.shape, low, high, interior, strict=True):
        step, size = gap + 1, max(before + extent + max(extent - 1, 0) * gap + after, 0)
        first = max(-(before // step), 0)
        count = max(min(extent, -((before - size) // step)) - first, 0)
        start = before + first * step
        shape.append(size)
        sources.append(slice(first, first + count))
        targets.append(slice(start, start + count * step, step))
    reserve(shape, x.itemsize)
    result = np.full(shape, fill, x.dtype)
    result[tuple(targets)] = x[tuple(sources)]
    return result


def windows(x: Array, fill: Any, axes: Sequence[WindowAxis]) -> Array:
    """A view with an axis for the window's position along each axis, then the window's own axes."""
    known: Sequence[Any] = axes  # At run time, every extent is a number.
    counts = [axis.positions(extent) for axis, extent in zip(known, x.shape, strict=True)]
    low, high = [axis.low for axis in known], [axis.high for axis in known]
    x = padded(x, fill, low, high, [axis.base_dilation - 1 for axis in axes])
    pairs = list(zip(axes, x.strides, strict=True))
    between = [axis.stride * step for axis, step in pairs]
    within = [axis.window_dilation * step for axis, step in pairs]
    return strided(x, counts + [axis.size for axis in known], between + within)
