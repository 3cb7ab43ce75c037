"""A batch: consecutive kernels of a block, which run with one call into native code."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Mapping, Sequence
from itertools import accumulate

from passctl import Array, Value, dtype_of
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.host.arena import plan
from passctl_cpu.host.drafts import Draft
from passctl_cpu.host.results import Results
from passctl_cpu.host.threads import HEADER, crew
from passctl_cpu.llvm.code import Code

_ABSOLUTE, _ARENA, _FIRST_ARRAY = range(3)
"""The bases that arguments lie at."""


def _address(array: Array) -> int:
    """`array.ctypes.data`, several times as fast. NumPy's ABI has it right after the header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


class Batch:
    """Takes the arrays of a draft's inputs, and gives those of `outputs`."""

    def __init__(self, draft: Draft, outputs: Sequence[Value], code: Mapping[Code, int]) -> None:
        exposed = {draft.buffers[value]: value for value in draft.inputs}
        self._made: list[Results] = []
        for value in outputs:
            if (buffer := draft.buffers[value]) not in exposed:
                exposed[buffer] = value
                self._made.append(Results(value.type))
        numbers = {buffer: number for number, buffer in enumerate(exposed)}
        self._results = [
            (numbers[draft.buffers[x]], None if exposed[draft.buffers[x]] is x else x.type)
            for x in outputs
        ]
        """Which array each output is, and as what type, if it is a view of that."""

        stages = draft.stages
        offsets, self.arena_bytes = plan(stages, numbers)

        def locate(buffer: Buffer) -> tuple[int, int]:
            if buffer.constant is not None:
                return _ABSOLUTE, buffer.constant.ctypes.data
            if buffer in numbers:
                return _FIRST_ARRAY + numbers[buffer], 0
            return _ARENA, offsets[buffer]

        starts = [*accumulate([HEADER, *[HEADER + 2 * len(stage.buffers) for stage in stages]])]
        self._shares = any([stage.shares for stage in stages])
        words = [starts[-1], max([len(s.buffers) for s in stages], default=0), self._shares, 0]
        for number, stage in enumerate(stages):
            function = code[stage.function] if isinstance(stage.function, Code) else stage.function
            words += [function, stage.tasks] if function else [0, starts[number + stage.tasks]]
            words += [stage.shares, len(stage.buffers)]
            words += [word for buffer in stage.buffers for word in locate(buffer)]
        self._table = struct.pack(f"{len(words)}q", *words)
        self._constants = [b.constant for s in stages for b in s.buffers if b.constant is not None]
        """Kept alive, as the table points into them."""
        self._bases = struct.Struct(f"{_FIRST_ARRAY + len(numbers)}P")
        self._crew = crew()

    def __call__(self, inputs: Sequence[Array], arena: int) -> list[Array]:
        if self._shares:
            self._crew.wake()
        arrays = [x if x.flags.c_contiguous and x.flags.aligned else x.copy() for x in inputs]
        arrays += [results.new() for results in self._made]
        self._crew.run(self._table, self._bases.pack(0, arena, *map(_address, arrays)))
        return [
            arrays[n] if type is None else arrays[n].view(dtype_of(type)).reshape(type.shape)
            for n, type in self._results
        ]
