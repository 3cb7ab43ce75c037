"""Elementary functions of `f32` without branches, so that they run on vectors.

Each polynomial in `f32` is a minimax fit of the relative error on the stated range.
"""

from __future__ import annotations

import math

from passctl_cpu.llvm.registers import Operand, Reg

_LN2_HIGH = 0.693359375
"""So few bits of ln 2 that its product with an exponent is exact."""
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**23
"""Adding it leaves the nearest integer in the low bits of a float."""
_ROUNDER_BITS = 0x4B400000
_MANTISSA, _BIAS = 23, 127

_EXP = (0.0013814602, 0.008368716, 0.04166839, 0.16666521, 0.49999994)
"""(exp(r) - 1 - r) / r², for |r| up to ln 2 / 2."""
_LOG = (
    -0.07634493, 0.12761575, -0.13160183, 0.14201759, -0.16623357, 0.20001227, -0.2500082,
    0.3333333, -0.5,
)  # fmt: skip
"""(log(1 + f) - f) / f², for 1 + f from √½ to √2."""
_TANH = (-0.0057170447, 0.020650586, -0.053743497, 0.13331491, -0.33333284)
"""(tanh(x) / x - 1) / x², in x², for |x| up to 0.625."""
_ERF = (7.889123e-05, -0.0008020842, 0.0051895357, -0.026854444, 0.112836, -0.37612626, 0.12837917)
"""erf(x) / x - 1, in x², for |x| up to 1."""
_ERFC = (
    0.035767004, -0.012197725, -0.07585067, 0.0532927, 0.09799811, -0.103617124, -0.17204532,
    0.14576723, 0.5589435, 0.6871607, 0.51079136,
)  # fmt: skip
"""erfc(x) exp(x²) / t, in t - ½, where t = 2 / (2 + x), for x from 0 to 10.2."""
_WIDE_EXP = tuple([1 / math.factorial(n) for n in reversed(range(12))])
"""The series of exp(r), to 14 digits for |r| up to ln 2 / 2."""
_WIDE_LOG = tuple([2 / (2 * n + 1) for n in reversed(range(8))])
"""The series of log(m) / s, in s², where s = (m - 1) / (m + 1), to 13 digits for m in [√½, √2]."""
_WIDE_MANTISSA, _WIDE_BIAS = 52, 1023
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E410
"""The first 192 bits of 1 / 2π."""
_PIECE_BITS = _WIDE_MANTISSA - _MANTISSA
_PIECES = tuple(
    [
        math.ldexp((_TURNS_PER_RADIAN << end >> 192) % (1 << _PIECE_BITS), -end)
        for end in range(_PIECE_BITS, 192 + _PIECE_BITS, _PIECE_BITS)
    ]
)
"""Its parts, each so short that its product with an `f32` is exact in `f64`."""
_SINE = tuple([(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(13, 0, -2)])
"""The series of sin(πr) / r, in r², to 9 digits for |r| up to ½."""


def _fma(a: Reg, b: Operand, c: Operand) -> Reg:
    return a.code.intrinsic("fmuladd", a, b, c)


def _polynomial(x: Reg, coefficients: tuple[float, ...]) -> Reg:
    total = x.code.constant(coefficients[0], x.element)
    for coefficient in coefficients[1:]:
        total = _fma(total, x, coefficient)
    return total


def _at_most(x: Reg, limit: float) -> Reg:
    """Unlike `minnum`, this keeps a NaN."""
    return (x > limit).choose(limit, x)


def _power_of_two(exponent: Reg) -> Reg:
    return ((exponent + _BIAS) << _MANTISSA).cast("bitcast", "float")


def _reduced(x: Reg) -> tuple[Reg, Reg]:
    """An integer n and a small r, such that x is n ln 2 + r."""
    shifted = _fma(x, 1 / math.log(2), _ROUNDER)
    n = shifted - _ROUNDER
    r = _fma(n, -_LN2_LOW, _fma(n, -_LN2_HIGH, x))
    return shifted.cast("bitcast", "i32") - _ROUNDER_BITS, r


def _small_expm1(r: Reg) -> Reg:
    return _fma(_polynomial(r, _EXP), r * r, r)


def exp(x: Reg, correction: Reg | None = None) -> Reg:
    """`correction` is a part of the exponent that is too small to add to `x`."""
    # An underflow is slow on many processors, and masked attention asks for little else.
    vanishes = x < -104
    n, r = _reduced(_at_most(vanishes.choose(0, x), 89))
    mantissa = _small_expm1(r + correction if correction else r) + 1
    # Two factors, since 2ⁿ alone may be no normal number.
    half = x.code.binary("ashr", n, 1)
    return vanishes.choose(0, mantissa * _power_of_two(half) * _power_of_two(n - half))


def expm1(x: Reg) -> Reg:
    n, r = _reduced(_at_most((x < -30).choose(-30, x), 89))
    half_scale = _power_of_two(n - 1)
    general = _fma(_small_expm1(r), half_scale, half_scale - 0.5) * 2
    return (abs(x) < 2.0**-25).choose(x, general)


def log1p(x: Reg) -> Reg:
    rounded = x + 1
    lost = ((rounded > 0) & (x < 2.0**24)).choose((x - (rounded - 1)) / rounded, 0)
    return rounded.equals(1).choose(x, log(rounded) + lost)


def log(x: Reg) -> Reg:
    code, subnormal = x.code, x < 2.0**-126
    root_of_half = 0x3F3504F3
    bits = subnormal.choose(x * 2.0**_MANTISSA, x).cast("bitcast", "i32") - root_of_half
    f = ((bits & (1 << _MANTISSA) - 1) + root_of_half).cast("bitcast", "float") - 1
    n = code.binary("ashr", bits, _MANTISSA).cast("sitofp", "float")
    n = subnormal.choose(n - _MANTISSA, n)
    result = _fma(n, _LN2_HIGH, _fma(_polynomial(f, _LOG), f * f, n * _LN2_LOW) + f)
    undefined = x.equals(0).choose(-math.inf, code.constant(math.nan, "float"))
    return (x > 0).choose((x < math.inf).choose(result, x), undefined)


def tanh(x: Reg) -> Reg:
    size, square = abs(x), x * x
    near = _fma(_polynomial(square, _TANH) * square, size, size)
    far = 1 - 2 / (exp(size + size) + 1)
    return x.code.intrinsic("copysign", (size < 0.625).choose(near, far), x)


def _erfc_of_size(x: Reg, limit: float) -> Reg:
    size = _at_most(abs(x), limit)
    t = 2 / (size + 2)
    # The square of the upper half of the bits is exact.
    upper = (size.cast("bitcast", "i32") & -(1 << 12)).cast("bitcast", "float")
    gaussian = exp(-upper * upper, (upper - size) * (upper + size))
    return _polynomial(t - 0.5, _ERFC) * t * gaussian


def _erf_near_zero(x: Reg) -> Reg:
    return _fma(_polynomial(x * x, _ERF), x, x)


def erf(x: Reg) -> Reg:
    far = x.code.intrinsic("copysign", 1 - _erfc_of_size(x, 4), x)
    return (x * x < 1).choose(_erf_near_zero(x), far)


def erfc(x: Reg) -> Reg:
    tail = _erfc_of_size(x, 10.25)
    return (x * x < 0.25).choose(1 - _erf_near_zero(x), (x < 0).choose(2 - tail, tail))


# Angles are reduced in `f64`, exactly enough for the largest `f32`.


def sin(x: Reg) -> Reg:
    return wide_sin(x.cast("fpext", "double")).cast("fptrunc", "float")


def cos(x: Reg) -> Reg:
    return wide_cos(x.cast("fpext", "double")).cast("fptrunc", "float")


def tan(x: Reg) -> Reg:
    wide = x.cast("fpext", "double")
    return (wide_sin(wide) / wide_cos(wide)).cast("fptrunc", "float")


def wide_sin(x: Reg) -> Reg:
    """Of an `f64` that holds an `f32`."""
    return x.equals(0).choose(x, _sine(x, 0))


def wide_cos(x: Reg) -> Reg:
    return _sine(x, 0.5)


def _sine(x: Reg, half_turns_ahead: float) -> Reg:
    code, products = x.code, [x * piece for piece in _PIECES]
    fractions = [each - code.intrinsic("roundeven", each) for each in products]
    half_turns, rounder = sum(fractions[1:], fractions[0]) * 2, 1.5 * 2**_WIDE_MANTISSA
    shifted = half_turns + half_turns_ahead + rounder
    r = half_turns - (shifted - rounder - half_turns_ahead)
    bits = (_polynomial(r * r, _SINE) * r).cast("bitcast", "i64")
    return code.binary("xor", bits, shifted.cast("bitcast", "i64") << 63).cast("bitcast", "double")


# Powers are computed in `f64`, as the exponent magnifies every error.


def exp2(x: Reg) -> Reg:
    return wide_exp(x.cast("fpext", "double") * math.log(2)).cast("fptrunc", "float")


def log2(x: Reg) -> Reg:
    found = (_wide_log(x.cast("fpext", "double")) * (1 / math.log(2))).cast("fptrunc", "float")
    return (x < 0).choose(math.nan, found)


def whole_power(x: Reg, exponent: int) -> Reg:
    square = x.cast("fpext", "double")
    result = x.code.constant(1, "double")
    for bit in range(exponent.bit_length()):
        if abs(exponent) >> bit & 1:
            result *= square
        square *= square
    return (1 / result if exponent < 0 else result).cast("fptrunc", "float")


def power(x: Reg, y: Reg) -> Reg:
    """With the special cases of C's `pow`."""
    code, size = x.code, abs(x)
    exponent = y.cast("fpext", "double") * _wide_log(size.cast("fpext", "double"))
    result = size.equals(1).choose(1, wide_exp(exponent).cast("fptrunc", "float"))
    is_whole, is_even = [code.intrinsic("trunc", n).equals(n) for n in (y, y * 0.5)]
    result = (is_whole & ~is_even).choose(code.intrinsic("copysign", result, x), result)
    is_undefined = (x < 0) & (size < math.inf) & ~is_whole
    return y.equals(0).choose(1, is_undefined.choose(math.nan, result))


def _wide_log(x: Reg) -> Reg:
    """Of an `f64` that is neither negative nor subnormal."""
    root_of_half = 0x3FE6A09E667F3BCD
    bits = x.cast("bitcast", "i64") - root_of_half
    m = ((bits & (1 << _WIDE_MANTISSA) - 1) + root_of_half).cast("bitcast", "double")
    n = x.code.binary("ashr", bits, _WIDE_MANTISSA).cast("trunc", "i32").cast("sitofp", "double")
    s = (m - 1) / (m + 1)
    result = _fma(_polynomial(s * s, _WIDE_LOG), s, n * math.log(2))
    return x.equals(0).choose(-math.inf, (x < math.inf).choose(result, x))


def wide_exp(x: Reg) -> Reg:
    """Of an `f64`. A result far outside the range of `f32` is only sure to stay outside it."""
    x, rounder = _at_most((x < -200).choose(-200, x), 200), 1.5 * 2**_WIDE_MANTISSA
    shifted = _fma(x, 1 / math.log(2), rounder)
    scale = (shifted.cast("bitcast", "i64") + _WIDE_BIAS) << _WIDE_MANTISSA
    r = _fma(shifted - rounder, -math.log(2), x)
    return _polynomial(r, _WIDE_EXP) * scale.cast("bitcast", "double")
