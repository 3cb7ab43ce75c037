"""Evaluator rules for `tensor`. An index or a slice that is out of range is an error."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from passctl import (
    ELEMENTWISE,
    Array,
    Evaluator,
    Op,
    Region,
    Value,
    dtype_of,
    is_tensor,
    overwrites,
    reads_bits,
    reference,
    returns_views,
)
from passctl_std.numerics import bits, from_bits, reshaped, signed_bits
from passctl_std.ops import tensor


def numbers(op: Op, arrays: Sequence[Array], items: Iterable[tensor.Mixed]) -> list[int]:
    """A list of numbers and operands, given the arrays of all operands."""
    return [int(arrays[op.operands.index(i)]) if isinstance(i, Value) else i for i in items]


def _shape(op: tensor.Sized, arrays: Sequence[Array]) -> list[int]:
    shape = numbers(op, arrays, op.sizes)
    if min(shape, default=0) < 0:
        raise op.error(f"the shape {shape} has a negative extent")
    return shape


@reference
@returns_views
def empty(op: tensor.Empty, *arrays: Array) -> Array:
    return np.broadcast_to(np.zeros((), dtype_of(op.type)), _shape(op, arrays))


@reference
@returns_views
def splat(op: tensor.Splat, *arrays: Array) -> Array:
    return np.broadcast_to(arrays[0], _shape(op, arrays))


@reference
def from_elements(op: tensor.FromElements, *elements: Array) -> Array:
    return np.array(elements, dtype_of(op.type)).reshape(op.type.shape)


@reference
def dim(op: tensor.Dim, source: Array, axis: Array) -> Array:
    _check_range(op, [axis], [source.ndim], "axis")
    return np.asarray(np.array(source.shape)[axis])


@reference
def rank(op: tensor.Rank, source: Array) -> int:
    return source.ndim


# Elements.


def _check_range(
    op: Op, indices: Sequence[Array], shape: Sequence[int], what: str = "index"
) -> None:
    for index, extent in zip(indices, shape, strict=True):
        for number in (index.min(), index.max()) if index.ndim and index.size else index.flat:
            if not 0 <= number < extent:
                raise op.error(f"the {what} {number} is out of range: it must lie in [0, {extent})")


@reference
def extract(op: tensor.Extract, source: Array, *indices: Array) -> Any:
    _check_range(op, indices, source.shape)
    return source[indices]


@reference
@returns_views
@overwrites(1)
def insert(op: tensor.Insert, scalar: Array, dest: Array, *indices: Array) -> Array:
    _check_range(op, indices, dest.shape)
    dest[indices] = scalar
    return dest


def _slices_at(
    op: tensor.Gather | tensor.Scatter, whole: Array, indices: Array
) -> tuple[Array, tuple[Array, ...]]:
    """A view with the indexed axes first, and the coordinates along those."""
    coordinates = tuple([signed_bits(indices)[..., i] for i in range(len(op.axes))])
    _check_range(op, coordinates, [whole.shape[axis] for axis in op.axes])
    return np.moveaxis(whole, op.axes, range(len(op.axes))), coordinates


@reference
def gather(op: tensor.Gather, source: Array, indices: Array) -> Array:
    view, coordinates = _slices_at(op, source, indices)
    found = np.asarray(view[coordinates])
    dropped = [indices.ndim - 1 + axis for axis in op.axes]
    return found if found.ndim == op.type.rank else np.expand_dims(found, dropped)


@reference
@returns_views
@overwrites(1)
def scatter(op: tensor.Scatter, source: Array, dest: Array, indices: Array) -> Array:
    view, coordinates = _slices_at(op, dest, indices)
    shape = (*indices.shape[:-1], *view.shape[len(op.axes) :])
    view[coordinates] = _reshaped(op, source, shape)
    return dest


def _runs_on_arrays(body: Region) -> bool:
    """Whether every op that depends on the indices can take many of them at once."""
    varying: set[Value] = set(body.arguments)
    for op in list(body.block)[:-1]:
        if op.regions or not op.is_pure():
            return False
        if not varying.isdisjoint(op.operands):
            takes_arrays = op.has_trait(ELEMENTWISE) or isinstance(op, tensor.Extract | tensor.Dim)
            if not takes_arrays or any(map(is_tensor, op.types)):
                return False
            varying.update(op.results)
    return True


def _elements(
    op: tensor.Generate | tensor.Pad, run: Evaluator, indices: Sequence[Array], shape: Sequence[int]
) -> Array:
    """What the body yields for indices that broadcast to `shape`."""
    if math.prod(shape) and _runs_on_arrays(op.body):
        return np.broadcast_to(run.region(op.body, *indices)[0], shape)
    found = np.empty(shape, dtype_of(op.type))
    spread = [np.broadcast_to(index, shape) for index in indices]
    for at in np.ndindex(*shape):
        found[at] = run.region(op.body, *[np.asarray(index[at]) for index in spread])[0]
    return found


@reference
def generate(op: tensor.Generate, run: Evaluator, *arrays: Array) -> Array:
    shape = _shape(op, arrays)
    return _elements(op, run, np.indices(shape, sparse=True), shape)


# Reshaping.


def _reshaped(op: Op, source: Array, shape: Sequence[int]) -> Array:
    if math.prod(shape) != source.size:
        raise op.error(
            f"a tensor of shape {list(source.shape)} cannot take the shape {list(shape)}"
        )
    return reshaped(source, shape)


@reference
@returns_views
def cast(op: tensor.Cast, source: Array) -> Array:
    return source


@reference
@reads_bits
def bitcast(op: tensor.Bitcast, source: Array) -> Array:
    return from_bits(bits(source), dtype_of(op.type))


@reference
@returns_views
def reshape(op: tensor.Reshape, source: Array, shape: Array) -> Array:
    return _reshaped(op, source, signed_bits(shape).tolist())


@reference
@returns_views
def collapse_shape(op: tensor.CollapseShape, source: Array) -> Array:
    return reshaped(source, [math.prod([source.shape[i] for i in group]) for group in op.groups])


@reference
@returns_views
def expand_shape(op: tensor.ExpandShape, *arrays: Array) -> Array:
    source, shape = arrays[0], numbers(op, arrays, op.sizes)
    if source.shape != tuple([math.prod([shape[i] for i in group]) for group in op.groups]):
        raise op.error(f"the shape {list(source.shape)} does not expand to {shape}")
    return reshaped(source, shape)


# Slices.


def _window(op: tensor.Window, arrays: Sequence[Array], whole: Array) -> tuple[Any, list[int]]:
    """The index that selects the op's part of `whole`, and that part's shape."""
    offsets, sizes, strides = [numbers(op, arrays, items) for items in op.window]
    slices = []
    for extent, start, size, step in zip(whole.shape, offsets, sizes, strides, strict=True):
        last = start + (size - 1) * step
        if size < 0 or (size and not (0 <= start < extent and 0 <= last < extent)):
            raise op.error(
                f"the slice {offsets} {sizes} {strides} leaves the shape {list(whole.shape)}"
            )
        stop = last + 1 if step >= 0 else last - 1 if last else None
        slices.append(slice(start, stop, step or 1) if size else slice(0))
    return (*slices, ...), sizes


@reference
@returns_views
def extract_slice(op: tensor.ExtractSlice, *arrays: Array) -> Array:
    where, sizes = _window(op, arrays, arrays[0])
    part: Array = arrays[0][where]
    if list(part.shape) != sizes:  # A stride of zero repeats an element.
        part = np.broadcast_to(part, sizes)
    return part.reshape([sizes[axis] for axis in op.kept_axes])


@reference
@returns_views
@overwrites(1)
def insert_slice(op: tensor.InsertSlice, *arrays: Array) -> Array:
    return write_slice(op, *arrays)


def write_slice(op: tensor.Insertion, *arrays: Array) -> Array:
    source, result = arrays[:2]
    where, sizes = _window(op, arrays, result)
    if list(source.shape) != [sizes[axis] for axis in op.kept_axes]:
        raise op.error(f"a tensor of shape {list(source.shape)} does not fill a slice of {sizes}")
    result[where] = _reshaped(op, source, result[where].shape)
    return result


@reference
def pad(op: tensor.Pad, run: Evaluator, *arrays: Array) -> Array:
    source, low, high = arrays[0], numbers(op, arrays, op.low), numbers(op, arrays, op.high)
    if min(low + high, default=0) < 0:
        raise op.error(f"padding cannot be negative, but is low{low} high{high}")
    result = np.empty(np.add(source.shape, np.add(low, high)).astype(int), source.dtype)
    inside = tuple([slice(n, n + size) for n, size in zip(low, source.shape, strict=True)])
    if (fill := op.fill) is not None:
        result[...] = run.value(fill)
    else:
        outside = np.ones(result.shape, bool)
        outside[inside] = False
        indices = np.argwhere(outside)
        result[outside] = _elements(op, run, list(indices.T), [len(indices)])
    result[inside] = source
    return result


@reference
def concat(op: tensor.Concat, *inputs: Array) -> Array:
    return np.concatenate(inputs, op.axis)
