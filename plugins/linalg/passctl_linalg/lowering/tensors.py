"""Makes, reads and cuts tensors. They go in and come out in their types before the conversion."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Converter, Dense, Op, Type, Value, dense_from_bytes, index
from passctl_linalg.lowering.conversion import LinalgConversion
from passctl_linalg.lowering.numbers import Number, Size, as_number
from passctl_linalg.ops import Fill
from passctl_std.ops import tensor
from passctl_std.ops.common import make_constant, signless
from passctl_std.ops.tensor.mixed import shape_of
from passctl_std.ops.tensor.reshapes import collapsed_shape
from passctl_std.reify import Reifier


def restored(b: Converter, value: Value, element: Type) -> Value:
    """A converted tensor, with the sign of its elements back. The cast goes if nothing needs it."""
    if value.block is None and value.owner:
        b.emit(value.owner)
    return b.conversion.cast(value, value.type.with_element(element), b)


def converted_as(b: Converter, value: Value, type: Type) -> Value:
    """`value` in exactly the type that `type` becomes, which may know other extents."""
    assert isinstance(b.conversion, LinalgConversion)
    return b.conversion.with_shape_of(value, type, b)


def sizes_of(b: Converter, value: Value) -> list[Size]:
    return _sizes(b, Reifier(b, b.converted).sizes(value))


def result_sizes(b: Converter, op: Op, position: int = 0) -> list[Size]:
    """The extents of a result, as the op's shape rule computes them from the operands."""
    return _sizes(b, Reifier(b, b.converted).result_sizes(op, position))


def _sizes(b: Converter, items: Sequence[int | Value]) -> list[Size]:
    return [item if isinstance(item, int) else Number(b, item) for item in items]


def mixed(sizes: Sequence[Size]) -> list[int | Value]:
    """Sizes as the ops of `tensor` take them."""
    return [size.value if isinstance(size, Number) else size for size in sizes]


def empty(b: Converter, sizes: Sequence[Size], element: Type) -> Value:
    return restored(b, tensor.Empty.of(mixed(sizes), signless(element)), element)


def filled(b: Converter, sizes: Sequence[Size], number: Number) -> Value:
    output = b.converted(empty(b, sizes, number.type))
    return restored(b, Fill.of(number.value, output).results[0], number.type)


def boxed(number: Number) -> Value:
    """The tensor without axes that holds `number`."""
    op = tensor.FromElements([number.value], type=number.value.type.with_shape(()))
    return restored(number.b, op, number.type)


def extract(b: Converter, source: Value, indices: Sequence[Size] = ()) -> Number:
    """One element. The indices must lie inside the tensor."""
    element, literal = source.type.element, source.literal
    if literal is not None and literal.splat is not None:
        plain = signless(element)
        if op := make_constant(dense_from_bytes(literal.data, plain), plain):
            return Number(b, b.emit(op), element)
    positions = [as_number(b, position).value for position in indices]
    return Number(b, b.emit(tensor.Extract(b.converted(source), positions)), element)


def as_index(number: Number) -> Number:
    """An integer as a position, which no unsigned one is so large as to turn negative."""
    is_too_wide = number.type.is_unsigned and number.type.width >= index.width
    return (number.min(1 << 62) if is_too_wide else number).to(index)


def _starts_at_end(whole: Value, offsets: Sequence[Size]) -> bool:
    """Such a slice is empty, and the ops of `tensor` refuse it."""
    known = [x.value.literal if isinstance(x, Number) else x for x in offsets]
    starts = [x.splat if isinstance(x, Dense) else x for x in known]
    pairs = zip(starts, whole.type.shape, strict=True)
    return any(start is not None and start >= extent >= 0 for start, extent in pairs)


def extract_slice(
    b: Converter,
    source: Value,
    offsets: Sequence[Size],
    sizes: Sequence[Size],
    strides: Sequence[Size] = (),
) -> Value:
    if _starts_at_end(source, offsets):
        return empty(b, sizes, source.type.element)
    window = map(mixed, (offsets, sizes, strides))
    return restored(b, tensor.ExtractSlice.of(b.converted(source), *window), source.type.element)


def split_axis(b: Converter, x: Value, axis: int, outer: Size, inner: Size) -> Value:
    """`x` with one axis cut into two."""
    sizes = sizes_of(b, x)
    sizes[axis : axis + 1] = outer, inner
    groups = _pairing(x.type.rank, axis)
    # The parts may come from another operand, whose type knows more or less of this extent.
    whole = x.type.with_shape(collapsed_shape(shape_of(mixed(sizes)), groups))
    cut = tensor.ExpandShape.of(converted_as(b, x, whole), groups, mixed(sizes))
    return restored(b, cut, x.type.element)


def join_axes(b: Converter, x: Value, axis: int) -> Value:
    """`x` with one axis in place of `axis` and the next."""
    joined = tensor.CollapseShape.of(b.converted(x), _pairing(x.type.rank - 1, axis))
    return restored(b, joined, x.type.element)


def _pairing(rank: int, axis: int) -> list[list[int]]:
    return [[a, a + 1] if a == axis else [a + (a > axis)] for a in range(rank)]


def insert_slice(
    b: Converter, part: Value, whole: Value, offsets: Sequence[Size], strides: Sequence[Size] = ()
) -> Value:
    if _starts_at_end(whole, offsets):
        return whole
    window = map(mixed, (offsets, sizes_of(b, part), strides))
    op = tensor.InsertSlice.of(b.converted(part), b.converted(whole), *window)
    return restored(b, op, whole.type.element)
