"""A batch: consecutive ops of a block, which run with one call into native code."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence

from passctl import Array, Type, Value, dtype_of
from passctl_cpu.codegen.schedule import Schedule
from passctl_cpu.codegen.stages import Buffer, Copy, Stage, functions_of, nested
from passctl_cpu.host.arena import plan
from passctl_cpu.host.coalescing import coalesced
from passctl_cpu.host.results import Results
from passctl_cpu.host.signals import WATCH
from passctl_cpu.host.small_loops import with_small_loops_fused
from passctl_cpu.host.tables import ABSOLUTE, ARENA, FIRST_ARRAY, Table
from passctl_cpu.host.threads import thread_pool
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import Compiler


def _address(array: Array) -> int:
    """`array.ctypes.data`, several times as fast. NumPy's ABI has it right after the header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


class Batch:
    """Once it is linked, takes the arrays of a schedule's inputs and gives those of its outputs."""

    def __init__(
        self, schedule: Schedule, inputs: Sequence[Value], outputs: Sequence[Value]
    ) -> None:
        steps = schedule.steps
        types = dict(zip(schedule.inputs, [x.type for x in inputs], strict=True))
        self._numbers = {buffer: number for number, buffer in enumerate(types)}
        self._made: list[Results] = []
        self._results: list[tuple[int, Type | None]] = []
        """Which array each output is, and as what type, if it is a view of that."""
        for value, buffer in zip(outputs, schedule.outputs, strict=True):
            if buffer.constant is not None:
                steps = [*steps, Copy(buffer, buffer := Buffer(buffer.bytes))]
            if buffer not in types:
                types[buffer], self._numbers[buffer] = value.type, len(types)
                self._made.append(Results(value.type))
            is_same = types[buffer] is value.type
            self._results.append((self._numbers[buffer], None if is_same else value.type))

        given = set(schedule.inputs)
        steps = coalesced(steps, given, types.keys() - given)
        self.stages = sum([isinstance(step, Stage | Copy) for step in nested(steps)])
        self._steps = with_small_loops_fused(steps, given)
        self._offsets, self.arena_bytes = plan(self._steps, {WATCH, *types})
        self._bases = struct.Struct(f"{FIRST_ARRAY + len(types)}P")
        self._pool = thread_pool()

    @property
    def functions(self) -> list[Code]:
        return functions_of(self._steps)

    def link(self, compiler: Compiler) -> None:
        self._table = Table(self._steps, self._locate, compiler)
        del self._steps, self._offsets, self._numbers

    def _locate(self, buffer: Buffer) -> tuple[int, int]:
        if buffer.constant is not None:
            return ABSOLUTE, _address(buffer.constant)
        if buffer in self._numbers:
            return FIRST_ARRAY + self._numbers[buffer], 0
        return ARENA, 0 if buffer is WATCH else WATCH.bytes + self._offsets[buffer]

    def __call__(self, inputs: Sequence[Array], arena: int) -> list[Array]:
        if self._table.shares:
            self._pool.wake()
        arrays = [x if x.flags.c_contiguous and x.flags.aligned else x.copy() for x in inputs]
        arrays += [results.new() for results in self._made]
        self._pool.run(self._table.data, self._bases.pack(0, arena, *map(_address, arrays)))
        return [
            arrays[n] if type is None else arrays[n].view(dtype_of(type)).reshape(type.shape)
            for n, type in self._results
        ]
