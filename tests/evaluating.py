"""Builds one-op programs from arrays, and compares what they compute."""

import numpy as np

import passctl
import peers

_ELEMENTS = {
    "bool": "i1",
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}


def type_of(x, dynamic=False):
    name = x.dtype.name
    element = _ELEMENTS.get(name) or name.replace("float", "f").replace("int", "i")
    return f"tensor<{''.join('?x' if dynamic else f'{n}x' for n in x.shape)}{element}>"


def program(name, operands, results, extra="", dynamic=False):
    """A `@main` that is one op, in generic form. `results` are arrays to take types from, or types."""
    inputs = [type_of(x, dynamic) for x in operands]
    outputs = ", ".join(x if isinstance(x, str) else type_of(x, dynamic) for x in results)
    names = [f"%a{i}" for i in range(len(inputs))]
    return f"""func.func @main({", ".join(map(": ".join, zip(names, inputs, strict=True)))}) -> ({outputs}) {{
      %r:{len(results)} = "{name}"({", ".join(names)}) {extra} : ({", ".join(inputs)}) -> ({outputs})
      return {", ".join(f"%r#{i}" for i in range(len(results)))} : {outputs}
    }}"""


def run(text, *arrays, passes=None):
    module = passctl.parse(text)
    if passes:
        passctl.Pipeline.parse(passes).run(module)
        module = passctl.parse(str(module))
    return passctl.evaluate(module, *arrays)


def sample(shape, dtype="float32", seed=0):
    rng, name = np.random.default_rng(seed), np.dtype(dtype).name
    if name == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if "int" in name:
        return np.asarray(rng.integers(0 if name[0] == "u" else -8, 8, shape)).astype(dtype)
    values = rng.standard_normal(shape)
    return np.asarray(
        values + 1j * rng.standard_normal(shape) if "complex" in name else values
    ).astype(dtype)


def assert_same(found, expected, tolerance=1e-5):
    """Equal dtypes, shapes and integers, and floats within a tolerance."""
    assert len(found) == len(expected)
    for position, (x, y) in enumerate(zip(found, map(np.asarray, expected), strict=True)):
        assert (x.dtype, x.shape) == (y.dtype, y.shape), f"result {position}"
        if "int" in x.dtype.name or x.dtype == bool:
            assert x.tolist() == y.tolist(), f"result {position}"
        else:
            x, y = x.astype(complex), y.astype(complex)
            np.testing.assert_allclose(x, y, tolerance, tolerance, err_msg=f"result {position}")


def assert_like_xla(text, *arrays, tolerance=1e-5):
    assert_same(run(text, *arrays), peers.xla(text, *arrays), tolerance)


def assert_like_jax(function, *arrays, tolerance=1e-5):
    jax = peers.jax()
    with jax.enable_x64():
        text = jax.jit(function, keep_unused=True).lower(*arrays).as_text()
    assert_like_xla(text, *arrays, tolerance=tolerance)
