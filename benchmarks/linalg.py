"""Times the lowering to linalg beside jaxlib's: python benchmarks/linalg.py MODEL.mlir...

Both lower the same module, with CHLO decomposed, and both verify the result. Each sample comes from
a fresh process, so that no cache has seen the model. The times are those of the processor.
"""

import json
import sys
from pathlib import Path
from time import process_time

from harness import in_fresh_process, mlir_parser, print_table, run_mlir_passes

ROUNDS = 5


def seconds(action, *arguments):
    start = process_time()
    action(*arguments)
    return process_time() - start


def ours(path):
    import passctl

    module = passctl.load(path)
    passctl.Pipeline.parse("chlo-legalize-to-stablehlo").run(module)
    passes = ("mhlo-to-linalg-on-tensors{partial=true}", "linalg-fuse-elementwise-ops")
    return [seconds(pipeline.run, module) for pipeline in [*map(passctl.Pipeline.parse, passes)]]


def peer(path):
    module = mlir_parser()(Path(path).read_text())
    run_mlir_passes(module, "func.func(chlo-legalize-to-stablehlo)")
    return [seconds(run_mlir_passes, module, "stablehlo-legalize-to-linalg")]


def best(side, path):
    samples = [in_fresh_process(__file__, f"--{side}", path) for _ in range(ROUNDS)]
    return [min(column) for column in zip(*samples, strict=True)]


def row(path):
    (lowering, fusion), (theirs,) = best("ours", path), best("peer", path)
    times = [f"{time * 1000:.0f} ms" for time in (lowering, theirs, fusion)]
    return [Path(path).name, *times[:2], f"{lowering / theirs:.1f}x", times[2]]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--ours" | "--peer" as side, path]:
            print(json.dumps((ours if side == "--ours" else peer)(path)))
        case paths:
            print_table(["model", "lowering", "C++ MLIR", "ratio", "fusion"], map(row, paths))
