"""The ops that `optimize` leaves in each model, beside IREE's canonicalizer, and the time taken.

Constants, terminators and functions are not counted; the bodies of reductions are.
"""

import subprocess
import sys
from pathlib import Path

from harness import SCRIPTS, print_table, timed

import passctl

PEER = "--pass-pipeline=builtin.module(inline,func.func(iree-stablehlo-canonicalize,cse))"


def work(module):
    return sum(bool(op.types) and op.literal is None for op in module.walk())


def measure(path):
    module = passctl.load(path)
    before = work(module)
    seconds, _ = timed(passctl.Pipeline.parse("optimize").run, module)
    command = [SCRIPTS / "iree-opt", PEER, path]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    ours, peer = work(module), work(passctl.parse(output))
    return path.name, before, ours, peer, f"{1 - ours / peer:.1%}", f"{1e3 * seconds:.0f} ms"


if __name__ == "__main__":
    rows = [measure(Path(name)) for name in sys.argv[1:]]
    print_table(["model", "ops", "passctl", "IREE", "fewer", "optimize"], rows)
