"""The error, gamma, zeta and Bessel functions, for f32 and f64."""

from __future__ import annotations

import math

from passctl import f64
from passctl_mhlo.decompose import coefficients as c
from passctl_mhlo.decompose.terms import (
    Term,
    chebyshev,
    clamp,
    cos,
    exp,
    floor,
    log,
    log1p,
    polynomial,
    sign,
    sin,
    sqrt,
    where,
)

_LANCZOS_G = 7
_ZETA_TERMS = 10


def erf(x: Term) -> Term:
    if x.element is f64:
        return where(abs(x) < 1, _erf_below_one(x), 1 - _erfc_from_one(x))
    x = clamp(-4, x, 4)
    square = x * x
    ratio = x * polynomial(square, c.ERF_32_NUMERATOR) / polynomial(square, c.ERF_32_DENOMINATOR)
    return clamp(-1, ratio, 1)


def erfc(x: Term) -> Term:
    return where(abs(x) < 1, 1 - _erf_below_one(x), _erfc_from_one(x))


def _erf_below_one(x: Term) -> Term:
    square = x * x
    if x.element is f64:
        return x * polynomial(square, c.ERF_64_NUMERATOR) / polynomial(square, c.ERF_64_DENOMINATOR)
    return x * polynomial(square, c.ERF_32_SMALL)


def _erfc_from_one(x: Term) -> Term:
    size, square = abs(x), x * x
    bell = exp(-square)
    if x.element is f64:
        near = bell * polynomial(size, c.ERFC_64_NEAR_NUMERATOR)
        far = bell * polynomial(size, c.ERFC_64_FAR_NUMERATOR)
        tail = where(
            size < 8,
            near / polynomial(size, c.ERFC_64_NEAR_DENOMINATOR),
            far / polynomial(size, c.ERFC_64_FAR_DENOMINATOR),
        )
    else:
        inverse = 1 / square
        near, far = polynomial(inverse, c.ERFC_32_NEAR), polynomial(inverse, c.ERFC_32_FAR)
        tail = bell * (1 / size) * where(size < 2, near, far)
    tail = where(square > math.log(x.largest), 0, tail)
    return where(x < 0, 2 - tail, tail)


def erf_inv(x: Term) -> Term:
    w = -log1p(x * -x)
    root = sqrt(w)
    if x.element is f64:
        middle = polynomial(root - 3.25, c.ERF_INV_64_MIDDLE)
        tail = where(w < 16, middle, polynomial(root - 5, c.ERF_INV_64_TAIL))
        slope = where(w < 6.25, polynomial(w - 3.125, c.ERF_INV_64_CENTRE), tail)
    else:
        tail = polynomial(root - 3, c.ERF_INV_32_TAIL)
        slope = where(w < 5, polynomial(w - 2.5, c.ERF_INV_32_CENTRE), tail)
    return x * where(abs(x).equals(1), math.inf, slope)


def bessel_i1e(x: Term) -> Term:
    size = abs(x)
    # Single precision has no use for the highest orders.
    near, far = (c.I1E_NEAR, c.I1E_FAR) if x.element is f64 else (c.I1E_NEAR[-17:], c.I1E_FAR[-7:])
    small, large = size * chebyshev(0.5 * size - 2, near), chebyshev(32 / size - 2, far)
    return sign(x) * where(size <= 8, small, large / sqrt(size))


def _is_whole(x: Term) -> Term:
    return x.equals(floor(x))


def _lanczos(x: Term) -> tuple[Term, Term, Term, Term]:
    """`z`, where `z + 1` is `x` or else its mirror image `1 - x`; `t`; `log(t)`; and the series."""
    z = where(x < 0.5, -x, x - 1)
    series = z.like(c.LANCZOS[0])
    for k, coefficient in enumerate(c.LANCZOS[1:], 1):
        series += coefficient / (z + k)
    shift = _LANCZOS_G + 0.5
    return z, z + shift, math.log(shift) + log1p(z / shift), series


def lgamma(x: Term) -> Term:
    z, t, log_t, series = _lanczos(x)
    direct = math.log(2 * math.pi) / 2 + (z + 0.5 - t / log_t) * log_t + log(series)
    # Euler's reflection formula, with the sine taken near 0, where it is accurate.
    size = abs(x)
    fraction = size - floor(size)
    log_sine = log(sin(math.pi * where(fraction > 0.5, 1 - fraction, fraction)))
    reflected = where(fraction.equals(0), math.inf, math.log(math.pi) - log_sine - direct)
    return where(size.equals(math.inf), math.inf, where(x < 0.5, reflected, direct))


def digamma(x: Term) -> Term:
    z, t, log_t, series = _lanczos(x)
    slope = z.like(0)
    for k, coefficient in enumerate(c.LANCZOS[1:], 1):
        shifted = z + k
        slope -= coefficient / (shifted * shifted)
    direct = log_t + slope / series - _LANCZOS_G / t
    angle = math.pi * (x - floor(x + 0.5))
    reflected = direct - math.pi * cos(angle) / sin(angle)
    return where((x <= 0) & _is_whole(x), math.nan, where(x < 0.5, reflected, direct))


def zeta(s: Term, q: Term) -> Term:
    """The first terms of the series, then the Euler-Maclaurin formula for the rest."""
    exponent = -s
    head = q**exponent
    for k in range(1, _ZETA_TERMS):
        head += (q + k) ** exponent
    a = q + _ZETA_TERMS
    term, inverse_square = a**exponent, 1 / (a * a)
    correction = s.like(c.EULER_MACLAURIN[0])
    for k, coefficient in zip(range(11, 0, -1), c.EULER_MACLAURIN[1:], strict=True):
        correction = coefficient + (s + 2 * k) * (s + (2 * k - 1)) * (inverse_square * correction)
    total = head + term * a / (s - 1) + term * (0.5 + s / a * correction)
    total = where(term.equals(0), head, total)

    is_undefined = (s < 1) | ((q <= 0) & ~_is_whole(s))
    pole = where((s % 2).equals(0), s.like(math.inf), math.nan)
    total = where((q <= 0) & _is_whole(q), pole, where(is_undefined, math.nan, total))
    return where(s.equals(1), math.inf, total)


def polygamma(n: Term, x: Term) -> Term:
    order = n + 1
    derivative = (2 * (n % 2) - 1) * exp(lgamma(order)) * zeta(order, x)
    return where(_is_whole(n) & (n >= 0), where(n.equals(0), digamma(x), derivative), math.nan)
