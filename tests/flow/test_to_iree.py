"""IREE compiles the regions of `to-iree`, and they compute what JAX does."""

import os
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import passctl
import peers
from pages import follow, page
from passctl_flow.ops.flow import DispatchRegion
from passctl_linalg.ops import REDUCTION, Generic
from passctl_std.ops.tensor import InsertSlice

jax = peers.jax()
jnp = jax.numpy


def attention(x, w):
    x = (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-5)
    heads = jnp.tanh(x @ w).reshape(2, 8, 4, 4).transpose(0, 2, 1, 3)
    scores = jnp.where(jnp.tril(jnp.ones((1, 8, 8), bool)), heads @ heads.mT, -1e9)
    mixed = (jax.nn.softmax(scores) @ heads).transpose(0, 2, 1, 3).reshape(x.shape)
    return x + mixed, jnp.exp(mixed) * mixed


def lowered(function, arrays, passes="to-iree"):
    module = passctl.parse(peers.export(function, *arrays))
    passctl.Pipeline.parse(passes).run(module)
    return module


def normal(*shapes):
    return [np.random.default_rng(0).normal(size=shape).astype(np.float32) for shape in shapes]


def test_iree_runs_the_regions():
    arrays = normal((2, 8, 16), (16, 16))
    module = lowered(attention, arrays)
    regions = module.walk(DispatchRegion)
    assert len(regions) <= 10
    assert all(isinstance(op.parent, DispatchRegion) for op in module.walk(Generic) if op.inputs)
    for region in regions:
        assert sum(REDUCTION in op.iterator_types for op in region.walk(Generic)) <= 1
    for found, wanted in zip(peers.iree(str(module))(*arrays), attention(*arrays), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize(
    "option",
    ["elementwise-fusion=false", "consumer-fusion=false", "multi-output=false", "max-ops=1"],
)
def test_options_change_the_regions(option):
    arrays = normal((2, 8, 16), (16, 16))
    usual, steered = [lowered(attention, arrays, f"to-iree{{{x}}}") for x in ("", option)]
    assert len(steered.walk(DispatchRegion)) > len(usual.walk(DispatchRegion))
    np.testing.assert_allclose(passctl.evaluate(steered, *arrays), attention(*arrays), atol=1e-4)


def test_an_activation_joins_its_product_through_a_reshape():
    def layer(x, w, bias):
        return jnp.tanh((x.reshape(16, 32) @ w + bias).reshape(2, 8, 24))

    arrays = normal((2, 8, 32), (32, 24), (24,))
    module = lowered(layer, arrays)
    assert len(module.walk(DispatchRegion)) == 1
    np.testing.assert_allclose(peers.iree(str(module))(*arrays), layer(*arrays), atol=1e-4)


def test_regions_write_into_their_padding():
    def function(x, w):
        shared = jnp.exp(x)
        padded = [jnp.pad(y, 1, constant_values=2) for y in (jnp.tanh(x @ w), x.sum(1), shared)]
        return *padded, shared

    arrays = normal((1, 5, 8), (8, 3))
    module = lowered(function, arrays)
    inside = [isinstance(op.parent, DispatchRegion) for op in module.walk(InsertSlice)]
    assert sorted(inside) == [False, True, True]
    for found, wanted in zip(peers.iree(str(module))(*arrays), function(*arrays), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_constants_with_several_uses():
    def function(x):
        low = jnp.arange(2048, dtype=int) // 2
        return x[low], x[jnp.minimum(low + 1, 5)]

    arrays = normal((1024,))
    found = peers.iree(str(lowered(function, arrays)))(*arrays)
    np.testing.assert_array_equal([np.asarray(x) for x in found], function(jnp.array(*arrays)))


def test_f64_stays_outside():
    with jax.enable_x64():
        module = lowered(lambda x: (x.astype(float).sum(0).astype(x.dtype), -x), normal((4, 4)))
    assert [str(region.types[0]) for region in module.walk(DispatchRegion)] == ["tensor<4x4xf32>"]


SHAPES = [(24,), (4, 6), (2, 2, 6), (1, 4, 1, 6), (2, 12), (2, 2, 3, 2), (6, 4), (24, 1)]
STEPS = [
    *[lambda x, kept, shape=shape: x.reshape(shape) for shape in SHAPES],
    lambda x, kept: x.T,
    lambda x, kept: jnp.sin(jnp.concatenate([kept.reshape(x.shape), x], -1))[..., x.shape[-1] :],
    lambda x, kept: jnp.moveaxis(x, 0, -1),
    lambda x, kept: jnp.sin(x) + jax.lax.broadcasted_iota(x.dtype, x.shape, x.ndim // 2),
    lambda x, kept: x * kept.reshape(x.shape),
    lambda x, kept: x - x.max(-1, keepdims=True),
    lambda x, kept: jnp.tanh(x @ jnp.tri(x.shape[-1])),
    lambda x, kept: (x[..., None] * jnp.arange(3.0)).sum(-1) / 3,
]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, len(STEPS) - 1), min_size=4, max_size=12), st.integers(0, 11))
def test_moving_layouts_keeps_values(steps, shared):
    def function(x):
        kept = x
        for number, step in enumerate(steps):
            x = STEPS[step](x, kept)
            kept = jnp.cos(x) if number == shared else kept
        return x, kept

    arrays = normal((4, 6))
    expected = passctl.evaluate(lowered(function, arrays, "cse"), *arrays)
    found = passctl.evaluate(lowered(function, arrays), *arrays)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-4)


def test_the_page(tmp_path):
    pytest.importorskip("iree.compiler")
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    follow(page("lowering.md", "IREE"), tmp_path, os.environ | {"PATH": path})
