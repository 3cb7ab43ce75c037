"""What the benchmarks share: clocks, fresh processes, the peers, and tables."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from statistics import median
from time import perf_counter

SCRIPTS = Path(sysconfig.get_path("scripts"))


def timed(action, *arguments):
    """Seconds, and the result."""
    start = perf_counter()
    result = action(*arguments)
    return perf_counter() - start, result


def best_of(rounds, action, *arguments):
    return min(timed(action, *arguments)[0] for _ in range(rounds))


def whole_process(tool, *arguments, rounds=3):
    """Median seconds and peak megabytes of an installed command."""
    samples = []
    for _ in range(rounds):
        start = perf_counter()
        process = subprocess.Popen([SCRIPTS / tool, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{tool} failed on {arguments}")
        samples.append((perf_counter() - start, usage.ru_maxrss / 1024))
    return [median(column) for column in zip(*samples, strict=True)]


def in_fresh_process(script, *arguments):
    """What a script prints last, as JSON. A new process has no cache that has seen the input."""
    done = subprocess.run([sys.executable, script, *arguments], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def mlir_parser():
    """A function from text to a module of jaxlib's C++ MLIR, with the HLO passes registered."""
    from jax._src.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir
    from jaxlib.mlir.dialects import mhlo, stablehlo

    stablehlo.register_stablehlo_passes()
    mhlo.register_mhlo_passes()
    context = make_ir_context()
    context.load_all_available_dialects()
    return lambda text: ir.Module.parse(text, context)


def run_mlir_passes(module, passes):
    from jaxlib.mlir.passmanager import PassManager

    PassManager.parse(f"builtin.module({passes})", module.context).run(module.operation)


def compile_with_xla(text):
    """A function of arrays that `jax.device_put` has placed."""
    import jax
    import numpy as np
    from jaxlib import xla_client

    devices = xla_client.DeviceList(tuple(jax.devices("cpu")[:1]))
    executable = devices[0].client.compile_and_load(text, devices, xla_client.CompileOptions())
    return lambda *arrays: [np.asarray(result) for result in executable.execute(arrays)]


def print_table(header, rows):
    """A Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
