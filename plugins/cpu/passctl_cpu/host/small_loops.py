"""A loop of tiny stages becomes one function, in which LLVM keeps small arrays in registers."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from passctl_cpu.codegen.stages import (
    Branch,
    Buffer,
    Copy,
    Loop,
    Stage,
    Step,
    buffers_of,
    nested,
    stage_code,
)
from passctl_cpu.host.signals import WATCH, has_raised
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.memory import Variable, allocate, copy, entry_of, load, table_of
from passctl_cpu.llvm.registers import Reg

_MAX_COST = 3000
"""Instructions in a round, beyond which the calls of its stages no longer matter."""
_CALL_COST = 30
_MAX_LOCAL_BYTES = 64
_ROUNDS_PER_POLL = 1 << 12


def with_small_loops_fused(steps: Sequence[Step], inputs: Collection[Buffer]) -> list[Step]:
    def fused(step: Step) -> Step:
        if isinstance(step, Loop):
            if sum(map(_cost, nested([step]))) <= _MAX_COST:
                return _Function(step, inputs).stage
            return Loop([*map(fused, step.test)], step.condition, [*map(fused, step.body)])
        if isinstance(step, Branch):
            return Branch(step.condition, [*map(fused, step.then)], [*map(fused, step.otherwise)])
        return step

    return list(map(fused, steps))


def is_large(function: Code) -> bool:
    """Whether it is sure to remain a function of its own."""
    return function.is_routine or function.cost > _MAX_COST


def _cost(step: Step) -> int:
    if isinstance(step, Stage):
        return _CALL_COST + (_MAX_COST if is_large(step.function) else step.function.cost)
    return step.target.bytes // 32 if isinstance(step, Copy) else 1


class _Function:
    def __init__(self, loop: Loop, inputs: Collection[Buffer]) -> None:
        self._code = code = stage_code()
        buffers = [WATCH, *buffers_of([loop])]
        given = {x: entry_of(code.parameters[0], n, "ptr") for n, x in enumerate(buffers)}
        small = [x for x in buffers[1:] if x.bytes <= _MAX_LOCAL_BYTES]
        self._pointers = given | {x: allocate(code, "i8", x.bytes) for x in small}
        self._rounds = Variable.of(code.constant(0, "i64"))
        for buffer in small:
            copy(given[buffer], self._pointers[buffer], buffer.bytes)
        self._write([loop])
        for buffer in small:
            if buffer.constant is None and buffer not in inputs:
                copy(self._pointers[buffer], given[buffer], buffer.bytes)
        self.stage = Stage(code, 1, buffers)

    def _write(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Loop):
                self._write_loop(step)
            elif isinstance(step, Branch):
                holds = self._holds(step.condition)
                for taken, arm in ((holds, step.then), (~holds, step.otherwise)):
                    with self._code.when(taken):
                        self._write(arm)
            elif isinstance(step, Copy):
                copy(self._pointers[step.source], self._pointers[step.target], step.target.bytes)
            else:
                self._write_call(step)

    def _write_loop(self, loop: Loop) -> None:
        code, rounds = self._code, self._rounds
        with code.forever() as end:
            self._write(loop.test)
            code.leave(end, ~self._holds(loop.condition))
            self._write(loop.body)
            rounds.set(rounds.get() + 1)
            with code.when(rounds.get() > _ROUNDS_PER_POLL):
                code.leave(end, has_raised(self._pointers[WATCH]))
                rounds.set(code.constant(0, "i64"))

    def _write_call(self, stage: Stage) -> None:
        code = self._code
        arguments = table_of(code, [self._pointers[buffer] for buffer in stage.buffers])
        tasks = code.constant(stage.tasks, "i64")
        with code.loop(0, tasks) as task:
            code.inline(stage.function, arguments, task, tasks)

    def _holds(self, condition: Buffer) -> Reg:
        return ~load(self._pointers[condition], "i8", now=True).equals(0)
