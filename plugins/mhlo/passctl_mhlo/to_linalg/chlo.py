"""The CHLO ops that have a better lowering than that of their decomposition."""

from __future__ import annotations

from math import isqrt

from passctl import AffineDim, Converter, Value, ceil_div, i32, i64, index
from passctl_linalg import (
    Number,
    constant,
    elementwise,
    extract,
    filled,
    generic,
    insert_slice,
    loop_indices,
    repeat,
    sizes_of,
    to_linalg,
)
from passctl_mhlo.ops import chlo
from passctl_mhlo.to_linalg.movement import pad
from passctl_mhlo.to_linalg.scalars import total_order
from passctl_std.ops import math

_FEW = 256
_LONG_ROW = 1000
_LAST_POSITION = (1 << 32) - 2
_NO_KEY = -(1 << 63)


@to_linalg
def lower_erf(op: chlo.Erf, b: Converter) -> list[Value]:
    return elementwise(b, op, lambda x: x.widened().apply(math.Erf).to(x.type))


@to_linalg
def lower_few_largest(op: chlo.TopK, b: Converter) -> list[Value] | None:
    """A few searches among distinct keys beat a sort.

    A key holds the element above its position, counted down so that the earlier of equals wins.
    """
    element, (*batch, length) = op.x.type.element, sizes_of(b, op.x)
    if not 0 < op.k <= _FEW or element.width > 32 or element.is_unsigned or element.is_complex:
        return None
    axes = loop_indices(len(batch) + 1)

    def key(at: list[Number], x: Number) -> Number:
        rank = total_order(x) if element.is_float else x
        return (rank.to(i64) << 32) | (_LAST_POSITION - at[-1].to(i64))

    def picked(at: list[Number], key: Number) -> list[Number]:
        return [extract(b, op.x, [*at[:-1], _position(key)]), _position(key).to(i32)]

    (keys,) = generic(b, [*batch, length], key, [(op.x, axes)])
    found = _greatest_keys(b, _candidates(b, keys, op.k), op.k)
    return generic(b, [*batch, op.k], picked, [(found, axes)])


def _position(key: Number) -> Number:
    return (_LAST_POSITION - (key & ((1 << 32) - 1))).to(index)


def _greatest_keys(b: Converter, keys: Value, k: int) -> Value:
    """Each search finds the greatest key below the one found before."""
    *batch, length = sizes_of(b, keys)
    axes = loop_indices(len(batch) + 1)

    def greatest(at: list[Number], key: Number, limit: Number, best: Number) -> Number:
        return best.max((key < limit).select(key, _NO_KEY))

    def search(step: Number, found: Value, limits: Value) -> list[Value]:
        inputs = [(keys, [*axes[:-1], AffineDim(len(axes))]), (limits, axes)]
        least = constant(b, _NO_KEY, i64)
        (best,) = generic(b, [*batch, 1], greatest, inputs, over=[length], inits=[least])
        return [insert_slice(b, best, found, [*[0] * len(batch), step]), best]

    inits = [filled(b, [*batch, n], constant(b, (1 << 63) - 1, i64)) for n in (k, 1)]
    return repeat(b, k, inits, search)[0]


def _candidates(b: Converter, keys: Value, k: int) -> Value:
    """Deals a long row out to groups. The k with the greatest maxima hold the k greatest keys."""
    *batch, length = sizes_of(b, keys)
    if not isinstance(length, int) or length < _LONG_ROW or (size := isqrt(length // k)) < 4:
        return keys
    groups, least, zeros = ceil_div(length, size), constant(b, _NO_KEY, i64), [0] * len(batch)
    keys = pad(b, keys, least, [*zeros, 0], [*zeros, -length % size], [1] * keys.type.rank)
    *rows, group, member = loop_indices(len(batch) + 2)
    dealt = [(keys, [*rows, group + member * groups])]
    (maxima,) = generic(
        b, [*batch, groups], lambda at, key, best: best.max(key), dealt, over=[size], inits=[least]
    )
    leaders = _greatest_keys(b, maxima, k)

    def candidate(at: list[Number]) -> Number:
        group = _position(extract(b, leaders, [*at[:-1], at[-1] / size])) % groups
        return extract(b, keys, [*at[:-1], group + at[-1] % size * groups])

    return generic(b, [*batch, k * size], candidate)[0]
