"""Times refinement beside StableHLO's C++ passes, and `optimize` on long dynamic programs.

Usage: python benchmarks/shape.py DYNAMIC_MODEL.mlir...

The training steps of two decoders, whose batch and length are open, are exported and timed too.
"""

import gc
import sys
from pathlib import Path

from harness import mlir_parser, print_table, run_mlir_passes, timed

import passctl

BATCH = 7
ROUNDS = 5
VECTOR = "tensor<?xf32>"


def decoder_step(depth):
    """It is inlined, since StableHLO's passes refuse a dynamic function that is called twice."""
    import jax
    import jax.numpy as jnp

    def loss(embedding, layers, tokens):
        x = embedding[tokens]
        for qkv, out, up, down in layers:
            projected = jax.nn.standardize(x) @ qkv
            q, k, v = jnp.split(projected.reshape(*tokens.shape, 4, 24), 3, axis=-1)
            x += jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ out
            x += jax.nn.gelu(jax.nn.standardize(x) @ up) @ down
        return jax.nn.log_softmax(x @ embedding.T).mean()

    layer = [jnp.zeros(shape) for shape in ((32, 96), (32, 32), (32, 128), (128, 32))]
    tokens = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, t"), jnp.int32)
    export = jax.export.export(jax.jit(jax.grad(loss, (0, 1))))
    module = passctl.parse(export(jnp.zeros((100, 32)), [layer] * depth, tokens).mlir_module())
    passctl.Pipeline.parse("inline").run(module)
    return f"decoder step, {depth} layers", str(module)


def static_types(module):
    inputs = passctl.function_type(passctl.find_function(module, "main")).inputs
    return [t.with_shape([BATCH if n == passctl.DYNAMIC else n for n in t.shape]) for t in inputs]


def seconds(text, passes):
    pipeline = passctl.Pipeline.parse(passes)

    def once():
        gc.collect()  # What the last round has interned goes, as the peer's does with its context.
        return timed(pipeline.run, passctl.parse(text))[0]

    return min(once() for _ in range(ROUNDS))


def peer_seconds(text, passes):
    """`None` for a model that StableHLO's passes do not make static."""
    passes += ",func.func(stablehlo-canonicalize-dynamism)"
    times = []
    try:
        for _ in range(ROUNDS):
            module = mlir_parser()(text)
            times.append(timed(run_mlir_passes, module, passes)[0])
    except Exception:  # jaxlib has no `shape` dialect, and its errors have no common base.
        return None
    return None if "tensor<?" in str(module) else min(times)


def model_row(name, text):
    module = passctl.parse(text)
    before, types = len(module.walk()), ",".join(map(str, static_types(module)))
    passctl.Pipeline.parse("optimize").run(module)
    after = len(module.walk())
    del module
    refine = f"stablehlo-refine-arguments{{types={types}}},stablehlo-refine-shapes"
    times = (seconds(text, "optimize"), seconds(text, refine), peer_seconds(text, refine))
    return [name, before, after, *["" if time is None else f"{1000 * time:.1f}" for time in times]]


def chain_row(length):
    types = f"({VECTOR}, {VECTOR}) -> {VECTOR}"
    steps = "\n".join(f"%v{i + 1} = chlo.broadcast_add %v{i}, %v0 : {types}" for i in range(length))
    body = f"{steps}\nreturn %v{length} : {VECTOR}"
    module = passctl.parse(f"func.func @main(%v0: {VECTOR}) -> {VECTOR} {{\n{body}\n}}")
    passctl.Pipeline.parse("chlo-legalize-to-stablehlo").run(module)
    before = len(module.walk())
    taken, _ = timed(passctl.Pipeline.parse("optimize").run, module)
    return [before, len(module.walk()), f"{1e6 * taken / before:.1f}"]


if __name__ == "__main__":
    header = ["model", "ops", "optimized", "optimize ms", "refine ms", "StableHLO refine ms"]
    models = [(Path(path).stem, Path(path).read_text()) for path in sys.argv[1:]]
    print_table(header, [model_row(*model) for model in [*models, *map(decoder_step, (3, 30))]])
    print_table(["ops in a guarded chain", "left", "µs per op"], map(chain_row, (2000, 22000)))
