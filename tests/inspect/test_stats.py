"""`passctl stats`: against XLA's cost analysis, and against figures worked out by hand."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import passctl
import peers
from passctl.testing import run_command
from passctl_inspect import stats

jax = peers.jax()
jnp, lax = jax.numpy, jax.lax
X = np.ones((16, 16), np.float32)
PRODUCT = 2 * 16**3
NHWC = ("NHWC", "HWIO", "NHWC")


def exported(function, *arrays):
    return passctl.parse(jax.jit(function).lower(*arrays).as_text(debug_info=True))


def convolution(strides, padding, *dilations, groups=1):
    return lambda x, k: lax.conv_general_dilated(x, k, strides, padding, *dilations, NHWC, groups)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, w: jax.nn.softmax(x @ w), [(8, 4), (4, 32)]),
        (lambda x: jax.nn.gelu(x @ x, approximate=False), [(64, 64)]),
        (lambda x: jax.nn.standardize(x) * jax.nn.silu(x), [(32, 32)]),
        (convolution((2, 1), "SAME", None, (1, 2), groups=2), [(2, 5, 6, 4), (3, 3, 2, 6)]),
        (convolution((1, 2), [(2, 1), (-1, 3)], (2, 3), None), [(1, 4, 5, 2), (3, 4, 2, 3)]),
        (jax.grad(lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (3, 3), (2, 2), "SAME").sum()), [(32, 32)]),
        (lax.erfc, [(64,)]),
        (lambda x: jnp.sort(x, axis=0), [(64, 8)]),
        (lambda x: jnp.cumsum(x, axis=0), [(64, 8)]),
        (lambda x: jnp.fft.rfft(x), [(8, 64)]),
        (lambda x, u: x.at[jnp.arange(32) % 5].add(u), [(5, 64), (32, 64)]),
        (lambda x: jnp.argmax(x, 1), [(16, 64)]),
    ],
)  # fmt: skip
def test_flops_are_those_of_xla(function, shapes):
    arrays = [np.ones(shape, np.float32) for shape in shapes]
    expected = jax.jit(function).lower(*arrays).cost_analysis()["flops"]
    found = stats(exported(function, *arrays))
    assert found.flops == pytest.approx(expected, rel=0.1)
    assert not found.caveats


def repeat(times, x):
    return lax.fori_loop(0, times, lambda i, x: x @ x, x)


def counting(test, step):
    return lambda x: lax.while_loop(lambda s: test(*s), lambda s: (step(s[0]), s[1] @ s[1]), (1, x))


LOOPS = {
    "scan": (lambda x: repeat(7, x), 7),
    "long": (lambda x: repeat(10**9, x), 10**9),
    "nested": (lambda x: lax.fori_loop(0, 3, lambda i, x: repeat(5, x), x), 15),
    "bound given to a call": (lambda x: jax.jit(repeat)(4, jax.jit(repeat)(2, x)), 6),
    "down": (counting(lambda i, x: i > -299, lambda i: i - 3), 100),
    "doubling": (counting(lambda i, x: i < 1000, lambda i: i * 2), 10),
    "unequal": (counting(lambda i, x: i % 128 != 101, lambda i: i + 1), 100),
    "never": (counting(lambda i, x: i < 0, lambda i: i + 1), 0),
}


@pytest.mark.parametrize("passes", ["", "to-linalg", "to-flow,flow-outline-dispatch-regions"])
@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_counts_by_its_rounds(name, passes):
    function, rounds = LOOPS[name]
    module = exported(function, X)
    if passes:
        passctl.Pipeline.parse(passes).run(module)
    found = stats(module)
    assert (found.flops // PRODUCT, found.caveats) == (pytest.approx(rounds, rel=1e-3), [])


def test_what_depends_on_data_is_bounded_or_measured():
    early = exported(counting(lambda i, x: (i < 50) & (x.sum() < 1e5), lambda i: i + 1), X)
    (caveat,) = stats(early).caveats
    assert "all 49 rounds" in caveat.message
    assert not caveat.is_missing
    assert stats(early, [X]).by_op()["stablehlo.dot_general"].flops == 2 * PRODUCT
    (caveat,) = stats(exported(repeat, 3, X)).caveats
    assert caveat.is_missing
    branch = exported(lambda x: lax.cond(x.sum() > 0, jnp.negative, lambda x: x @ x, x), X)
    assert stats(branch, [X]).flops < PRODUCT < stats(branch).flops


def test_dynamic_extents_are_unknown_without_inputs():
    types = jax.export.symbolic_args_specs([X], ["n, _"])
    module = passctl.parse(jax.export.export(jax.jit(lambda x: x @ x.T))(*types).mlir_module())
    assert "dynamic extents" in str(stats(module).caveats[0])
    assert stats(module, [X[:3]]).by_op()["stablehlo.dot_general"].flops == 2 * 3 * 3 * 16


def test_memory():
    chain = stats(exported(lambda x: jnp.sin(jnp.cos(jnp.tanh(x).reshape(-1))), X))
    assert (chain.peak_bytes, chain.total.bytes_moved) == (3 * X.nbytes, 6 * X.nbytes)
    weights = np.arange(X.size, dtype=np.float32).reshape(X.shape)
    found = stats(exported(lambda x: lax.fori_loop(0, 3, lambda i, x: x @ weights, x), X))
    assert (found.argument_bytes, found.constant_bytes) == (X.nbytes, X.nbytes)
    assert found.by_op()["stablehlo.dot_general"].weight_bytes == 2 * X.nbytes
    assert found.peak_bytes // X.nbytes == 4  # Those, the carried value, and its successor.


def test_scopes_reach_into_calls_and_layers_are_folded(write):
    @jax.jit
    def block(x):
        with jax.named_scope("mlp"):
            return x @ x

    def model(x):
        for layer in range(3):
            with jax.named_scope(f"layer_{layer}"):
                x = jnp.tanh(block(x))
        return x

    module = exported(model, X)
    path = ("layer_1", "mlp")
    assert stats(module).by_scope()[path].flops == PRODUCT
    file = write("m.mlir", module.text(locations=True))
    assert "layer_{0..2} x3" in run_command(["passctl", "stats", file, "--by", "scope"]).stdout
    assert "test_stats.py:" in run_command(["passctl", "stats", file, "--by", "line"]).stdout
    figures = json.loads(run_command(["passctl", "stats", file, "--json"]).stdout)
    assert figures["flops"] == 3 * PRODUCT == figures["by_op"]["stablehlo.dot_general"]["flops"]
    passctl.Pipeline.parse("inline").run(module)
    assert stats(module).by_scope()[path].flops == PRODUCT


def test_recursion_and_calls_that_multiply():
    def function(name, *callees):
        calls = "".join([f"%{i} = call @{x}(%x) : (f32) -> f32\n" for i, x in enumerate(callees)])
        return f"func.func @{name}(%x: f32) -> f32 {{{calls} %y = arith.negf %x : f32\nreturn %y : f32}}"

    text = "".join([function(f"f{i}", *[f"f{i + 1}"] * 2 * (i < 11)) for i in range(12)])
    assert stats(passctl.parse(text), entry="f0").flops == 2**12 - 1
    assert "recursive" in str(stats(passctl.parse(function("main", "main"))).caveats[0])


def test_a_plugin_states_the_cost_of_its_op():
    module = passctl.parse("""func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
      %0 = stablehlo.custom_call @acme(%x) : (tensor<8xf32>) -> tensor<8xf32>
      return %0 : tensor<8xf32>
    }""")
    assert "arithmetic of 'stablehlo.custom_call' @acme" in str(stats(module).caveats[0])

    @passctl.cost.on(passctl.op_class("stablehlo.custom_call"), where={"target": "acme"})
    def acme(op, m):
        return passctl.Cost(flops=5 * m.size(op.results[0]))

    hook = passctl.hookimpl(lambda: {"cost": {"stablehlo": __name__}})
    with passctl.using_plugins(acme=SimpleNamespace(passctl_rules=hook)):
        assert (stats(module).flops, stats(module).caveats) == (40, [])
