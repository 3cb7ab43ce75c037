"""Keeps IREE from misplacing the dynamic tensors that control flow passes on.

IREE packs the tensors that a block computes into one buffer, and passes each one's offset along
with it. If a size in front of it could overflow, its range analysis overlooks that offset, and
takes the 0 that comes in on another edge for the only one. Behind a barrier, the offset is 0.
"""

from __future__ import annotations

from functools import cache

from passctl import (
    Block,
    Builder,
    ControlFlowInterface,
    Op,
    TensorType,
    Value,
    dense,
    index,
)
from passctl_flow.ops.flow import open_axes
from passctl_flow.ops.tensors import TieShape
from passctl_flow.ops.util import OptimizationBarrier
from passctl_std.ops import arith, tensor


def guard_control_flow(module: Op) -> None:
    is_crowded = cache(_computes_several)
    for op in module.walk(ControlFlowInterface):
        ends = [block.terminator for region in op.regions for block in region.blocks]
        for sender in (op, *ends):
            b = Builder.before(sender)
            guards = {
                x: b.emit(OptimizationBarrier(x))
                for x in dict.fromkeys(sender.operands)
                if _is_packed(x) and is_crowded(x.block)
            }
            if guards:
                sender.set_operands([guards.get(x, x) for x in sender.operands])
    for barrier in module.walk(OptimizationBarrier):
        for x, result in zip(barrier.operands, barrier.results, strict=True):
            if _is_dynamic(x) and not isinstance(result.only_user, TieShape):
                _tie_shape(result, x, Builder.after(barrier))


def _is_dynamic(value: Value) -> bool:
    return isinstance(value.type, TensorType) and not value.type.static


def _is_packed(value: Value) -> bool:
    source = value.source if isinstance(value, TieShape) else value
    is_computed = source.owner and not isinstance(source.owner, OptimizationBarrier | tensor.Empty)
    return _is_dynamic(value) and bool(is_computed)


def _computes_several(block: Block) -> bool:
    return sum([_is_packed(value) for op in block for value in op.results]) > 1


def _tie_shape(value: Value, like: Value, b: Builder) -> None:
    """IREE cannot follow extents through a barrier, so they are stated again."""
    extents = [
        tensor.Dim(like, arith.Constant(dense(axis, index))) for axis in open_axes(like.type)
    ]
    tied = b.emit(TieShape(like, extents))
    value.replace_uses(tied)
    tied.set_operands([value, *extents])
