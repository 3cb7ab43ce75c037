"""Elementwise ops, on every kind of element."""

import ml_dtypes
import numpy as np
import pytest

import peers
from evaluating import assert_like_jax, assert_same, program, run, sample

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, np.inf, -np.inf, np.nan]


def pairs(values, dtype):
    return [x.ravel() for x in np.meshgrid(*[np.array(values).astype(dtype)] * 2)]


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int8", "uint16", "int32", "int64", "uint64"])
def test_integers_agree_with_xla(dtype):
    lax, info = peers.jax().lax, ml_dtypes.iinfo(dtype)
    values = np.array(
        [0, 1, 2, 3, 7, info.max, info.min, min(info.bits, info.max)], "i8" if info.min else "u8"
    )
    binary = [
        lax.add,
        lax.sub,
        lax.mul,
        lax.div,
        lax.rem,
        lax.max,
        lax.min,
        lax.lt,
        lax.bitwise_xor,
    ]
    binary += [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic] * (
        info.bits > 4
    )
    unary = [lax.neg, lax.bitwise_not, lax.sign] + [lax.clz, lax.population_count] * (info.bits > 4)
    x, y = pairs([*values, *~values], dtype)
    assert_like_jax(lambda x, y: [f(x, y) for f in binary] + [f(x) for f in unary], x, y)


@pytest.mark.parametrize("dtype", ["float8_e5m2", "bfloat16", "float16", "float32", "float64"])
def test_floats_agree_with_xla(dtype):
    lax = peers.jax().lax
    binary = [
        lax.add,
        lax.mul,
        lax.div,
        lax.rem,
        lax.max,
        lax.min,
        lax.pow,
        lax.atan2,
        lax.le,
        lax.ne,
    ]
    unary = [
        lax.abs,
        lax.sign,
        lax.ceil,
        lax.round,
        lax.sqrt,
        lax.rsqrt,
        lax.cbrt,
        lax.exp,
        lax.expm1,
    ]
    unary += [lax.log, lax.log1p, lax.sin, lax.cos, lax.tan, lax.tanh, lax.is_finite]
    tolerance = 4 * float(ml_dtypes.finfo(dtype).eps)
    function = lambda x, y: [f(x, y) for f in binary] + [f(x) for f in unary]  # noqa: E731
    assert_like_jax(function, *pairs(SPECIAL, dtype), tolerance=tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-5), ("complex128", 1e-12)])
def test_complex_numbers_agree_with_xla(dtype, tolerance):
    lax = peers.jax().lax
    binary = [lax.mul, lax.div, lax.pow, lax.atan2, lax.eq]
    unary = [
        lax.abs,
        lax.sign,
        lax.sqrt,
        lax.rsqrt,
        lax.exp,
        lax.expm1,
        lax.log,
        lax.log1p,
        lax.tanh,
        lax.sin,
    ]
    function = lambda x, y: [f(x, y) for f in binary] + [f(x) for f in unary]  # noqa: E731
    assert_like_jax(function, sample(50, dtype), sample(50, dtype, 1), tolerance=tolerance)


def test_conversions_agree_with_xla():
    lax = peers.jax().lax
    x = np.float32([*SPECIAL, 1e10, -1e10, 255.9, 65520, 1 + 2**-8, 1e-6])
    dtypes = [
        "bool",
        "int8",
        "uint8",
        "int32",
        "uint64",
        "float16",
        "bfloat16",
        "float8_e4m3fn",
        "complex64",
    ]
    formats = [(5, 10), (8, 7), (4, 3), (2, 1)]
    assert_like_jax(
        lambda x: (
            [lax.convert_element_type(x, t) for t in dtypes]
            + [lax.reduce_precision(x, *f) for f in formats]
        ),
        x,
        tolerance=0,
    )


def test_total_order_tells_zeros_and_nans_apart():
    ladder = np.float32([-np.nan, -np.inf, -1, -0.0, 0.0, 1, np.inf, np.nan])
    how = "{comparison_direction = #stablehlo<comparison_direction LT>, compare_type = #stablehlo<comparison_type TOTALORDER>}"
    for x in (ladder, ladder.astype("bfloat16"), ladder.astype("float64")):
        text = program("stablehlo.compare", [x[:-1], x[1:]], ["tensor<7xi1>"], how)
        assert run(text, x[:-1], x[1:])[0].all()
        assert not run(text, x[1:], x[:-1])[0].any()


def test_a_repeated_exponent_of_one_half_is_no_square_root():
    x, half = np.float64([-np.inf, -0.0]), np.broadcast_to(0.5, 2)
    (found,) = run(program("stablehlo.power", [x, half], [x]), x, half)
    assert found.tobytes() == np.float64([np.inf, 0.0]).tobytes()


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.uint8([0x21, 0xF7]), np.array([[1, 2], [7, -1]], ml_dtypes.int4)),
        (np.uint8(5), np.array([1, 0, 1, 0, 0, 0, 0, 0], bool)),
        (np.float32([1]), np.uint16([[0, 0x3F80]])),
    ],
)
def test_bitcasts_split_and_join_from_the_low_bits(x, y):
    assert_same(run(program("stablehlo.bitcast_convert", [x], [y]), x), [y])
    assert_same(run(program("stablehlo.bitcast_convert", [y], [x]), y), [x])
