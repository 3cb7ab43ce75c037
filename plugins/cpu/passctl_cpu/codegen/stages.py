"""What the code generator makes: stages that work on buffers."""

from __future__ import annotations

from dataclasses import dataclass, field

from passctl import Array, Type, dtype_of
from passctl_cpu.llvm.code import Code


class Unsupported(Exception):
    """Something has no native form, so its dispatch runs in the evaluator."""


@dataclass(eq=False, slots=True)
class Buffer:
    """Memory for elements in row-major order. Unless it is `constant`, the host finds a place."""

    bytes: int
    constant: Array | None = None

    @staticmethod
    def of(type: Type) -> Buffer:
        return Buffer(type.size * dtype_of(type).itemsize)

    @staticmethod
    def holding(array: Array) -> Buffer:
        return Buffer(array.nbytes, array if array.flags.c_contiguous else array.copy())


@dataclass(eq=False, slots=True)
class Stage:
    """A function `(addresses of the buffers, task, tasks)`. Its tasks may run at the same time."""

    function: Code | int
    """Code to compile, or the address of a routine."""
    tasks: int
    buffers: list[Buffer]
    in_place: dict[Buffer, list[Buffer]] = field(default_factory=dict)
    """For a buffer that is written, those that are read and may be the same memory."""
    shares: bool = True
    """Whether the tasks are long enough to hand to other threads."""
