"""Iteration spaces, taken up to reshapes: a kernel can count through elements in any shape."""

from __future__ import annotations

from collections.abc import Container, Sequence
from itertools import groupby
from math import prod
from typing import NamedTuple

from passctl import DYNAMIC, Type

# An open extent counts as this prime, so that sizes compare as plain numbers: `?x8` then has the
# size of `?x2x4`, and not that of `?x?` or of any likely static shape.
_OPEN = 1021
# A single row is as large as the tensor, so it is kept between a kernel's sweeps only if short.
_LONGEST_SINGLE_ROW = 1 << 18


def extents(type: Type) -> list[int]:
    return [_OPEN if n == DYNAMIC else n for n in type.shape]


def size(type: Type) -> int:
    """The number of elements, or a stand-in for it."""
    return type.size if type.static else prod(extents(type)) if type.ranked else _OPEN


class Run(NamedTuple):
    """Neighbouring axes that are all reduced or all kept, as one."""

    extent: int
    reduced: bool


class Space(NamedTuple):
    """What a loop nest covers: `size` elements, which its reductions turn into `kept`."""

    size: int
    kept: int
    runs: tuple[Run, ...] = ()
    """Empty if the nest reduces nothing."""

    @classmethod
    def of(cls, type: Type, reduced: Container[int] = ()) -> Space:
        axes = [Run(n, axis in reduced) for axis, n in enumerate(extents(type)) if n != 1]
        grouped = groupby(axes, key=lambda run: run.reduced)
        runs = [Run(prod([run.extent for run in group]), key) for key, group in grouped]
        kept = prod([run.extent for run in runs if not run.reduced])
        return cls(size(type), kept, tuple(runs) if any(run.reduced for run in runs) else ())

    @property
    def by_rows(self) -> bool:
        """Whether the kernel finishes one row at a time, and so can sweep over it again."""
        kinds = [run.reduced for run in self.runs]
        return kinds == [False, True] or (kinds == [True] and self.size <= _LONGEST_SINGLE_ROW)

    def covering(self, other: Space) -> Space | None:
        """The space of one nest that does the work of both, if there is one."""
        if self.runs and other.runs:
            return self if self == other else None
        main, plain = (other, self) if other.runs else (self, other)
        return main if plain.size in (main.size, main.kept) else None


def keeps_order(operand: Type, result: Type, axes: Sequence[int]) -> bool:
    """Whether a broadcast or transpose at most repeats each element in place."""
    moved = [target for target, n in zip(axes, operand.shape, strict=True) if n != 1]
    return moved == [axis for axis, n in enumerate(result.shape) if n != 1][: len(moved)]


def only_splits(operand: Type, result: Type) -> bool:
    """Whether a reshape joins no axes, so that it is a view of memory with any strides."""
    return _boundaries(operand) <= _boundaries(result)


def _boundaries(type: Type) -> set[int]:
    dims = extents(type)
    return {prod(dims[:axis]) for axis in range(len(dims) + 1)}
