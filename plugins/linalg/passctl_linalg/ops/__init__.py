"""The `linalg` dialect. The members of a family are found by name: `op_class("linalg.matmul")`."""

from typing import TYPE_CHECKING

from passctl import lazy_exports
from passctl_linalg.ops.named import Copy, Elementwise, Fill, Named
from passctl_linalg.ops.structured import (
    PARALLEL,
    REDUCTION,
    Generic,
    Index,
    Structured,
    Yield,
    element_of,
    loop_map,
)

if TYPE_CHECKING:
    from passctl_linalg.ops.axes import Broadcast, Map, Reduce, Transpose
    from passctl_linalg.ops.complete import dialect
    from passctl_linalg.ops.composite import Pack, Softmax, Unpack
    from passctl_linalg.ops.contractions import Contract, Contraction, Pooling, Product
else:
    # A lowering builds none of these.
    _LAZY = {
        "axes": ("Broadcast", "Map", "Reduce", "Transpose"),
        "complete": ("dialect",),
        "composite": ("Pack", "Softmax", "Unpack"),
        "contractions": ("Contract", "Contraction", "Pooling", "Product"),
    }

    __getattr__ = lazy_exports(__name__, _LAZY)

__all__ = [
    "PARALLEL", "REDUCTION", "Broadcast", "Contract", "Contraction", "Copy", "Elementwise", "Fill",
    "Generic", "Index", "Map", "Named", "Pack", "Pooling", "Product", "Reduce", "Softmax",
    "Structured", "Transpose", "Unpack", "Yield", "dialect", "element_of", "loop_map",
]  # fmt: skip
