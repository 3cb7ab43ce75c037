"""The HLO op set, by family. Each class stands for both `stablehlo.x` and `mhlo.x`."""

from passctl_mhlo.ops import (
    contraction,
    control_flow,
    convolution,
    elementwise,
    indexing,
    movement,
    reduction,
    sources,
)
from passctl_mhlo.ops.common import hlo

__all__ = [
    "contraction",
    "control_flow",
    "convolution",
    "elementwise",
    "hlo",
    "indexing",
    "movement",
    "reduction",
    "sources",
]
