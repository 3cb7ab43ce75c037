"""The evaluator rule for the custom calls that have a known meaning."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import (
    Array,
    ArrayAttr,
    Dense,
    DictAttr,
    Error,
    Evaluator,
    Op,
    StringAttr,
    SymbolRef,
    lookup,
    reference,
    returns_views,
)
from passctl_mhlo.evaluate import checks
from passctl_mhlo.evaluate.collectives import unchanged
from passctl_mhlo.ops import mhlo_only
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_mhlo.ops.elementwise import Tan
from passctl_mhlo.ops.reduction import ReduceWindow


@reference
@returns_views
def custom_call(op: CustomCall, *inputs: Any) -> Sequence[Any]:
    try:
        return _call(op, inputs)
    except Error as error:
        raise Error(f"@{op.target}: {error.message}", error.position) from None


def _call(op: CustomCall, inputs: Sequence[Any]) -> Sequence[Any]:
    from passctl_mhlo.decompose.custom_calls import ANNOTATIONS  # Folding does without it.

    match op.target, inputs:
        case "check.expect_eq", (actual, expected):
            checks.require_eq(actual, expected)
        case "check.expect_almost_eq", (actual, expected):
            checks.require_almost_eq(actual, expected, _setting(op, "tolerance", 1e-3))
        case "check.expect_close", (actual, expected):
            bounds = _setting(op, "min_ulp_difference", 0), _setting(op, "max_ulp_difference", 3)
            checks.require_close(actual, expected, *bounds)
        case "shape_assertion", (holds, *extents):
            if not np.all(holds):
                raise Error(_assertion_message(op, extents))
        case target, _ if target in ANNOTATIONS:
            return unchanged(op, inputs)
        case _:
            plain = _plain_op(op, inputs)
            return Evaluator().op(plain, *inputs[: len(plain.operands)])
    return ()


def _plain_op(op: CustomCall, inputs: Sequence[Array]) -> Op:
    """The op that an exporter wrapped, because StableHLO lacked it or its sizes were not known."""
    match op.target, inputs:
        case "mhlo.erf", (_,):
            return mhlo_only.Erf(op.inputs[0])
        case "mhlo.tan", (_,):
            return Tan(op.inputs[0])
        case "mhlo.topk", (_,):
            return mhlo_only.TopK(op.inputs[0], _setting(op, "k", 0), _setting(op, "largest", True))
        case "stablehlo.dynamic_top_k", (_, k):
            return mhlo_only.TopK(op.inputs[0], k.item())
        case "stablehlo.dynamic_rng_bit_generator", (_, shape) if shape.ndim == 1:
            from passctl_mhlo.dynamism.custom_calls import bit_generator  # Loads two dialects.

            if found := bit_generator(op, shape.tolist()):
                return found
        case "stablehlo.dynamic_reduce_window", (*_, sizes, strides, base, window, padding):
            count, lists = len(op.results), (sizes, strides, base, window)
            a, b, c, d = [tuple(numbers.tolist()) for numbers in lists]
            pairs = tuple([(low, high) for low, high in padding.tolist()])
            data, inits = op.inputs[:count], op.inputs[count : 2 * count]
            return ReduceWindow(data, inits, _called(op).regions[0].clone(), a, b, c, d, pairs)
    raise Error("the evaluator has no code for this call")


def _called(op: CustomCall) -> Op:
    match op.attributes.get("called_computations"):
        case ArrayAttr((SymbolRef() as name,)) if function := lookup(op, name.name):
            return function
    raise Error("called_computations must name one function")


def _setting(op: CustomCall, key: str, default: float) -> Any:
    wrapped = op.attributes.get("mhlo.attributes")
    given = (dict(wrapped.entries) if isinstance(wrapped, DictAttr) else op.attributes).get(key)
    return given.splat if isinstance(given, Dense) and given.splat is not None else default


def _assertion_message(op: CustomCall, extents: Sequence[Array]) -> str:
    """The op's `error_message`, in which `{0}` stands for the first operand after the condition."""
    message, values = op.attributes.get("error_message"), dict(enumerate(extents))
    text = message.value if isinstance(message, StringAttr) else "the assertion does not hold"
    return re.sub(r"\{(\d+)\}", lambda hole: str(values.get(int(hole[1]), hole[0])), text)
