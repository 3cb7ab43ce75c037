"""What HLO ops mean on quantized tensors, and which such types they take."""

from __future__ import annotations

import math

from passctl import DYNAMIC, Error, Op, TensorType, Type, types_text
from passctl_mhlo.ops import elementwise as ew
from passctl_mhlo.ops import movement
from passctl_mhlo.ops.collectives import AllReduce, Collective, CollectiveReduce, ReduceScatter
from passctl_mhlo.ops.common import hlo
from passctl_mhlo.ops.contraction import Contraction, Dot, DotGeneral, UnaryEinsum
from passctl_mhlo.ops.convolution import Convolution, DynamicConv
from passctl_mhlo.ops.indexing import DynamicGather, Gather, Scatter, TorchIndexSelect
from passctl_mhlo.ops.linear_algebra import Cholesky, Fft, TriangularSolve
from passctl_mhlo.ops.metadata import check_ranks
from passctl_mhlo.ops.normalization import BatchNorm
from passctl_mhlo.ops.reduction import Map, Reduction, SelectAndScatter, Sort
from passctl_mhlo.ops.scans import Selection
from passctl_mhlo.ops.sources import DynamicIota, Iota
from passctl_std.ops.quant import Uniform, is_quantized

_CONVERTING = (ew.UniformQuantize, ew.UniformDequantize)
_COMPUTING = (
    BatchNorm, Cholesky, Contraction, DynamicIota, Fft, Iota, Selection, TriangularSolve,
    UnaryEinsum, ew.Elementwise,
)  # fmt: skip
_ACCUMULATING = (AllReduce, CollectiveReduce, ReduceScatter, Reduction, Scatter, SelectAndScatter)
_REARRANGING = (
    Collective, DynamicGather, Gather, Map, Sort, TorchIndexSelect, movement.Concatenate,
    movement.Movement,
)  # fmt: skip
_BROADCASTS = (movement.BroadcastInDim, movement.DynamicBroadcastInDim)
_RESHAPES = (movement.Reshape, movement.DynamicReshape)
_MOVING_AXES = (*_BROADCASTS, *_RESHAPES, movement.Transpose)
_PER_AXIS = (*_CONVERTING, *_MOVING_AXES, Contraction, ew.Add, movement.BitcastConvert)
_NEVER = (Fft, ew.Convert, ew.Imag, ew.Real)


def has_quantized(op: Op) -> bool:
    return any(map(is_quantized, (*op.operand_types, *op.types)))


def computes(cls: type[Op]) -> bool:
    """Whether such an op works on the floats that quantized operands stand for."""
    is_broadcasting = cls.dialect is not hlo and cls.mnemonic.startswith("broadcast_")  # CHLO's.
    return is_broadcasting or (issubclass(cls, _COMPUTING) and not issubclass(cls, _CONVERTING))


def computes_on_quantized(op: Op) -> bool:
    return computes(type(op)) and has_quantized(op)


def expressed(type: Type) -> Type:
    """`type` with the floats that its quantized elements stand for."""
    element = type.element
    return type.with_element(element.expressed) if isinstance(element, Uniform) else type


def promotions(op: Op) -> dict[int, Uniform]:
    """The operands that a reduction requantizes for its body, and the types that they get."""
    if not isinstance(op, _ACCUMULATING):
        return {}
    totals: list[Type | None] = [type.element for type in op.types]
    if isinstance(op, Scatter):
        wanted = [*totals, None, *totals]
    else:
        wanted = [None, *totals, *totals] if isinstance(op, SelectAndScatter) else totals * 2
    pairs = enumerate(zip(op.operand_types, wanted, strict=False))
    return {
        position: total
        for position, (type, total) in pairs
        if isinstance(total, Uniform) and is_quantized(type) and type.element is not total
    }


def check_quantized(op: Op) -> None:
    """What shape rules leave open. Those compare element types, but for scales and axes."""
    types = [type for type in (*op.operand_types, *op.types) if is_quantized(type)]
    if not types:
        return
    for type in types:
        _check_type(type)
    if op.spelling == "stablehlo":
        if isinstance(op, _NEVER):
            raise Error(f"takes and gives no quantized tensor, such as {types[0]}")
        takes_axes = not isinstance(op, (*_COMPUTING, *_ACCUMULATING, *_REARRANGING))
        if not (takes_axes or isinstance(op, _PER_AXIS)):
            _require_per_tensor(*types)
    if isinstance(op, _CONVERTING):
        if expressed(op.x.type).element is not expressed(op.type).element:
            raise Error(f"{op.x.type} and {op.type} must stand for floats of one type")
    elif isinstance(op, _MOVING_AXES):
        _check_moved_axis(op)
    elif isinstance(op, Contraction):
        _check_product(op)
    elif isinstance(op, ew.Add):
        axes = {_axis(type) for type in op.operand_types} - {None}
        if axes != {_axis(op.type)} - {None}:
            raise Error("the result must be quantized along the axis that the operands are")


def _axis(type: Type) -> int | None:
    return type.element.axis if isinstance(type.element, Uniform) else None


def _check_type(type: Type) -> None:
    element = type.element
    assert isinstance(element, Uniform)
    if not all([zero in element.stored_range for zero in element.zero_points]):
        raise Error(f"a zero point of {element} is outside its storage range")
    if element.axis is not None and type.ranked:
        if element.axis >= type.rank:
            raise Error(f"{type} has no axis {element.axis} to be quantized along")
        if type.shape[element.axis] not in (DYNAMIC, len(element.scales)):
            raise Error(f"{type} needs a scale for each index along axis {element.axis}")


def _require_per_tensor(*types: Type) -> None:
    for type in types:
        if _axis(type) is not None:
            raise Error(f"needs one scale for the whole of {type}")


def _check_moved_axis(op: movement.Movement) -> None:
    """Each element keeps its scale and its zero point."""
    old, new = op.x.type.element, op.type.element
    if not (isinstance(old, Uniform) and isinstance(new, Uniform)):
        return
    repeats = len(new.scales) if isinstance(op, _BROADCASTS) and len(old.scales) == 1 else 1
    is_kept = (old.scales * repeats, old.zero_points * repeats) == (new.scales, new.zero_points)
    if not is_kept or (old.axis is None) != (new.axis is None):
        raise Error(f"the result must keep the scales and zero points of {old}")
    if old.axis is None or new.axis is None:
        return
    if isinstance(op, _BROADCASTS):
        follows = op.dimensions[old.axis : old.axis + 1] == (new.axis,)
    elif isinstance(op, movement.Transpose):
        follows = op.permutation[new.axis : new.axis + 1] == (old.axis,)
    elif op.x.type.static and op.type.static:
        follows = math.prod(op.x.type.shape[: old.axis]) == math.prod(op.type.shape[: new.axis])
    else:
        follows = True
    if not follows:
        raise Error(f"the operand's quantized axis {old.axis} does not become axis {new.axis}")


def _check_product(op: Contraction) -> None:
    """Either only the weights are quantized, or all is. Storage types may differ: u8 by i8."""
    lhs, rhs, result = types = op.lhs.type, op.rhs.type, op.type
    if len({expressed(type).element for type in types}) > 1:
        raise Error(f"{types_text(types)} must be or stand for floats of one type")
    if op.spelling != "stablehlo":
        return
    if isinstance(op, Dot | DotGeneral | Convolution | DynamicConv):
        _require_per_tensor(lhs)
    if not isinstance(op, DotGeneral | Convolution | DynamicConv):
        return
    if not isinstance(rhs.element, Uniform) or is_quantized(lhs) != is_quantized(result):
        raise Error("either 'rhs' alone must be quantized, or both operands and the result")
    if _axis(rhs) is None:
        _require_per_tensor(result)
    if not isinstance(op, DotGeneral):
        numbers = op.dimension_numbers
        features = (rhs, numbers.kernel_output_feature), (result, numbers.output_feature)
        for type, axis in features:
            if _axis(type) not in (None, axis):
                raise Error(f"{type} can only be quantized along its output features, axis {axis}")
    elif any(rhs.element.zero_points):
        raise Error("the zero points of 'rhs' must be 0")
    elif _axis(rhs) in op.dimension_numbers[3]:
        raise Error("'rhs' must not be quantized along a contracted axis")


def _check_types(op: Op) -> None:
    for type in op.operand_types + tuple(op.types):
        if not isinstance(type, TensorType) or type.is_special:
            check_ranks(op)
            check_quantized(op)
            return


hlo.check_types = _check_types
