"""Ops on quantized tensors, which are held as their stored integers.

Ops that only move elements need no rule here.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from passctl import (
    Array,
    Block,
    Error,
    Evaluator,
    Op,
    Type,
    dtype_of,
    reference,
    to_array,
)
from passctl_mhlo.evaluate.decomposed import in_place_of
from passctl_mhlo.ops import hlo
from passctl_mhlo.ops.chlo import chlo
from passctl_mhlo.ops.elementwise import UniformDequantize, UniformQuantize
from passctl_mhlo.ops.quantized import computes, expressed, has_quantized, promotions
from passctl_mhlo.ops.sources import Literal
from passctl_std import numerics
from passctl_std.ops.quant import Uniform

_CLASSES = {*hlo.ops.values(), *chlo.ops.values()}


def dequantize(x: Array, type: Type) -> Array:
    """The floats that `x` stands for; `x` itself unless its `type` is quantized."""
    if not isinstance(element := type.element, Uniform):
        return x
    scales, zero_points = _parameters(element, x)
    steps = x.astype(zero_points.dtype) - zero_points
    return np.asarray(numerics.convert(np.asarray(steps), scales.dtype) * scales)


def quantize(x: Array, type: Type) -> Array:
    """The nearest integers, by arithmetic in the expressed type. NaN becomes the integer 0."""
    if not isinstance(element := type.element, Uniform):
        return x
    scales, zero_points = _parameters(element, x)
    bounds = np.array([element.stored_range[0], element.stored_range[-1]])
    low, high = numerics.convert(bounds, scales.dtype)
    steps = x / scales + numerics.convert(zero_points, scales.dtype)
    rounded = np.rint(np.minimum(np.maximum(steps, low), high))
    return numerics.convert(np.asarray(rounded), dtype_of(element))


def _parameters(element: Uniform, x: Array) -> tuple[Array, Array]:
    """The scales and zero points, in a shape that broadcasts to that of `x`."""
    count, shape = len(element.scales), [1] * x.ndim
    if (axis := element.axis) is not None:
        if x.shape[axis : axis + 1] != (count,):
            raise Error(f"{count} scales do not fit axis {axis} of the shape {list(x.shape)}")
        shape[axis] = count
    scales = to_array(element.scale_vector).astype(dtype_of(element.expressed))
    zero_points = np.array(element.zero_points, dtype_of(element.difference_type))
    return scales.reshape(shape), zero_points.reshape(shape)


@reference
def convert(op: UniformQuantize | UniformDequantize, x: Array) -> Array:
    return quantize(dequantize(x, op.x.type), op.type)


@reference.on(*[cls for cls in _CLASSES if issubclass(cls, Literal)], when=has_quantized, benefit=1)
def constant(op: Literal) -> Array:
    """The value of a constant with unsigned storage is written as signless integers."""
    return to_array(op.value).view(dtype_of(op.type))


@reference.on(*filter(computes, _CLASSES), when=has_quantized, benefit=1)
def dequantize_op_quantize(op: Op, run: Evaluator, *inputs: Array) -> Any:
    if (key := (expressed, op.signature)) not in run.state:
        operands = Block(map(expressed, op.operand_types)).arguments
        run.state[key] = op.rebuild(operands, map(expressed, op.types))

    def compute() -> list[Array]:
        floats = run.op(run.state[key], *map(dequantize, inputs, op.operand_types))
        return list(map(quantize, floats, op.types))

    return in_place_of(op, run, compute)


@reference.on(*[cls for cls in _CLASSES if cls.region_fields], when=promotions, benefit=1)
def requantize_then_reduce(op: Op, run: Evaluator, *inputs: Array) -> Any:
    arrays, types = list(inputs), list(op.operand_types)
    for i, element in promotions(op).items():
        arrays[i] = quantize(dequantize(arrays[i], types[i]), element)
        types[i] = types[i].with_element(element)
    promoted = op.rebuild(Block(types).arguments, regions=[body.clone() for body in op.regions])
    try:
        return in_place_of(op, run, lambda: run.op(promoted, *arrays))
    finally:
        promoted.erase()  # Its bodies may use values of the module.
