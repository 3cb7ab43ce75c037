"""Which ops are handed to torch-mlir.

It lowers more than these, but gives wrong numbers for some, and aborts or hangs on others. So an
op is listed only once it has been compared with PyTorch.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from passctl_torch.indices import is_mask

_ELEMENTWISE = """
    abs add bitwise_and bitwise_not bitwise_or bitwise_xor ceil clamp convert_element_type cos div
    eq erf exp expm1 floor fmod ge gelu gt hardtanh le leaky_relu log log1p logical_and
    logical_not logical_or lt maximum minimum mul ne neg pow reciprocal relu round rsqrt sigmoid
    sign sin sqrt sub tanh where
"""
_ON_ANY_RANK = """
    _unsafe_view alias arange clone copy empty_strided expand full full_like scalar_tensor
    unsqueeze view
"""
_ALONG_AXES = """
    all amax amin any avg_pool2d bmm cat constant_pad_nd convolution cumsum embedding flip gather
    index index_put index_select max max_pool2d mean min mm permute repeat scatter select
    select_scatter slice slice_scatter split_with_sizes squeeze sum
"""
_OPS = {*_ELEMENTWISE.split(), *_ON_ANY_RANK.split(), *_ALONG_AXES.split()}
_NEED_AXES = set(_ALONG_AXES.split())
_EXTREMES = {"amax", "amin", "max", "min"}
_MISREAD = {
    torch.uint8: {*_ELEMENTWISE.split(), *_EXTREMES, "all", "any"} - {"convert_element_type"},
    torch.bool: {*_EXTREMES, "clamp"},
}
_COMPARISONS = ("eq", "ge", "gt", "le", "lt", "ne")
_DTYPES = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
}


def is_lowered_faithfully(node: Node) -> bool:
    """Whether torch-mlir either refuses the op, or gives what PyTorch computes."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace not in ("aten", "prims"):
        return False
    name, found = op.overloadpacket.__name__, node.meta.get("val")
    inputs = [x.meta.get("val") for x in node.all_input_nodes]
    results = found if isinstance(found, tuple | list) else [found]
    if name not in _OPS or not all(map(_is_plain, [*inputs, *results])):
        return False
    if name in ("index", "index_put") and any(map(is_mask, node.args[1])):
        return False
    if any([name in _MISREAD.get(x.dtype, ()) for x in inputs]):
        return False
    if name in _COMPARISONS and inputs[0].dtype is torch.bool:  # A number would become a truth.
        return isinstance(node.args[1], Node) or node.args[1] in (0, 1)
    is_float = results[0].is_floating_point()
    if is_float and (name == "fmod" or _argument(node, "rounding_mode") == "floor"):
        return False  # It would start from the rounded quotient.
    if "pool" in name and (_argument(node, "ceil_mode") or not is_float):
        return False
    return name not in _NEED_AXES or all([x.ndim for x in inputs])


def _argument(node: Node, name: str) -> Any:
    names = [argument.name for argument in node.target._schema.arguments]
    return (dict(zip(names, node.args, strict=False)) | node.kwargs).get(name)


def _is_plain(x: Any) -> bool:
    """Whether it is a tensor of some real numbers, whose shape depends on no data."""
    if not isinstance(x, Tensor) or x.dtype not in _DTYPES:
        return False
    return all([type(extent) is int and extent > 0 for extent in x.shape])
