"""Shape refinement for any dialect, by shape rules, the interfaces and two tables of rules."""

from passctl_shape.refinement.builder import Refiner, refine, static_form
from passctl_shape.refinement.passes import RefineArguments, RefineShapes
from passctl_shape.refinement.types import narrowed, with_extents

__all__ = [
    "RefineArguments", "RefineShapes", "Refiner", "narrowed", "refine", "static_form",
    "with_extents",
]  # fmt: skip
