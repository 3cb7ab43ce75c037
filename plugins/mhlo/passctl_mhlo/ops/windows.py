"""The geometry that convolutions and windowed reductions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from passctl import Error, Extent, Shapes, combine, counted


class WindowAxis(NamedTuple):
    """How a window slides along one axis."""

    size: Extent
    stride: int = 1
    low: Extent = 0
    high: Extent = 0
    base_dilation: int = 1
    window_dilation: int = 1

    def positions(self, extent: Extent) -> Extent:
        """How many windows fit an axis of this extent."""
        padded = _dilated(extent, self.base_dilation) + self.low + self.high
        count = (padded - _dilated(self.size, self.window_dilation)) // self.stride + 1
        return 0 if padded == 0 else combine("max", count, 0)


def _dilated(extent: Extent, dilation: int) -> Extent:
    return extent if dilation == 1 else combine("max", (extent - 1) * dilation + 1, 0)


def window_axes(
    sizes: Sequence[Extent],
    strides: Sequence[int],
    padding: Sequence[tuple[Extent, Extent]],
    base_dilations: Sequence[int] = (),
    window_dilations: Sequence[int] = (),
) -> list[WindowAxis]:
    """An empty list stands for the default along every axis."""
    ones = [1] * len(sizes)
    lists = (strides or ones, base_dilations or ones, window_dilations or ones)
    axes = zip(sizes, padding or [(0, 0)] * len(sizes), *lists, strict=True)
    return [WindowAxis(size, stride, *pad, base, gap) for size, pad, stride, base, gap in axes]


def check_window(s: Shapes, rank: int, padding: Sequence[object], *steps: Sequence[int]) -> None:
    if not {len(padding), *map(len, steps)} <= {0, rank}:
        raise Error(f"each list that describes the window must have {counted(rank, 'item')}")
    smallest = min([min(each) for each in steps if each], default=1)
    s.require(smallest > 0, "the window's sizes, strides and dilations must be positive")


def window_positions(window: Sequence[WindowAxis], dims: Sequence[Extent]) -> list[Extent]:
    return [axis.positions(extent) for axis, extent in zip(window, dims, strict=True)]
