"""Whole programs give what the evaluator gives, on shapes that do not fill their vectors."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from ml_dtypes import bfloat16

import passctl
import passctl_cpu
import peers
from hlo_programs import UNPORTABLE, assert_same, programs
from native import check, floats, integers

jax = peers.jax()
jnp, lax = jax.numpy, jax.lax

NHWC, NCHW = ("NHWC", "HWIO", "NHWC"), ("NCHW", "OIHW", "NCHW")
WILD = np.array([-(2**31), -7, -1, 0, 3, 19, 20, 2**31 - 1], np.int32)


def convolution(layout, stride=1, padding="SAME", **options):
    def function(x, w):
        strides = (stride, stride)
        y = lax.conv_general_dilated(x, w, strides, padding, dimension_numbers=layout, **options)
        return jax.nn.relu(y)

    return function


def normalized(axes):
    return lambda x: (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)


def attention(qkv):
    q, k, v = [part.reshape(37, 3, 20) for part in jnp.split(qkv, 3, axis=1)]
    weights = jax.nn.softmax(jnp.einsum("qhd,khd->hqk", q, k))
    return jnp.einsum("hqk,khd->qhd", weights, v).reshape(37, 60)


def rotation(n, a, b, c):
    """The carried values change places, and one is read after its successor is made."""
    return lax.fori_loop(0, n, lambda i, s: (s[1], s[0], s[2][::-1] + s[0]), (a, b, c))


def nested_loops(x):
    def row(i, x):
        return lax.fori_loop(0, i, lambda j, x: x.at[i].set(x[i] * 0.5 + x[j]), x)

    return lax.fori_loop(0, len(x), row, x), x + 1


def loop_with_branch(x):
    return lax.fori_loop(0, 5, lambda i, x: lax.cond(i % 2, jnp.sin, jnp.cos, x), x)


def stencils(x):
    for _ in range(30):
        x = (x[1:] + x[:-1]) / 2
    return x


def chain(x):
    for i in range(400):
        x = x * 0.5 + i
    return x


CASES = {
    "softmax": (jax.nn.softmax, floats(70, 197)),
    "softmax of one row": (jax.nn.softmax, floats(50_000)),
    "softmax of columns": (lambda x: jax.nn.softmax(x, 0), floats(100, 300)),
    "layer norm": (normalized(-1), floats(3, 50, 100)),
    "group norm": (normalized((2, 3)), floats(4, 9, 7, 7)),
    "batch norm": (normalized((0, 1, 2)), floats(4, 9, 9, 70)),
    "extremes": (lambda x: (x.max(1), x.min(1), x.argmax(1), x.max()), floats(9, 100)),
    "integer reductions": (
        lambda x: (x.sum(1), x.max(1), x.min(1), x.prod(1), (x > 0).all(1), (x > 8).any(1)),
        integers(-9, 10, 5, 41),
    ),
    "narrow rows": (lambda x, y: x * y, floats(5000, 3), floats(3)),
    "transpose": (lambda x: x.T + 1, floats(501, 450)),
    "transpose of three axes": (lambda x: x.transpose(2, 0, 1), floats(70, 50, 67)),
    "product": (jnp.dot, floats(53, 800), floats(800, 101)),
    "product of transposes": (lambda a, b: a.T @ b.T, floats(771, 50), floats(70, 771)),
    "product of strided slices": (lambda a, b: a[::2] @ b[:, ::3], floats(40, 30), floats(30, 90)),
    "tall product": (jnp.dot, floats(1000, 20), floats(20, 5)),
    "vector times matrix": (jnp.dot, floats(300), floats(300, 520)),
    "matrix times vector": (jnp.dot, floats(90, 301), floats(301)),
    "vector times large matrix": (jnp.dot, floats(300), floats(300, 1031)),
    "large matrix times vector": (jnp.dot, floats(300, 1031), floats(1031)),
    "powers of bf16": (lambda x: (x**3.0, abs(x) ** 1.5), floats(50, dtype=bfloat16)),
    "product of integers": (jnp.dot, integers(-9, 9, 20, 30), integers(-9, 9, 30, 40)),
    "product of doubles": (jnp.dot, floats(21, 33, dtype=float), floats(33, 45, dtype=float)),
    "product of bf16": (
        lambda a, b: jnp.dot(a, b.T, preferred_element_type=np.float32),
        floats(21, 33, dtype=bfloat16),
        floats(45, 33, dtype=bfloat16),
    ),
    "attention": (attention, floats(37, 180)),
    "convolution": (convolution(NHWC, 2), floats(2, 15, 13, 5), floats(3, 3, 5, 20)),
    "convolution by planes": (convolution(NCHW), floats(2, 5, 11, 13), floats(7, 5, 3, 3)),
    "grouped convolution": (
        convolution(NHWC, feature_group_count=3),
        floats(1, 9, 9, 24),
        floats(3, 3, 8, 24),
    ),
    "depthwise convolution": (
        convolution(NHWC, feature_group_count=20),
        floats(1, 9, 9, 20),
        floats(3, 3, 1, 20),
    ),
    "dilated convolution": (
        convolution(NHWC, 1, [(2, -1), (0, 3)], lhs_dilation=(2, 1), rhs_dilation=(1, 2)),
        floats(1, 9, 9, 6),
        floats(3, 3, 6, 10),
    ),
    "pooling": (
        lambda x: lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3), (1, 2, 2), "SAME"),
        floats(3, 21, 40),
    ),
    "concatenation": (
        lambda *x: jnp.concatenate(x, 1) * 2,
        *[floats(9, 1 + 5 * i) for i in range(6)],
    ),
    "gather out of range": (lambda x, i: x.at[i].get(mode="clip"), floats(20, 35), WILD),
    "scatter out of range": (lambda x, i, u: x.at[i].add(u), floats(20, 35), WILD, floats(8, 35)),
    "slices out of range": (
        lambda x, i: [lax.dynamic_slice(x, (i[n], i[-n]), (3, 18)) for n in range(8)],
        floats(20, 35),
        WILD,
    ),
    "updates out of range": (
        lambda x, i: [lax.dynamic_update_slice(x, -x[:3, :18], (i[n], i[-n])) for n in range(8)],
        floats(20, 35),
        WILD,
    ),
    "sort": (lambda x: (jnp.sort(x), jnp.argsort(x), *lax.top_k(x, 3)), floats(3, 50)),
    "many largest": (lambda x: lax.top_k(x, 50), integers(-99, 99, 2, 1001)),
    "prefix sums": (lambda x: jnp.cumsum(x, 1), floats(3, 100)),
    "suffix maxima": (lambda x: lax.cummax(x, 0, reverse=True), floats(1025, 19)),
    "scan": (
        lambda x, w: lax.scan(lambda h, x: (jnp.tanh(h @ w + x),) * 2, x[0], x),
        floats(12, 8, 30),
        floats(30, 30) / 8,
    ),
    "rotation": (rotation, np.int32(5), floats(40), floats(40), floats(40)),
    "no iteration": (rotation, np.int32(0), floats(40), floats(40), floats(40)),
    "nested loops": (nested_loops, floats(6, 20)),
    "loop with a branch": (loop_with_branch, floats(20)),
    "random bits": (lambda seed: jax.random.bits(jax.random.key(seed), (7, 9)), np.int32(3)),
    "stencils": (stencils, floats(100)),
    "long chain": (chain, floats(20)),
}


def text_of(name):
    function, *arrays = CASES[name]
    with jax.enable_x64(arrays[0].dtype == float):
        return peers.export(function, *arrays)


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_evaluator(name):
    check(text_of(name), *CASES[name][1:])


@pytest.mark.parametrize("name", ["attention", "scan", "sort", "scatter out of range"])
def test_takes_linalg_as_its_input(name):
    module, arrays = passctl.parse(text_of(name)), CASES[name][1:]
    expected = passctl.evaluate(module, *arrays)
    passctl.Pipeline.parse("to-linalg").run(module)
    compiled = passctl_cpu.compile(module)
    assert compiled.statistics.kernels and not compiled.statistics.evaluated
    for found, wanted in zip(compiled(*arrays), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_a_softmax_is_one_stage_with_one_exponential():
    compiled = passctl_cpu.compile(passctl.parse(text_of("softmax")))
    assert compiled.statistics.stages == 1
    exponential = passctl_cpu.compile(passctl.parse(peers.export(jnp.exp, floats(64))))
    assert compiled.llvm_ir.count("fmuladd") == exponential.llvm_ir.count("fmuladd")


def test_transposed_operands_are_not_copied():
    statistics = passctl_cpu.compile(passctl.parse(text_of("product of transposes"))).statistics
    assert (statistics.stages, statistics.arena_bytes) == (1, 0)


def test_a_scan_fills_its_result_in_place():
    function, x, w = CASES["scan"]
    x = np.tile(x, (100, 1, 1))
    statistics = passctl_cpu.compile(passctl.parse(peers.export(function, x, w))).statistics
    assert statistics.arena_bytes < x.nbytes / 100


@settings(derandomize=True, max_examples=60, deadline=None)
@given(programs(skip=UNPORTABLE))
def test_random_programs(program):
    compiled = passctl_cpu.compile(passctl.parse(program.text))
    assert_same(compiled(*program.inputs), program.expected())


def test_narrower_processors():
    """The same programs with the registers of AVX2, whatever more this processor has."""
    script = f"""
import pytest, sys
from llvmlite import binding
features = binding.FeatureMap(sse2=True, avx=True, avx2=True, fma=True, f16c=True)
binding.get_host_cpu_features, binding.get_host_cpu_name = lambda: features, lambda: "haswell"
chosen = "agrees and (product or convolution or softmax or (sort and not long) or transp or real)"
sys.exit(pytest.main([{str(Path(__file__).parent)!r}, "-qk", chosen]))
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


def test_rows_of_a_recurrence_are_not_computed_again_for_each_later_one():
    def rows(x):
        found = [x]
        for _ in range(40):
            found.append(found[-1] * x)
        return jnp.stack(found)

    x = floats(32)
    assert check(peers.export(rows, x), x).llvm_ir.count("fmul") < 5 * 40


def test_composites_fuse_as_their_decompositions():
    inner = lax.composite(lambda x: jnp.tanh(x) * x, "acme.inner")
    outer = lax.composite(lambda x: inner(x) + 1, "acme.outer")
    x = floats(3, 5)
    assert check(peers.export(lambda x: -outer(x), x), x).statistics.stages == 1


def test_a_scan_over_symbolic_rows_is_native():
    def function(x):
        return lax.scan(lambda total, row: (total + row, total), x[0], x)

    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("3, n"), np.float32)
    check(jax.export.export(jax.jit(function))(rows).mlir_module(), floats(3, 5))


@pytest.mark.parametrize("end", [jnp.negative, lambda x: x.reshape(16, 12) @ jnp.tri(12, 64)])
def test_a_long_chain_of_reshapes_and_transposes(end):
    def function(x):
        for rows in (6, 12, 3, 24) * 8:
            x = x.reshape(rows, -1).T
        return end(x)

    check(peers.export(function, x := floats(8, 24)), x)
