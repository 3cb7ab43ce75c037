"""The `tensor` dialect: making, cutting and reshaping tensors of any element type."""

from passctl_std.ops.tensor.elements import (
    Dim,
    Empty,
    Extract,
    FromElements,
    Gather,
    Generate,
    Insert,
    Rank,
    Scatter,
    Sized,
    Splat,
    Yield,
    dialect,
)
from passctl_std.ops.tensor.mixed import Mixed
from passctl_std.ops.tensor.reshapes import Bitcast, Cast, CollapseShape, ExpandShape, Reshape
from passctl_std.ops.tensor.slices import Concat, ExtractSlice, InsertSlice, Pad, Window

__all__ = [
    "Bitcast", "Cast", "CollapseShape", "Concat", "Dim", "Empty", "ExpandShape", "Extract",
    "ExtractSlice", "FromElements", "Gather", "Generate", "Insert", "InsertSlice", "Mixed", "Pad",
    "Rank", "Reshape", "Scatter", "Sized", "Splat", "Window", "Yield", "dialect",
]  # fmt: skip
