"""Lets the evaluator, which runs the loops and branches of a program, start native code."""

from passctl import Array, Evaluator, reference
from passctl_cpu.ops import Launch


@reference
def launch(op: Launch, run: Evaluator, *arrays: Array) -> list[Array]:
    if Launch not in run.state:
        raise op.error("runs only in the compiled module that it was made for")
    results: list[Array] = run.state[Launch](op.batch, arrays)
    return results
