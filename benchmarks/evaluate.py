"""Times the evaluator beside XLA's compiled code: `python benchmarks/evaluate.py MODEL.mlir...`."""

import sys
from pathlib import Path

import jax
import numpy as np
from harness import best_of, compile_with_xla, print_table

import passctl

ROUNDS = 5


def inputs_for(module):
    rng, arrays = np.random.default_rng(0), []
    for type in passctl.function_type(passctl.find_function(module, "main")).inputs:
        values = rng.random(type.shape, np.float32) * (0.04 if type.is_float else 4)
        arrays.append(np.asarray(values).astype(passctl.dtype_of(type)))
    return arrays


def row(path):
    module = passctl.load(path)
    arrays = inputs_for(module)
    ours = best_of(ROUNDS, passctl.evaluate, module, *arrays)
    theirs = best_of(ROUNDS, compile_with_xla(path.read_text()), *map(jax.device_put, arrays))
    return path.name, f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{ours / theirs:.1f}x"


if __name__ == "__main__":
    header = ["model", "passctl.evaluate (ms)", "XLA (ms)", "ratio"]
    print_table(header, [row(Path(name)) for name in sys.argv[1:]])
