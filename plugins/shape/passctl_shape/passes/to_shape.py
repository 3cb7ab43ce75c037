"""The `shape-to-shape-lowering` pass."""

from __future__ import annotations

from typing import ClassVar

from passctl import Builder, Op, Pass, Value, dense, index
from passctl_shape import ops


class ShapeToShape(Pass, name="shape-to-shape-lowering"):
    """Spells `shape.num_elements` as a `shape.reduce` that multiplies."""

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        for op in module.walk(ops.NumElements):
            op.replace_with(_as_reduce(op, Builder.before(op)))


def _as_reduce(op: ops.NumElements, b: Builder) -> Op:
    def multiply(inner: Builder, axis: Value, extent: Value, product: Value) -> Op:
        return ops.Yield([ops.Mul(extent, product)])

    extent_type = ops.size_type if op.of.type is ops.shape_type else index
    body = b.region([index, extent_type, op.type], multiply)
    return b.emit(ops.Reduce(op.of, [b.constant(dense(1, index), op.type)], body))
