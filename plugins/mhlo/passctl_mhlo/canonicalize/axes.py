"""Where axes end up when elements move."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from passctl import Type
from passctl_mhlo.ops.codecs import Axes


def inverse(permutation: Sequence[int]) -> Axes:
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def is_sorted(axes: Sequence[int]) -> bool:
    return list(axes) == sorted(axes)


def long_axes(type: Type) -> list[int]:
    """The axes whose extent is not known to be 1."""
    return [axis for axis, extent in enumerate(type.shape) if extent != 1]


def surviving_axes(old: Type, new: Type) -> Mapping[int, int]:
    """The long axes that a reshape neither splits nor merges, and the axis that each becomes."""
    return _surviving(old.shape, new.shape) if old.size > 0 and new.size > 0 else {}


@lru_cache(maxsize=1024)
def _surviving(old: Axes, new: Axes) -> Mapping[int, int]:
    def spans(shape: Axes) -> dict[tuple[int, int], int]:
        return {(math.prod(shape[:axis]), n): axis for axis, n in enumerate(shape) if n != 1}

    targets = spans(new)
    return {axis: targets[span] for span, axis in spans(old).items() if span in targets}


def keeps_long_axes(old: Type, new: Type) -> bool:
    """Whether a reshape only adds and removes axes of extent 1."""
    return old.size > 0 and [n for n in old.shape if n != 1] == [n for n in new.shape if n != 1]


@lru_cache(maxsize=1024)
def before_reshape(old: Axes, new: Axes, dimensions: Axes, rank: int) -> Axes | None:
    """A broadcast's `dimensions` for the operand of a reshape that `keeps_long_axes`."""
    placed = {source: dimensions[axis] for source, axis in _surviving(old, new).items()}
    return broadcast_dimensions(placed, len(old), rank)


def broadcast_dimensions(placed: Mapping[int, int], rank: int, result_rank: int) -> Axes | None:
    """Completes a placing of an operand's long axes with free result axes for its others."""
    if rank > result_rank:
        return None
    free = [axis for axis in range(result_rank) if axis not in placed.values()]
    dimensions: list[int] = []
    for axis in range(rank):
        if axis in placed:
            dimensions.append(placed[axis])
        else:
            previous = dimensions[-1] if dimensions else -1
            dimensions.append(next((a for a in free if a > previous), free[0]))
            free.remove(dimensions[-1])
    return tuple(dimensions)
