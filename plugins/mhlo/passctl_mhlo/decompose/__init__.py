"""Rules that spell CHLO ops, and HLO ops that stand for a formula, in basic HLO."""

from passctl_mhlo.decompose import (
    contraction,
    custom_calls,
    elementwise,
    normalization,
    random,
    scans,
)

__all__ = ["contraction", "custom_calls", "elementwise", "normalization", "random", "scans"]
