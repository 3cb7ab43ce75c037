"""A batch: consecutive kernels of a block, which run with one call into native code."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from passctl import Array, Op, Value, dtype_of, to_array
from passctl_cpu.codegen.kernel import Kernel
from passctl_cpu.codegen.stages import Buffer, Stage
from passctl_cpu.host.arena import plan
from passctl_cpu.host.threads import crew
from passctl_cpu.llvm.code import Code

_ABSOLUTE, _ARENA, _FIRST_ARRAY = range(3)
"""The bases that arguments lie at."""


class Draft:
    """Collects the stages of a batch, on buffers that stand for the values of the block."""

    def __init__(self, constants: dict[Value, Buffer]) -> None:
        self.ops: list[Op] = []
        self.stages: list[Stage] = []
        self.inputs: list[Value] = []
        self.buffers: dict[Value, Buffer] = {}
        self._constants = constants

    def _buffer(self, value: Value) -> Buffer:
        if value.literal is not None:
            if value not in self._constants:
                self._constants[value] = Buffer.holding(to_array(value.literal))
            return self._constants[value]
        if value not in self.buffers:
            self.buffers[value] = Buffer.of(value.type)
            self.inputs.append(value)
        return self.buffers[value]

    def add_view(self, op: Op) -> None:
        """Adds an op whose result is the memory of its first operand."""
        self.ops.append(op)
        self.buffers[op] = self._buffer(op.operands[0])

    def add_kernel(
        self, ops: Sequence[Op], kernel: Kernel, inputs: Sequence[Value], outputs: Sequence[Value]
    ) -> None:
        self.ops += ops
        bound = dict(zip(kernel.inputs, map(self._buffer, inputs), strict=True))
        for buffer in (*kernel.outputs, *[b for stage in kernel.stages for b in stage.buffers]):
            if buffer not in bound:
                bound[buffer] = buffer if buffer.constant is not None else Buffer(buffer.bytes)
        self.buffers |= {
            x: bound[buffer] for x, buffer in zip(outputs, kernel.outputs, strict=True)
        }
        for stage in kernel.stages:
            buffers = [bound[buffer] for buffer in stage.buffers]
            # One value may be passed twice, and the kernel may read it elsewhere by its other name.
            in_place = {
                bound[new]: [bound[old] for old in olds if buffers.count(bound[old]) == 1]
                for new, olds in stage.in_place.items()
            }
            self.stages.append(replace(stage, buffers=buffers, in_place=in_place))


class Batch:
    """Takes the arrays of a draft's inputs, and gives those of `outputs`."""

    def __init__(self, draft: Draft, outputs: Sequence[Value], code: Mapping[Code, int]) -> None:
        exposed = {draft.buffers[value]: value for value in draft.inputs}
        self._made: list[tuple[tuple[int, ...], np.dtype[np.generic]]] = []
        for value in outputs:
            if (buffer := draft.buffers[value]) not in exposed:
                exposed[buffer] = value
                self._made.append((value.type.shape, dtype_of(value.type)))
        numbers = {buffer: number for number, buffer in enumerate(exposed)}
        offsets, self.arena_bytes = plan(draft.stages, numbers)

        def locate(buffer: Buffer) -> tuple[int, int]:
            if buffer.constant is not None:
                return _ABSOLUTE, buffer.constant.ctypes.data
            if buffer in numbers:
                return _FIRST_ARRAY + numbers[buffer], 0
            return _ARENA, offsets[buffer]

        stages = draft.stages
        self._shares = any([stage.shares and stage.tasks > 1 for stage in stages])
        words = [len(stages), max([len(s.buffers) for s in stages], default=0), self._shares]
        for stage in stages:
            function = stage.function if isinstance(stage.function, int) else code[stage.function]
            words += [function, stage.tasks, stage.shares and stage.tasks > 1, len(stage.buffers)]
            words += [word for buffer in stage.buffers for word in locate(buffer)]
        self._table = struct.pack(f"{len(words)}q", *words)
        self._bases = struct.Struct(f"{_FIRST_ARRAY + len(numbers)}P")
        self._constants = [b.constant for s in stages for b in s.buffers if b.constant is not None]
        """Kept, as the table points into them."""
        self._results = [
            (numbers[draft.buffers[x]], None if exposed[draft.buffers[x]] is x else x.type)
            for x in outputs
        ]
        """Which array each output is, and as what type, if it is a view of it."""
        self._crew = crew()

    def __call__(self, inputs: Sequence[Array], arena: int) -> list[Array]:
        if self._shares:
            self._crew.wake()
        arrays = [x if x.flags.c_contiguous and x.flags.aligned else x.copy() for x in inputs]
        arrays += [np.empty(shape, dtype) for shape, dtype in self._made]
        self._crew.run(self._table, self._bases.pack(0, arena, *[x.ctypes.data for x in arrays]))
        return [
            arrays[n] if type is None else arrays[n].view(dtype_of(type)).reshape(type.shape)
            for n, type in self._results
        ]
