"""Evaluator rules. A shape is an int64 vector, a size an int64 scalar, and a witness `np.True_`.

An op that MLIR would let return an error value fails at once.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import DYNAMIC, Array, Error, Evaluator, reference, to_array
from passctl_shape import ops
from passctl_shape.ops.types import MOST_AXES, SIZE


def _integers(value: Any) -> Array:
    return np.asarray(value, np.int64)


def _checked(shape: Array) -> Array:
    """A splat takes no memory, so it can be far longer than any loop over extents should run."""
    if shape.size > MOST_AXES:
        raise Error(f"{shape.size:,} extents are too many for a shape")
    return shape


def _listed(shapes: Sequence[Array]) -> str:
    return " and ".join([str(_checked(shape).tolist()) for shape in shapes])


def _broadcast(shapes: Sequence[Array]) -> Array | None:
    result = np.ones(max([len(_checked(shape)) for shape in shapes], default=0), np.int64)
    for shape in shapes:
        tail = result[len(result) - len(shape) :]
        if np.any((tail != shape) & (tail != 1) & (shape != 1)):
            return None
        np.copyto(tail, shape, where=shape != 1)
    return result


def _equal(shapes: Sequence[Array]) -> bool:
    return all(np.array_equal(_checked(shape), shapes[0]) for shape in shapes)


def _extent(extents: Sequence[int] | Array, axis: Array) -> Array:
    if not 0 <= axis < len(extents):
        raise Error(f"there is no axis {axis} in a shape of rank {len(extents)}")
    return _integers(extents[int(axis)])


def _fitted(op: ops.Computation, shape: Array) -> Array:
    if ops.length_of(op.type) not in (DYNAMIC, len(shape)):
        raise Error(f"the shape {_listed([shape])} does not fit {op.type}")
    return shape


@reference
def constant(op: ops.ConstShape | ops.ConstSize) -> Array:
    return to_array(op.value)


@reference
def same_value(
    op: ops.IndexToSize | ops.SizeToIndex | ops.FromExtentTensor | ops.ValueOf, x: Array
) -> Array:
    return x


@reference
def first_shape(op: ops.ToExtentTensor | ops.ValueAsShape | ops.AnyShape, *shapes: Array) -> Array:
    if not shapes or shapes[0].ndim != 1:
        raise Error("needs a vector of extents")
    return _fitted(op, _integers(shapes[0]))


@reference
def with_shape(op: ops.WithShape, x: Array, extents: Array) -> Array:
    if list(x.shape) != _checked(extents).tolist():
        raise Error(f"the tensor has the shape {list(x.shape)}, not {extents.tolist()}")
    return x


@reference
def debug_print(op: ops.DebugPrint, x: Array) -> Array:
    print(_listed([x]), file=sys.stderr)
    return x


@reference
def add(op: ops.Add, lhs: Array, rhs: Array) -> Array:
    return _integers(lhs + rhs)


@reference
def mul(op: ops.Mul, lhs: Array, rhs: Array) -> Array:
    return _integers(lhs * rhs)


@reference
def div(op: ops.Div, lhs: Array, rhs: Array) -> Array:
    if rhs == 0:
        raise Error("divides by zero")
    return _integers(lhs // rhs)


@reference
def extremum(op: ops.Extremum, lhs: Array, rhs: Array) -> Array:
    if lhs.shape != rhs.shape:
        raise Error(f"the shapes {_listed([lhs, rhs])} differ in rank")
    return _integers((np.maximum if isinstance(op, ops.Max) else np.minimum)(lhs, rhs))


@reference
def rank(op: ops.Rank, shape: Array) -> Array:
    return _integers(len(shape))


@reference
def num_elements(op: ops.NumElements, shape: Array) -> Array:
    return _integers(math.prod(_checked(shape), start=np.int64(1)))


@reference
def get_extent(op: ops.GetExtent, shape: Array, axis: Array) -> Array:
    return _extent(shape, axis)


@reference
def dim(op: ops.DimOf, x: Array, axis: Array) -> Array:
    return _extent(x.shape, axis)


@reference
def shape_of(op: ops.ShapeOf, x: Array) -> Array:
    return _fitted(op, _integers(x.shape))


@reference
def from_extents(op: ops.FromExtents, *extents: Array) -> Array:
    return _integers(extents)


@reference
def broadcast(op: ops.Broadcast, *shapes: Array) -> Array:
    result = _broadcast(shapes)
    if result is None:
        raise Error(op.message or f"the shapes {_listed(shapes)} do not broadcast")
    return _fitted(op, result)


@reference
def concat(op: ops.Concat, lhs: Array, rhs: Array) -> Array:
    return _fitted(op, np.concatenate([_checked(lhs), _checked(rhs)]))


@reference
def split_at(op: ops.SplitAt, shape: Array, axis: Array) -> Sequence[Array]:
    if abs(int(axis)) > len(shape):
        raise Error(f"cannot split a shape of rank {len(shape)} at {axis}")
    return shape[: int(axis)], shape[int(axis) :]


@reference
def meet(op: ops.Meet, lhs: Array, rhs: Array) -> Array:
    if not _equal([lhs, rhs]):
        kind = "sizes" if SIZE.accepts(op.type) else "shapes"
        raise Error(op.message or f"the {kind} {_listed([lhs, rhs])} are not equal")
    return lhs


@reference
def shape_eq(op: ops.ShapeEq, *shapes: Array) -> Array:
    return np.asarray(_equal(shapes))


@reference
def is_broadcastable(op: ops.IsBroadcastable, *shapes: Array) -> Array:
    return np.asarray(_broadcast(shapes) is not None)


@reference
def reduce(op: ops.Reduce, run: Evaluator, shape: Array, *carried: Any) -> Sequence[Any]:
    values: Sequence[Any] = carried
    for axis, extent in enumerate(_checked(shape)):
        values = run.region(op.body, _integers(axis), _integers(extent), *values)
    return values


@reference
def const_witness(op: ops.ConstWitness) -> np.bool_:
    return np.bool_(op.value.splat)


@reference
def cstr_eq(op: ops.CstrEq, *shapes: Array) -> np.bool_:
    if not _equal(shapes):
        raise Error(f"the shapes {_listed(shapes)} are not equal")
    return np.True_


@reference
def cstr_broadcastable(op: ops.CstrBroadcastable, *shapes: Array) -> np.bool_:
    if _broadcast(shapes) is None:
        raise Error(f"the shapes {_listed(shapes)} do not broadcast")
    return np.True_


@reference
def cstr_require(op: ops.CstrRequire, condition: Array) -> np.bool_:
    if not condition:
        raise Error(op.msg)
    return np.True_


@reference
def assuming_all(op: ops.AssumingAll, *witnesses: np.bool_) -> np.bool_:
    return np.bool_(all(witnesses))


@reference
def assuming(op: ops.Assuming, run: Evaluator, witness: np.bool_) -> Sequence[Any]:
    if not witness:
        raise Error("its witness is false")
    return run.region(op.body)
