"""Sorts, scatters, running totals and Fourier transforms."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import passctl
import peers
from native import check, floats, integers

jax = peers.jax()
jnp, lax = jax.numpy, jax.lax


def special(x):
    x.flat[:: x.size // 7] = np.resize(
        [np.nan, -0.0, 0.0, np.inf, -np.inf], x.flat[:: x.size // 7].size
    )
    return x


def by_keys(count):
    return lambda *x: lax.sort(x, num_keys=count)


def complexes(*shape):
    return floats(*shape) + 1j * floats(*shape)


CASES = {
    "long sort": (lambda x: (jnp.sort(x), jnp.argsort(x)), special(floats(2, 9001))),
    "sort of columns": (lambda x: jnp.argsort(x, 0, descending=True), integers(-4, 4, 37, 5)),
    "sort of short rows": (jnp.argsort, special(floats(50, 3, dtype=bfloat16))),
    "sort of unsigned keys": (by_keys(1), integers(0, 2**32, 99, dtype=np.uint32), floats(99)),
    "sort of flags": (jnp.argsort, floats(70) > 0),
    "sort by two keys": (by_keys(2), integers(0, 4, 3, 70), floats(3, 70)),
    "top k": (lambda x: (*lax.top_k(x, 2), *lax.top_k(x, 300)), integers(-99, 99, 3, 1100)),
    "scatter of rows": (
        lambda x, i, u: x.at[i].add(u),
        floats(50, 35),
        integers(-60, 60, 3000),
        floats(3000, 35),
    ),
    "scatter of columns": (lambda x, i: x.at[:, i].set(x[:, :9]), floats(20, 35), np.arange(9) * 4),
    "histogram": (lambda i: jnp.bincount(i, length=7), integers(0, 9, 500)),
    "running sums": (lambda x: [jnp.cumsum(x, axis) for axis in range(3)], floats(40, 33, 35)),
    "running extremes": (
        lambda x: (lax.cummax(x, 0), lax.cummin(x, 1, True)),
        special(floats(40, 50)),
    ),
    "running sum of bytes": (
        lambda x: lax.cumsum(x, reverse=True),
        integers(0, 99, 300, dtype="i1"),
    ),
    "complex sums": (lambda z: (z.sum(0), z.sum(1), z.cumsum(1)), complexes(40, 50)),
    "real transforms": (lambda x: jnp.fft.irfft(jnp.fft.rfft(x) * 1j), floats(3, 512)),
    "real transforms of odd factors": (lambda x: jnp.fft.irfft2(jnp.fft.rfft2(x)), floats(5, 420)),
    "real transforms of an odd length": (lambda x: jnp.fft.irfft(jnp.fft.rfft(x), 9), floats(9)),
    "real transforms of a pair": (lambda x: jnp.fft.irfft(jnp.fft.rfft(x) + 1j), floats(3, 2)),
    "few long reductions": (lambda x: (x.sum(), x.max(0), x[:, 0].min()), floats(70_001, 3)),
    "extreme of uneven parts": (jnp.max, floats(9, 8000)),
    "transforms by chunks": (lambda x: jnp.fft.irfft(jnp.fft.rfft(x) * 1j), floats(3, 143, 192)),
    "transform of planes": (lambda z: jnp.fft.ifft2(z), complexes(2, 30, 28)),
    "transform of a prime length": (lambda z: (jnp.fft.fft(z), jnp.fft.ifft(z)), complexes(2, 101)),
    "transform of one number": (jnp.fft.fft, complexes(5, 1)),
    "transform of doubles": (jnp.fft.rfft, floats(2, 44, dtype=float)),
}


def prepared(name):
    function, *arrays = CASES[name]
    arrays = [x.astype(np.int32) if x.dtype == np.int64 else x for x in arrays]
    with jax.enable_x64(arrays[0].dtype == float):
        return peers.export(function, *arrays), arrays


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_evaluator(name):
    text, arrays = prepared(name)
    check(text, *arrays, tolerance=1e-14 if "doubles" in name else 1e-5)


@pytest.mark.parametrize(
    "name", ["sort of columns", "scatter of columns", "running extremes", "transform of planes"]
)
def test_the_extensions_can_be_printed_and_evaluated(name):
    text, arrays = prepared(name)
    module = passctl.parse(text)
    expected = passctl.evaluate(module, *arrays)
    passctl.Pipeline.parse("inline,mhlo-to-linalg-on-tensors{extensions=true}").run(module)
    assert "linalg_ext." in str(module)
    for pair in zip(passctl.evaluate(passctl.parse(str(module)), *arrays), expected, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-6)


def test_a_scatter_stores_its_indices_narrow_and_its_updates_not_at_all():
    arrays = floats(64), integers(-64, 64, 1024), floats(1024)
    compiled = check(peers.export(lambda x, i, new: x.at[i].add(new), *arrays), *arrays)
    assert compiled.statistics.arena_bytes == arrays[1].nbytes
