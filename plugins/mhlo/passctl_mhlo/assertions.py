"""Spells the `check` ops and calls as `cf.assert`, for tools that have only MLIR's own dialects."""

from __future__ import annotations

from collections.abc import Callable

from passctl import Converter, Dense, Error, IntType, Op, Value, compatible, i1, ui64
from passctl_flow import to_upstream
from passctl_linalg import Number, constant, extract, generic, loop_indices, signless, sizes_of
from passctl_mhlo.ops import check
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_std.ops import arith, cf, math, tensor
from passctl_std.ops.common import retyped

Test = Callable[..., Number]


def _require(b: Converter, op: Op, test: Test, *tensors: Value) -> Op:
    """Asserts that `test` holds of the elements at each index."""
    plain = [
        x if signless(x.type) is x.type else b.emit(tensor.Bitcast(x, type=signless(x.type)))
        for x in tensors
    ]

    def body(at: list[Number], *elements: Number) -> Number:
        numbers = [Number(b, x.value, tensors[0].type.element) for x in elements[:-1]]
        return elements[-1] & test(*numbers)

    reads = [(x, loop_indices(x.type.rank)) for x in plain]
    over, holds = sizes_of(b, plain[0]), constant(b, True, i1)
    (verdict,) = generic(b, [], body, reads, over=over, inits=[holds])
    return cf.Assert(extract(b, verdict).value, f"{getattr(op, 'target', op.name)} failed")


def _each_part(test: Test) -> Test:
    def of_parts(x: Number, y: Number) -> Number:
        return test(x.real, y.real) & test(x.imag, y.imag) if x.type.is_complex else test(x, y)

    return of_parts


def _equal(x: Number, y: Number) -> Number:
    return x.eq(y) | (x.ne(x) & y.ne(y))


def _near(absolute: float, relative: float = 0) -> Test:
    def test(x: Number, y: Number) -> Number:
        if not x.type.is_float:
            return x.eq(y)
        x, y = x.widened(), y.widened()
        size = y.apply(math.AbsF)
        allowed = (size < float("inf")).select(size, 0) * relative + absolute
        return _equal(x, y) | ((x - y).apply(math.AbsF) <= allowed)

    return _each_part(test)


def _ulps(x: Number, y: Number) -> Number:
    """The distance of two floats, and the greatest number if just one is finite."""
    if x.type.is_complex:
        return _ulps(x.real, y.real).max(_ulps(x.imag, y.imag))
    sign, ranks = 1 << (x.type.width - 1), []
    for number in x, y:
        bits = number.bitcast(IntType(x.type.width, "ui")).to(ui64)
        ranks.append((bits >= sign).select(sign - (bits - sign), bits + sign))
    are_finite = (x.widened() * 0 + y.widened() * 0).eq(0)
    distance = ranks[0].max(ranks[1]) - ranks[0].min(ranks[1])
    return _equal(x, y).select(distance.like(0), are_finite.select(distance, -1))


def _close(least: int, most: int) -> Test:
    def test(x: Number, y: Number) -> Number:
        if not (x.type.is_float or x.type.is_complex):
            return x.eq(y)
        distance = _ulps(x, y)
        return (distance >= least) & (distance <= most)

    return test


def _constant(b: Converter, value: Dense) -> Value:
    return b.emit(arith.Constant(retyped(value, signless(value.type))))


@to_upstream
def comparison(op: check.Comparison, b: Converter) -> Op:
    expected = _constant(b, op.value) if isinstance(op, check.ExpectConstant) else op.operands[1]
    test = _each_part(_equal)
    if isinstance(op, check.Approximate):
        test = _near(*op.tolerances)
    elif isinstance(op, check.ExpectClose):
        test = _close(op.min_ulp_difference, op.max_ulp_difference)
    return _require(b, op, test, op.actual, expected)


@to_upstream
def truth(op: check.ExpectTruth, b: Converter) -> Op:
    if isinstance(op, check.ExpectAllTrue):
        return _require(b, op, lambda x: x.ne(0), op.actual)
    holds = Number(b, op.actual).compare("eq" if isinstance(op, check.ExpectFalse) else "ne", 0)
    return cf.Assert(holds.value, f"{op.name} failed")


def _require_of_call(b: Converter, op: CustomCall, test: Test) -> Op:
    """Unlike a `check` op, a call has not been verified."""
    if op.types or len(op.operands) != 2 or not compatible(*op.operand_types):
        raise Error("it must have 2 operands of one type, and no result")
    return _require(b, op, test, *op.operands)


@to_upstream(where={"target": "check.expect_eq"})
def call_eq(op: CustomCall, b: Converter) -> Op:
    return _require_of_call(b, op, _each_part(_equal))


@to_upstream(where={"target": "check.expect_almost_eq"})
def call_almost_eq(op: CustomCall, b: Converter) -> Op:
    return _require_of_call(b, op, _near(check.tolerance_of(op)))


@to_upstream(where={"target": "check.expect_close"})
def call_close(op: CustomCall, b: Converter) -> Op:
    return _require_of_call(b, op, _close(*check.ulp_bounds_of(op)))
