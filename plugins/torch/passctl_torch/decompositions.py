"""How ATen ops are broken up before torch-mlir sees them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from passctl_torch import attention

F = TypeVar("F", bound=Callable[..., Any])
aten = torch.ops.aten

_STOCK = """
    _softmax addmv elu linalg_vector_norm native_batch_norm roll upsample_bicubic2d
    upsample_bilinear2d upsample_nearest2d
"""
"""PyTorch's own decompositions that torch-mlir's table lacks."""

DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    **get_decomposition_table(),
    **get_decompositions([getattr(aten, name) for name in _STOCK.split()]),
    aten.eq.Tensor: lambda x, y: ~(x != y),  # torch-mlir takes `x == x` for true, even of a NaN.
    aten.fmod.Scalar: lambda x, y: x.fmod(torch.scalar_tensor(y, dtype=torch.result_type(x, y))),
    aten.isnan.default: lambda x: x != x,
    aten.lift_fresh_copy.default: aten.clone.default,
    aten.log2.default: lambda x: x.log() / math.log(2),
    aten.log10.default: lambda x: x.log() / math.log(10),
    aten.logical_xor.default: lambda x, y: x.bool() != y.bool(),
    aten._unsafe_index.Tensor: aten.index.Tensor,
    aten._scaled_dot_product_flash_attention_for_cpu.default: attention.flash_attention,
    aten._native_multi_head_attention.default: attention.multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: attention.encoder_layer,
}
del DECOMPOSITIONS[aten.take.default]  # It reads the value of an index that has no axes.


def _decomposes(op: Any) -> Callable[[F], F]:
    def register(function: F) -> F:
        DECOMPOSITIONS[op] = function
        return function

    return register


def _widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _in_f32(op: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    """As PyTorch computes on half floats. A factor, or the sum in a mean, may not fit one."""
    if getattr(x, "dtype", None) not in (torch.float16, torch.bfloat16) or kwargs.get("dtype"):
        return NotImplemented
    for other in args:
        if isinstance(other, Tensor) and (other.ndim or not x.ndim or other.dtype is x.dtype):
            return NotImplemented
    wide = op(x.float(), *args, **kwargs)
    return wide if wide.is_complex() else wide.to(x.dtype)


DECOMPOSITIONS |= {
    op: partial(_in_f32, op)
    for op in (
        *(aten.mul.Tensor, aten.mul.Scalar, aten.div.Tensor, aten.div.Scalar),
        *(aten.mean.default, aten.mean.dim, aten.round.decimals),
    )
}


@_decomposes(aten.var_mean.correction)
def var_mean(
    x: Tensor,
    dim: Sequence[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> Any:
    """torch-mlir would compute every normalization in `f64`."""
    if x.is_complex() or not x.numel():
        return NotImplemented
    wide, axes = _widened(x), list(dim or range(x.ndim))
    mean = wide.mean(axes, keepdim=True)
    centred = wide - mean
    freedom = max(x.numel() // mean.numel() - (1 if correction is None else correction), 0)
    variance = (centred * centred).sum(axes, keepdim=keepdim) / freedom
    return variance.to(x.dtype), mean.reshape(variance.shape).to(x.dtype)


@_decomposes(aten.pow.Tensor_Scalar)
def power(x: Tensor, exponent: float) -> Any:
    """PyTorch's own kernel has these cases too."""
    cases = {2: lambda: x * x, 3: lambda: x * x * x, 0.5: x.sqrt, -0.5: x.rsqrt}
    return cases[exponent]() if exponent in cases and x.is_floating_point() else NotImplemented


@_decomposes(aten.addmm.default)
def addmm(bias: Tensor, x: Tensor, y: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """The stock one widens `f16` and `bf16` operands, which copies the weights at each call."""
    product = x @ y if alpha == 1 else x @ y * alpha
    return product if beta == 0 else product + (bias if beta == 1 else bias * beta)


@_decomposes(aten.var.correction)
def var(x: Tensor, *args: Any, **kwargs: Any) -> Any:
    both = var_mean(x, *args, **kwargs)
    return both if both is NotImplemented else both[0]


def _are_signed_integers(x: Tensor, y: Tensor | float) -> bool:
    return torch.result_type(x, y) in (torch.int8, torch.int16, torch.int32, torch.int64)


def _truncation_rounds_up(rest: Tensor, y: Tensor | float) -> Tensor:
    return (rest != 0) & ((rest < 0) != (y < 0))


@_decomposes(aten.remainder.Scalar)
@_decomposes(aten.remainder.Tensor)
def remainder(x: Tensor, y: Tensor | float) -> Any:
    """It has the sign of the divisor."""
    if not _are_signed_integers(x, y):
        return NotImplemented
    rest = torch.fmod(x, y)
    return torch.where(_truncation_rounds_up(rest, y), rest + y, rest)


@_decomposes(aten.div.Scalar_mode)
@_decomposes(aten.div.Tensor_mode)
def divide(x: Tensor, y: Tensor | float, *, rounding_mode: str | None = None) -> Any:
    """torch-mlir would round integers down by way of floats, which have fewer digits."""
    if rounding_mode != "floor" or not _are_signed_integers(x, y):
        return NotImplemented
    quotient = torch.div(x, y, rounding_mode="trunc")
    return torch.where(_truncation_rounds_up(x - quotient * y, y), quotient - 1, quotient)


DECOMPOSITIONS[aten.floor_divide.default] = partial(torch.div, rounding_mode="floor")


@_decomposes(aten.squeeze.dims)
def squeeze(x: Tensor, dims: Sequence[int]) -> Tensor:
    dropped = {dim % max(x.ndim, 1) for dim in dims}
    return x.view([n for axis, n in enumerate(x.shape) if n != 1 or axis not in dropped])


@_decomposes(aten.cat.default)
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Any:
    """Leaves out empty tensors, such as a cache of keys starts with."""
    filled = [x for x in tensors if x.numel()]
    if len(filled) in (0, len(tensors)) or len({x.dtype for x in tensors}) > 1:
        return NotImplemented
    return torch.cat(filled, dim)


def _extreme(reduce: Any, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The first extreme element and its index. torch-mlir would pass over a NaN."""
    line, axis = (x.flatten(), 0) if dim is None or not x.ndim else (x.movedim(dim, -1), -1)
    best, size = reduce(line, axis, keepdim=True), line.shape[axis]
    first = torch.where((line == best) | line.isnan(), torch.arange(size), size).amin(axis)
    shape = reduce(x, () if dim is None else dim, keepdim).shape
    return best.reshape(shape), first.reshape(shape)


DECOMPOSITIONS[aten.max.dim] = partial(_extreme, torch.amax)
DECOMPOSITIONS[aten.min.dim] = partial(_extreme, torch.amin)
DECOMPOSITIONS[aten.argmax.default] = lambda *args, **kw: _extreme(torch.amax, *args, **kw)[1]
DECOMPOSITIONS[aten.argmin.default] = lambda *args, **kw: _extreme(torch.amin, *args, **kw)[1]
