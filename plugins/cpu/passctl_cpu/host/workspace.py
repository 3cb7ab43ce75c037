"""What one call of a program needs for itself. It is kept for the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import Array, Evaluator, Op
from passctl_cpu.host.arena import ALIGNMENT
from passctl_cpu.host.batches import Batch
from passctl_cpu.ops import Launch


class Workspace:
    def __init__(self, function: Op, batches: Sequence[Batch], arena_bytes: int) -> None:
        self._function, self._batches = function, batches
        self._memory = np.empty(arena_bytes + ALIGNMENT, np.uint8)
        self._arena = self._memory.ctypes.data + -self._memory.ctypes.data % ALIGNMENT
        self._evaluator = Evaluator()
        self._shortcut = _only_launch(function)

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        if self._shortcut is None:
            self._evaluator.state = {Launch: self._launch}
            return self._evaluator.call(self._function, *arguments)
        batch, taken, returned = self._shortcut
        arrays = [*arguments, *self._launch(batch, [arguments[n] for n in taken])]
        return [arrays[n] for n in returned]

    def _launch(self, batch: int, arrays: Sequence[Array]) -> list[Array]:
        return self._batches[batch](arrays, self._arena)


def _only_launch(function: Op) -> tuple[int, list[int], list[int]] | None:
    """If a function is one batch and no more: its number, and which arrays go in and come out."""
    body = function.regions[0]
    match list(body.block):
        case [Launch() as launch, end] if not end.successors:
            numbers = {x: n for n, x in enumerate((*body.arguments, *launch.results))}
            taken, returned = [[numbers[x] for x in op.operands] for op in (launch, end)]
            return launch.batch, taken, returned
    return None
