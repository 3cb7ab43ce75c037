"""A function that is compiled for one set of shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from operator import add
from typing import Any

import numpy as np

from passctl import Array, Evaluator, Module, Op, Remark, current_trace, find_function
from passctl_cpu.host.arena import ALIGNMENT
from passctl_cpu.host.partition import Partition
from passctl_cpu.host.signals import WATCH
from passctl_cpu.llvm.jit import Compiler
from passctl_cpu.lowering import lower
from passctl_cpu.ops import Launch


@dataclass
class Statistics:
    """What a module was compiled to. An op in a loop counts once."""

    dispatches: int = 0
    """All of them, native or not."""
    kernels: int = 0
    """The distinct native ones."""
    stages: int = 0
    """The loop nests, matrix products and copies that native code runs."""
    evaluated: int = 0
    """The dispatches and other ops that run in the evaluator."""
    reasons: tuple[str, ...] = ()
    """Why they do, each reason once."""
    arena_bytes: int = 0
    """The memory for temporaries, which each concurrent caller needs."""

    def __add__(self, other: Statistics) -> Statistics:
        total = Statistics(*map(add, astuple(self), astuple(other)))
        return replace(total, reasons=tuple(dict.fromkeys(total.reasons)))


class Program:
    """Takes over a module, and compiles it. Any number of threads may call it at once."""

    def __init__(self, module: Module, entry: str) -> None:
        compiler = Compiler()
        partition = Partition(module, lower(module), compiler)
        self._function, self._batches = find_function(module, entry), partition.batches
        compiler.add([code for batch in self._batches for code in batch.functions])
        for batch in self._batches:
            batch.link(compiler)
        self._libraries = compiler.libraries
        if (remarks := current_trace().remarks) is not None:
            for op, reason in partition.evaluated.items():
                remarks.append(Remark(op.position, f"'{op.name}' runs in the evaluator: {reason}"))
        self.statistics = Statistics(
            partition.dispatches,
            partition.kernels,
            sum([batch.stages for batch in self._batches]),
            len(partition.evaluated),
            tuple(dict.fromkeys(partition.evaluated.values())),
            max([batch.arena_bytes for batch in self._batches], default=0),
        )
        self._shortcut = _only_launch(self._function)
        self._arenas: list[tuple[Array, int]] = []
        self._evaluators: list[Evaluator] = []

    @property
    def llvm_ir(self) -> str:
        return "\n".join([library.source for library in self._libraries])

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        if self._shortcut is None:
            return self._evaluate(arguments)
        taken, returned = self._shortcut
        arrays = [*arguments, *self._launch(0, [arguments[n] for n in taken])]
        return [arrays[n] for n in returned]

    def _evaluate(self, arguments: Sequence[Any]) -> list[Any]:
        try:
            evaluator = self._evaluators.pop()
        except IndexError:
            evaluator = Evaluator()
        evaluator.state = {Launch: self._launch}
        results = evaluator.call(self._function, *arguments)
        evaluator.state = {}
        self._evaluators.append(evaluator)
        return results

    def _launch(self, batch: int, arrays: Sequence[Array]) -> list[Array]:
        """Nothing stays in an arena between launches, so they may come in any order, or at once."""
        try:
            arena = self._arenas.pop()
        except IndexError:
            memory = np.empty(WATCH.bytes + self.statistics.arena_bytes + ALIGNMENT, np.uint8)
            arena = memory, memory.ctypes.data + -memory.ctypes.data % ALIGNMENT
        results = self._batches[batch](arrays, arena[1])
        self._arenas.append(arena)
        return results


def _only_launch(function: Op) -> tuple[list[int], list[int]] | None:
    """If a function is the first batch and no more: which arrays go in, and which come out."""
    body = function.regions[0]
    match list(body.blocks[0]) if body.blocks else []:
        case [Launch(batch=0) as launch, end] if not end.successors:
            numbers = {x: n for n, x in enumerate((*body.arguments, *launch.results))}
            taken, returned = [[numbers[x] for x in op.operands] for op in (launch, end)]
            return taken, returned
    return None
