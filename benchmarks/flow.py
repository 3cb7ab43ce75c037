"""Times `to-flow` beside IREE. Usage: python benchmarks/flow.py MODEL.mlir..."""

import json
import sys
from pathlib import Path

from harness import in_fresh_process, print_table, timed, whole_process

import passctl

LARGEST_FOR_IREE = 5000


def measure(path):
    module = passctl.load(path)
    ops = len(module.walk())
    seconds, runs = timed(passctl.Pipeline.parse("to-flow").run, module)
    return {
        "ops": ops,
        "seconds": seconds,
        "forming": runs[-1].seconds,
        **runs[-1].trace.statistics,
    }


def model_row(path):
    found = in_fresh_process(__file__, "--measure", path)
    ours, _ = whole_process("passctl", "opt", "--to-flow", path)
    peer = ["", ""]
    if found["ops"] <= LARGEST_FOR_IREE:
        flags = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic")
        theirs, _ = whole_process("iree-compile", "--compile-to=flow", *flags, path)
        peer = [f"{theirs:.2f}", f"{theirs / ours:.1f}x"]
    counts = [found[key] for key in ("ops", "dispatches", "distinct executables")]
    times = [f"{seconds:.2f}" for seconds in (found["seconds"], found["forming"], ours)]
    return [Path(path).name, *counts, *times, *peer]


# Each gives step `i` of a program from the value `%v{i - 1}`.
PATTERNS = {
    "chain": "%v{i} = stablehlo.sine %v{last} : !m",
    "one value, many users": "%u{i} = stablehlo.dot %v{last}, %s : (!m, !m) -> !m\n"
    "%v{i} = stablehlo.add %u{i}, %s : !m",
    "views": "%u{i} = stablehlo.transpose %v{last}, dims = [1, 0] : (!m) -> !m\n"
    "%v{i} = stablehlo.reverse %u{i}, dims = [0] : !m",
    "far uses": "%u{i} = stablehlo.custom_call @step(%v{last}) : (!m) -> !m\n"
    "%v{i} = stablehlo.add %u{i}, %v{half} : !m",
}


def growth_row(name, sizes):
    row = [name]
    for steps in sizes:
        lines = [PATTERNS[name].format(i=i, last=i - 1, half=i // 2) for i in range(1, steps + 1)]
        head = (
            "!m = tensor<8x8xf32>\nfunc.func @main(%v0: !m) -> !m {\n%s = stablehlo.tanh %v0 : !m"
        )
        module = passctl.parse("\n".join([head, *lines, f"return %v{steps} : !m", "}"]))
        ops = len(module.walk())
        seconds, _ = timed(passctl.Pipeline.parse("to-flow").run, module)
        row.append(f"{seconds / ops * 1e6:.0f}")
    return row


def main(paths):
    header = ["model", "ops", "dispatches", "executables", "to-flow, s", "of that forming, s"]
    print_table([*header, "process, s", "iree-compile, s", "speed-up"], map(model_row, paths))
    print()
    sizes = (5_000, 20_000, 80_000)
    rows = (growth_row(name, sizes) for name in PATTERNS)
    print_table(["to-flow, µs per op", *[f"{steps:,} steps" for steps in sizes]], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2])))
    else:
        main(sys.argv[1:])
