"""What each shape op computes, spelled once in the integer arithmetic of any target dialect."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from passctl import DYNAMIC, Builder, Op, Type, Value, apply_rules, compatible, is_tensor
from passctl_shape import ops
from passctl_shape.lowering.target import Form, Target, Vector, builtin_type
from passctl_shape.ops.types import SHAPE
from passctl_std.extent_arithmetic import Scalar


class Lowering:
    """Replaces shape ops, in program order, by the ops that a `Target` emits."""

    def __init__(self, target: Target) -> None:
        self.t = target

    def run(self, root: Op) -> None:
        self._regions(root)
        apply_rules(root)  # Drops the values that only lowered ops read.

    def concerns(self, op: Op) -> bool:
        """Whether `lower` may have anything to do."""
        return type(op).dialect is ops.dialect

    def _regions(self, parent: Op) -> None:
        for region in parent.regions:
            for block in region.blocks:
                self._each(list(block))

    def _each(self, listed: Iterable[Op]) -> None:
        for op in listed:
            if not isinstance(op, ops.Reduce):
                self._regions(op)
            if not self.concerns(op):
                continue
            with self.t.emitting(Builder.before(op)):
                values = self.lower(op)
            if values is not None:
                op.replace_with(values)

    def lower(self, op: Op) -> Sequence[Value] | None:
        """What replaces the results of `op`; `None` leaves it alone."""
        t = self.t
        match op:
            case ops.Reduce():
                return self._reduce(op)
            case ops.Assuming(witness) if _is_true(witness):
                return t.b.splice(op.body)
            case ops.AssumingAll(witnesses) if all(map(_is_true, witnesses)):
                return witnesses[:1]
            case ops.ValueOf(ops.WithShape(x)) if is_tensor(x.type) and is_tensor(op.type):
                return [t.cast(x, op.type)] if compatible(x.type, op.type) else None
            case ops.SplitAt(shape, axis):
                parts = self._split(t.vector(shape), t.scalar(axis))
                return list(map(t.export, parts, op.types))
        form = self.compute(op)
        return None if form is None else [t.export(form, op.type)]

    def compute(self, op: Op) -> Form | None:
        """The one result of `op`."""
        t = self.t
        match op:
            case ops.ConstShape() | ops.ConstSize():
                return t.form(op)
            case ops.IndexToSize(x) | ops.SizeToIndex(x) | ops.AnyShape([x, *_]):
                return t.form(x)
            case ops.FromExtentTensor(x) | ops.ShapeOf(ops.WithShape(_, x)):
                return t.vector(x)
            case ops.ToExtentTensor(x) if SHAPE.accepts(op.type):
                return t.vector(x)
            case ops.ValueAsShape(x) if is_tensor(x.type):
                return t.vector(x)
            case ops.ShapeOf(x) if is_tensor(x.type):
                return t.tabulate(t.rank(x), lambda axis: self.extent(x, axis))
            case ops.DimOf(x, axis) if is_tensor(x.type):
                return self.extent(x, t.scalar(axis))
            case ops.FromExtents(extents):
                return [t.scalar(extent) for extent in extents]
            case ops.Rank(shape):
                return t.length(t.vector(shape))
            case ops.GetExtent(shape, axis):
                return t.at(t.vector(shape), t.scalar(axis))
            case ops.NumElements(shape):
                return self._product(t.vector(shape))
            case ops.SizeArithmetic() | ops.Extremum():
                return self._arithmetic(op)
            case ops.Concat(lhs, rhs):
                return self._concat(t.vector(lhs), t.vector(rhs))
            case ops.Broadcast(shapes):
                length, column = self._aligned(shapes)
                return t.tabulate(length, lambda axis: self._widest(column(axis)))
            case ops.IsBroadcastable(shapes):
                return self.broadcastable(shapes)
            case ops.ShapeEq(shapes):
                return self.equal(shapes)
            case ops.Meet(lhs):
                t.require(self.equal(op.operands), op.message or "the shapes must be equal")
                return t.form(lhs)
        return None

    def extent(self, x: Value, axis: Scalar) -> Scalar:
        shape = x.type.shape if x.type.ranked else ()
        if isinstance(axis, int) and 0 <= axis < len(shape) and shape[axis] != DYNAMIC:
            return shape[axis]
        return self.t.dim(x, axis)

    def broadcastable(self, shapes: Sequence[Value]) -> Scalar:
        t = self.t
        length, column = self._aligned(shapes)

        def holds(axis: Scalar) -> Scalar:
            extents = column(axis)
            widest = self._widest(extents)
            return t.all(
                [t.apply("or", t.apply("==", n, 1), t.apply("==", n, widest)) for n in extents]
            )

        return t.for_all(length, holds)

    def equal(self, values: Sequence[Value]) -> Scalar:
        t = self.t
        if values and not SHAPE.accepts(values[0].type):
            return t.apply("==", *map(t.scalar, values))
        return t.all([self._equal(t.vector(values[0]), t.vector(other)) for other in values[1:]])

    def _equal(self, a: Vector, b: Vector) -> Scalar:
        t = self.t
        lengths = t.length(a), t.length(b)
        same = t.for_all(t.apply("min", *lengths), lambda i: t.apply("==", t.at(a, i), t.at(b, i)))
        return t.apply("and", t.apply("==", *lengths), same)

    def _aligned(self, shapes: Sequence[Value]) -> tuple[Scalar, Callable[[Scalar], list[Scalar]]]:
        """The rank that shapes broadcast to, and a function for their extents on an axis of it."""
        t = self.t
        vectors = [t.vector(shape) for shape in shapes]
        rank: Scalar = 0
        for vector in vectors:
            rank = t.apply("max", rank, t.length(vector))
        gaps = [t.apply("-", rank, t.length(vector)) for vector in vectors]

        def padded(vector: Vector, position: Scalar) -> Scalar:
            return t.choose(t.apply("<", position, 0), lambda: 1, lambda: t.at(vector, position))

        pairs = list(zip(vectors, gaps, strict=True))
        return rank, lambda axis: [padded(v, t.apply("-", axis, gap)) for v, gap in pairs]

    def _widest(self, extents: Sequence[Scalar]) -> Scalar:
        fixed: list[Scalar] = [n for n in extents if isinstance(n, int) and n != 1]
        widest, *others = fixed[:1] or [n for n in extents if n != 1] or [1]
        for extent in others:
            widest = self.t.select(self.t.apply("==", widest, 1), extent, widest)
        return widest

    def _product(self, vector: Vector) -> Scalar:
        t = self.t
        return t.fold(t.length(vector), 1, lambda i, total: t.apply("*", total, t.at(vector, i)))

    def _arithmetic(self, op: Op) -> Form:
        t, operator = self.t, ops.ARITHMETIC[type(op)]
        if not SHAPE.accepts(op.type):
            return t.apply(operator, *map(t.scalar, op.operands))
        a, b = map(t.vector, op.operands)
        return t.tabulate(t.length(a), lambda i: t.apply(operator, t.at(a, i), t.at(b, i)))

    def _concat(self, a: Vector, b: Vector) -> Vector:
        t = self.t
        first = t.length(a)

        def item(i: Scalar) -> Scalar:
            in_first = t.apply("<", i, first)
            return t.choose(in_first, lambda: t.at(a, i), lambda: t.at(b, t.apply("-", i, first)))

        return t.tabulate(t.apply("+", first, t.length(b)), item)

    def _split(self, vector: Vector, axis: Scalar) -> tuple[Vector, Vector]:
        t = self.t
        length = t.length(vector)
        cut = t.select(t.apply("<", axis, 0), t.apply("+", axis, length), axis)
        if isinstance(cut, int) and isinstance(length, int):
            cut = min(max(cut, 0), length)  # Outside the shape, the results are undefined.
        head = t.tabulate(cut, lambda i: t.at(vector, i))
        tail = t.tabulate(t.apply("-", length, cut), lambda i: t.at(vector, t.apply("+", i, cut)))
        return head, tail

    def _reduce(self, op: ops.Reduce) -> Sequence[Value]:
        t = self.t
        vector = t.vector(op.of)
        plain = [builtin_type(type) for type in op.types]

        def retyped(values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
            pairs = zip(values, types, strict=True)
            return [x if x.type is type else t.export(t.form(x), type) for x, type in pairs]

        def step(axis: Scalar, carried: Sequence[Value]) -> Sequence[Value]:
            given = map(t.export, (axis, t.at(vector, axis)), op.body.block.argument_types)
            arguments = [*given, *retyped(carried, op.types)]
            first = len(t.b.created)
            returned = t.b.inline(op.body, arguments)
            end = t.b.emit(ops.Yield(returned))  # It keeps track of what replaces them.
            self._each(t.b.created[first:])
            lowered = retyped(end.operands, plain)
            end.erase()
            return lowered

        return retyped(t.loop(t.length(vector), retyped(op.initial, plain), step), op.types)


def _is_true(witness: Value) -> bool:
    return isinstance(witness, ops.ConstWitness) and bool(witness.value.splat)
