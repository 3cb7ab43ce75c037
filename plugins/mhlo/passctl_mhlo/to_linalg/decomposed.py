"""Ops that stand for a formula are lowered as the simpler ops that it is written in."""

from __future__ import annotations

from passctl import Converter, Op, Replacement
from passctl_linalg import to_linalg


@to_linalg(benefit=-1)
def lower_decomposed(op: Op, b: Converter) -> Replacement:
    from passctl_mhlo.decompose.table import decomposition  # Most models need none.

    for rule in decomposition.rules_for(op):
        found: Replacement = rule.function(op, b)
        if found is not None:
            return found
    return None
