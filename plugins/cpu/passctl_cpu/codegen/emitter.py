"""Writes the code for one element of a tensor, and for all that it needs.

No tensor between a stage's inputs and outputs exists in memory: asking for one of its elements
asks its operands for theirs. That is all there is to fusion.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from passctl import Block, Op, RuleTable, Type, Value, dtype_of, is_tensor
from passctl_cpu.codegen.access import read, read_ahead, write
from passctl_cpu.codegen.indices import Atom, Index, Position, Symbol, flatten
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.rows import Rows
from passctl_cpu.codegen.stages import Buffer, Unsupported, stage_code
from passctl_cpu.codegen.work import is_slow
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.memory import entry_of
from passctl_cpu.llvm.registers import Reg

if TYPE_CHECKING:
    from passctl_cpu.codegen.schedule import Schedule

Scalar = Reg | Index

_UNCACHED_BYTES = 1 << 20
"""From which a buffer is taken to come from main memory."""

native = RuleTable("native")
"""`(op, emitter, position)`: gives the element at that position of the op's result, or a list
with that of each result. A scalar is at the position `()`."""


Element = Callable[["Emitter", Position], Reg]
"""Writes the code for the element of some tensor at a position."""


class Emitter:
    """The code of one stage. It is there to compute its `goals`, so it never has them stored.

    Its vectors are `width` registers long.
    """

    def __init__(self, schedule: Schedule, goals: Collection[Value] = (), width: int = 1) -> None:
        self.schedule = schedule
        self.goals = goals
        self.code = stage_code(max(processor().lanes, 8) * width)
        self.pointers: dict[Buffer, Reg] = {}
        self.reads: dict[Buffer, set[tuple[Index, int]]] = {}
        """The offsets at which each buffer is read, with the bytes in an element."""
        self.scalars: dict[Value, Scalar] = {}
        """The scalars of the blocks that are being run."""
        self.counters: dict[Op, Sequence[Index]] = {}
        """Where the loops of each structured op stand."""
        self.copies: Counter[Op] = Counter()
        """How often the code for an op has been written."""
        self.sums_columns = False
        """Whether each lane runs down a long column of its own."""
        self.streams: dict[Atom, int] = {}
        """The counters along which a product reads memory, and how many rounds ahead to ask."""
        self.constants: dict[tuple[Reg, Type], float] = {}
        """The number that a register is known to hold, when its bits are read as a type."""
        self._rows = Rows()
        self._elements: dict[tuple[Value, Position], Reg] = {}
        self._symbols: dict[Reg, Index] = {}

    def pointer(self, buffer: Buffer) -> Reg:
        if buffer not in self.pointers:
            self.pointers[buffer] = entry_of(self.code.parameters[0], len(self.pointers), "ptr")
        return self.pointers[buffer]

    def element(self, value: Value, position: Position = ()) -> Reg:
        found = self._find(value, position)
        return found.emit(self.code, "i64") if isinstance(found, Index) else found

    def index(self, value: Value | int) -> Index:
        """An `index` scalar as a formula."""
        found = Index(value) if isinstance(value, int) else self._find(value, ())
        return found if isinstance(found, Index) else self.symbol(found)

    def symbol(self, reg: Reg, *bounds: int) -> Index:
        """A register as a formula, perhaps with the least and the most that it can hold."""
        if reg not in self._symbols:
            self._symbols[reg] = Index.of(Symbol(reg, *bounds))
        return self._symbols[reg]

    def formula(self, value: Value) -> Index | None:
        """The formula of a scalar, if it has one already."""
        found = None if is_tensor(value.type) else self._find(value, ())
        return found if isinstance(found, Index) else None

    def _find(self, value: Value, position: Position) -> Scalar:
        if value in self.scalars:
            return self.scalars[value]
        known = self._elements.get((value, position))
        if known is not None and known.scope.open:
            return known
        if not value.type.size:
            return self.code.constant(0, register_type(value.type.element))
        op, schedule = value.owner, self.schedule
        if (
            op is None
            or value in schedule.stored
            or schedule.store_if_wasteful(value, self, position)
        ):
            return self.load(schedule.stored[value], value.type, position)
        if value in schedule.derived:
            self._elements[value, position] = known = schedule.derived[value](self, position)
            return known
        if (kept := self._rows.recall(value, position)) is not None:
            return kept
        self.copies[op] += 1
        found = dict(zip(op.results, self.compute(op, position), strict=True))
        self._elements |= {(x, position): reg for x, reg in found.items() if isinstance(reg, Reg)}
        if self.goals and isinstance(result := found[value], Reg) and is_slow(op):
            self._rows.note(value, position, result)
        return found[value]

    def load(self, buffer: Buffer, type: Type, position: Position) -> Reg:
        offset = flatten(position, type.shape)
        self.reads.setdefault(buffer, set()).add((offset, dtype_of(type).itemsize))
        if buffer.bytes >= _UNCACHED_BYTES:
            distance = sum([k * self.streams.get(atom, 0) for atom, k in offset.terms.items()])
            if distance:
                read_ahead(self.pointer(buffer), type, offset, distance)
        return read(self.pointer(buffer), type, offset)

    def store(self, x: Reg, buffer: Buffer, type: Type, offset: Index, mask: Reg | None) -> None:
        whole = type.with_shape([buffer.bytes // dtype_of(type).itemsize])
        write(x, self.pointer(buffer), whole, offset, mask)

    def compute(self, op: Op, position: Position = ()) -> Sequence[Scalar]:
        rule = native.rule_for(op)
        try:
            if rule is None:
                raise Unsupported(f"'{op.name}' has no native form inside a loop nest")
            found: Scalar | Sequence[Scalar] = rule.function(op, self, position)
        except Unsupported as reason:
            reason.op = reason.op or op
            raise
        return [found] if isinstance(found, Reg | Index) else found

    def body(self, block: Block, arguments: Sequence[Scalar | None] = ()) -> list[Reg]:
        """What a block of scalar ops yields. An argument that is not used may be `None`."""
        self.scalars |= {a: x for a, x in zip(block.arguments, arguments, strict=True) if x}
        for op in block:
            if op.next is not None:
                if any(map(is_tensor, op.types)):
                    raise Unsupported(f"'{op.name}' works on tensors inside a loop nest")
                self.scalars.update(zip(op.results, self.compute(op), strict=True))
        return [self.element(value) for value in block.terminator.operands]
