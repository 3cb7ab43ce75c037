"""Hyperbolic and inverse trigonometric functions, real and complex."""

from __future__ import annotations

import math

from passctl_mhlo.decompose.terms import (
    Term,
    atan2,
    complex_,
    exp,
    expm1,
    hypot,
    log,
    log1p,
    maximum,
    sign,
    sqrt,
    where,
)

_LOG_2 = math.log(2)


def _halved_exponentials(x: Term) -> tuple[Term, Term]:
    """`exp(x) / 2` and `exp(-x) / 2`, finite wherever `cosh` is."""
    return exp(x - _LOG_2), exp(-_LOG_2 - x)


def cosh(x: Term) -> Term:
    rising, falling = _halved_exponentials(x)
    return rising + falling


def sinh(x: Term) -> Term:
    rising, falling = _halved_exponentials(x)
    if x.element.is_complex:
        return rising - falling
    small = expm1(x)
    return where(abs(x) < 1, 0.5 * (small + small / (small + 1)), rising - falling)


def _negated_below(y: Term, x: Term) -> Term:
    return where(y < 0, -x, x)


def _times_i(z: Term) -> Term:
    return complex_(-z.imag, z.real)


def _over_i(z: Term) -> Term:
    return complex_(z.imag, -z.real)


def asin(x: Term) -> Term:
    if x.element.is_complex:
        side, height = _legs(x)
        return complex_(atan2(x.real, side), _negated_below(x.imag, height))
    return 2 * atan2(x, 1 + sqrt((1 - x) * (1 + x)))


def acos(x: Term) -> Term:
    if x.element.is_complex:
        side, height = _legs(x)
        return complex_(atan2(side, x.real), -_negated_below(x.imag, height))
    return atan2(sqrt((1 - x) * (1 + x)), x)


def atan(x: Term) -> Term:
    return _over_i(atanh(_times_i(x))) if x.element.is_complex else atan2(x, 1)


def asinh(x: Term) -> Term:
    if x.element.is_complex:
        return _over_i(asin(_times_i(x)))
    size = abs(x)
    square = size * size
    ordinary = log1p(size + square / (1 + sqrt(1 + square)))
    return sign(x) * where(size >= math.sqrt(x.largest), _LOG_2 + log(size), ordinary)


def acosh(x: Term) -> Term:
    if x.element.is_complex:
        side, height = _legs(x)
        return complex_(height, _negated_below(x.imag, atan2(side, x.real)))
    root = sqrt(x - 1)
    return where(x >= x.largest / 2, _LOG_2 + log(x), log1p(root * (sqrt(x + 1) + root)))


def atanh(z: Term) -> Term:
    if not z.element.is_complex:
        return (log1p(z) - log1p(-z)) * 0.5
    x, y = abs(z.real), z.imag
    radius = hypot(x, y)
    is_far = radius > math.sqrt(x.largest) / 4
    near = log1p(4 * (x / ((1 - x) * (1 - x) + y * y))) * 0.25
    real = where(is_far, where(radius > x.largest, 0, x / radius / radius), near)
    angle = atan2(y + y, (1 - x) * (1 + x) - y * y) * 0.5
    imag = where(is_far, _negated_below(y, y.like(math.pi / 2)), angle)
    return complex_(_negated_below(z.real, real), imag)


def asin_acos_kernel(z: Term) -> Term:
    return complex_(*_legs(z))


def _legs(z: Term) -> tuple[Term, Term]:
    """The `side` and `height` for which `asin(z)` is `atan2(z.real, side) ± height * i`.

    This is the method of Hull, Fairgrieve and Tang (1997), which avoids every cancellation.
    """
    x, y = abs(z.real), abs(z.imag)
    right, left = x + 1, x - 1
    r, s = hypot(right, y), hypot(left, y)
    mean = 0.5 * (r + s)
    outer, gap, reach, square = r + right, s - left, s + left, y * y
    half = 0.5 * (mean + x)
    inside = sqrt(half * (square / outer + gap))
    side = where(x <= 1, inside, y * sqrt(half / outer + half / reach))

    # `excess` is `mean - 1`.
    close = where(mean <= 1.5, 0.5 * (square / outer + square / gap), mean - 1)
    excess = where(x >= 1, 0.5 * (square / outer + reach), close)
    height = log1p(excess + sqrt(excess * (mean + 1)))

    # Where squares underflow or overflow, the leading term of a series is exact.
    limit = math.sqrt(x.largest) / 8
    height = where((y < 1 / limit) & (x < 1), y / sqrt(-(right * left)), height)
    is_far = maximum(x, y) >= limit
    far = 2 * _LOG_2 + log(hypot(0.5 * x, 0.5 * y))
    return where(is_far, y, side), where(is_far, far, height)
