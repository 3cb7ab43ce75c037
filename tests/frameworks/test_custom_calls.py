"""JAX's custom calls other than LAPACK's and the collectives."""

import subprocess
import sys

import numpy as np
import pytest

import pages
import passctl
import passctl_cpu
import peers
from evaluating import assert_same, program, run, sample
from passctl_jax import callbacks


def assert_every_executor_is_like_jax(function, *arrays):
    jax = peers.jax()
    text, expected = peers.export(function, *arrays), jax.tree.leaves(jax.jit(function)(*arrays))
    for passes in (None, "optimize", "to-flow", "to-linalg"):
        assert_same(run(text, *arrays, passes=passes), expected)
    native = passctl_cpu.compile(passctl.parse(text))
    assert_same(native(*arrays), expected)
    assert native.statistics.evaluated == 0


def test_approximate_top_k():
    lax = peers.jax().lax

    def function(x):
        partly_reduced = lax.approx_max_k(x, 2, aggregate_to_topk=False)
        return lax.approx_max_k(x, 5), lax.approx_min_k(x, 2, 0), partly_reduced

    assert_every_executor_is_like_jax(function, sample((3, 300)))


def test_gamma_functions_and_empty_arrays():
    lax = peers.jax().lax

    def function(x):
        return lax.lgamma(x), lax.digamma(x), lax.empty(x.shape, x.dtype).at[:].set(x)

    assert_every_executor_is_like_jax(function, np.float32([0.5, 1.5, 7, 30]))


def test_sparse_products():
    jax = peers.jax()
    from jax.experimental.sparse import BCSR

    def function(a, b):
        matrix = BCSR.fromdense(a, nse=a.size)
        return matrix @ b, matrix @ b[:, 0]

    a, b = np.maximum(sample((4, 5)), 0), sample((5, 3), seed=1)
    text = peers.export(function, a, b)
    assert "@cpu_csr_sparse_dense_ffi" in text
    assert_same(run(text, a, b), jax.jit(function)(a, b))


def talkative(x):
    jax = peers.jax()
    jax.debug.print("{}", x.sum())
    jax.debug.inspect_array_sharding(x, callback=lambda sharding: None)
    return x + 1


@pytest.mark.parametrize("passes", [None, "optimize", "to-flow"])
def test_a_callback_without_results_runs_only_if_it_is_supplied(passes, capfd):
    x, seen = np.float32([1, 2]), []
    text = peers.export(talkative, x)
    assert_same(run(text, x, passes=passes), [x + 1])
    assert capfd.readouterr().out == ""
    with callbacks({0: seen.append}):
        run(text, x, passes=passes)
    assert seen == [3]


@pytest.fixture(scope="module")
def asking():
    jax = peers.jax()
    from jax.experimental import io_callback

    def function(x):
        y = jax.pure_callback(np.sin, x, x)
        return io_callback(np.modf, (x, x), y * 10, ordered=True)

    return passctl.parse(peers.export(function, np.float32([1, 2])))


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_the_caller_supplies_callbacks_that_return_values(asking, backend):
    function, x = passctl.registry().backend(backend)(asking), np.float32([1, 2])
    with callbacks({0: np.sin}), callbacks({1: np.modf}):
        assert_same(function(np.True_, x)[1:], np.modf(np.sin(x) * 10))
    with pytest.raises(passctl.Error, match=r"with passctl_jax.callbacks\(\{0: function\}\)"):
        function(np.True_, x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[:1], r"returned float32\[1\], where float32\[2\] is needed"),
        (lambda x: x.astype(int), r"returned int64\[2\]"),
        (lambda x: (x, x), "must return 1 array"),
        (lambda x: x.fill(0), "callback 0 raised ValueError: .*read-only"),
    ],
)
def test_a_faulty_callback_is_named(asking, function, message):
    with callbacks({0: function}), pytest.raises(passctl.Error, match=message):
        passctl.evaluate(asking, np.True_, np.float32([1, 2]))


def test_other_modules_load_none_of_this_and_these_need_no_jax():
    x = sample((1, 1))
    plain = program("stablehlo.negate", [x], [x])
    factoring = program(
        "stablehlo.custom_call",
        [x],
        [x, "tensor<1xf32>"],
        '{call_target_name = "lapack_sgeqrf_ffi"}',
    )
    pytest.importorskip("scipy")
    script = f"""
import sys, numpy, passctl
passctl.evaluate(passctl.parse({plain!r}), numpy.ones((1, 1), "f"))
assert "passctl_jax.custom_calls" not in sys.modules
passctl.evaluate(passctl.parse({factoring!r}), numpy.ones((1, 1), "f"))
assert "jax" not in sys.modules and "jaxlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manual():
    peers.jax()
    exec(pages.python_of(pages.page("evaluation.md", "Callbacks")), {})
