"""The pass that replaces CHLO."""

from __future__ import annotations

from passctl import Conversion, Op, Pass
from passctl_mhlo.decompose.table import decomposition


class DecomposeChlo(Pass, name="chlo-legalize-to-stablehlo"):
    """Replaces every CHLO op by basic StableHLO ops that compute the same.

    Floats of under 32 bits are computed in f32 and rounded once. A broadcast on dynamic shapes
    also needs ops of the `shape` dialect.
    """

    nestable = True

    def run(self, module: Op) -> None:
        Conversion(decomposition, lambda op: op.spelling == "chlo", reuse=True).run(module)
