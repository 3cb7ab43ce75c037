"""From ops to steps: decides which tensors exist in memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from passctl import TERMINATOR, Op, RuleTable, Type, Value, is_tensor, to_array
from passctl_cpu.codegen.emitter import Element, Emitter, native
from passctl_cpu.codegen.indices import Position, is_intricate
from passctl_cpu.codegen.nests import Target, nest, task_count
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.stages import Buffer, Copy, Stage, Step, Unsupported, rebound
from passctl_cpu.codegen.views import NESTS, is_uniform, origin, same_bytes
from passctl_cpu.codegen.work import is_wasteful
from passctl_linalg.ops import Generic
from passctl_std.ops import scf, tensor

_MAX_DEPTH = 100
"""How many ops deep an element may be computed on demand."""
_MAX_COPIES = 8
"""How often one stage may hold the code of one op."""
_MAX_STAGES = 2
"""How many stages may compute a value that several ops use."""
_MAX_OVERLAYS = 3
"""How many inserted slices an element may be chosen from."""
_SMALL_SPLAT = 64
"""Elements up to which a constant is kept in memory rather than written when it is needed."""

staged = RuleTable("native-stages")
"""`(op, schedule)`: adds the steps of an op that is not computed an element at a time, and puts its
results in `schedule.stored` or `schedule.derived`. It may leave the op to its `native` rule."""


def check(op: Op) -> None:
    """Raises `Unsupported` unless the op itself has a rule, and types that the rules know."""
    if not (native.rule_for(op) or staged.rule_for(op) or op.has_trait(TERMINATOR)):
        raise Unsupported(f"'{op.name}' has no native form")
    for each in (*op.operand_types, *op.types):
        check_type(each)


def check_type(type: Type) -> None:
    register_type(type.element if is_tensor(type) else type)
    if not type.static:
        raise Unsupported(f"the shape of {type} is not known before it runs")


class Schedule:
    """The steps that compute `outputs` by some ops of one block, from values in buffers.

    Most dispatches become one loop nest, after a matrix product if they have one.
    Raises `Unsupported` if it cannot.
    """

    def __init__(
        self,
        ops: Sequence[Op],
        inputs: Mapping[Value, Buffer],
        outputs: Sequence[Value],
        schedule_of: Callable[[Op], Schedule],
    ) -> None:
        self.schedule_of = schedule_of
        """Gives the schedule that a dispatch calls."""
        self.steps: list[Step] = []
        self.stored = dict(inputs)
        """The values that lie in memory once the steps so far have run."""
        self.derived: dict[Value, Element] = {}
        """The values that a few instructions read off what those steps leave."""
        self.vectorizes = not any(map(_needs_scalars, ops))
        self.inputs = list(inputs.values())
        self.written: Counter[Op] = Counter()
        """How many of the stages so far hold the code of each op."""
        self._order: dict[Value | None, int] = {op: number for number, op in enumerate(ops)}
        self._wanted = dict.fromkeys(map(self.behind_views, outputs))
        self._store_early(ops)
        self._store_wanted()
        self.outputs = list(map(self.store, outputs))

    def store(self, value: Value) -> Buffer:
        """The buffer that holds a value once the steps so far have run."""
        value = self.behind_views(value)
        if value in self.stored:
            return self.stored[value]
        if value.literal and (value.literal.splat is None or value.type.size <= _SMALL_SPLAT):
            self.stored[value] = Buffer.holding(to_array(value.literal))
        elif (overlays := self._overlays(value)) and self._is_better_in_parts(overlays):
            self._store_in_parts(overlays)
        else:
            assert value.owner is not None
            self._store_together(value.owner.results)
        return self.stored[value]

    def store_if_wasteful(self, value: Value, e: Emitter, position: Position) -> bool:
        """Gives a value its own stage rather than compute it here. Says whether it is stored."""
        op = value.owner
        if op is None or value in e.goals or op not in self._order:
            return False
        if is_intricate(position) and same_bytes(value) is None and not is_uniform(value):
            self.store(value)
        if not isinstance(op, Generic) or value in self.stored:
            return value in self.stored
        is_repeated = e.copies[op] >= _MAX_COPIES and bool(op.inputs)
        if self.written[op] >= _MAX_STAGES and len(value.users) > 1:
            is_repeated = origin(value, position, e.index) is None
        if is_repeated or (value not in self.derived and is_wasteful(op, e.code, position)):
            self.store(value)
        return value in self.stored

    def changeable(self, value: Value, needed: Sequence[Value]) -> Buffer:
        """A buffer with the value's elements, for steps that go on to write `needed` into it."""
        buffer, source = Buffer.of(value.type), self.behind_views(value)
        if source not in self.stored:
            self.write([Target.of(value, buffer)])
            return buffer
        if not (source.only_user and value.only_user):
            # They may be made from the old elements, so they are made while those are there.
            for each in needed:
                self.store(each)
        self.steps.append(Copy(self.stored[source], buffer))
        return buffer

    def write(self, targets: Sequence[Target]) -> None:
        """Adds a loop nest, after any stages that it turns out to need."""
        if targets[0].type.size:
            self.steps.append(nest(self, targets))

    def fill(self, type: Type, element: Element) -> Buffer:
        """Adds the loop nest that writes a new buffer."""
        self.write([Target(buffer := Buffer.of(type), type, element)])
        return buffer

    def add(self, e: Emitter, pieces: int, *, weight: int = 1) -> None:
        """Adds the stage that `e` has written. `weight` is what an instruction of it is worth."""
        self.steps.append(Stage(e.code, task_count(weight * e.code.cost, pieces), list(e.pointers)))

    def call(self, callee: Schedule, arguments: Sequence[Buffer]) -> list[Buffer]:
        """Adds the steps of another schedule, on buffers of their own, and gives its outputs."""
        bound = dict(zip(callee.inputs, arguments, strict=True))

        def bind(buffer: Buffer) -> Buffer:
            if buffer not in bound:
                bound[buffer] = buffer if buffer.constant is not None else Buffer(buffer.bytes)
            return bound[buffer]

        self.steps += rebound(callee.steps, bind)
        return list(map(bind, callee.outputs))

    def behind_views(self, value: Value) -> Value:
        while value not in self.stored and (source := same_bytes(value)) is not None:
            value = source
        return value

    def _store_early(self, ops: Sequence[Op]) -> None:
        """Stores what cannot be computed an element at a time, or lies too deep."""
        depths: dict[Value, int] = {}
        for op in ops:
            try:
                if rule := staged.rule_for(op):
                    rule.function(op, self)
                if not op.results or op.results[0] in self.stored:
                    continue
                used = [x for x in op.used_values() if x not in self.stored]
                depth = 1 + max([depths.get(x, 0) for x in used], default=0)
                if isinstance(op, tensor.InsertSlice) and _is_overlaid_later(op):
                    depth -= 1
                elif depth > _MAX_DEPTH or self._is_stored_anyway(self._overlays(op)):
                    self.store(op.results[0])
                depths |= dict.fromkeys(op.results, depth)
            except Unsupported as reason:
                reason.op = reason.op or op
                raise

    def _store_wanted(self) -> None:
        """Outputs of one size share a nest, and with it what they have in common."""
        groups: dict[int, list[Value]] = {}
        for value in sorted(self._wanted, key=lambda x: self._order.get(x.owner, -1)):
            if value.literal is None:
                groups.setdefault(value.type.size, []).append(value)
        for group in groups.values():
            self._store_together(group)

    def _store_together(self, values: Sequence[Value]) -> None:
        buffers = {x: Buffer.of(x.type) for x in values if x not in self.stored}
        if buffers:
            self.write([Target.of(value, buffer) for value, buffer in buffers.items()])
        self.stored |= buffers

    def _overlays(self, value: Value) -> list[tensor.InsertSlice]:
        """The chain of inserted slices that ends in `value`, as a concatenation makes."""
        chain = []
        while isinstance(value, tensor.InsertSlice) and value not in self.stored:
            chain.append(value)
            value = value.dest
        return chain[::-1]

    def _is_better_in_parts(self, chain: Sequence[tensor.InsertSlice]) -> bool:
        """An update of a stored value is, as the host may then let it happen in place."""
        return self.behind_views(chain[0].dest) in self.stored or len(chain) > _MAX_OVERLAYS

    def _is_stored_anyway(self, chain: Sequence[tensor.InsertSlice]) -> bool:
        is_needed = len(chain) > _MAX_OVERLAYS or (bool(chain) and chain[-1] in self._wanted)
        return is_needed and self._is_better_in_parts(chain)

    def _store_in_parts(self, chain: Sequence[tensor.InsertSlice]) -> None:
        below = chain[0].dest
        if isinstance(below, tensor.Empty) and below not in self.stored:
            buffer = Buffer.of(below.type)
        else:
            buffer = self.changeable(below, [x for op in chain for x in _written_by(op)])
        for op in chain:
            self.write([Target.window(op, buffer)])
        self.stored[chain[-1]] = buffer


def _written_by(op: tensor.InsertSlice) -> list[Value]:
    return [op.source, *[offset for offset in op.offsets if isinstance(offset, Value)]]


def _is_overlaid_later(op: tensor.InsertSlice) -> bool:
    user = op.only_user
    return isinstance(user, tensor.InsertSlice) and user.source is not op and user.block is op.block


def _needs_scalars(op: Op) -> bool:
    """Lanes cannot share a loop that computes one element, nor hold more than 64 bits."""
    if not isinstance(op, NESTS):
        return False
    is_wide = any([type.width > 64 for type in (*op.operand_types, *op.types)])
    return is_wide or any([isinstance(inner, scf.For | scf.While) for inner in op.walk()])
