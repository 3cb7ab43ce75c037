"""Ops whose every element is an element of one operand."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from passctl import AffineDim, Argument, Op, Value
from passctl_cpu.codegen.indices import ZERO, Index, Position, flatten, substitute, unflatten
from passctl_cpu.codegen.stages import Unsupported
from passctl_linalg.ops import Fill, Generic
from passctl_std.ops import arith, scf, tensor

RESHAPES = (tensor.CollapseShape, tensor.ExpandShape, tensor.Reshape, tensor.Cast)
NESTS = (Generic, tensor.Generate, tensor.Pad)
"""The ops whose body runs once for each element."""
CONTROL_FLOW = (scf.For, scf.While, scf.If)
_ALIASING = (*RESHAPES, tensor.Bitcast, tensor.Extract, tensor.FromElements)


def reshaped(position: Position, shape: Sequence[int], other: Sequence[int]) -> Position:
    """The position in the `other` shape that has the same place in row-major order."""
    if [n for n in shape if n != 1] == [n for n in other if n != 1]:
        kept = [index for index, extent in zip(position, shape, strict=True) if extent != 1]
        return tuple([ZERO if extent == 1 else kept.pop(0) for extent in other])
    return unflatten(flatten(position, shape), other)


def same_bytes(value: Value) -> Value | None:
    """The operand whose memory would hold this value too."""
    if not (isinstance(value, _ALIASING) and value.operands):
        return None
    source = value.operands[0]
    return source if source.type.size == value.type.size and source.type.static else None


def is_uniform(value: Value) -> bool:
    """Whether all elements are one constant, so that no one need load them."""
    filler = value.owner.value if isinstance(value.owner, Fill) else value
    is_splat = isinstance(filler, arith.Constant) and filler.value.splat is not None
    return is_splat or isinstance(value, tensor.Empty)


def window_of(op: tensor.Window) -> tuple[list[int], list[int]]:
    """The sizes and strides of a slice."""
    sizes, strides = [[n for n in row if isinstance(n, int)] for row in (op.sizes, op.strides)]
    if len(sizes) + len(strides) < 2 * len(op.offsets) or min(strides, default=1) < 1:
        raise Unsupported(
            "a slice with a dynamic size, or a stride that is not a positive constant"
        )
    return sizes, strides


def in_whole(
    op: tensor.Window, part: Value, position: Position, index: Callable[[Value | int], Index]
) -> Position:
    """Where a position of the `part` that a slice names lies in the whole tensor."""
    sizes, strides = window_of(op)
    axes = zip(reshaped(position, part.type.shape, sizes), strides, op.offsets, strict=True)
    return tuple([i * stride + index(offset) for i, stride, offset in axes])


def result_loops(op: Generic) -> list[int]:
    """The loop that runs along each axis of the results."""
    maps = set(op.indexing_maps[len(op.inputs) :])
    axes = next(iter(maps)).results if len(maps) == 1 else None
    loops = [axis.position for axis in axes or () if isinstance(axis, AffineDim)]
    if axes is None or len(set(loops)) < len(axes):
        raise Unsupported("a linalg.generic whose outputs do not share one projected permutation")
    return loops


def operand_position(op: Generic, number: int, counters: Sequence[Index]) -> Position:
    return tuple([substitute(axis, counters) for axis in op.indexing_maps[number].results])


def origin(
    value: Value, position: Position, index: Callable[[Value | int], Index]
) -> tuple[Value, Position] | None:
    """The operand and position that an element comes from, if its op only moves it."""
    op = value.owner
    if isinstance(op, RESHAPES):
        return op.source, reshaped(position, op.type.shape, op.source.type.shape)
    if isinstance(op, tensor.ExtractSlice):
        return op.source, in_whole(op, op, position, index)
    if isinstance(op, Generic) and len(op.results) == 1:
        (copied,), loops = op.body.returned, result_loops(op)
        is_copy = isinstance(copied, Argument) and copied.block is op.body.block
        if isinstance(copied, Argument) and is_copy and len(loops) == op.loop_count:
            counters = [position[loops.index(loop)] for loop in range(op.loop_count)]
            return op.operands[copied.index], operand_position(op, copied.index, counters)
    return None


def only_op(value: Value) -> tuple[Op, list[Value]] | None:
    """The one scalar op that makes each element, and the tensors or scalars that it takes."""
    nest = value.owner
    if not isinstance(nest, Generic) or len(result_loops(nest)) != nest.loop_count:
        return None
    match [op for op in nest.body.block if op.literal is None]:
        case [op, end] if list(end.operands) == [op]:
            tensors = dict[Value, Value](zip(nest.body.arguments, nest.operands, strict=True))
            return op, [tensors.get(x, x) for x in op.operands]
    return None


def is_zero(value: Value) -> bool:
    filler = value.owner.value if isinstance(value.owner, Fill) else value
    return filler.literal is not None and filler.literal.splat == 0
