"""Evaluator rules, by op family."""

# A later rule replaces an earlier one, so the rule for any op comes first.
from passctl_mhlo.evaluate import decomposed  # isort: skip

from passctl_mhlo.evaluate import (
    checks,
    collectives,
    contraction,
    control_flow,
    custom_calls,
    elementwise,
    indexing,
    linear_algebra,
    mhlo_only,
    movement,
    random,
    reduction,
    sorting,
)

__all__ = [
    "checks",
    "collectives",
    "contraction",
    "control_flow",
    "custom_calls",
    "decomposed",
    "elementwise",
    "indexing",
    "linear_algebra",
    "mhlo_only",
    "movement",
    "random",
    "reduction",
    "sorting",
]
