"""Spells named ops as `linalg.generic`, which is all that fusion and back ends need to know."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import ClassVar

from passctl import Conversion, Converter, Op, Pass, RuleTable, Value
from passctl_linalg.lowering import (
    constant,
    extract_slice,
    generic,
    insert_slice,
    loop_indices,
    mixed,
    product,
    sizes_of,
    wide,
)
from passctl_linalg.ops import Fill, Generic, Pack, Softmax, Structured, Transpose, Unpack
from passctl_linalg.ops.scalars import body_of
from passctl_std.ops import math, tensor
from passctl_std.ops.tensor.mixed import shape_of
from passctl_std.ops.tensor.reshapes import collapsed_shape

_generalize = RuleTable("linalg-generalize")


class GeneralizeNamedOps(Pass, name="linalg-generalize-named-ops"):
    """Replaces each named op but `linalg.fill` by a `linalg.generic` with its maps and body.

    On tensors, `softmax`, `pack` and `unpack` become several ops.
    """

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        is_needed = any(map(_is_named, module.walk_built()))
        if is_needed:
            Conversion(_generalize, _is_named).run(module)
        self.note_changes(is_needed)


def _is_named(op: Op) -> bool:
    if isinstance(op, Softmax):
        return bool(op.types)
    return isinstance(op, Structured | Pack | Unpack) and not isinstance(op, Generic | Fill)


@_generalize
def generalize(op: Structured, b: Converter) -> Op:
    others = {key: value for key, value in op.attributes.items() if key not in type(op).keys}
    loops = op.indexing_maps, op.iterator_types
    return Generic(op.inputs, op.outputs, *loops, op.body.take(), types=op.types, attributes=others)


@_generalize
def decompose_softmax(op: Softmax, b: Converter) -> list[Value]:
    op.require_floats()
    x, axis, sizes = op.input, op.dimension, sizes_of(b, op.output)
    element, inner = x.type.element, wide(x.type.element)
    kept, over = sizes[:axis] + sizes[axis + 1 :], [sizes[axis]]
    loops = loop_indices(len(sizes))
    along_rows = [*loops[:axis], loops[-1], *loops[axis:-1]]
    row = loops[:axis] + loops[axis + 1 :]

    lowest, zero = constant(b, float("-inf"), element), constant(b, 0, inner)
    (top,) = generic(
        b, kept, lambda at, x, top: top.max(x), [(x, along_rows)], over=over, inits=[lowest]
    )
    (powers,) = generic(
        b, sizes, lambda at, x, top: (x.to(inner) - top.to(inner)).apply(math.Exp),
        [(x, loops), (top, row)],
    )  # fmt: skip
    (total,) = generic(
        b, kept, lambda at, x, total: total + x, [(powers, along_rows)], over=over, inits=[zero]
    )
    reads = [(powers, loops), (total, row)]
    return generic(b, sizes, lambda at, x, total: (x / total).to(element), reads)


@_generalize
def decompose_pack(op: Pack, b: Converter) -> Value:
    source, rank = op.source, op.source.type.rank
    order, groups = op.axis_order(rank), _groups(op, rank)
    packed = sizes_of(b, op.dest)
    split = [packed[order.index(axis)] for axis in range(len(order))]
    if op.padding_value:
        padded = [product([split[axis] for axis in group]) for group in groups]
        empty = tensor.Empty.of(mixed(padded), op.type.element)
        (whole,) = b.emit(Fill.of(op.padding_value, empty)).results
        source = insert_slice(b, source, whole, [0] * rank)
    source = _cast(b, source, collapsed_shape(shape_of(mixed(split)), groups))
    if op.inner_dims_pos:
        source = b.emit(tensor.ExpandShape.of(source, groups, mixed(split)))
    return _transposed(b, source, order)


@_generalize
def decompose_unpack(op: Unpack, b: Converter) -> Value:
    rank = op.dest.type.rank
    order = op.axis_order(rank)
    joined = _transposed(b, op.source, [order.index(axis) for axis in range(len(order))])
    if op.inner_dims_pos:
        joined = b.emit(tensor.CollapseShape.of(joined, _groups(op, rank)))
    return extract_slice(b, joined, [0] * rank, sizes_of(b, op.dest))


def _groups(op: Pack | Unpack, rank: int) -> list[list[int]]:
    """The axes that each plain axis is cut into."""
    axes = count()
    return [[next(axes) for _ in range(1 + (axis in op.inner_dims_pos))] for axis in range(rank)]


def _cast(b: Converter, x: Value, shape: Sequence[int]) -> Value:
    type = x.type.with_shape(tuple(shape))
    return x if type is x.type else b.emit(tensor.Cast(x, type=type))


def _transposed(b: Converter, x: Value, order: list[int]) -> Value:
    sizes, element = mixed(sizes_of(b, x)), x.type.element
    empty = tensor.Empty.of([sizes[axis] for axis in order], element)
    body = body_of([element, element], lambda read, old: read)
    return b.emit(Transpose(x, empty, body=body, permutation=tuple(order))).results[0]
