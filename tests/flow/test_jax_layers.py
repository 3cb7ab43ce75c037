"""Layers as JAX exports them take the kernels that one would write by hand."""

import numpy as np
import pytest

import passctl
import peers
from passctl_flow import dispatch_graph

jax = peers.jax()
jnp = jax.numpy


def layer_norm(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


def attention(x):
    return jax.nn.softmax(x @ x.swapaxes(-1, -2) / 4) @ x


def squeeze_and_excite(x):
    features = jnp.tanh(x)
    return features * jax.nn.sigmoid(features.mean(1) @ x[0].T @ x[1])[:, None]


LAYERS = {
    "softmax": (jax.nn.softmax, 1),
    "log-softmax": (jax.nn.log_softmax, 1),
    "softmax of one row": (lambda x: jax.nn.softmax(x.ravel()), 1),
    "softmax of a transpose": (lambda x: jax.nn.softmax(jnp.tanh(x).swapaxes(1, 2)), 1),
    "layer norm": (layer_norm, 1),
    "group norm": (lambda x: layer_norm(x.reshape(-1, 8, 2, 8)).reshape(x.shape) + x, 1),
    "norm, then softmax": (lambda x: jax.nn.softmax(layer_norm(x)), 1),
    "attention": (attention, 2),
    "squeeze and excite": (squeeze_and_excite, 3),
}
X = np.random.default_rng(0).standard_normal((3, 8, 16), np.float32)


def check(text, function, expected):
    module = passctl.parse(text)
    passctl.Pipeline.parse("to-flow").run(module)
    assert len(dispatch_graph(module).kernels) == expected
    np.testing.assert_allclose(passctl.evaluate(module, X)[0], function(X), atol=1e-4)


@pytest.mark.parametrize("name", LAYERS)
def test_static(name):
    function, expected = LAYERS[name]
    check(peers.export(function, X), function, expected)


@pytest.mark.parametrize("name", ["softmax", "layer norm", "attention"])
def test_dynamic(name):
    function, expected = LAYERS[name]
    open_type = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, rows, 16"), X.dtype)
    check(jax.export.export(jax.jit(function))(open_type).mlir_module(), function, expected)
