"""What the ops compute. A dispatch runs its ops one by one, as if they stood outside."""

from __future__ import annotations

from typing import Any

from passctl import Evaluator, reference, returns_views
from passctl_flow.ops.flow import Dispatch, DispatchRegion
from passctl_flow.ops.util import OptimizationBarrier


@reference
@returns_views
def dispatch_region(op: DispatchRegion, run: Evaluator, *extents: Any) -> list[Any]:
    return run.region(op.body)


@reference
@returns_views
def dispatch(op: Dispatch, run: Evaluator, *inputs: Any) -> list[Any]:
    return run.call(op.function, *inputs[len(op.workload) :][: len(op.arguments)])


@reference
@returns_views
def optimization_barrier(op: OptimizationBarrier, x: Any) -> Any:
    return x
