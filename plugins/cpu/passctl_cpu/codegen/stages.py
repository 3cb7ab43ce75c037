"""What the code generator makes: stages that work on buffers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from passctl import Array, Type, dtype_of, reserve
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import routine
from passctl_cpu.llvm.memory import entry_of


class Unsupported(Exception):
    """Something has no native form, so its dispatch runs in the evaluator."""


@dataclass(eq=False, slots=True)
class Buffer:
    """Memory for elements in row-major order. Unless it is `constant`, the host finds a place."""

    bytes: int
    constant: Array | None = None

    @staticmethod
    def of(type: Type) -> Buffer:
        itemsize = dtype_of(type).itemsize
        reserve(type.shape, itemsize)
        return Buffer(type.size * itemsize)

    @staticmethod
    def holding(array: Array) -> Buffer:
        reserve(array.shape, array.itemsize)
        return Buffer(array.nbytes, array if array.flags.c_contiguous else array.copy())


@dataclass(eq=False, slots=True)
class Stage:
    """A function `(addresses of the buffers, task, tasks)`, to be called for each task.

    Without a function it is a jump, by `tasks` stages, unless its first buffer holds `true`.
    """

    function: Code | int | None
    """Code to compile, or the address of a routine."""
    tasks: int
    buffers: list[Buffer]
    in_place: dict[Buffer, list[Buffer]] = field(default_factory=dict)
    """For a buffer that is written, those that are read and may be the same memory."""
    shares: bool = False
    """Whether the tasks are worth handing to other threads."""

    def on(self, bind: Callable[[Buffer], Buffer]) -> Stage:
        """The same stage on other buffers."""
        buffers = list(map(bind, self.buffers))
        # A buffer that now has two names may be read elsewhere by the other.
        in_place = {
            bind(new): [old for old in map(bind, olds) if buffers.count(old) == 1]
            for new, olds in self.in_place.items()
        }
        return replace(self, buffers=buffers, in_place=in_place)


def copy_stage(source: Buffer, target: Buffer) -> Stage:
    """It costs nothing where the host makes the two buffers one."""
    length = Buffer.holding(np.array([target.bytes], np.int64))
    return Stage(routine(_write_copy), 1, [source, target, length], {target: [source]})


def _write_copy() -> Code:
    code = Code(1, "ptr", "i64", "i64")
    source, target, length = [entry_of(code.parameters[0], n, "ptr") for n in range(3)]
    with code.when(~source.equals(target)):
        text = code.call_text("memcpy", "ptr", target, source, entry_of(length, 0))
        code.effect(text, "ptr", False)
    return code
