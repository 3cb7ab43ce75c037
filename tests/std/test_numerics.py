"""The shared numerics against Python's own integers, fractions and `math`."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest

from passctl_std import numerics

INTEGERS = [ml_dtypes.uint2, ml_dtypes.int4, np.int8, np.uint16, np.int32, np.int64, np.uint64]
FLOATS = [ml_dtypes.float8_e5m2, ml_dtypes.bfloat16, np.float16, np.float32, np.float64]


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_functions(dtype):
    info = ml_dtypes.iinfo(dtype)
    size, modulus = info.bits, 1 << info.bits
    edges = {info.min, info.min + 1, -3, -1, 0, 1, 2, 3, size - 1, size, info.max}
    pairs = list(itertools.product([n for n in edges if info.min <= n <= info.max], repeat=2))
    x, y = (np.array(side, dtype) for side in zip(*pairs, strict=True))

    def signed(n):
        return (n + modulus // 2) % modulus - modulus // 2

    def power(a, b):
        return pow(a, b, modulus) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0

    binary = {
        numerics.divide: lambda a, b: truncated(a, b) if b else -1,
        numerics.remainder: lambda a, b: a - b * truncated(a, b) if b else a,
        numerics.integer_power: power,
        numerics.maximum: max,
        numerics.shift_left: lambda a, b: a << min(b % modulus, size),
        numerics.shift_right_logical: lambda a, b: a % modulus >> min(b % modulus, size),
        numerics.shift_right_arithmetic: lambda a, b: signed(a) >> min(b % modulus, size),
    }
    unary = {
        numerics.popcount: lambda a: a.bit_count(),
        numerics.leading_zeros: lambda a: size - a.bit_length(),
        numerics.trailing_zeros: lambda a: (a & -a).bit_length() - 1 if a else size,
    }
    for function, expected in binary.items():
        found = function(x, y)
        assert found.dtype == dtype
        assert numerics.bits(found).tolist() == [expected(a, b) % modulus for a, b in pairs]
        assert function(x[-1, ...], y[-1, ...]) == found[-1]
    for function, expected in unary.items():
        assert numerics.bits(function(x)).tolist() == [expected(a % modulus) for a, _ in pairs]


@pytest.mark.parametrize("dtype", FLOATS)
def test_extremes_order_zeros_and_keep_nan(dtype):
    x, y = np.array([[0.0, -0.0, np.nan, 1, -2], [-0.0, 0.0, 1, np.nan, -2]], dtype)
    assert str(numerics.maximum(x, y).astype(float).tolist()) == "[0.0, 0.0, nan, nan, -2.0]"
    assert str(numerics.minimum(x, y).astype(float).tolist()) == "[-0.0, -0.0, nan, nan, -2.0]"


@pytest.mark.parametrize(("dtype", "ulps"), [(np.float16, 1), (np.float32, 1), (np.float64, 6)])
@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_error_functions(name, dtype, ulps):
    random = np.random.default_rng(0)
    x = np.concatenate([random.uniform(-30, 30, 20_000), 10 ** random.uniform(-12, 1, 20_000)])
    x = x.astype(dtype)
    expected = np.array([getattr(math, name)(float(item)) for item in x]).astype(dtype)
    np.testing.assert_array_max_ulp(getattr(numerics, name)(x), expected, ulps)
    special = getattr(numerics, name)(np.array([-np.inf, -0.0, np.inf, np.nan], dtype))
    assert str(special.tolist()) == str([getattr(math, name)(v) for v in (-9, -0.0, 99, math.nan)])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_floats_saturate(dtype):
    info = ml_dtypes.iinfo(dtype)
    x = np.array([np.nan, np.inf, -np.inf, 1.9, -0.9, 2.0**info.bits], np.float32)
    found = numerics.widen(numerics.convert(x, np.dtype(dtype)))
    assert found.tolist() == [0, info.max, info.min, 1, 0, info.max]


def test_conversions_round_once():
    bf16 = np.dtype(ml_dtypes.bfloat16)
    assert numerics.convert(np.array(1 + 2**-8 + 2**-40), bf16) == 1 + 2**-7
    assert numerics.convert(np.array(1 + 2**-8), bf16) == 1
    for sign in (1, -1):
        found = numerics.convert(np.array(sign * (2**62 + 2**54 + 1)), bf16)
        assert float(found) == sign * (2**62 + 2**55)


def test_round_half_away():
    x = np.array([0.49999997, 0.5, -2.5, -0.25, 8388609, np.inf], np.float32)
    assert str(numerics.round_half_away(x).tolist()) == "[0.0, 1.0, -3.0, -0.0, 8388609.0, inf]"
