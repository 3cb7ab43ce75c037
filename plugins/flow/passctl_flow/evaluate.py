"""What the ops compute. A dispatch runs its ops one by one, as if they stood outside."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from passctl import (
    DYNAMIC,
    Array,
    Attribute,
    Dense,
    Error,
    Evaluator,
    Type,
    dtype_of,
    reads_bits,
    reference,
    reserve,
    returns_views,
    to_array,
)
from passctl_flow.ops import tensors, util
from passctl_flow.ops.flow import Dispatch, DispatchRegion
from passctl_flow.ops.variables import Load, Store, Variable


@reference
@returns_views
def dispatch_region(op: DispatchRegion, run: Evaluator, *extents: Any) -> list[Any]:
    return run.region(op.body)


@reference
@returns_views
def dispatch(op: Dispatch, run: Evaluator, *inputs: Any) -> list[Any]:
    if op.uses_bindings:
        raise Error("only IREE runs an executable that takes bindings")
    return run.call(op.function, *inputs[len(op.workload) :][: len(op.arguments)])


def _shape(type: Type, extents: Sequence[Array]) -> list[int]:
    """That of `type`, whose open extents are the last of `extents`."""
    given = iter(extents[len(extents) - type.shape.count(DYNAMIC) :])
    shape = [int(next(given)) if extent == DYNAMIC else extent for extent in type.shape]
    if min(shape, default=0) < 0:
        raise Error(f"the shape {shape} has a negative extent")
    return shape


def _window(whole: Array, starts: Sequence[Array], shape: Sequence[int]) -> tuple[slice, ...]:
    window = tuple([slice(int(at), int(at) + n) for at, n in zip(starts, shape, strict=True)])
    if not all([0 <= x.start <= x.stop <= n for x, n in zip(window, whole.shape, strict=True)]):
        at = [x.start for x in window]
        raise Error(f"{list(shape)} elements at {at} do not lie inside {list(whole.shape)}")
    return window


def _array(value: Attribute | None, owner: str) -> Array:
    if not isinstance(value, Dense):
        raise Error(f"the module does not hold the value of {owner}")
    return to_array(value)


@reference
@returns_views
def constant(op: tensors.Constant | tensors.DynamicConstant | util.UnfoldableConstant) -> Array:
    return _array(op.value, "this constant")


@reference
@returns_views
def uninitialized(op: tensors.Uninitialized, *extents: Array) -> Array:
    return np.broadcast_to(np.zeros((), dtype_of(op.type)), _shape(op.type, extents))


@reference
@returns_views
def splat(op: tensors.Splat, x: Array, *extents: Array) -> Array:
    return np.broadcast_to(x, _shape(op.type, extents))


@reference
@returns_views
def identity(op: tensors.Identity | util.OptimizationBarrier, x: Any, *extents: Array) -> Any:
    return x


@reference
@returns_views
def assume(op: util.AssumeInt, *values: Array) -> Sequence[Array]:
    return values


@reference
@returns_views
@reads_bits
def bitcast(op: tensors.Bitcast, source: Array, *extents: Array) -> Array:
    if op.source.type.width != op.type.width and min(op.source.type.width, op.type.width) < 8:
        raise Error("elements of under a byte cannot be regrouped")
    if source.nbytes % dtype_of(op.type).itemsize:
        raise Error(f"{source.nbytes} bytes are no whole number of {op.type.element}")
    return _reshaped(source.ravel().view(dtype_of(op.type)), _shape(op.type, extents))


@reference
@returns_views
def reshape(op: tensors.Reshape, source: Array, *extents: Array) -> Array:
    return _reshaped(source.view(dtype_of(op.type)), _shape(op.type, extents))


def _reshaped(x: Array, shape: list[int]) -> Array:
    if math.prod(shape) != x.size:
        raise Error(f"{x.size} elements do not have the shape {shape}")
    return x.reshape(shape)


@reference
def load(op: tensors.Load, source: Array, *others: Array) -> Array:
    indices = others[len(op.source_dims) :]
    return source[_window(source, indices, [1] * source.ndim)].reshape(())


@reference
def store(op: tensors.Store, x: Array, target: Array, *others: Array) -> Array:
    return _updated(target, others[len(op.target_dims) :], x.reshape([1] * target.ndim))


@reference
@returns_views
def slice_(op: tensors.Slice, source: Array, *others: Array) -> Array:
    starts = others[len(op.source_dims) :][: source.ndim]
    return source[_window(source, starts, _shape(op.type, others))]


@reference
def update(op: tensors.Update, target: Array, *others: Array) -> Array:
    *starts, part = others[len(op.target_dims) :][: target.ndim + 1]
    return _updated(target, starts, part)


def _updated(target: Array, starts: Sequence[Array], part: Array) -> Array:
    reserve(target.shape, target.itemsize)
    result = target.copy()
    result[_window(target, starts, part.shape)] = part
    return result


@reference
def trace(op: tensors.Trace, *values: Array) -> None:
    pass


def _initialize(variable: Variable, run: Evaluator) -> None:
    """Each evaluation starts afresh: its first use of a global runs the module's initializers."""
    if (module := variable.block) is not None and (util.Initializer, module) not in run.state:
        run.state[util.Initializer, module] = True
        for op in module:
            if isinstance(op, util.Initializer):
                run.call(op)


def _read(variable: Variable, run: Evaluator) -> Any:
    _initialize(variable, run)
    if variable in run.state:
        return run.state[variable]
    type, value = variable.held_type, variable.initial_value
    if value is None and type.static and (type.is_integer or type.is_float):
        return np.zeros(type.shape, dtype_of(type))  # As in IREE.
    return _array(value, f"@{variable.sym_name}")


def _write(variable: Variable, run: Evaluator, x: Any) -> None:
    _initialize(variable, run)
    run.state[variable] = copy(x)  # A later op may write into `x`.


@reference
@returns_views
def global_load(op: Load, run: Evaluator) -> Any:
    return _read(op.target, run)


@reference
def global_store(op: Store, run: Evaluator, x: Any) -> None:
    _write(op.target, run, x)


@reference
def global_address(op: util.GlobalAddress) -> Any:
    return op.target


@reference
@returns_views
def load_indirect(op: util.LoadIndirect, run: Evaluator, variable: Variable) -> Any:
    return _read(variable, run)


@reference
def store_indirect(op: util.StoreIndirect, run: Evaluator, x: Any, variable: Variable) -> None:
    _write(variable, run, x)
