"""Long reductions in stages, so that no running total swallows the terms that come late."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from passctl import DYNAMIC, Affine, AffineBinary, AffineDim, Converter, Value, ceil_div
from passctl_linalg.lowering.conversion import LinalgConversion
from passctl_linalg.lowering.loops import Body, Read, generic, loop_indices, repeat
from passctl_linalg.lowering.numbers import Number, Size, quotient
from passctl_linalg.lowering.tensors import extract_slice, filled, sizes_of, split_axis
from passctl_linalg.structure import loops_of, plain_loops

Inits = Sequence[Number | Value]

_RUN = 64
"""The most terms that one accumulator takes."""


def staged_reduction(
    b: Converter,
    sizes: Sequence[Size],
    body: Body,
    inputs: Sequence[Read],
    *,
    over: Sequence[Size],
    inits: Sequence[Number],
    neutrals: Sequence[Number],
    merge: Body,
    in_turns_of: int | None = None,
) -> list[Value]:
    """As `generic`, but short runs of terms are reduced first, and then their results.

    Each run starts from `neutrals`. `merge(at, *partial results, *accumulators)` combines them.
    Runs go side by side in one op, or with `in_turns_of` so many terms at a time in a loop.
    """
    nest = _Nest(b, sizes, over, body, inputs, neutrals, merge, in_turns_of or _RUN)
    # Windows overlap: no reshape cuts them into runs, and their runs would not fit in memory.
    slides = any([len(plain_loops(indices)) < len(indices) for _, indices in inputs])
    slides = slides or not inputs
    # IREE miscompiles loops that carry open extents, or read a tensor with several.
    may_loop = _count(sizes) is not None and all(
        [x.type.shape.count(DYNAMIC) < 2 for x, _ in inputs]
    )
    if (in_turns_of or slides) and may_loop:
        return nest.in_turns(inits)
    return nest.in_one_run(inits) if slides else nest.side_by_side(inits)


def splits_sums(b: Converter) -> bool:
    """Whether plain sums need stages. A back end may keep them accurate itself."""
    return isinstance(b.conversion, LinalgConversion) and b.conversion.split_sums


@dataclass(eq=False)
class _Nest:
    b: Converter
    sizes: Sequence[Size]
    over: Sequence[Size]
    body: Body
    inputs: Sequence[Read]
    neutrals: Sequence[Number]
    merge: Body
    run: int
    covered: int = 1
    """How many terms each element of the inputs stands for, along a loop of unknown extent.

    Such a loop is split until that is more than one run.
    """

    def side_by_side(self, inits: Inits) -> list[Value]:
        """Reduces all runs in one op, which has a further parallel loop."""
        over = self.over
        long = [i for i in range(len(over)) if not self._is_short(over[i:])]
        if not long or 0 in over or self.covered > _RUN:
            return self.in_one_run(inits)
        loop = long[-1]
        extent, room = over[loop], self.run // (_count(over[loop + 1 :]) or 1)
        if length := _divisor(extent, room):
            return self._split(loop, length).side_by_side(inits)
        if outer := over[: loop + (room <= 4)]:
            rows = replace(self, sizes=[*self.sizes, *outer], over=over[len(outer) :])
            return self._merging(rows.side_by_side(self.neutrals), outer).side_by_side(inits)
        spare = extent % room
        head = self._part(0, 0, spare).in_one_run(inits)
        runs = self._part(0, spare, extent - spare)._split(0, room)
        return self._merged(head, runs.side_by_side(self.neutrals))

    def in_turns(self, inits: Inits) -> list[Value]:
        """Reduces one run after another, each in an op of the same form as the whole."""
        if self._is_short(self.over):
            return self.in_one_run(inits)
        lengths = [n if isinstance(n, int) else math.inf for n in self.over]
        loop = lengths.index(max(lengths))
        extent, rest = self.over[loop], _count([*self.over[:loop], *self.over[loop + 1 :]])
        room = max(self.run // rest, 1) if rest else 1
        if isinstance(extent, int):
            room = max(room, ceil_div(extent, _RUN))  # The turns are a run too.
        length = _divisor(extent, room) or room
        spare = 0 if length == 1 else extent % length
        if spare != 0:
            head = self._part(loop, 0, spare)
            inits = head.in_turns(inits) if isinstance(spare, int) else head.in_one_run(inits)
        totals = [filled(self.b, self.sizes, x) if isinstance(x, Number) else x for x in inits]

        def add_run(turn: Number, *totals: Value) -> list[Value]:
            run = self._part(loop, turn * length + spare, length)
            return self._merged(totals, run.in_turns(self.neutrals))

        return repeat(self.b, quotient(extent, length), totals, add_run)

    def _merged(self, earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
        inputs = [(x, loop_indices(len(self.sizes))) for x in (*later, *earlier)]
        return generic(self.b, self.sizes, self.merge, inputs)

    def _is_short(self, extents: Sequence[Size]) -> bool:
        count = _count(extents)
        return count is not None and count <= self.run

    def in_one_run(self, inits: Inits) -> list[Value]:
        return generic(self.b, self.sizes, self.body, self.inputs, over=self.over, inits=inits)

    def _merging(self, partials: Sequence[Value], over: Sequence[Size]) -> _Nest:
        inputs = [(x, loop_indices(x.type.rank)) for x in partials]
        return replace(self, over=over, body=self.merge, inputs=inputs, run=_RUN)

    def _part(self, position: int, start: Size, count: Size) -> _Nest:
        """The nest with only `count` steps of one reduction loop."""
        loop, skipped = len(self.sizes) + position, self.over[position] - count

        def cut(x: Value, indices: Sequence[Affine]) -> Value:
            offsets: list[Size] = [0] * len(indices)
            sizes = sizes_of(self.b, x)
            for axis, index in enumerate(indices):
                if slope := _slope(index, loop):
                    is_plain = isinstance(index, AffineDim)
                    offsets[axis] = start * slope
                    sizes[axis] = count if is_plain else sizes[axis] - skipped * slope
            return extract_slice(self.b, x, offsets, sizes) if loop in loops_of(indices) else x

        def body(at: list[Number], *numbers: Number) -> Number | Sequence[Number]:
            return self.body([*at[:loop], at[loop] + start, *at[loop + 1 :]], *numbers)

        over = [*self.over[:position], count, *self.over[position + 1 :]]
        inputs = [(cut(x, indices), indices) for x, indices in self.inputs]
        return replace(self, over=over, body=body, inputs=inputs)

    def _split(self, position: int, length: int) -> _Nest:
        """Reduces runs of `length` steps of a reduction loop. Gives the nest that merges them."""
        extent, loop = self.over[position], len(self.sizes) + position
        outer = [*self.over[:position], quotient(extent, length)]

        def body(at: list[Number], *numbers: Number) -> Number | Sequence[Number]:
            step = at[loop] * length + at[loop + 1]
            return self.body([*at[:loop], step, *at[loop + 2 :]], *numbers)

        runs = replace(
            self,
            sizes=[*self.sizes, *outer],
            over=[length, *self.over[position + 1 :]],
            body=body,
            inputs=[self._split_read(read, loop, outer[-1], length) for read in self.inputs],
        )
        if self.run > _RUN:
            merging = runs._as_batch(len(outer))
        else:
            merging = self._merging(runs.in_one_run(self.neutrals), outer)
        is_known = isinstance(extent, int)
        return merging if is_known else replace(merging, covered=self.covered * length)

    def _as_batch(self, count: int) -> _Nest:
        """Reduces with the last parallel loops in front, where a product has its batch."""
        rank, kept = len(self.sizes), len(self.sizes) - count
        places = [*range(count, rank), *range(count), *range(rank, rank + len(self.over))]
        partials = replace(
            self,
            sizes=[*self.sizes[kept:], *self.sizes[:kept]],
            body=lambda at, *numbers: self.body([at[i] for i in places], *numbers),
            inputs=[(x, [AffineDim(places[i]) for i in plain_loops(at)]) for x, at in self.inputs],
        ).in_one_run(self.neutrals)
        inputs = [(x, loop_indices(count, kept) + loop_indices(kept)) for x in partials]
        merging = self._merging(partials, self.sizes[kept:])
        return replace(merging, sizes=self.sizes[:kept], inputs=inputs)

    def _split_read(self, read: Read, loop: int, count: Size, length: int) -> Read:
        x, indices = read
        moved: list[Affine] = []
        for axis, each in enumerate(plain_loops(indices)):
            moved += loop_indices(1 + (each == loop), each + (each > loop))
            if each == loop:
                x = split_axis(self.b, x, axis, count, length)
        return x, moved


def _count(extents: Sequence[Size]) -> int | None:
    known = [extent for extent in extents if isinstance(extent, int)]
    return math.prod(known) if len(known) == len(extents) else None


def _divisor(extent: Size, room: int) -> int | None:
    """A length of runs that leaves no terms over, and uses a good part of the room."""
    lengths = range(room, max(room // 4, 1), -1) if isinstance(extent, int) else ()
    return next((length for length in lengths if extent % length == 0), None)


def _slope(index: Affine, loop: int) -> int:
    """How far an index, which only adds loops and multiplies them by numbers, moves with one."""
    if not isinstance(index, AffineBinary):
        return int(isinstance(index, AffineDim) and index.position == loop)
    if index.operator == "+":
        return _slope(index.left, loop) + _slope(index.right, loop)
    assert index.operator == "*" and isinstance(index.right, int)
    return _slope(index.left, loop) * index.right
