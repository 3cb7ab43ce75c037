"""Times native code beside XLA. Usage: python benchmarks/native.py [MODEL.mlir...]"""

import json
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
from harness import best_of, compile_with_xla, in_fresh_process, print_table, timed

import passctl
import passctl_cpu

WARM_UP = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.negate %x : tensor<f32>
  return %0 : tensor<f32>
}"""
SIZES = {"small": (8, 128), "large": (4096, 1024)}


def compile_with_passctl(text):
    return passctl_cpu.compile(passctl.parse(text))


def with_arguments(side, text):
    """Seconds to compile, and a function without arguments that runs the result."""
    compiler = compile_with_passctl if side == "passctl" else compile_with_xla
    compiler(WARM_UP)
    seconds, function = timed(compiler, text)
    random = np.random.default_rng(0)
    types = passctl.function_type(passctl.find_function(passctl.parse(text), "main")).inputs
    arrays = [
        (random.random(type.shape, np.float32) * (0.04 if type.is_float else 4)).astype(
            passctl.dtype_of(type)
        )
        for type in types
    ]
    if side == "xla":
        import jax

        arrays = jax.device_put(arrays)
    return seconds, lambda: function(*arrays)


def measure(side, path):
    seconds, run = with_arguments(side, Path(path).read_text())
    return seconds, best_of(8, run)


def model_row(path):
    samples = [
        [in_fresh_process(__file__, "--measure", side, path) for side in ("passctl", "xla")]
        for _ in range(3)
    ]
    row = [Path(path).name]
    for stage in range(2):
        ours, xla = [median(sample[side][stage] for sample in samples) for side in range(2)]
        row += [f"{1e3 * ours:.0f}", f"{1e3 * xla:.0f}", f"{xla / ours:.2f}x"]
    return row


def layers(shape):
    """The text of each layer, as JAX exports it."""
    import jax

    def layer_norm(x, scale, offset):
        centred = x - x.mean(-1, keepdims=True)
        variance = (centred * centred).mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(variance + 1e-5) * scale + offset

    def adam(weights, gradient, mean, square):
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient * gradient
        return weights - 1e-3 * mean / (jax.numpy.sqrt(square) + 1e-8), mean, square

    x, row, column = [jax.ShapeDtypeStruct(s, np.float32) for s in (shape, shape[1:], shape[:1])]
    functions = {
        "softmax": (jax.nn.softmax, x),
        "layer norm": (layer_norm, x, row, row),
        "GELU": (jax.nn.gelu, x),
        "Adam update": (adam, x, x, x, x),
        "matrix times vector": (jax.numpy.dot, x, row),
        "vector times matrix": (jax.numpy.dot, column, x),
        "cube": (lambda x: x**3.0, x),
        "power": (jax.lax.pow, x, x),
        "cumsum": (lambda x: x.cumsum(-1), x),
        "top 50": (lambda x: jax.lax.top_k(x, 50), x),
    }
    return {name: jax.jit(f).lower(*args).as_text() for name, (f, *args) in functions.items()}


def layer_rows():
    for size, shape in SIZES.items():
        for name, text in layers(shape).items():
            seconds = []
            for side in ("passctl", "xla"):
                time.sleep(0.1)  # The other side's threads go to sleep.
                run = with_arguments(side, text)[1]
                seconds.append(best_of(1000 if size == "small" else 40, run))
            ours, xla = seconds
            yield [f"{name}, {size}", f"{1e6 * ours:.0f}", f"{1e6 * xla:.0f}", f"{xla / ours:.2f}x"]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        header = ["model", "compile, ms", "XLA", "speed", "run, ms", "XLA", "speed"]
        print_table(header, map(model_row, sys.argv[1:]))
        print()
        print_table(["layer", "run, µs", "XLA", "speed"], layer_rows())
