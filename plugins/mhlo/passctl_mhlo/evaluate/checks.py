"""Evaluator rules for the `check` ops, and for the custom calls that have a known meaning."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import Array, Dense, Error, StringAttr, compact, reference, returns_views, to_array
from passctl_mhlo.evaluate.collectives import unchanged
from passctl_mhlo.evaluate.elementwise import precise, total_order
from passctl_mhlo.ops import check
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_std import numerics

_ANNOTATIONS = frozenset([
    "LayoutConstraint", "MoveToDevice", "MoveToHost", "SPMDFullToShardShape",
    "SPMDShardToFullShape", "Sharding", "annotate_device_placement", "xla.sdy.FuncResultSharding",
    "xla.sdy.GlobalToLocalShape", "xla.sdy.LocalToGlobalShape", "xla.sdy.PropagationBarrier",
])  # fmt: skip
"""Custom calls that only say where or how their operands are stored."""


def _pair(actual: Array, expected: Array) -> list[Array]:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        found, wanted = [f"{x.dtype}{list(x.shape)}" for x in (actual, expected)]
        raise Error(f"expected {wanted}, but found {found}")
    return compact(actual, expected)


def _parts(x: Array) -> Array:
    """`x` with a last axis for the parts of a number."""
    return np.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else x[..., None]


def _equal(actual: Array, expected: Array) -> Array:
    a, b = numerics.widen(_parts(actual)), numerics.widen(_parts(expected))
    equal: Array = (a == b) | ((a != a) & (b != b))
    return equal


def _require(holds: Array, actual: Array, expected: Array, allowance: str = "") -> None:
    if not holds.all():
        index = tuple(np.argwhere(~holds)[0][:-1].tolist())
        where = f" at {list(index)}" if index else ""
        raise Error(f"expected {expected[index]!s}{allowance}{where}, but found {actual[index]!s}")


def _expect_eq(actual: Array, expected: Array) -> None:
    actual, expected = _pair(actual, expected)
    _require(_equal(actual, expected), actual, expected)


def _expect_almost_eq(actual: Array, expected: Array, tolerance: float) -> None:
    actual, expected = _pair(actual, expected)
    near = abs(precise(_parts(actual)) - precise(_parts(expected))) <= tolerance
    _require(near | _equal(actual, expected), actual, expected, f" within {tolerance:g}")


def _expect_close(actual: Array, expected: Array, least: int, most: int) -> None:
    actual, expected = _pair(actual, expected)
    if numerics.widen(actual).dtype.kind not in "fc":
        return _expect_eq(actual, expected)
    a, b = _parts(actual), _parts(expected)
    # Both zeros count as one number.
    ranks = [(rank := total_order(x).astype(np.int64)) + (rank < 0) for x in (a, b)]
    ulps = np.maximum(*ranks).view(np.uint64) - np.minimum(*ranks).view(np.uint64)
    ulps[~(np.isfinite(precise(a)) & np.isfinite(precise(b)))] = np.iinfo(np.uint64).max
    ulps[_equal(actual, expected)] = 0
    ulps = ulps.max(-1, keepdims=True)
    bounds = f"between {least} and {most}" if least else f"within {most}"
    return _require((least <= ulps) & (ulps <= most), actual, expected, f" {bounds} ULPs")


@reference
def expect_eq(op: check.ExpectEq, actual: Array, expected: Array) -> None:
    _expect_eq(actual, expected)


@reference
def expect_eq_const(op: check.ExpectEqConst, actual: Array) -> None:
    _expect_eq(actual, to_array(op.value))


@reference
def expect_almost_eq(op: check.ExpectAlmostEq, actual: Array, expected: Array) -> None:
    _expect_almost_eq(actual, expected, op.tolerance)


@reference
def expect_almost_eq_const(op: check.ExpectAlmostEqConst, actual: Array) -> None:
    _expect_almost_eq(actual, to_array(op.value), op.tolerance)


@reference
def expect_close(op: check.ExpectClose, actual: Array, expected: Array) -> None:
    _expect_close(actual, expected, op.min_ulp_difference, op.max_ulp_difference)


@reference
@returns_views
def custom_call(op: CustomCall, *inputs: Any) -> Sequence[Any]:
    def setting(key: str, default: float) -> Any:
        given = op.attributes.get(key)
        return given.splat if isinstance(given, Dense) and given.splat is not None else default

    try:
        match op.target, inputs:
            case "check.expect_eq", (actual, expected):
                _expect_eq(actual, expected)
            case "check.expect_almost_eq", (actual, expected):
                _expect_almost_eq(actual, expected, setting("tolerance", 1e-3))
            case "check.expect_close", (actual, expected):
                bounds = setting("min_ulp_difference", 0), setting("max_ulp_difference", 3)
                _expect_close(actual, expected, *bounds)
            case "shape_assertion", (holds, *extents):
                if not np.all(holds):
                    raise Error(_assertion_message(op, extents))
            case target, _ if target in _ANNOTATIONS:
                return unchanged(op, inputs)
            case _:
                raise Error("the evaluator has no code for this call")
    except Error as error:
        raise Error(f"@{op.target}: {error.message}") from None
    return ()


def _assertion_message(op: CustomCall, extents: Sequence[Array]) -> str:
    """The op's `error_message`, in which `{0}` stands for the first operand after the condition."""
    message, values = op.attributes.get("error_message"), dict(enumerate(extents))
    text = message.value if isinstance(message, StringAttr) else "the assertion does not hold"
    return re.sub(r"\{(\d+)\}", lambda hole: str(values.get(int(hole[1]), hole[0])), text)
