"""Arrays for results. New pages cost more to touch than most kernels take to fill them."""

from __future__ import annotations

import sys
from collections import deque

import numpy as np

from passctl import Array, Type, dtype_of

_LARGE = 1 << 20
"""Bytes from which the allocator hands memory back to the system."""
_KEPT = 2
"""A training step takes its last results as arguments, so the ones before them are free."""


def _references(holder: list[Array]) -> int:
    return sys.getrefcount(holder[0])


_UNSHARED = _references([np.empty(0)])


class Results:
    """Makes arrays of one type. A large one is used again once nothing else refers to it."""

    def __init__(self, type: Type) -> None:
        self._shape, self._dtype = type.shape, dtype_of(type)
        self._is_large = type.size * self._dtype.itemsize >= _LARGE
        self._given: deque[Array] = deque(maxlen=_KEPT)

    def new(self) -> Array:
        if not self._is_large:
            return np.empty(self._shape, self._dtype)
        for _ in range(_KEPT):
            try:
                holder = [self._given.popleft()]
            except IndexError:
                break
            # A view refers to its base, so it counts too.
            is_free = _references(holder) == _UNSHARED
            self._given.append(holder[0])
            if is_free and self._is_intact(holder[0]):
                return holder[0]
        array = np.empty(self._shape, self._dtype)
        self._given.append(array)
        return array

    def _is_intact(self, array: Array) -> bool:
        return array.flags.carray and (array.shape, array.dtype) == (self._shape, self._dtype)
