"""Elementwise ops change places with data movement, where that saves work or ops."""

from __future__ import annotations

from passctl import Builder, Op, Value, canonical
from passctl_mhlo.canonicalize.common import applied, rebuilt, source_type, splat, spread
from passctl_mhlo.ops.elementwise import Elementwise
from passctl_mhlo.ops.movement import BroadcastInDim, Reshape, Transpose

_MOVES = (BroadcastInDim, Reshape, Transpose)


def _common_moves(op: Op) -> list[Op]:
    """The operands that are not splats, if the same static move gave each of them."""
    moves: list[Op] = []
    for x in op.operands:
        if isinstance(x, _MOVES):
            if x not in moves:
                moves.append(x)
        elif splat(x) is None:
            return []
    if not moves or op.sig.annotations or not op.type.static:
        return []
    first = moves[0]
    for move in moves:
        if type(move) is not type(first) or move.sig.values != first.sig.values:
            return []
        if source_type(move).shape != source_type(first).shape or move.type.shape != op.type.shape:
            return []
    return moves if source_type(first).static and op.type.width else []


@canonical
def compute_before_moving(op: Elementwise, b: Builder) -> Value | None:
    """Ahead of a broadcast there are fewer elements, and other moves then merge."""
    moves = _common_moves(op)
    if not moves:
        return None
    first, shape = moves[0], source_type(moves[0]).shape
    freed = sum([move.only_user is op for move in moves])
    gains = source_type(first).size < op.type.size or type(op.only_user) is type(first)
    if freed < (1 if gains else 2):
        return None
    sources: dict[Value, Value] = {move: move.operands[0] for move in moves}
    early = applied(op, [sources.get(x) or spread(x, shape) for x in op.operands], shape)
    return rebuilt(first, [early], [op.type])
