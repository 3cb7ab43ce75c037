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
from passctl_std.ops.tensor.slices import (
    Concat,
    ExtractSlice,
    Insertion,
    InsertSlice,
    Pad,
    ParallelInsertSlice,
    Window,
)

__all__ = [
    "Bitcast",
    "Cast",
    "CollapseShape",
    "Concat",
    "Dim",
    "Empty",
    "ExpandShape",
    "Extract",
    "ExtractSlice",
    "FromElements",
    "Gather",
    "Generate",
    "Insert",
    "InsertSlice",
    "Insertion",
    "Mixed",
    "Pad",
    "ParallelInsertSlice",
    "Rank",
    "Reshape",
    "Scatter",
    "Sized",
    "Splat",
    "Window",
    "Yield",
    "dialect",
]  # fmt: skip
