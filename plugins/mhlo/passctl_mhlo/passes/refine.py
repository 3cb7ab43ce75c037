"""Shape refinement under StableHLO's names, with its constants and casts."""

from __future__ import annotations

from typing import ClassVar

from passctl import Dense, Op, Type, Value, index
from passctl_mhlo.ops import hlo
from passctl_mhlo.ops.sources import Constant
from passctl_shape import refinement
from passctl_shape.refinement import Refiner


class _HloRefiner(Refiner):
    constant_classes = (Constant,)

    def make_constant(self, literal: Dense) -> Op | None:
        own = literal.type.element is not index and hlo.make_constant(literal, literal.type)
        return own or super().make_constant(literal)

    def make_cast(self, value: Value, to: Type) -> Op | None:
        folds = value.owner is not None and type(value.owner).dialect.make_cast(value, to)
        own = to.element is not index and hlo.make_cast(value, to)
        return folds or own or super().make_cast(value, to)


class RefineArguments(refinement.RefineArguments, name="stablehlo-refine-arguments"):
    """As `refine-arguments`, with `stablehlo.convert` for the casts."""

    refiner: ClassVar[type[Refiner]] = _HloRefiner


class RefineShapes(refinement.RefineShapes, name="stablehlo-refine-shapes"):
    """As `refine-shapes`, with StableHLO's constants and casts wherever they can serve."""

    refiner: ClassVar[type[Refiner]] = _HloRefiner
