"""Lowered JAX programs, as MLIR reads them and IREE runs them."""

import numpy as np
import pytest

import passctl
import peers
from lowering import lowered, sample


@pytest.fixture(scope="module")
def exported():
    """A JAX program with most op families: its lowering, its inputs, and JAX's results."""
    jax = peers.jax()
    from jax import lax
    from jax import numpy as jnp

    def loss(kernel, table, images, tokens):
        features = lax.conv(images, kernel, (1, 1), "SAME")
        pooled = lax.reduce_window(features, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        return jax.nn.log_softmax(pooled.reshape(2, -1) @ table[tokens].T)[:, 0].sum()

    def step(kernel, table, images, tokens):
        gradients = jax.grad(loss, (0, 1))(kernel, table, images, tokens)
        noise = jax.random.bits(jax.random.PRNGKey(tokens[0]), (5,))
        return *gradients, noise, jnp.argsort(table[0]), jnp.argmax(table, 1)

    rng = np.random.default_rng(0)
    inputs = [sample(rng, shape, "f32") / 4 for shape in [(2, 3, 3, 3), (7, 8), (2, 3, 4, 4)]]
    inputs.append(np.array([3, 1, 3], np.int32))
    return str(lowered(peers.export(step, *inputs), "to-linalg")), inputs, step(*inputs)


def assert_close(actual, expected):
    for got, want in zip(actual, expected, strict=True):
        assert np.asarray(got).dtype == want.dtype
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-4)


def test_an_export_evaluates_as_in_jax(exported):
    text, inputs, expected = exported
    assert_close(passctl.evaluate(passctl.parse(text), *inputs), expected)


def test_mlir_reads_both_forms(exported):
    generic = passctl.parse(exported[0]).text(generic=True)
    assert peers.mlir_opt(exported[0]) == peers.mlir_opt(generic)


def test_iree_computes_what_jax_does(exported):
    text, inputs, expected = exported
    assert_close(peers.iree(text)(*inputs), expected)


def _sorted(x):
    return peers.jax().numpy.sort(-x)


def _loops_and_branches(x):
    lax = peers.jax().lax
    y = lax.optimization_barrier(-x)
    a, b = lax.cond(x.sum() > -1e9, lambda: (x * 2, x + 1), lambda: (x, x))

    def outer(i, c):
        return lax.fori_loop(0, 3, lambda j, d: d * y + c, c * 2) + y

    return lax.fori_loop(0, 2, outer, a * b)


@pytest.mark.parametrize("function", [_sorted, _loops_and_branches])
def test_iree_runs_control_flow_on_open_extents(function):
    jax = peers.jax()
    x = np.random.default_rng(0).random((3, 11), np.float32)
    open_type = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, n"), x.dtype)
    text = jax.export.export(jax.jit(function))(open_type).mlir_module()
    module, expected = lowered(text, "to-linalg"), [np.asarray(function(x))]
    assert_close([peers.iree(str(module))(x)], expected)
    assert_close(passctl.evaluate(module, x), expected)
    assert str(lowered(str(module), "flow-guard-control-flow")) == str(module)
    peers.mlir_opt(str(lowered(text, "to-linalg{upstream-only=true}")))


def test_iree_runs_sums_in_stages():
    jax = peers.jax()
    lax, rng = jax.lax, np.random.default_rng(0)

    def sums(x, y, image):
        return [
            lax.fori_loop(0, 2, lambda i, total: total + (x + i) @ y, x[:, :1] * y[:1]),
            y.T @ y,
            lax.cumlogsumexp(image[0, 0], 0),
            lax.reduce_window(image, 0.0, lax.add, (1, 1, 67, 3), (1, 1, 1, 1), "VALID"),
        ]

    arrays = [rng.random(shape, np.float32) for shape in ((4, 1031), (1031, 8), (1, 1, 70, 4))]
    shapes = jax.export.symbolic_args_specs(arrays, ["m, n", "n, _", "..."])
    text = jax.export.export(jax.jit(sums))(*shapes).mlir_module()
    found = peers.iree(str(lowered(text, "to-linalg")))(*arrays)
    for got, want in zip(found, sums(*arrays), strict=True):
        np.testing.assert_allclose(got, want, rtol=2e-6)
