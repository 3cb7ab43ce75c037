"""Lowerings of HLO to linalg on tensors, by op family. The hook names those of rare ops."""

from passctl_mhlo.to_linalg import (
    contraction,
    control_flow,
    decomposed,
    degenerate,
    elementwise,
    indexing,
    movement,
    reduction,
)

__all__ = [
    "contraction",
    "control_flow",
    "decomposed",
    "degenerate",
    "elementwise",
    "indexing",
    "movement",
    "reduction",
]
