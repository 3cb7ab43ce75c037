"""The evaluator rules for the custom calls that have a known meaning."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from passctl import (
    Array,
    Error,
    Evaluator,
    NoRule,
    Op,
    StringAttr,
    counted,
    fits,
    is_tensor,
    lookup,
    reference,
    returns_views,
)
from passctl_mhlo.evaluate import checks
from passctl_mhlo.ops import mhlo_only
from passctl_mhlo.ops.check import tolerance_of, ulp_bounds_of
from passctl_mhlo.ops.control_flow import ANNOTATIONS, CustomCall
from passctl_mhlo.ops.elementwise import Tan

_COUNTS = {
    **dict.fromkeys(("check.expect_eq", "check.expect_almost_eq", "check.expect_close"), (2, 0)),
    **dict.fromkeys(("mhlo.erf", "mhlo.tan"), (1, 1)),
    "mhlo.topk": (1, 2),
    "stablehlo.dynamic_top_k": (2, 2),
    "stablehlo.dynamic_rng_bit_generator": (2, 2),
}
"""Of operands and results. The verifier knows no call by its target."""


def _counts(op: CustomCall) -> tuple[int, int]:
    if op.target == "stablehlo.dynamic_reduce_window":
        return 2 * len(op.types) + 5, len(op.types)
    return _COUNTS[op.target]


@reference(
    where={"target": frozenset([*_COUNTS, "stablehlo.dynamic_reduce_window"])},
    when=lambda op: _counts(op) != (len(op.inputs), len(op.types)),
    benefit=1,
)
def malformed(op: CustomCall, *inputs: Any) -> None:
    operands, results = _counts(op)
    raise Error(f"it must have {counted(operands, 'operand')} and {counted(results, 'result')}")


def _custom_call(*targets: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return reference.on(CustomCall, where={"target": frozenset(targets)})


@_custom_call("check.expect_eq")
def expect_eq(op: CustomCall, actual: Array, expected: Array) -> None:
    checks.require_eq(actual, expected)


@_custom_call("check.expect_almost_eq")
def expect_almost_eq(op: CustomCall, actual: Array, expected: Array) -> None:
    checks.require_almost_eq(actual, expected, tolerance_of(op))


@_custom_call("check.expect_close")
def expect_close(op: CustomCall, actual: Array, expected: Array) -> None:
    checks.require_close(actual, expected, *ulp_bounds_of(op))


@_custom_call("shape_assertion")
def shape_assertion(op: CustomCall, *inputs: Array) -> None:
    if not inputs:
        raise Error("it needs a condition")
    if not np.all(inputs[0]):
        raise Error(_assertion_message(op, inputs[1:]))


@_custom_call(*ANNOTATIONS)
@returns_views
def annotation(op: CustomCall, *inputs: Array) -> Sequence[Array]:
    pairs = [(x, type) for x, type in zip(inputs, op.types, strict=False) if is_tensor(type)]
    if len(inputs) != len(op.types) or not all([fits(x.shape, type) for x, type in pairs]):
        raise NoRule("it splits or joins a tensor as GSPMD does; export the program with Shardy")
    return inputs


# Exporters wrap an op in a call when StableHLO lacks it, or when its sizes are not known.


def _run(wrapped: Op, run: Evaluator, *inputs: Array) -> Sequence[Array]:
    return Evaluator(in_f64=run.in_f64).op(wrapped, *inputs)


@_custom_call("mhlo.erf")
def erf(op: CustomCall, run: Evaluator, x: Array) -> Sequence[Array]:
    return _run(mhlo_only.Erf(op.inputs[0]), run, x)


@_custom_call("mhlo.tan")
def tan(op: CustomCall, run: Evaluator, x: Array) -> Sequence[Array]:
    return _run(Tan(op.inputs[0]), run, x)


@_custom_call("mhlo.topk")
def top_k(op: CustomCall, run: Evaluator, x: Array) -> Sequence[Array]:
    k, largest = op.setting("k", 0), op.setting("largest", True)
    return _run(mhlo_only.TopK(op.inputs[0], k, largest), run, x)


@_custom_call("stablehlo.dynamic_top_k")
def dynamic_top_k(op: CustomCall, run: Evaluator, x: Array, k: Array) -> Sequence[Array]:
    if k.size != 1:
        raise Error("k must be one number")
    return _run(mhlo_only.TopK(op.inputs[0], k.item()), run, x)


@_custom_call("stablehlo.dynamic_rng_bit_generator")
def dynamic_random_bits(
    op: CustomCall, run: Evaluator, state: Array, shape: Array
) -> Sequence[Array]:
    from passctl_mhlo.dynamism.custom_calls import bit_generator  # Loads two dialects.

    if shape.ndim != 1 or not (generator := bit_generator(op, shape.tolist())):
        raise Error("needs an rng_algorithm, a vector of extents and two results")
    return _run(generator, run, state)


@_custom_call("stablehlo.dynamic_reduce_window")
def dynamic_reduce_window(op: CustomCall, run: Evaluator, *inputs: Array) -> Sequence[Array]:
    from passctl_mhlo.dynamism.custom_calls import reduce_window  # Loads two dialects.

    names, count = op.called_computations, 2 * len(op.types)
    if len(names) != 1 or not (reducer := lookup(op, names[0])):
        raise Error("called_computations must name one function")
    window = [tuple(numbers.ravel().tolist()) for numbers in inputs[count:]]
    return _run(reduce_window(op, reducer.regions[0].clone(), window), run, *inputs[:count])


def _assertion_message(op: CustomCall, extents: Sequence[Array]) -> str:
    """The op's `error_message`, in which `{0}` stands for the first operand after the condition."""
    message, values = op.attributes.get("error_message"), dict(enumerate(extents))
    text = message.value if isinstance(message, StringAttr) else "the assertion does not hold"
    return re.sub(r"\{(\d+)\}", lambda hole: str(values.get(int(hole[1]), hole[0])), text)
