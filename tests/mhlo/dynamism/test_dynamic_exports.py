"""JAX functions with symbolic shapes become static modules that XLA runs."""

import re

import numpy as np
import pytest

import passctl
import peers

jax = peers.jax()
jnp, lax = jax.numpy, jax.lax


def scan(x):
    return lax.scan(lambda total, row: (total + row, total * 2), x[0], x)[1]


def loop(x):
    return lax.fori_loop(0, 3, lambda i, y: y + jnp.ones(x.shape) * x.shape[0], x)


def branch(x):
    return lax.cond(x[0, 0] > 0, lambda y: jnp.tile(y, (2, 1)), lambda y: jnp.vstack([y, -y]), x)


def two_calls(x):
    double = jax.jit(lambda y: jnp.concatenate([y, y]))
    return double(double(x))


def convolve(x):
    kernel = jnp.ones((1, 1, 3, 3))
    return lax.conv_general_dilated(x[None, None], kernel, (2, 1), "SAME")


def random_bits(x):
    state = jnp.arange(4, dtype=jnp.uint32)
    return lax.rng_bit_generator(state, x.shape)[1]


FUNCTIONS = {
    "mean": lambda x: x - x.mean(0),
    "reshape": lambda x: x.reshape(-1, 2).T.reshape(x.shape[0] * 2, 2),
    "stride": lambda x: x[1::2],
    "pad": lambda x: jnp.pad(x, ((x.shape[0] // 3, 1), (0, 0))),
    "iota": lambda x: jnp.tril(x @ x.T) + jnp.arange(x.shape[0]),
    "gather": lambda x: x[:, jnp.array([2, 0])],
    "scatter": lambda x: x.at[:, 1].add(1.0),
    "sort": lambda x: jnp.argsort(x, axis=0),
    "cumsum": lambda x: jnp.cumsum(x, axis=0),
    "top_k": lambda x: lax.top_k(x.T, x.shape[0] - 1)[0],
    "approx_top_k": lambda x: lax.approx_max_k(x.T, x.shape[0] - 1)[0],
    "uniform": lambda x: jax.random.uniform(jax.random.key(0), x.shape) + x,
    "gradient": jax.grad(lambda x: jax.nn.softmax(x, 0)[1:].sum() + (x**2).sum()),
    **{f.__name__: f for f in (scan, loop, branch, two_calls, convolve, random_bits)},
}
DYNAMISM = r"\?|\.real_dynamic_|\.dynamic_(?!slice|update)|shape_assertion|get_dimension_size"


def exported(function, shape="b, 4", constraints=("b >= 3",)):
    dims = jax.export.symbolic_shape(shape, constraints=constraints)
    made = jax.export.export(jax.jit(function))(jax.ShapeDtypeStruct(dims, np.float32))
    return made.mlir_module()


def refined(text, type, first=""):
    module = passctl.parse(text)
    passes = f"{first}stablehlo-refine-arguments{{types={type}}},stablehlo-refine-shapes"
    passctl.Pipeline.parse(passes).run(module)
    return str(module)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_refined_module_is_static_and_computes_the_same(name):
    x = np.random.default_rng(0).normal(size=(7, 4)).astype(np.float32)
    text, expected = exported(FUNCTIONS[name]), jax.jit(FUNCTIONS[name])(x)
    for first in ("", "optimize,"):
        static = refined(text, "tensor<7x4xf32>", first)
        assert not re.findall(DYNAMISM, static)
        np.testing.assert_allclose(peers.xla(static, x)[0], expected, rtol=1e-5, atol=1e-6)


def test_violated_assertion_gives_its_message():
    text = exported(lambda x: x.reshape(2, -1), "2*b, 3", ())
    with pytest.raises(passctl.Error, match=r"shape_assertion: .*remainder 1"):
        refined(text, "tensor<7x3xf32>")


def test_partly_refined_module_still_takes_any_batch():
    text = refined(exported(lambda x: x - x.mean(0) + x.shape[1], "b, n", ()), "tensor<?x4xf32>")
    assert "?x?" not in text
    for batch in (1, 5):
        x = np.arange(batch * 4, dtype=np.float32).reshape(batch, 4)
        np.testing.assert_allclose(passctl.evaluate(passctl.parse(text), x)[0], x - x.mean(0) + 4)


@pytest.mark.parametrize(
    "name", ["mean", "reshape", "stride", "pad", "gradient", "branch", "scan", "random_bits"]
)
def test_optimized_module_takes_any_batch_that_it_took(name):
    module = passctl.parse(exported(FUNCTIONS[name]))
    passctl.Pipeline.parse("optimize").run(module)
    for batch in (3, 8):
        x = np.random.default_rng(batch).normal(size=(batch, 4)).astype(np.float32)
        found, expected = passctl.evaluate(module, x)[0], jax.jit(FUNCTIONS[name])(x)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    with pytest.raises(passctl.Error, match="shape_assertion"):
        passctl.evaluate(module, x[:2])


@pytest.mark.parametrize("type", ["tensor<?x3x3xf32>", "tensor<2x?x?xf32>"])
def test_partly_refined_lapack_call_keeps_its_operand_aliased(type):
    x = np.float32([np.eye(3) * 4, np.eye(3) + 1])
    text = refined(exported(jnp.linalg.cholesky, "b, n, n", ()), type)
    assert f"-> ({type}" in next(line for line in text.splitlines() if "@lapack" in line)
    found = peers.xla(refined(text, "tensor<2x3x3xf32>"), x)[0]
    np.testing.assert_allclose(found, jnp.linalg.cholesky(x), rtol=1e-5)
