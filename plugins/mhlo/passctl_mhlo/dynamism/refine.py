"""What shape refinement makes of HLO ops, beyond their shape rules."""

from __future__ import annotations

import operator

import passctl
from passctl import Op, Value
from passctl_mhlo.canonicalize import dynamic
from passctl_mhlo.dynamism.canonicalize import SHAPE_ASSERTION
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_mhlo.ops.convolution import DynamicConv
from passctl_mhlo.ops.elementwise import Convert
from passctl_mhlo.ops.indexing import DynamicGather
from passctl_mhlo.ops.movement import (
    BitcastConvert,
    DynamicBroadcastInDim,
    DynamicPad,
    DynamicReshape,
    Pad,
    RealDynamicSlice,
    SetDimensionSize,
    Slice,
)
from passctl_shape.refinement import Refiner, narrowed, refine, static_form


def _is_ordinary(op: Op) -> bool:
    """Other ops are checked and get their types first, and `canonical` then makes them static."""
    is_special = any([type.is_special for type in (*op.operand_types, op.type)])
    has_ranks = op.spelling == "stablehlo"
    return has_ranks and not (op.type.static or op.annotations or is_special)


# A `dynamic_iota` is left out, since a small one is better folded.
for _cls, _rule in (
    (DynamicBroadcastInDim, dynamic.known_output_shape),
    (DynamicReshape, dynamic.known_output_shape),
    (RealDynamicSlice, dynamic.known_slice_ranges),
    (RealDynamicSlice, dynamic.known_slice_extents),
    (DynamicPad, dynamic.known_padding),
    (DynamicGather, dynamic.known_slice_sizes),
    (DynamicConv, dynamic.known_convolution_padding),
):
    static_form.on(_cls, when=_is_ordinary)(_rule)


@refine(where={"target": SHAPE_ASSERTION})
def decide_assertion(op: CustomCall, b: Refiner) -> list[Value] | None:
    condition = op.inputs[0].literal if op.inputs and not op.types else None
    if condition is not None and not all(condition.values):
        # The evaluator words the error, with the operands that the message refers to.
        arrays = ["?" if x.literal is None else passctl.to_array(x.literal) for x in op.inputs]
        passctl.Evaluator().op(op, *arrays)
    return None if condition is None else []


@static_form(when=lambda op: not op.annotations)
def drop_cast(op: Convert | BitcastConvert, b: Refiner) -> Value | None:
    is_cast = op.type.element is op.x.type.element
    return op.x if is_cast and narrowed(op.type, op.x.type) is op.x.type else None


@refine(when=lambda op: op.x.type.static and not op.annotations)
def resize(op: SetDimensionSize, b: Refiner) -> Value | None:
    """A slice or a pad, if both sizes are known."""
    x, size = op.x, op.size.literal
    if size is None or size.splat < 0:
        return None
    zeros, added = (0,) * x.type.rank, size.splat - x.type.shape[op.dimension]
    high = tuple([added * (axis == op.dimension) for axis in range(x.type.rank)])
    if added > 0:
        return Pad(x, b.constant(0, x.type.with_shape(())), zeros, high, zeros)
    return Slice(x, zeros, tuple(map(operator.add, x.type.shape, high)), (1,) * x.type.rank)
