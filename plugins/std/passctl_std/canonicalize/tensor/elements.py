"""Rules for the ops that make tensors, ask about them, and read their elements."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import DYNAMIC, Builder, Dim, Element, Op, Type, Value, canonical, index
from passctl_std.canonicalize.common import number
from passctl_std.canonicalize.tensor.common import refines, uncast, with_numbers
from passctl_std.ops import arith, tensor
from passctl_std.ops.common import Elementwise, make_constant
from passctl_std.ops.tensor.mixed import shape_of, split
from passctl_std.reify import Reifier, result_extents


@canonical
def known_rank(op: tensor.Rank, b: Builder) -> Value | None:
    type = uncast(op.source).type
    return b.constant(type.rank, index) if type.ranked else None


@canonical
def known_extent(op: tensor.Dim, b: Builder) -> Value | None:
    source, axis = uncast(op.source), number(op.axis)
    if axis is None or not 0 <= axis < source.type.rank:
        return None
    if source is not op.source:
        return tensor.Dim(source, op.axis)
    if source.type.shape[axis] != DYNAMIC:
        return b.constant(source.type.shape[axis], index)
    if isinstance(source, Elementwise) or (
        isinstance(source, Op) and type(source).dialect is tensor.dialect
    ):
        extent = result_extents(source)[axis]
        return Reifier(b).value(extent) if isinstance(extent, int | Dim | Element) else None
    return None


@canonical
def constant_sizes(op: tensor.Sized, b: Builder) -> Value | None:
    sizes = with_numbers(op.sizes)
    if sizes == op.sizes:
        return None
    dynamic, type = split(sizes)[0], op.type.with_shape(shape_of(sizes))
    if isinstance(op, tensor.Generate):
        return tensor.Generate(dynamic, op.body.clone(), type=type)
    return (
        tensor.Splat.of(op.x, sizes)
        if isinstance(op, tensor.Splat)
        else tensor.Empty(dynamic, type=type)
    )


@canonical
def cast_of_empty(op: tensor.Cast, b: Builder) -> Value | None:
    if not (isinstance(op.source, tensor.Empty) and refines(op.type, op.source.type)):
        return None
    pairs = zip(op.source.sizes, op.type.shape, strict=True)
    return tensor.Empty(split([size if n == DYNAMIC else n for size, n in pairs])[0], type=op.type)


@canonical
def splat_of_constant(op: tensor.Splat, b: Builder) -> Value | None:
    literal = op.x.literal
    return make_constant(literal.reshaped(op.type), op.type) if literal and op.type.static else None


def _position(indices: Sequence[Value], type: Type) -> int | None:
    """Where constant indices point, in row-major order, if that is inside a static shape."""
    position = 0
    for value, extent in zip(indices, type.shape, strict=True):
        if (found := number(value)) is None or not 0 <= found < extent:
            return None
        position = position * extent + found
    return position


@canonical
def extract_known_element(op: tensor.Extract, b: Builder) -> Value | None:
    source = op.source
    if (literal := source.literal) and literal.splat is not None:
        return make_constant(literal.reshaped(op.type), op.type)
    match source:
        case tensor.Splat(x):
            return x
        case tensor.FromElements() if (position := _position(op.indices, source.type)) is not None:
            return source.operands[position]
        case tensor.Generate(_, body) if source.only_user is op and source.is_pure():
            return b.inline(body, op.indices)[0]
    return None


@canonical
def extract_past_inserts(op: tensor.Extract, b: Builder) -> Value | None:
    source = op.source
    while isinstance(source, tensor.Insert):
        if source.indices == op.indices:
            return source.scalar
        pairs = zip(map(number, source.indices), map(number, op.indices), strict=True)
        if not any(x != y and None not in (x, y) for x, y in pairs):
            break
        source = source.dest
    return None if source is op.source else tensor.Extract(source, op.indices)


@canonical
def extract_before_cast(op: tensor.Extract, b: Builder) -> Value | None:
    match op.source:
        case tensor.Cast(source) if source.type.ranked:
            return tensor.Extract(source, op.indices)
        case arith.IndexCast(source) | arith.IndexCastUI(source) if source.type.ranked:
            cast = arith.IndexCast if isinstance(op.source, arith.IndexCast) else arith.IndexCastUI
            return cast(tensor.Extract(source, op.indices), type=op.type)
    return None


@canonical
def insert_what_is_there(op: tensor.Insert, b: Builder) -> Value | None:
    match op.scalar:
        case tensor.Extract(source, indices) if source is op.dest and indices == op.indices:
            return source
    return None


@canonical
def rebuild_from_own_elements(op: tensor.FromElements, b: Builder) -> Value | None:
    first = op.elements[0] if op.elements else None
    if not (isinstance(first, tensor.Extract) and first.source.type is op.type):
        return None
    for position, element in enumerate(op.elements):
        if not (isinstance(element, tensor.Extract) and element.source is first.source):
            return None
        if _position(element.indices, op.type) != position:
            return None
    return first.source
