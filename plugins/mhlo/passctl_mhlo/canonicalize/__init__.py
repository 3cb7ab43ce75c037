"""Canonical rules, by topic. None changes a value; those that would are in `fast_math`."""

# Rules are tried in the order of their modules, and these settle the most.
from passctl_mhlo.canonicalize import constants  # isort: skip
from passctl_mhlo.canonicalize import (
    arithmetic,
    contractions,
    control_flow,
    conversions,
    dynamic,
    indexing,
    movement,
    predicates,
    reductions,
    reordering,
    slicing,
)

__all__ = [
    "arithmetic",
    "constants",
    "contractions",
    "control_flow",
    "conversions",
    "dynamic",
    "indexing",
    "movement",
    "predicates",
    "reductions",
    "reordering",
    "slicing",
]
