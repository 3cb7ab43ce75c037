"""The role of each HLO op in a kernel. The rule for the most specific class wins."""

from __future__ import annotations

from passctl import Op
from passctl_flow import Fusion, Role, fusion
from passctl_mhlo.ops import chlo, collectives, mhlo_only
from passctl_mhlo.ops import elementwise as ew
from passctl_mhlo.ops.contraction import Contraction, UnaryEinsum
from passctl_mhlo.ops.control_flow import CustomCall, OptimizationBarrier
from passctl_mhlo.ops.indexing import DynamicGather, Gather, Scatter, TorchIndexSelect
from passctl_mhlo.ops.linear_algebra import Cholesky, Fft, TriangularSolve
from passctl_mhlo.ops.movement import (
    BitcastConvert,
    Broadcast,
    BroadcastInDim,
    Concatenate,
    DynamicBroadcastInDim,
    DynamicPad,
    DynamicReshape,
    DynamicSlice,
    DynamicUpdateSlice,
    Pad,
    RealDynamicSlice,
    Reshape,
    Reverse,
    Slice,
    Transpose,
)
from passctl_mhlo.ops.normalization import BatchNormGrad, BatchNormInference, BatchNormTraining
from passctl_mhlo.ops.random import RngBitGenerator
from passctl_mhlo.ops.reduction import Map, Reduce, ReduceWindow, SelectAndScatter, Sort
from passctl_mhlo.ops.scans import Scanning, Selection
from passctl_mhlo.ops.sources import DynamicIota, Iota

_ONE_INSTRUCTION = (
    ew.Abs, ew.Add, ew.And, ew.Ceil, ew.Clamp, ew.Compare, ew.Complex, ew.Convert, ew.Floor,
    ew.Fma, ew.Imag, ew.IsFinite, ew.Maximum, ew.Minimum, ew.Multiply, ew.Negate, ew.Not, ew.Or,
    ew.Real, ew.Select, ew.ShiftLeft, ew.ShiftRightArithmetic, ew.ShiftRightLogical, ew.Sign,
    ew.Subtract, ew.Xor, chlo.ConstantLike, chlo.Square, mhlo_only.Copy,
)  # fmt: skip


def _give(role: Fusion | Role, *classes: type[Op]) -> None:
    fusion.on(*classes)(lambda op: role)


_give(Role.ELEMENTWISE, ew.Elementwise, chlo.BroadcastBinary, chlo.BroadcastSelect, Map)
_give(Role.ELEMENTWISE, BatchNormInference, mhlo_only.StochasticConvert)
_give(Fusion(Role.ELEMENTWISE, cheap=True), *_ONE_INSTRUCTION)

_give(Role.VIEW, Reshape, DynamicReshape)

_give(Role.INDEX, Gather, DynamicGather)
_give(Fusion(Role.INDEX, cheap=True), Iota, DynamicIota)
_give(
    Fusion(Role.INDEX, cheap=True, reads_once=True),
    *(Concatenate, DynamicPad, DynamicSlice, DynamicUpdateSlice, Pad, Reverse),
)

_give(Fusion(Role.LEAF_ONLY, cheap=True), Slice, RealDynamicSlice)
_give(Role.LEAF_ONLY, TorchIndexSelect)

_give(Role.ANCHOR, Contraction, UnaryEinsum, Cholesky, Fft, TriangularSolve, RngBitGenerator)
_give(Role.ANCHOR, BatchNormGrad, BatchNormTraining, Scanning, SelectAndScatter)
_give(Fusion(Role.ANCHOR, reads_once=True), Scatter, Selection, Sort)

_give(
    Fusion(Role.NOT_DISPATCHABLE, opaque=True), collectives.Collective, CustomCall, mhlo_only.Fusion
)
_give(Fusion(Role.NOT_DISPATCHABLE, barrier=True), OptimizationBarrier)


@fusion
def bitcast(op: BitcastConvert) -> Fusion:
    same_width = op.x.type.storage.width == op.type.storage.width
    return Fusion(Role.ELEMENTWISE, cheap=True) if same_width else Fusion(Role.INDEX)


@fusion
def broadcast_in_dim(op: BroadcastInDim | DynamicBroadcastInDim) -> Fusion:
    return Fusion(Role.INDEX, cheap=True, axes=op.dimensions)


@fusion
def broadcast(op: Broadcast) -> Fusion:
    return Fusion(Role.INDEX, cheap=True, axes=tuple(range(len(op.sizes), op.type.rank)))


@fusion
def transpose(op: Transpose) -> Fusion:
    axes = tuple(map(op.permutation.index, range(len(op.permutation))))
    return Fusion(Role.INDEX, cheap=True, axes=axes)


@fusion
def reduce(op: Reduce) -> Fusion:
    return Fusion(Role.REDUCTION, axes=op.dimensions)


@fusion
def reduce_window(op: ReduceWindow) -> Fusion:
    """A window over whole axes, as in global pooling, is a plain reduction."""
    rank, shape = len(op.window_dimensions), op.inputs[0].type.shape
    sizes, strides = op.window_dimensions, op.window_strides or (1,) * rank
    is_dilated = any(n != 1 for n in (*op.base_dilations, *op.window_dilations))
    whole = tuple([axis for axis in range(rank) if sizes[axis] == shape[axis]])
    is_plain = all(sizes[axis] == strides[axis] == 1 for axis in range(rank) if axis not in whole)
    if is_plain and not is_dilated and not any(map(any, op.padding)):
        return Fusion(Role.REDUCTION, axes=whole)
    is_tiling = all(size <= stride for size, stride in zip(sizes, strides, strict=True))
    return Fusion(Role.REDUCTION, reads_once=is_tiling and not is_dilated)
