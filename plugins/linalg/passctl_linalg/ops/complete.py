"""The dialect with all of its ops, as reading a module needs it."""

from passctl_linalg.ops import axes, composite, contractions, named
from passctl_linalg.ops.structured import dialect

__all__ = ["axes", "composite", "contractions", "dialect", "named"]
