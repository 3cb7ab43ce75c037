"""What the code generator makes: steps that work on buffers.

The step that first names a buffer gives it its contents, and so does each `Copy` to it. Nothing
else is ever lost, so the host is free to decide which buffers are one piece of memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from passctl import Array, Op, Type, dtype_of, reserve
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.registers import Operand, Reg


class Unsupported(Exception):
    """Something has no native form, so it runs in the evaluator."""

    op: Op | None = None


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


Bind = Callable[[Buffer], Buffer]


def stage_code(lanes: int = 1) -> Code:
    """The start of a function that a `Stage` can call."""
    return Code(lanes, "ptr", "i64", "i64")


def task_range(code: Code, count: Operand) -> list[Reg]:
    """The start and the end of this task's share of `count` pieces."""
    _, task, tasks = code.parameters
    return [code.binary("udiv", n * count, tasks) for n in (task, task + 1)]


@dataclass(eq=False, slots=True)
class Stage:
    """A function `(addresses of the buffers, task, tasks)`, to be called for each task."""

    function: Code
    tasks: int
    buffers: list[Buffer]
    in_place: dict[Buffer, list[Buffer]] = field(default_factory=dict)
    """For a buffer that is written, those that are read and may be the same memory."""
    is_brief: bool = False
    """Whether all tasks together are too little work to hand to other threads."""
    callees: Sequence[Code] = ()
    """The functions whose addresses follow those of the buffers."""

    @property
    def shares(self) -> bool:
        return self.tasks > 1 and not self.is_brief

    def on(self, bind: Bind) -> Stage:
        """The same step on other buffers."""
        buffers = list(map(bind, self.buffers))
        # A buffer that now has two names may be read elsewhere by the other.
        in_place = {
            bind(new): [old for old in map(bind, olds) if buffers.count(old) == 1]
            for new, olds in self.in_place.items()
        }
        return Stage(self.function, self.tasks, buffers, in_place, self.is_brief, self.callees)


class Copy(NamedTuple):
    """It costs nothing where the host makes the two buffers one."""

    source: Buffer
    target: Buffer

    @property
    def buffers(self) -> list[Buffer]:
        return [self.source, self.target]

    def on(self, bind: Bind) -> Copy:
        return Copy(bind(self.source), bind(self.target))


class Loop(NamedTuple):
    """Runs `test`, and then `body` and `test` in turn for as long as `condition` holds."""

    test: list[Step]
    condition: Buffer
    body: list[Step]

    def on(self, bind: Bind) -> Loop:
        return Loop(rebound(self.test, bind), bind(self.condition), rebound(self.body, bind))


class Branch(NamedTuple):
    condition: Buffer
    then: list[Step]
    otherwise: list[Step]

    def on(self, bind: Bind) -> Branch:
        return Branch(bind(self.condition), rebound(self.then, bind), rebound(self.otherwise, bind))


Step = Stage | Copy | Loop | Branch


def rebound(steps: Sequence[Step], bind: Bind) -> list[Step]:
    """The same steps on other buffers, without the copies of a buffer to itself."""
    found = [step.on(bind) for step in steps]
    return [step for step in found if not (isinstance(step, Copy) and step.source is step.target)]


def nested(steps: Sequence[Step]) -> Iterator[Step]:
    """The steps and all inside them. A loop or a branch comes after those that it holds."""
    for step in steps:
        if isinstance(step, Loop):
            yield from nested([*step.test, *step.body])
        elif isinstance(step, Branch):
            yield from nested([*step.then, *step.otherwise])
        yield step


def functions_of(steps: Sequence[Step]) -> list[Code]:
    stages = [step for step in nested(steps) if isinstance(step, Stage)]
    return [code for stage in stages for code in (stage.function, *stage.callees)]


def buffers_of(steps: Sequence[Step]) -> dict[Buffer, None]:
    """All that the steps name, as an ordered set."""
    return {
        buffer: None
        for step in nested(steps)
        for buffer in (step.buffers if isinstance(step, Stage | Copy) else [step.condition])
    }
