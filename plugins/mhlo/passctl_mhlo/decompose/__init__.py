"""Rules that spell CHLO ops, and HLO ops that stand for a formula, in basic HLO."""

from passctl_mhlo.decompose import contraction, elementwise, normalization, random, scans

__all__ = ["contraction", "elementwise", "normalization", "random", "scans"]
