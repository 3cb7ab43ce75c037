"""The pass that lowers HLO to linalg on tensors."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    FUNCTION,
    Builder,
    Conversion,
    Dense,
    Error,
    Module,
    Op,
    RuleTable,
    TensorType,
    Type,
    UnrealizedCast,
    function_type,
    tensor,
)
from passctl_linalg import ConvertToLinalg, signless
from passctl_mhlo.ops.bounds import bounds_of
from passctl_mhlo.ops.collectives import Collective, ProcessId
from passctl_mhlo.ops.common import hlo
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_mhlo.passes.shardings import drop_shardings, lower_manual_computations
from passctl_std.ops.tensor import Bitcast


class HloToLinalg(ConvertToLinalg, name="mhlo-to-linalg-on-tensors"):
    """As `convert-to-linalg`, and leaves no sharding, token or bound for tools that lack HLO.

    `check` ops and `@check.*` calls stay.
    """

    def run(self, module: Module) -> None:
        ops = module.walk_built()
        lower_manual_computations(ops, strict=not self.partial)
        if not self.partial and (left := _on_the_only_device(module, ops)):
            from passctl_mhlo.passes.manual import lower_on_one_device

            lower_on_one_device(left)
        if any([isinstance(op, CustomCall) and op.called_computations for op in ops]):
            _decompose_calls(module)
        drop_shardings(module)
        super().run(module)
        if not self.partial and _has_hlo_types(module):
            _drop_hlo_types(module)


def _on_the_only_device(module: Module, ops: Sequence[Op]) -> list[Op]:
    """The collectives and ids that are left, if the module says that it is for one device."""
    counts = [module.attributes.get(f"mhlo.num_{kind}") for kind in ("replicas", "partitions")]
    if not all([isinstance(count, Dense) and count.splat == 1 for count in counts]):
        return []
    left: list[Op] = [op for op in ops if isinstance(op, Collective | ProcessId) and op.block]
    return [] if left and any([op.spelling == "interpreter" for op in ops]) else left


def _decompose_calls(module: Module) -> None:
    """A call may take in the body of a function that it names, and needs that still in HLO."""
    from passctl_mhlo.prepare.calls import decompose_call

    for op in module.walk(CustomCall):
        try:
            decompose_call(op)
        except Error as error:
            raise op.blamed(error) from None


def _without_hlo(type: Type) -> Type:
    """A type that tools without HLO can read, with its sign."""
    if bounds_of(type) is not None:
        return tensor(type.shape, type.element)
    return hlo.builtin_type(type)


def _has_hlo_types(module: Module) -> bool:
    types: set[Type] = set()
    for op in module.samples():
        types.update(op.types)
        if op.has_trait(FUNCTION):
            types.update(*function_type(op).parameters)
    return any(_without_hlo(type) is not type for type in types)


class _Everywhere(Conversion):
    def follows_types(self, op: Op) -> bool:
        return True


def _drop_hlo_types(module: Module) -> None:
    """Takes tokens and bounds from public functions, and from the other ops that kept them."""
    _Everywhere(RuleTable("types only"), lambda op: False, _without_hlo).run(module)
    for cast in module.walk(UnrealizedCast):
        match cast.operands, cast.types:
            case [x], [type] if x.type is type:
                cast.replace_with([x])
            case [x], [TensorType() as type] if signless(x.type) is signless(type):
                cast.replace_with([Builder.before(cast).emit(Bitcast(x, type=type))])
