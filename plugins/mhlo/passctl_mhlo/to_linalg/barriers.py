"""Barriers, which become IREE's."""

from __future__ import annotations

from passctl import Converter, Value
from passctl_flow.ops import util
from passctl_linalg import to_linalg
from passctl_mhlo.ops.control_flow import OptimizationBarrier


@to_linalg
def lower_barrier(op: OptimizationBarrier, b: Converter) -> list[Value]:
    """One for each operand, as `util.optimization_barrier` has one type for all of its own."""
    return [util.OptimizationBarrier(b.converted(x)) for x in op.inputs]
