"""Evaluator rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import Array, Error, Evaluator, reference, returns_views
from passctl_linalg.evaluate.loops import LoopNest
from passctl_linalg.ops import Fill, Index, Pack, Softmax, Structured, Unpack


@reference
def loop_nest(op: Structured, run: Evaluator, *arrays: Array) -> Sequence[Array]:
    if op not in run.state:
        run.state[op] = LoopNest(op)
    nest: LoopNest = run.state[op]
    return nest.run(run, arrays)


@reference
@returns_views
def fill(op: Fill, value: Array, output: Array) -> list[Array]:
    return [np.broadcast_to(value, output.shape)]


@reference
def index(op: Index, run: Evaluator) -> Any:
    """Only a body that runs one element at a time comes here."""
    return run.state[op.block][op.dim].start


@reference
def softmax(op: Softmax, x: Array, output: Array) -> list[Array]:
    op.require_floats()
    wide = x.astype(np.float32) if x.itemsize < 4 else x
    powers = np.exp(wide - wide.max(op.dimension, keepdims=True, initial=-np.inf))
    return [powers / powers.sum(op.dimension, keepdims=True)]


@reference
def pack(op: Pack, source: Array, dest: Array, *others: Array) -> Array:
    order = op.axis_order(source.ndim)
    split = [dest.shape[order.index(axis)] for axis in range(dest.ndim)]
    padding = others[0] if op.padding_value else np.zeros((), source.dtype)
    padded = np.full(_whole_tiles(op, dest.shape, source.shape), padding)
    padded[tuple(map(slice, source.shape))] = source
    return padded.reshape(split).transpose(order)


@reference
def unpack(op: Unpack, source: Array, dest: Array, *tiles: Array) -> Array:
    joined = source.transpose(np.argsort(op.axis_order(dest.ndim)))
    padded = joined.reshape(_whole_tiles(op, source.shape, dest.shape))
    return padded[tuple(map(slice, dest.shape))]


def _whole_tiles(op: Pack | Unpack, packed: Sequence[int], plain: Sequence[int]) -> list[int]:
    """The plain shape, with the padding that the packed one has."""
    outer = dict(zip(op.outer_dims_perm or range(len(plain)), packed, strict=False))
    tiles = dict(zip(op.inner_dims_pos, packed[len(plain) :], strict=True))
    shape = [outer[axis] * tiles.get(axis, 1) for axis in range(len(plain))]
    if any(map(int.__lt__, shape, plain)):
        raise Error(f"tiles of the shape {list(packed)} cannot hold the shape {list(plain)}")
    return shape
