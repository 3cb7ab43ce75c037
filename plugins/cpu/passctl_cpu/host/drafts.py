"""Collects the stages of consecutive ops of a block, on buffers that stand for its values."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from passctl import Block, Op, Value, to_array
from passctl_cpu.codegen.kernel import Kernel, is_native
from passctl_cpu.codegen.stages import Buffer, Stage, copy_stage
from passctl_cpu.codegen.views import RESHAPES
from passctl_cpu.host.loops import loop_stages
from passctl_flow.ops.flow import Dispatch
from passctl_std.ops import arith, scf, tensor


class Draft:
    """A batch in the making. `kernel_of` gives `None` for a dispatch that has no native form."""

    def __init__(
        self, kernel_of: Callable[[Dispatch], Kernel | None], constants: dict[Value, Buffer]
    ) -> None:
        self.ops: list[Op] = []
        self.stages: list[Stage] = []
        self.inputs: list[Value] = []
        self.buffers: dict[Value, Buffer] = {}
        self._kernel_of = kernel_of
        self._constants = constants

    def accepts(self, op: Op) -> bool:
        if isinstance(op, Dispatch):
            return self._kernel_of(op) is not None
        if isinstance(op, scf.While):
            inner = [*list(op.before.block)[:-1], *list(op.after.block)[:-1]]
            is_plain = op.before.returned[1:] == op.before.arguments
            is_plain &= all([type.static and type.width for type in op.types])
            return is_plain and all(
                [isinstance(x, arith.Constant) or self.accepts(x) for x in inner]
            )
        is_view = isinstance(op, (*RESHAPES, tensor.Bitcast))
        is_view |= isinstance(op, tensor.Extract) and not op.indices
        return is_view and op.operands[0].literal is None and is_native(op)

    def add(self, op: Op) -> None:
        """Adds an op that it accepts."""
        if isinstance(op, Dispatch) and (kernel := self._kernel_of(op)):
            self.add_kernel(kernel, op.arguments, op.results)
        elif isinstance(op, scf.While):
            self._add_loop(op)
        else:
            self.buffers[op] = self._buffer(op.operands[0])

    def add_kernel(self, kernel: Kernel, inputs: Sequence[Value], outputs: Sequence[Value]) -> None:
        bound = dict(zip(kernel.inputs, map(self._buffer, inputs), strict=True))

        def bind(buffer: Buffer) -> Buffer:
            if buffer not in bound:
                bound[buffer] = buffer if buffer.constant is not None else Buffer(buffer.bytes)
            return bound[buffer]

        self.buffers.update(zip(outputs, map(bind, kernel.outputs), strict=True))
        self.stages += [stage.on(bind) for stage in kernel.stages]

    def _buffer(self, value: Value) -> Buffer:
        if value.literal is not None:
            if value not in self._constants:
                self._constants[value] = Buffer.holding(to_array(value.literal))
            return self._constants[value]
        if value not in self.buffers:
            self.buffers[value] = Buffer.of(value.type)
            self.inputs.append(value)
        return self.buffers[value]

    def _add_loop(self, op: scf.While) -> None:
        homes = [Buffer.of(type) for type in op.types]
        self.stages += map(copy_stage, map(self._buffer, op.inits), homes)
        outer = {*homes, *map(self._buffer, op.captures())}
        for values in (op.before.arguments, op.after.arguments, op.results):
            self.buffers.update(zip(values, homes, strict=True))
        test, body = self._stages_of(op.before.block), self._stages_of(op.after.block)
        condition, *yielded = map(self._buffer, (op.before.returned[0], *op.after.returned))
        self.stages += loop_stages(homes, test, condition, body, yielded, outer)

    def _stages_of(self, block: Block) -> list[Stage]:
        before, self.stages = self.stages, []
        for op in block:
            if op.next is not None and not isinstance(op, arith.Constant):
                self.add(op)
        found, self.stages = self.stages, before
        return found
