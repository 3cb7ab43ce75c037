"""Runs the scalar functions that ops hold on whole arrays at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from passctl import (
    CONSTANT,
    ELEMENTWISE,
    Array,
    CallInterface,
    Evaluator,
    Op,
    Region,
    compact,
    dtype_of,
)
from passctl_mhlo.ops import elementwise as ops
from passctl_mhlo.ops.common import PASSES_ON
from passctl_mhlo.ops.control_flow import GetTupleElement, OptimizationBarrier, Tuple
from passctl_mhlo.ops.movement import BitcastConvert, BroadcastInDim, Reshape
from passctl_std import numerics
from passctl_std.ops.quant import is_quantized

_UFUNCS: dict[type[Op], np.ufunc] = {
    ops.Add: np.add,
    ops.Multiply: np.multiply,
    ops.Maximum: np.maximum,
    ops.Minimum: np.minimum,
    ops.And: np.bitwise_and,
    ops.Or: np.bitwise_or,
    ops.Xor: np.bitwise_xor,
}
# From scalars to scalars, the rules of these ops work element by element too.
_TRAITS = (ELEMENTWISE, CONSTANT, PASSES_ON)
_TRANSPARENT = (
    BitcastConvert,
    BroadcastInDim,
    GetTupleElement,
    OptimizationBarrier,
    Reshape,
    Tuple,
)


class Body:
    """A region on scalars, as a function of arrays that broadcast together."""

    def __init__(self, run: Evaluator, region: Region) -> None:
        self._run = run
        self.region = region
        self.dtypes = [dtype_of(argument.type) for argument in region.arguments]
        self.takes_scalars = not any([argument.type.rank for argument in region.arguments])

    def __call__(self, *arrays: Array) -> list[Array]:
        run, region = self._run, self.region
        inputs = list(map(_converted, arrays, self.dtypes))
        shapes = {x.shape for x in inputs}
        if shapes == {()} or not self.takes_scalars:
            return run.region(region, *inputs)
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        if region not in run.state:
            run.state[region] = _is_elementwise(region)
        if run.state[region]:
            outputs = run.region(region, *inputs)
            return [x if x.shape == shape else np.broadcast_to(x, shape) for x in outputs]
        inputs = [np.broadcast_to(x, shape) for x in inputs]
        outputs = [np.empty(shape, dtype_of(value.type)) for value in region.returned]
        for index in np.ndindex(shape):
            found = run.region(region, *[np.asarray(x[index]) for x in inputs])
            for output, element in zip(outputs, found, strict=True):
                output[index] = element
        return outputs

    @property
    def ufunc(self) -> np.ufunc | None:
        """The NumPy function that the body amounts to, but for the sign of a zero extreme."""
        op, arguments = self.region.block.first, self.region.arguments
        if op is None or op.next is not self.region.block.last or self.region.returned != (op,):
            return None
        is_whole = self.takes_scalars and op.operands in (arguments, arguments[::-1])
        is_ordering = op.type.is_complex and isinstance(op, ops.Maximum | ops.Minimum)
        is_plain = is_whole and not is_ordering and not is_quantized(op.type)
        return _UFUNCS.get(type(op)) if is_plain else None

    def accumulator(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """The dtype in which `ufunc` should combine many elements."""
        rounds = self.ufunc in (np.add, np.multiply)
        return numerics.accumulator(dtype) if rounds else numerics.wide_dtype(dtype)

    def settles(self, result: Array) -> bool:
        """Whether what `ufunc` gave is exact: NumPy's extremes take 0.0 and -0.0 as one."""
        is_extreme = self.ufunc in (np.maximum, np.minimum)
        return not (is_extreme and self.region.returned[0].type.is_float) or bool(result.all())


def _converted(x: Array, dtype: np.dtype[Any]) -> Array:
    if x.dtype == dtype:
        return x
    return np.broadcast_to(numerics.convert(compact(x)[0], dtype), x.shape)


def _is_elementwise(region: Region) -> bool:
    """Whether the region, and all that it calls, only maps scalars to scalars."""
    pending, seen = [region], {region}
    while pending:
        blocks = pending.pop().blocks
        if len(blocks) != 1:
            return False
        for op in list(blocks[0])[:-1]:
            types = (*op.operand_types, *op.types)
            if not all([type.ranked and not type.rank for type in types]):
                return False
            if isinstance(op, CallInterface) and (callee := op.resolve_callee()):
                pending += set(callee.regions) - seen
                seen.update(callee.regions)
            elif not (any(map(op.has_trait, _TRAITS)) or isinstance(op, _TRANSPARENT)):
                return False
    return True
