"""The `scf` dialect: loops and branches whose bodies are regions."""

from passctl_std.ops.scf.parallel import Forall, InParallel, Parallel, Reduce, ReduceReturn
from passctl_std.ops.scf.sequential import (
    Condition,
    ExecuteRegion,
    For,
    If,
    IndexSwitch,
    While,
    Yield,
    dialect,
)

__all__ = [
    "Condition", "ExecuteRegion", "For", "Forall", "If", "InParallel", "IndexSwitch", "Parallel",
    "Reduce", "ReduceReturn", "While", "Yield", "dialect",
]  # fmt: skip
