"""Writes steps down as the table that `ThreadPool.run` takes."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence

import numpy as np

from passctl_cpu.codegen.stages import (
    Branch,
    Buffer,
    Copy,
    Loop,
    Stage,
    Step,
    stage_code,
    task_range,
)
from passctl_cpu.host.threads import HEADER
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import Compiler, processor, routine
from passctl_cpu.llvm.memory import advance, copy, entry_of

ABSOLUTE, ARENA, FIRST_ARRAY = range(3)
"""The bases that arguments lie at."""
_FALSE = Buffer.holding(np.zeros(1, bool))
_TASK_BYTES = 1 << 17
"""How much a task should copy to be worth handing to another thread."""


class Table:
    """`locate` gives the base that a buffer lies at, and its offset from there."""

    def __init__(
        self,
        steps: Sequence[Step],
        locate: Callable[[Buffer], tuple[int, int]],
        compiler: Compiler,
    ) -> None:
        self._locate, self._address = locate, compiler.address
        self._words = [0] * HEADER
        self._constants: list[Buffer] = []
        """Kept alive, as the table points into them."""
        self._most_arguments = 1
        self.shares = False
        self._add(steps)
        self._words[:3] = len(self._words), self._most_arguments, self.shares
        self.data = struct.pack(f"{len(self._words)}q", *self._words)
        del self._words, self._locate, self._address

    def _add(self, steps: Sequence[Step]) -> None:
        words = self._words
        for step in steps:
            if isinstance(step, Loop):
                start = len(words)
                self._add(step.test)
                leave = self._jump_unless(step.condition)
                self._add(step.body)
                words[self._jump_unless(_FALSE)] = start
                words[leave] = len(words)
            elif isinstance(step, Branch):
                skip = self._jump_unless(step.condition)
                self._add(step.then)
                leave = self._jump_unless(_FALSE)
                words[skip] = len(words)
                self._add(step.otherwise)
                words[leave] = len(words)
            else:
                self._add_stage(_copying(step) if isinstance(step, Copy) else step)

    def _add_stage(self, stage: Stage) -> None:
        places = [
            *map(self._locate, stage.buffers),
            *[(ABSOLUTE, self._address(x)) for x in stage.callees],
        ]
        self._words += [self._address(stage.function), stage.tasks, stage.shares, len(places)]
        self._words += [word for place in places for word in place]
        self._constants += [buffer for buffer in stage.buffers if buffer.constant is not None]
        self._most_arguments = max(self._most_arguments, len(places))
        self.shares |= stage.shares

    def _jump_unless(self, condition: Buffer) -> int:
        """Gives the number of the word that is to hold the target."""
        start = len(self._words)
        self._words += [0, 0, 0, 1, *self._locate(condition)]
        self._constants.append(condition)
        return start + 1


def _copying(step: Copy) -> Stage:
    length = Buffer.holding(np.array([step.target.bytes], np.int64))
    tasks = max(1, min(step.target.bytes // _TASK_BYTES, 2 * processor().threads))
    return Stage(routine(_write_copy), tasks, [*step.buffers, length])


def _write_copy() -> Code:
    code = stage_code()
    source, target, length = [entry_of(code.parameters[0], n, "ptr") for n in range(3)]
    start, stop = task_range(code, entry_of(length, 0))
    copy(advance(source, start, "i8"), advance(target, start, "i8"), stop - start)
    return code
