"""Data movement that does nothing, or that one op can do."""

from passctl import Builder, Value, canonical
from passctl_mhlo.ops.movement import BroadcastInDim, Reshape, Transpose
from passctl_mhlo.ops.sources import Constant


@canonical
def merge_transposes(op: Transpose, b: Builder) -> Value | None:
    match op:
        case Transpose(Transpose(x, inner), outer):
            return Transpose(x, tuple(inner[i] for i in outer))
    return None


@canonical
def merge_broadcasts(op: BroadcastInDim, b: Builder) -> Value | None:
    match op:
        case BroadcastInDim(BroadcastInDim(x, inner), outer):
            return BroadcastInDim(x, tuple(outer[i] for i in inner), type=op.type)
    return None


@canonical
def move_splat(op: BroadcastInDim | Reshape | Transpose, b: Builder) -> Value | None:
    literal = op.x.literal
    if literal is None or literal.splat is None or not op.type.static:
        return None
    return Constant(literal.reshaped(op.type))
