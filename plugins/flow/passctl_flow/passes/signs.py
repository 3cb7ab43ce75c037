"""The pass that spells unsigned tensors as IREE takes them."""

from __future__ import annotations

from passctl import (
    FUNCTION,
    Builder,
    Dense,
    Op,
    Pass,
    Value,
    is_tensor,
)
from passctl_std.ops import arith, tensor
from passctl_std.ops.common import retyped, signless


class LegalizeSigns(Pass, name="flow-legalize-signs"):
    """Rewrites the two uses of unsigned tensors that MLIR allows and IREE cannot compile.

    A constant becomes a signless one behind a `tensor.bitcast`. Where such a cast takes an argument
    or gives a result of one element, it becomes a `flow.tensor.bitcast`.
    """

    nestable = True

    def concerns(self, op: Op) -> bool:
        return isinstance(op, tensor.Bitcast) or any([type.is_unsigned for type in op.types])

    def run(self, module: Op) -> None:
        from passctl_flow.ops import tensors  # Most models never come here.

        for op in module.walk(arith.Constant):
            if is_tensor(op.type) and signless(op.type) is not op.type:
                op.replace_with([signless_constant(op.value, Builder.before(op))])
        for cast in module.walk(tensor.Bitcast):
            if cast.type.static and cast.type.size == 1 and _is_at_boundary(cast):
                view = tensors.Bitcast(cast.source, type=cast.type)
                cast.replace_with([Builder.before(cast).emit(view)])


def signless_constant(value: Dense, b: Builder) -> Value:
    """An `arith.constant`, behind a cast if its integers have a sign."""
    plain = b.emit(arith.Constant(retyped(value, signless(value.type))))
    return plain if plain.type is value.type else b.emit(tensor.Bitcast(plain, type=value.type))


def _is_at_boundary(cast: tensor.Bitcast) -> bool:
    block = cast.source.block
    holder = block.parent if block is not None and cast.source.owner is None else None
    if _is_function(holder):
        return True
    return any([user.next is None and _is_function(user.parent) for user in cast.users])


def _is_function(op: Op | None) -> bool:
    return op is not None and op.has_trait(FUNCTION)
