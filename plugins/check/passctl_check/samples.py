"""Generated inputs for a cut: ordinary numbers of several sizes, and the awkward ones."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from passctl import DYNAMIC, Array, Type, dtype_of, index, registry, to_array
from passctl_check.distances import float_info
from passctl_check.sides import Sides

_PERIOD = 16_381
"""A larger array repeats so many numbers. It is a prime, so that no rows are equal."""
_MOST_CONSTANTS = 16
_MOST_OPEN_ELEMENTS = 20_000
_LARGEST_SCALE = 1e4
_POWERS_OF_TWO = (7, 8, 15, 16, 24, 31, 32, 53, 63)
_EXTENTS = (2, 3, 5, 4, 7, 6)


class Style(Enum):
    ORDINARY = auto()
    POSITIVE = auto()
    WIDE = auto()
    UNEVEN = auto()
    """Each input has a size of its own, so that a small term shows."""
    LARGE = auto()
    """Beyond the cut's constants."""
    NOT_FINITE = auto()
    """Ordinary, with a few NaNs and infinities."""
    SPECIAL = auto()
    EQUAL = auto()
    """Special, and the same in all inputs of one type."""
    UNIFORM = auto()
    """One special value throughout each input, which survives a reduction."""


S = Style
FOR_REAL_NUMBERS = (S.ORDINARY, S.WIDE, S.POSITIVE, S.UNEVEN, S.LARGE, S.UNEVEN, S.UNEVEN)
FOR_SUMS = (S.ORDINARY, S.NOT_FINITE, S.WIDE, S.POSITIVE, S.UNEVEN)
FOR_ALL_VALUES = (
    *(S.ORDINARY, S.SPECIAL, S.UNIFORM, S.WIDE, S.EQUAL, S.SPECIAL),
    *(S.NOT_FINITE, S.SPECIAL, S.UNIFORM, S.POSITIVE, S.SPECIAL),
)
FOR_APPROXIMATIONS = (S.ORDINARY, S.POSITIVE, S.ORDINARY)
SPECIAL_STYLES = (S.SPECIAL, S.EQUAL, S.UNIFORM)


class Sample(NamedTuple):
    inputs: list[Any]
    style: Style | None = None
    """`None` for values that the model has."""


class Generator:
    def __init__(self, sides: Sides, seed: int) -> None:
        self._types = [_stored_type(type) for type in sides.input_types]
        self._rng = np.random.default_rng(seed)
        self._is_open = not all(type.static for type in [*sides.types, *self._types])
        stated = {n for type in sides.types if type.ranked for n in type.shape if n > 0}
        self._extents = sorted(stated)
        self._sides = sides
        shapes = [type.shape for type in sides.types if type.ranked and DYNAMIC in type.shape]
        room = [_MOST_OPEN_ELEMENTS / max(1, abs(math.prod(each))) for each in shapes]
        limits = [n ** (1 / each.count(DYNAMIC)) for n, each in zip(room, shapes, strict=True)]
        self._longest = min([1024, *limits])
        self._pools: dict[Any, Array] = {}
        self._unused: dict[int, Array] = {}
        self._count = 0

    def samples(self, styles: Sequence[Style]) -> Iterator[Sample]:
        return map(self.sample, cycle(styles))

    def sample(self, style: Style) -> Sample:
        self._count += 1
        common, shapes = self._shapes()
        first: dict[Any, Any] = {}
        inputs = []
        with np.errstate(all="ignore"):
            for position, (type, shape) in enumerate(zip(self._types, shapes, strict=True)):
                array = self._array(position, type, shape, style, common)
                is_shared = style is S.EQUAL
                inputs.append(first.setdefault((type, shape), array) if is_shared else array)
        return Sample(inputs, style)

    def _shapes(self) -> tuple[int | None, list[tuple[int, ...]]]:
        """Open extents are all one number, which is also given; or go by axis; or are mixed."""
        if not self._is_open:
            return None, [type.shape for type in self._types]
        rng, way = self._rng, self._count % 6
        ranked = [type.shape for type in self._sides.types if type.ranked]
        products = {abs(math.prod(shape)) for shape in (*ranked, *self._constant_shapes())}
        small = [n for n in sorted({*self._extents, *products}) if n <= self._longest]
        common = {1: 3, 4: int(rng.choice([1, *small])), 0: int(rng.integers(0, 5))}.get(way)
        by_axis, rank = rng.permutation(_EXTENTS[:4]).tolist() * 16, int(rng.integers(1, 3))

        def extent(axis: int, from_end: int) -> int:
            if way in (2, 3):
                return int(by_axis[(axis if way == 2 else from_end) % len(by_axis)])
            return int(rng.choice([1, by_axis[0], by_axis[1]])) if common is None else common

        stated = [type.shape if type.ranked else (DYNAMIC,) * rank for type in self._types]
        return common, [
            tuple([extent(i, len(each) - i) if n == DYNAMIC else n for i, n in enumerate(each)])
            for each in stated
        ]

    def _constant_shapes(self) -> list[tuple[int, ...]]:
        """The constants that may be shapes, which an open extent may have to fill."""
        literals = self._sides.constants[:_MOST_CONSTANTS]
        return [tuple(x.values) for x in literals if x.type.is_integer and _is_short(x.type)]

    def _array(
        self, position: int, type: Type, shape: tuple[int, ...], style: Style, common: int | None
    ) -> Any:
        if not type.storage.width:
            return np.True_  # A token or a witness.
        dtype, count, rng = dtype_of(type), min(math.prod(shape), _PERIOD), self._rng
        numbers: Array
        if (allowed := type.element.stored_range) is not None:
            numbers = rng.integers(allowed.start, allowed.stop, count)
            if style in SPECIAL_STYLES:
                numbers = rng.choice([allowed[0], allowed[-1], *numbers[:2]], count)
        elif type.is_bool:
            numbers = rng.random(1 if style is S.UNIFORM else count) < 0.5
        elif type.element is index or (type.is_integer and self._is_open and _is_short(type)):
            # These may be extents, which are neither negative nor huge.
            numbers = self._extent_values(count, common)
        elif type.is_complex:
            part = np.zeros((), dtype).real.dtype
            parts = [self._numbers(position, part, count, style).astype(part) for _ in "ri"]
            numbers = np.stack(parts, -1).view(dtype)
        else:
            numbers = self._numbers(position, dtype, count, style)
        return np.resize(numbers.astype(dtype, copy=False), shape)

    def _extent_values(self, count: int, common: int | None) -> Array:
        """All the `common` extent, a shape that occurs, one of `common` elements, or any."""
        rng, way = self._rng, int(self._rng.integers(0, 4))
        if common is None or way == 3 or not count:
            return rng.integers(0, 5, count)
        shapes = [type.shape for type in self._sides.types if type.ranked and type.rank == count]
        if way == 1 and shapes:
            extent = rng.choice([common, 1])
            return np.array([extent if n == DYNAMIC else n for n in rng.choice(shapes)])
        return rng.permutation([common, *[1 if way == 2 else common] * (count - 1)])

    def _numbers(self, position: int, dtype: np.dtype[Any], count: int, style: Style) -> Array:
        rng = self._rng
        if style in SPECIAL_STYLES:
            return self._special(position, dtype, 1 if style is S.UNIFORM else count)
        if float_info(dtype) is None:
            if style is S.LARGE:
                near = [round(x) + step for x in self._constants() for step in (-1, 0, 1)]
                return _wrapped(rng.choice([*near, *rng.integers(-999, 999, 4)], count), dtype)
            low, high = {S.ORDINARY: (0, 4), S.POSITIVE: (1, 9)}.get(style, (-40, 41))
            return rng.integers(low, high, count)
        numbers: Array = rng.uniform(0.05 if style is S.POSITIVE else -1, 1, count)
        if style is S.NOT_FINITE and count:
            numbers[rng.integers(0, count, 2)] = rng.choice([np.nan, np.inf, -np.inf, 0.0], 2)
        if style is S.UNEVEN:
            return numbers * float(rng.choice([1e-3, 0.03, 1, 8]))
        if style is S.LARGE:
            scale = max([25, *[abs(x) for x in self._constants() if abs(x) < _LARGEST_SCALE]])
            return np.asarray(numbers * 4 * float(scale))
        return numbers * (8 if style is S.WIDE else 2)

    def _special(self, position: int, dtype: np.dtype[Any], count: int) -> Array:
        """Each input goes through all special values, however few elements it has."""
        if (pool := self._pools.get(dtype)) is None:
            pool = self._pools[dtype] = _special_values(dtype, self._constants(), self._extents)
        if count > 4 * len(pool):
            return pool[self._rng.integers(0, len(pool), count)]
        order = self._unused.get(position, np.zeros(0, int))
        while len(order) < count:
            order = np.concatenate([order, self._rng.permutation(len(pool))])
        self._unused[position] = order[count:]
        return pool[order[:count]]

    def _constants(self) -> tuple[float, ...]:
        literals = [each for each in self._sides.constants if not each.type.is_bool]
        return _first_numbers(literals[:_MOST_CONSTANTS])


def _first_numbers(literals: Sequence[Any]) -> tuple[float, ...]:
    arrays = [np.real(to_array(each).flat[:4]) for each in literals]
    numbers = dict.fromkeys([x for array in arrays for x in array.tolist() if abs(x) < 2**63])
    return tuple(numbers)[:_MOST_CONSTANTS]


def _special_values(
    dtype: np.dtype[Any], constants: Sequence[float], extents: Sequence[int]
) -> Array:
    edges = [sign * 2**n + step for n in _POWERS_OF_TWO for sign in (1, -1) for step in (-1, 0, 1)]
    info = float_info(dtype)
    if info is None:
        width = int(re.sub(r"\D", "", dtype.name))
        top = 2 ** (width - 1)
        edges = [edge for edge in edges if edge.bit_length() < width and edge % 2]
        near = [int(x) + step for x in (*constants, *extents[:4]) for step in (-1, 0, 1)]
        common = [0, 1, -1, top - 1, top, *map(int, constants)]
        others = [2, -2, 3, -3, 7, width - 1, width, top - 2, top + 1]
        return _wrapped([*common * 3, *others, *near, *edges], dtype)
    eps, largest, tiny = float(info.eps), float(info.max), float(info.tiny)
    ordinary = [np.inf, 0.0, 1.0] * 3 + [0.5, 1.5, 2.5, 2, 3, 1 + eps, 0.5 - eps / 4, 1 / eps + 1]
    sizes = [*ordinary, largest, tiny, tiny * eps, 128, 256, 2**16, 2**31, 2**63, math.pi]
    around = [x * factor for x in constants for factor in (1, 1, 1 - eps, 1 + eps, -1)]
    return np.array([*[np.nan] * 4, *sizes, *[-x for x in sizes], *around]).astype(dtype)


def _wrapped(numbers: Any, dtype: np.dtype[Any]) -> Array:
    return np.array([int(x) % 2**64 for x in numbers], np.uint64).view(np.int64).astype(dtype)


def _is_short(type: Type) -> bool:
    return type.ranked and type.static and type.size <= 16 and type.width >= 32


@cache
def _stored_type(type: Type) -> Type:
    """For a type such as a shape, the builtin type of the arrays that hold it."""
    prefix = re.match(r"!(\w+)", type.text)
    dialect = prefix and registry().dialect(prefix[1])
    return dialect.builtin_type(type) if dialect else type
