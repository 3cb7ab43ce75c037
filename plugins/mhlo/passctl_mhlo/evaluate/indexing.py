"""Evaluator rules for gathers and scatters."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from passctl import Array, Error, Evaluator, overwrites, reference, reserve
from passctl_mhlo.evaluate.bodies import Body
from passctl_mhlo.evaluate.layout import along, as_indices, result_shape, strided
from passctl_mhlo.ops.codecs import Axes, GatherDimensions, ScatterDimensions
from passctl_mhlo.ops.indexing import DynamicGather, Gather, Scatter, TorchIndexSelect
from passctl_std import numerics

_LARGE_WINDOW = 2048


def _starts(
    indices: Array, rank: int, numbers: GatherDimensions | ScatterDimensions
) -> list[Array]:
    """For each axis of the operand, where the windows start: arrays over the batch axes."""
    _, _, paired, partners, mapped, vector_axis = numbers
    indices = as_indices(indices)
    vectors = indices[None] if vector_axis == indices.ndim else np.moveaxis(indices, vector_axis, 0)
    batch = vectors.shape[1:]
    starts = dict(zip(mapped, vectors, strict=True))
    for axis, partner in zip(paired, partners, strict=True):
        partner -= partner > vector_axis
        starts[axis] = along(np.arange(batch[partner]), partner, len(batch))
    return [np.broadcast_to(starts.get(axis, 0), batch) for axis in range(rank)]


def _gather(op: Gather | DynamicGather, inputs: Sequence[Array], sizes: Axes) -> Array:
    (x, indices, *_), numbers = inputs, op.dimension_numbers
    if not (x.ndim and x.size and all(sizes)):  # As in XLA, slices without elements give zeros.
        return np.full(result_shape(op, *inputs), 0 if x.ndim else x, x.dtype)
    dropped = numbers.collapsed_slice_dims + numbers.operand_batching_dims
    kept = [axis for axis in range(x.ndim) if axis not in dropped]
    counts = [extent - size + 1 for extent, size in zip(x.shape, sizes, strict=True)]
    slices = strided(
        x, counts + [sizes[i] for i in kept], [*x.strides, *[x.strides[i] for i in kept]]
    )
    starts = zip(_starts(indices, x.ndim, numbers), counts, strict=True)
    picked = np.asarray(slices[tuple([np.clip(start, 0, count - 1) for start, count in starts])])
    return np.moveaxis(picked, range(-len(kept), 0), numbers.offset_dims)


@reference
def gather(op: Gather, x: Array, indices: Array) -> Array:
    return _gather(op, (x, indices), op.slice_sizes)


@reference
def dynamic_gather(op: DynamicGather, x: Array, indices: Array, sizes: Array) -> Array:
    result_shape(op, x, indices, sizes)
    return _gather(op, (x, indices, sizes), tuple(sizes.tolist()))


@reference
def torch_index_select(op: TorchIndexSelect, x: Array, indices: Array) -> Array:
    if not x.size:
        return np.zeros(result_shape(op, x, indices), x.dtype)
    axis, batch = op.dim % x.ndim, op.batch_dims + indices.ndim * (op.batch_dims < 0)
    rank = axis + indices.ndim - batch
    leading = [along(np.arange(extent), i, rank) for i, extent in enumerate(x.shape[:axis])]
    picks = np.expand_dims(as_indices(indices), tuple(range(batch, axis)))
    return np.asarray(x[(*leading, np.clip(picks, 0, x.shape[axis] - 1))])


@reference
@overwrites(0)
def scatter(op: Scatter, run: Evaluator, *arrays: Array) -> list[Array]:
    count, body, numbers = len(op.inputs), Body(run, op.body), op.dimension_numbers
    first, indices, updates = arrays[0], arrays[count], list(arrays[count + 1 :])
    owned = [first, *[np.array(x, order="C") for x in arrays[1:count]]]
    results = list(map(numerics.convert, owned, body.dtypes))

    # The updates get the batch axes, then one axis for each of the operand's.
    window, dropped = numbers.update_window_dims, numbers.inserted_window_dims
    dropped += numbers.input_batching_dims
    batch = updates[0].ndim - len(window)
    updates = [np.moveaxis(x, window, range(-len(window), 0)) for x in updates]
    updates = [np.expand_dims(x, [batch + axis for axis in dropped]) for x in updates]
    starts, sizes = _starts(indices, first.ndim, numbers), updates[0].shape[batch:]
    inside, touches = np.ones(updates[0].shape[:batch], bool), np.ones((), bool)
    for start, size, extent in zip(starts, sizes, first.shape, strict=True):
        inside &= (start >= 0) & (start <= extent - size)
        touches = touches & (start > -size) & (start < extent)
    if run.folding and (touches & ~inside).any():
        raise Error("XLA drops a window that hangs over the edge; the specification keeps a part")
    combine = _combine_windows if math.prod(sizes) >= _LARGE_WINDOW else _combine_elements
    combine(body, results, starts, updates, inside)
    return results


def _combine_windows(
    body: Body, results: list[Array], starts: list[Array], updates: list[Array], inside: Array
) -> None:
    """Goes through the windows that lie inside one by one, and combines whole slices."""
    sizes = updates[0].shape[inside.ndim :]
    for index in map(tuple, np.argwhere(inside)):
        corner = [int(each[index]) for each in starts]
        window = tuple([slice(low, low + size) for low, size in zip(corner, sizes, strict=True)])
        combined = body(*[x[window].copy() for x in results], *[x[index] for x in updates])
        for result, values in zip(results, combined, strict=True):
            result[window] = values


def _combine_elements(
    body: Body, results: list[Array], starts: list[Array], updates: list[Array], inside: Array
) -> None:
    """Works out where each single update goes, for all windows that lie inside at once."""
    shape, rank = updates[0].shape, len(starts)
    reserve(shape, 16)
    targets: Array = np.zeros((), np.int64)
    for axis, (start, extent) in enumerate(zip(starts, results[0].shape, strict=True)):
        offsets = along(np.arange(shape[axis - rank]), axis, rank)
        targets = targets * extent + start.reshape(start.shape + (1,) * rank) + offsets
    targets, *updates = [np.broadcast_to(x, shape)[inside].reshape(-1) for x in (targets, *updates)]
    combine_at(body, [result.reshape(-1) for result in results], targets, updates)


def combine_at(
    body: Body, results: Sequence[Array], targets: Array, updates: Sequence[Array]
) -> None:
    """Combines each update, in order, into the element of the flat results that it targets."""
    count, ufunc = len(results), body.ufunc
    updates = list(map(numerics.convert, updates, body.dtypes[count:]))
    if body.region.returned == body.region.arguments[count:] and len(list(body.region.block)) == 1:
        for result, update in zip(results, updates, strict=True):
            result[targets] = update
        return
    type = body.region.returned[0].type
    if ufunc and not (type.is_integer and type.width < 8):  # Those lack most of NumPy's functions.
        before = results[0][targets]
        ufunc.at(results[0], targets, updates[0])
        if not body.settles(results[0][targets]):
            for values in (before, updates[0]):
                _settle_zeros(body, results[0], targets, values)
        return
    for chosen in _rounds(targets):
        where = targets[chosen]
        combined = body(*[x[where] for x in results], *[x[chosen] for x in updates])
        for result, values in zip(results, combined, strict=True):
            result[where] = values


def _settle_zeros(body: Body, result: Array, targets: Array, values: Array) -> None:
    """Combines the zeros in once more. Those of one sign are all alike, so they go in at once."""
    wide = numerics.widen(values)
    for negative in (False, True):
        chosen = (wide == 0) & (np.signbit(wide) == negative)
        (result[targets[chosen]],) = body(result[targets[chosen]], values[chosen])


def _rounds(targets: Array) -> list[Array]:
    """The positions of every target's first update, then those of its second, and so on."""
    order = np.argsort(targets, stable=True)
    turns = np.arange(targets.size) - np.searchsorted(targets[order], targets[order])
    return np.split(order[np.argsort(turns, stable=True)], np.cumsum(np.bincount(turns))[:-1])
