"""Ops that give or read no elements, so that the other rules need not mind them."""

from __future__ import annotations

from passctl import Converter, Op, Value, is_tensor
from passctl_linalg import constant, empty, filled, result_sizes, to_linalg
from passctl_mhlo.ops.indexing import DynamicGather, Gather, TorchIndexSelect
from passctl_mhlo.ops.movement import DynamicReshape


@to_linalg(benefit=1)
def lower_to_nothing(op: Op, b: Converter) -> list[Value] | None:
    if op.types and all(is_tensor(type) and not type.size for type in op.types) and op.is_pure():
        return [empty(b, type.shape, type.element) for type in op.types]
    return None


def _reads_nothing(op: Op) -> bool:
    return 0 in (op.slice_sizes if isinstance(op, Gather) else op.operand_types[0].shape)


@to_linalg(benefit=1, when=_reads_nothing)
def lower_from_nothing(
    op: Gather | DynamicGather | TorchIndexSelect | DynamicReshape, b: Converter
) -> Value:
    """A gather that collapses the empty axis still has elements, which XLA makes zeros."""
    return filled(b, result_sizes(b, op), constant(b, 0, op.type.element))
