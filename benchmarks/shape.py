"""Times refinement beside StableHLO's C++ passes, and `optimize` on long dynamic programs.

Usage: python benchmarks/shape.py DYNAMIC_MODEL.mlir...
"""

import sys
from pathlib import Path

from harness import mlir_parser, print_table, run_mlir_passes, timed

import passctl

BATCH = 7
VECTOR = "tensor<?xf32>"


def static_types(module):
    inputs = passctl.function_type(passctl.find_function(module, "main")).inputs
    return [t.with_shape([BATCH if n == passctl.DYNAMIC else n for n in t.shape]) for t in inputs]


def seconds(text, passes):
    pipeline = passctl.Pipeline.parse(passes)
    return min(timed(pipeline.run, passctl.parse(text))[0] for _ in range(3))


def peer_seconds(text, types):
    """`None` for a model that StableHLO's passes do not make static."""
    parse = mlir_parser()
    passes = f"stablehlo-refine-arguments{{types={types}}},stablehlo-refine-shapes"
    passes += ",func.func(stablehlo-canonicalize-dynamism)"
    try:
        module = parse(text)
        taken, _ = timed(run_mlir_passes, module, passes)
    except Exception:  # jaxlib has no `shape` dialect, and its errors have no common base.
        return None
    return None if "tensor<?" in str(module) else taken


def model_row(path):
    text = Path(path).read_text()
    module = passctl.parse(text)
    before, types = len(module.walk()), ",".join(map(str, static_types(module)))
    passctl.Pipeline.parse("optimize").run(module)
    ours = seconds(text, f"stablehlo-refine-arguments{{types={types}}},stablehlo-refine-shapes")
    times = (seconds(text, "optimize"), ours, peer_seconds(text, types))
    shown = ["" if time is None else f"{1000 * time:.1f}" for time in times]
    return [Path(path).name, before, len(module.walk()), *shown]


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
    print_table(header, map(model_row, sys.argv[1:]))
    print_table(["ops in a guarded chain", "left", "µs per op"], map(chain_row, (2000, 22000)))
