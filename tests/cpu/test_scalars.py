"""Every scalar op against the evaluator, and the approximations against `float64`."""

import itertools
import math

import numpy as np
import pytest
from ml_dtypes import bfloat16

import passctl
import passctl_cpu
from native import check

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 7.0, 1e-40, 6e4, math.inf, -math.inf, math.nan]


def function_of(op, *types, result=None):
    """A function that applies an op to vectors. `op` is its text before the result's type."""
    arguments = ", ".join([f"%{name}: tensor<?x{t}>" for name, t in zip("ab", types, strict=False)])
    scalars = ", ".join([f"%{name}: {t}" for name, t in zip("xy", types, strict=False)])
    inputs = ", ".join(["%a", "%b"][: len(types)])
    result = result or types[0]
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(types) + 1))
    return f"""func.func @main({arguments}) -> tensor<?x{result}> {{
      %empty = tensor.empty() : tensor<?x{result}>
      %0 = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins({inputs} : {", ".join([f"tensor<?x{t}>" for t in types])}) outs(%empty : tensor<?x{result}>) {{
      ^bb0({scalars}, %old: {result}):
        %r = {op}
        linalg.yield %r : {result}
      }} -> tensor<?x{result}>
      return %0 : tensor<?x{result}>
    }}"""


def both(text, *arrays):
    module = passctl.parse(text.replace("?", str(len(arrays[0]))))
    compiled = passctl_cpu.compile(module)
    assert compiled.statistics.kernels == 1
    return compiled(*arrays)[0], passctl.evaluate(module, *arrays)[0]


def pairs(numbers, dtype):
    return np.array(list(itertools.product(numbers, repeat=2))).T.astype(dtype)


@pytest.mark.parametrize(
    ("name", "units"),
    [
        *{"exp": 1.1, "expm1": 2, "log": 1, "log1p": 2, "tanh": 2, "erf": 2, "erfc": 5}.items(),
        *dict.fromkeys(("sin", "cos", "tan", "exp2", "log2"), 0.6).items(),
    ],
)
def test_approximations(name, units):
    every = np.arange(0, 1 << 32, 40_009, np.uint32).view(np.float32)
    x = np.concatenate([every, np.linspace(-12, 12, 50_001, dtype="f"), np.array(SPECIAL, "f")])
    found, _ = both(function_of(f"math.{name} %x : f32", "f32"), x)
    with np.errstate(all="ignore"):
        exact = (getattr(np, name, None) or np.vectorize(getattr(math, name)))(x.astype(float))
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(found[finite]), np.signbit(rounded[finite]))
    errors = abs(found[finite] - exact[finite]) / np.spacing(abs(rounded[finite]))
    assert errors.max() <= units


def assert_rounded_power(found, x, y):
    with np.errstate(all="ignore"):
        exact = np.power(x.astype(float), y.astype(float))
        rounded = exact.astype(np.float32)
    plain = np.isfinite(rounded) & (rounded != 0)
    assert list(map(str, found[~plain])) == list(map(str, rounded[~plain]))
    errors = abs(found[plain] - exact[plain]) / np.spacing(abs(rounded[plain]))
    assert errors.max() <= 0.501


def test_powers():
    random = np.random.default_rng(0)
    x = random.integers(1, 0x7F800000, 30_000, np.uint32).view(np.float32)
    x[::2] = 1 + random.standard_normal(15_000) * 10 ** random.uniform(-6, -1, 15_000)
    y = (random.uniform(-110, 95, len(x)) / (np.log(x) + 1e-9)).astype(np.float32)
    special = pairs([*SPECIAL, 2, -2, -3, -0.5, 2**23 + 1, 2**24 + 2, 3e38, -1e-45], np.float32)
    x, y = np.concatenate([[x, y], [-x, np.round(y)], special], axis=1)
    assert_rounded_power(both(function_of("math.powf %x, %y : f32", "f32", "f32"), x, y)[0], x, y)


@pytest.mark.parametrize("exponent", [2.0, 3.0, -1.0, -2.0, -63.0, 64.0, 65.0, 0.5])
def test_constant_exponents(exponent):
    every = np.arange(0, 1 << 32, 400_009, np.uint32).view(np.float32)
    x = np.concatenate([every, np.array(SPECIAL, "f")])
    text = f"""func.func @main(%a: tensor<?xf32>) -> tensor<?xf32> {{
      %b = stablehlo.constant dense<{exponent}> : tensor<?xf32>
      %0 = stablehlo.power %a, %b : tensor<?xf32>
      return %0 : tensor<?xf32>
    }}"""
    assert_rounded_power(both(text, x)[0], x, np.full_like(x, exponent))


@pytest.mark.parametrize(
    "op",
    [
        "arith.remf",
        "arith.maximumf",
        "arith.minimumf",
        "arith.divf",
        "math.powf",
        "math.atan2",
        "math.copysign",
    ],
)
@pytest.mark.parametrize(("type", "dtype"), [("f32", np.float32), ("bf16", bfloat16)])
def test_binary_floats(op, type, dtype):
    found, wanted = both(function_of(f"{op} %x, %y : {type}", type, type), *pairs(SPECIAL, dtype))
    np.testing.assert_allclose(found.astype(float), wanted.astype(float), rtol=3e-7, atol=1e-44)


@pytest.mark.parametrize(
    "op",
    [
        "sin",
        "tan",
        "asinh",
        "acos",
        "exp2",
        "log10",
        "cbrt",
        "rsqrt",
        "round",
        "roundeven",
        "trunc",
        "ceil",
        "exp",
        "tanh",
    ],
)
def test_unary_doubles(op):
    found, wanted = both(function_of(f"math.{op} %x : f64", "f64"), np.array(SPECIAL))
    np.testing.assert_allclose(found, wanted, rtol=1e-15)


@pytest.mark.parametrize(
    "op",
    [
        "divsi",
        "divui",
        "remsi",
        "remui",
        "ceildivsi",
        "ceildivui",
        "floordivsi",
        "shli",
        "shrsi",
        "shrui",
        "maxui",
        "minsi",
    ],
)
def test_binary_integers(op):
    a, b = pairs([-128, -7, -2, 1, 2, 7, 8, 100, 127], np.int8)
    found, wanted = both(function_of(f"arith.{op} %x, %y : i8", "i8", "i8"), a, b)
    np.testing.assert_array_equal(found, wanted)


def test_division_does_not_trap():
    text = """func.func @main(%a: tensor<16xi32>, %b: tensor<16xi32>) -> (tensor<16xi32>, tensor<16xi32>) {
      %0 = stablehlo.divide %a, %b : tensor<16xi32>
      %1 = stablehlo.remainder %a, %b : tensor<16xi32>
      return %0, %1 : tensor<16xi32>, tensor<16xi32>
    }"""
    check(text, *pairs([-(2**31), -1, 0, 5], np.int32))


@pytest.mark.parametrize(("type", "step"), [("f16", 2.0**-10), ("bf16", 2.0**-7)])
def test_a_double_is_rounded_once(type, step):
    x = 1 + np.array([step / 2, step / 2 + 2.0**-40, 1.5 * step - 2.0**-40, 1.5 * step])
    found, _ = both(function_of(f"arith.truncf %x : f64 to {type}", "f64", result=type), x)
    assert list(found.astype(float)) == [1, 1 + step, 1 + step, 1 + 2 * step]


@pytest.mark.parametrize("op", ["maximum", "minimum"])
def test_extremes_of_rows_keep_nan_and_the_sign_of_zero(op):
    text = f"""func.func @main(%a: tensor<169x40xf32>, %b: tensor<f32>) -> tensor<169xf32> {{
      %0 = stablehlo.reduce(%a init: %b) applies stablehlo.{op} across dimensions = [1]
        : (tensor<169x40xf32>, tensor<f32>) -> tensor<169xf32>
      return %0 : tensor<169xf32>
    }}"""
    a, b = pairs(SPECIAL, np.float32)
    rows = np.where(np.arange(40) == 37, -a[:, None], b[:, None])
    module, start = passctl.parse(text), np.float32(-math.inf if op == "maximum" else math.inf)
    (found,), (wanted,) = (
        passctl_cpu.compile(module)(rows, start),
        passctl.evaluate(module, rows, start),
    )
    assert list(map(str, found)) == list(map(str, wanted))


@pytest.mark.parametrize("op", ["sitofp", "uitofp"])
def test_a_long_integer_is_rounded_once(op):
    ties = [(257 << bit) + step for bit in (8, 44, 45, 54) for step in (-1, 0, 1)]
    x = np.array([*ties, *[-n for n in ties]])
    np.testing.assert_array_equal(
        *both(function_of(f"arith.{op} %x : i64 to bf16", "i64", result="bf16"), x)
    )


@pytest.mark.parametrize("op", ["fptosi", "fptoui"])
@pytest.mark.parametrize("width", [1, 4, 8, 32, 64])
@pytest.mark.parametrize(("type", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_floats_saturate_as_integers(op, width, type, dtype):
    ends = np.array([sign * 2.0**bit for bit in (width - 1, width) for sign in (1, -1)], dtype)
    x = np.concatenate([ends, np.nextafter(ends, 0), ends - 1, np.array(SPECIAL, dtype)])
    text = function_of(f"arith.{op} %x : {type} to i{width}", type, result=f"i{width}")
    np.testing.assert_array_equal(*both(text, x))


def test_a_large_exponent_keeps_its_parity():
    text = function_of("math.fpowi %x, %y : f32, i64", "f32", "i64")
    found, _ = both(text, np.full(2, -1, np.float32), np.array([2**60, 2**60 + 1]))
    assert found.tolist() == [1, -1]


@pytest.mark.parametrize(("sign", "end"), [("", 127), ("unsigned", -1)])
def test_a_narrow_counter_does_not_wrap_around(sign, end):
    loop = f"""scf.execute_region -> i8 {{
      %end = arith.constant {end} : i8
      %q = scf.for {sign} %i = %x to %end step %x iter_args(%last = %x) -> i8 : i8 {{ scf.yield %i : i8 }}
      scf.yield %q : i8
    }}"""
    np.testing.assert_array_equal(*both(function_of(loop, "i8"), np.array([20, 100], np.int8)))
