"""The contents of the shape dialect's results."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations, zip_longest

from passctl import Extent, Op, Unknown, Value, is_tensor
from passctl_shape import ops
from passctl_shape.extents import Contents, Extents, Facts, Vector, extent_rules, item_at

_MOST_COMPARED = 16


def _all_contents(values: Sequence[Value], known: Extents) -> list[Vector] | None:
    found = [contents for value in values if (contents := known.contents(value)) is not None]
    return found if len(found) == len(values) else None


def _columns(shapes: Sequence[Vector]) -> list[tuple[Extent, ...]]:
    """The extents that meet on each axis when shapes are broadcast."""
    return list(zip_longest(*map(reversed, shapes), fillvalue=1))[::-1]


def _conflict(column: Sequence[Extent]) -> bool:
    return len({n for n in column if isinstance(n, int)} - {1}) > 1


def are_broadcastable(shapes: Sequence[Value], known: Extents) -> bool | None:
    """`None` if only run time can tell."""
    vectors = [vector for shape in shapes if (vector := known.contents(shape)) is not None]
    columns = _columns(vectors)
    if any(map(_conflict, columns)):
        return False
    unknown = {shape for shape in shapes if known.contents(shape) is None}
    if unknown:
        return True if len(unknown) == 1 and all({*c} == {1} for c in columns) else None

    def holds(column: Sequence[Extent]) -> bool:
        stretches_to = known.algebra.stretches_to
        widest = reduce(lambda a, b: b if stretches_to(a, b) else a, column)
        return all(stretches_to(extent, widest) for extent in column)

    return all(map(holds, columns)) or None


def are_equal(shapes: Sequence[Value], known: Extents) -> bool | None:
    """`None` if only run time can tell."""
    distinct = dict.fromkeys([known.identity(shape) for shape in shapes])
    if len(distinct) < 2:
        return True
    vectors = [vector for vector in distinct if isinstance(vector, tuple)]
    for a, b in combinations(vectors[:_MOST_COMPARED], 2):
        if len(a) != len(b) or any(map(known.algebra.differ, a, b)):
            return False
    return None


@extent_rules
def comparison(op: ops.ShapeTest, known: Extents) -> Contents:
    answer = (are_equal if isinstance(op, ops.ShapeEq) else are_broadcastable)(op.shapes, known)
    return None if answer is None else [answer]


@extent_rules
def broadcast(op: ops.Broadcast, known: Extents) -> Contents:
    shapes = _all_contents(op.shapes, known)
    if shapes is None:
        return None
    columns = _columns(shapes)
    if any(map(_conflict, columns)):
        return [Unknown()] * len(columns)
    return [reduce(lambda a, b: known.algebra.apply("broadcast", a, b), c) for c in columns]


@extent_rules.on(*ops.ARITHMETIC)
def arithmetic(op: Op, known: Extents) -> Contents:
    left, right = map(known.contents, op.operands)
    if left is None or right is None or len(left) != len(right):
        return None
    operator = ops.ARITHMETIC[type(op)]
    return [known.algebra.apply(operator, a, b) for a, b in zip(left, right, strict=True)]


@extent_rules
def conversion(
    op: ops.IndexToSize | ops.SizeToIndex | ops.FromExtentTensor | ops.ToExtentTensor,
    known: Extents,
) -> Contents:
    return known.contents(op.x)


@extent_rules
def value_as_shape(op: ops.ValueAsShape, known: Extents) -> Contents:
    return known.contents(op.x) if is_tensor(op.x.type) else None


@extent_rules
def either(op: ops.AnyShape | ops.Meet, known: Extents) -> Contents:
    vectors = [vector for x in op.operands if (vector := known.contents(x)) is not None]
    return max(vectors, key=lambda v: sum(isinstance(n, int) for n in v), default=None)


@extent_rules
def shape_of(op: ops.ShapeOf, known: Extents) -> Contents:
    return known.contents(op.x.extents) if isinstance(op.x, ops.WithShape) else _dims(op.x, known)


@extent_rules
def dim(op: ops.DimOf, known: Extents) -> Contents:
    return item_at(_dims(op.x, known), known.scalar(op.axis))


def _dims(x: Value, known: Extents) -> Vector | None:
    return known.dims(x) if is_tensor(x.type) else None


@extent_rules
def rank(op: ops.Rank, known: Extents) -> Contents:
    contents = known.contents(op.of)
    return None if contents is None else [len(contents)]


@extent_rules
def num_elements(op: ops.NumElements, known: Extents) -> Contents:
    contents = known.contents(op.of)
    return None if contents is None else [known.algebra.product(contents)]


@extent_rules
def get_extent(op: ops.GetExtent, known: Extents) -> Contents:
    return item_at(known.contents(op.of), known.scalar(op.axis))


@extent_rules
def joined(op: ops.FromExtents | ops.Concat, known: Extents) -> Contents:
    return known.joined(op.operands)


@extent_rules
def split_at(op: ops.SplitAt, known: Extents) -> list[Vector] | None:
    contents, axis = known.contents(op.of), known.scalar(op.axis)
    if contents is None or not isinstance(axis, int) or abs(axis) > len(contents):
        return None
    return [contents[:axis], contents[axis:]]


@extent_rules
def assuming(op: ops.Assuming, known: Extents) -> list[Facts]:
    return known.of_branches(op)
