"""Runs a structured op on as many points at a time as its body allows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from passctl import (
    CONSTANT,
    ELEMENTWISE,
    AffineDim,
    Array,
    ConcreteShapes,
    Error,
    Evaluator,
    Op,
    Value,
    VectorType,
    ceil_div,
    is_tensor,
)
from passctl_linalg.evaluate.tiles import Tile, elements, indices, point_count, tiles
from passctl_linalg.ops import Index, Structured
from passctl_linalg.structure import combiners, factors, loops_of, plain_loops
from passctl_std.ops import arith, tensor
from passctl_std.ops import complex as complexes

_TILE = 1 << 18
"""The points that run together: enough to hide Python's share, and few enough for the cache."""
_MATRIX = 1 << 24
"""The most elements that are copied out of overlapping windows to form a matrix."""
_FEW = 4096
"""A short contraction of integers with no more points than this is not worth a matrix product."""
_SHORT = 32
"""A reduction of no more steps than this runs its body once for each."""
_LONGEST_FOR_BLAS = 1 << 14
"""BLAS adds in blocks. Over more terms, that would hide what one running total loses."""
_SAMPLE = 4
"""So many batches, rows and columns of a product are summed in order too, to test BLAS's sums."""
_DRIFT = 8
"""By how many epsilons of the sum of the terms' magnitudes the two may differ."""
_ROUNDING: dict[type[Op], np.ufunc] = {
    arith.AddF: np.add,
    arith.MulF: np.multiply,
    complexes.Add: np.add,
    complexes.Mul: np.multiply,
}
"""The combiners whose result depends on the order of the terms."""


class LoopNest:
    """What is decided once about an op."""

    def __init__(self, op: Structured) -> None:
        if any([isinstance(type, VectorType) for type in op.operand_types]):
            raise Error("one that takes a vector cannot be evaluated")
        self.op = op
        *self.ops, self.end = op.body.block
        self.output_maps = op.indexing_maps[len(op.inputs) :]
        self.combiners = combiners(op)
        self.factors = factors(op)
        self.takes_arrays = all(map(_takes_arrays, self.ops))
        # Points that differ in any other loop write to different elements of every output.
        self.carried = set()
        for map_ in self.output_maps:
            plain = set(plain_loops(map_.results))
            mixed = loops_of([each for each in map_.results if not isinstance(each, AffineDim)])
            self.carried |= mixed | (set(range(op.loop_count)) - plain)
        self.is_regular = all(
            len(map_.results) == op.loop_count - len(self.carried) for map_ in self.output_maps
        )

    def run(self, run: Evaluator, arrays: Sequence[Array]) -> Sequence[Array]:
        op, count = self.op, len(self.op.inputs)
        found = op.loop_extents(ConcreteShapes(op, arrays))
        extents = [extent for extent in found if isinstance(extent, int)]
        if 0 in extents:
            return arrays[count:]
        whole = [range(extent) for extent in extents]
        is_one_tile = point_count(whole) <= _TILE or not self.ops
        if self.takes_arrays and self.is_regular and not self.carried and is_one_tile:
            computed = self._yielded(run, self._arguments(arrays, whole), whole)
            return [
                np.broadcast_to(value, extents).transpose(plain_loops(map_.results))
                for value, map_ in zip(computed, self.output_maps, strict=True)
            ]

        arrays = [*arrays[:count], *[np.array(output, order="C") for output in arrays[count:]]]
        steps = math.prod([extents[loop] for loop in self.carried])
        if not self.takes_arrays:
            self._run_points(run, arrays, extents)
        elif self.is_regular and self._suits_blas(steps, point_count(whole)):
            self._contract(run, arrays, extents)
        elif self.is_regular and self.combiners and steps > _SHORT:
            self._reduce(run, arrays, extents)
        else:
            for tile in tiles(extents, _TILE, self.carried):
                arguments = self._arguments(arrays, tile)
                _store(arguments[count:], self._yielded(run, arguments, tile))
        return arrays[count:]

    def _suits_blas(self, steps: int, points: int) -> bool:
        """Whether it is a contraction that would be slow in order, in a type that BLAS sums in."""
        if not self.factors:
            return False
        type = self.op.types[0]
        if type.is_integer:
            return steps > _SHORT or points > _FEW
        return type.width >= 32 and points > _TILE and steps <= _LONGEST_FOR_BLAS

    def _arguments(self, arrays: Sequence[Array], tile: Tile) -> list[Array]:
        maps = self.op.indexing_maps
        return [elements(array, map_, tile) for array, map_ in zip(arrays, maps, strict=True)]

    def _yielded(self, run: Evaluator, arguments: Sequence[Array], tile: Tile) -> list[Array]:
        return self._compute(run, arguments, tile, self.ops, self.end.operands)

    def _compute(
        self,
        run: Evaluator,
        arguments: Sequence[Array],
        tile: Tile,
        ops: Sequence[Op],
        wanted: Sequence[Value],
    ) -> list[Array]:
        """Runs some ops of the body on whole arrays."""
        known: dict[Value, Array] = dict(zip(self.op.body.arguments, arguments, strict=True))
        for op in ops:
            if isinstance(op, Index):
                known[op] = indices(tile, op.dim)
            else:
                inputs = [known[v] if v in known else run.value(v) for v in op.operands]
                known.update(zip(op.results, run.op(op, *inputs), strict=True))
        return [known[value] if value in known else run.value(value) for value in wanted]

    def _run_points(self, run: Evaluator, arrays: Sequence[Array], extents: list[int]) -> None:
        for point in tiles(extents, 1):
            run.state[self.op.body.block] = point
            arguments = self._arguments(arrays, point)
            yielded = run.region(self.op.body, *[each.reshape(()) for each in arguments])
            _store(arguments[len(self.op.inputs) :], yielded)

    def _reduce(self, run: Evaluator, arrays: Sequence[Array], extents: list[int]) -> None:
        """Computes the terms of a tile at once, and combines them in order if that matters."""
        assert self.combiners
        others = [op for op in self.ops if all(op is not each.op for each in self.combiners)]
        wanted = [each.term for each in self.combiners]
        for tile in tiles(extents, _TILE):
            arguments = self._arguments(arrays, tile)
            terms = self._compute(run, arguments, tile, others, wanted)
            totals = arguments[len(self.op.inputs) :]
            for (op, _), term, total in zip(self.combiners, terms, totals, strict=True):
                term = np.broadcast_to(term, [len(loop) for loop in tile])
                if type(op) in _ROUNDING:
                    total[...] = _in_order(_ROUNDING[type(op)], total, term, sorted(self.carried))
                    continue
                for loop in self.carried:
                    term = _fold(run, op, term.swapaxes(0, loop)).swapaxes(0, loop)
                total[...] = run.op(op, total, term)[0]

    def _contract(self, run: Evaluator, arrays: Sequence[Array], extents: list[int]) -> None:
        """A sum of products is a batch of matrix products, which NumPy hands to BLAS."""
        assert self.factors and self.combiners
        (add, product), maps = self.combiners[0], self.op.indexing_maps
        casts = [op for op in self.ops if op is not add and op is not product]
        uses = [loops_of(maps[factor.input].results) for factor in self.factors]
        loops = range(len(extents))
        summed = sorted(self.carried)
        batch = [i for i in loops if i in uses[0] and i in uses[1] and i not in self.carried]
        rows = [i for i in loops if i not in uses[1] and i not in self.carried]
        columns = [i for i in loops if i not in (*summed, *batch, *rows)]

        # Only the rows are cut up, for a convolution's windows hold each element many times.
        width = math.prod([extents[i] for i in batch + summed])
        for part in tiles([extents[i] for i in rows], max(_MATRIX // width, 256)):
            cut = dict(zip(rows, part, strict=True))
            tile = [cut.get(i, range(extents[i])) for i in loops]
            arguments = self._arguments(arrays, tile)
            left, right = self._compute(
                run, arguments, tile, casts, [f.value for f in self.factors]
            )
            left = _matrices(left, tile, batch, rows, summed)
            right = _matrices(right, tile, batch, summed, columns)
            result = _matmul(left, right)
            if not product.type.is_integer and _order_matters(left, right, result):
                result = _matmul_in_order(left, right)
            order, total = batch + rows + columns + summed, arguments[-1]
            result = result.reshape([total.shape[i] for i in order]).transpose(np.argsort(order))
            total[...] = run.op(add, total, result)[0]


def _takes_arrays(op: Op) -> bool:
    """Whether the rule of a scalar op also works on an array of scalars."""
    if op.has_trait(CONSTANT) or isinstance(op, Index | tensor.Extract | tensor.Dim):
        return True
    return op.has_trait(ELEMENTWISE) and not any(map(is_tensor, op.types))


def _store(views: Sequence[Array], values: Sequence[Array]) -> None:
    # A body may yield one output's old element as another's new one.
    copies = [np.array(value) for value in values] if len(values) > 1 else values
    for view, value in zip(views, copies, strict=True):
        view[...] = value


def _fold(run: Evaluator, op: Op, terms: Array) -> Array:
    """Combines along the first axis, which is left with one element."""
    while (half := len(terms) // 2) > 0:
        paired, odd = run.op(op, terms[:half], terms[half : 2 * half])[0], terms[2 * half :]
        terms = np.concatenate([paired, odd]) if len(odd) else paired
    return terms


def _in_order(combine: np.ufunc, total: Array, terms: Array, loops: Sequence[int]) -> Array:
    """Combines the terms along some loops into `total` one by one, rounding at each step."""
    rows = np.moveaxis(terms, loops, range(len(loops))).reshape(-1, total.size)
    rows = np.concatenate([total.reshape(1, -1), rows])
    totals: Array = combine.accumulate(rows, out=rows)[-1]
    return totals.reshape(total.shape)


def _matrices(array: Array, tile: Tile, *groups: list[int]) -> Array:
    """`array` with one axis for each group of loops. It does not depend on the other loops."""
    used = [loop for group in groups for loop in group]
    shape = [len(tile[loop]) if loop in used else 1 for loop in range(len(tile))]
    order = used + [loop for loop in range(len(tile)) if loop not in used]
    sizes = [math.prod([shape[loop] for loop in group]) for group in groups]
    return np.broadcast_to(array, shape).transpose(order).reshape(sizes)


def _order_matters(left: Array, right: Array, product: Array) -> bool:
    """Whether running totals drift from BLAS's, as they do if their roundings lean one way."""
    batches, rows, columns = [slice(0, n, ceil_div(n, _SAMPLE)) for n in product.shape]
    terms = left[batches, rows, None] * right[batches, None, :, columns].swapaxes(2, 3)
    drift = abs(np.add.accumulate(terms, axis=3)[..., -1] - product[batches, rows, columns])
    return bool((drift > _DRIFT * np.finfo(product.dtype).eps * abs(terms).sum(3)).any())


def _matmul_in_order(left: Array, right: Array) -> Array:
    total: Array = left[:, :, :1] * right[:, :1]
    for k in range(1, left.shape[2]):
        total += left[:, :, k, None] * right[:, None, k]
    return total


def _matmul(left: Array, right: Array) -> Array:
    dtype = left.dtype
    if dtype.isbuiltin == 2:  # Integers of under 8 bits.
        left, right = left.astype(np.int64), right.astype(np.int64)
    # BLAS takes a matrix or its transpose, but no repeated rows.
    left, right = [x.copy() if 0 in x.strides[1:] else x for x in (left, right)]
    product: Array = np.matmul(left, right)
    return product.astype(dtype, copy=False)
