"""Comparisons whose answer is known, and selections."""

from __future__ import annotations

import operator

from passctl import CONSTANT, Builder, Value, canonical
from passctl_mhlo.canonicalize.arithmetic import is_discrete, limits
from passctl_mhlo.canonicalize.common import full, source_type, splat
from passctl_mhlo.canonicalize.conversions import holds_all
from passctl_mhlo.ops.elementwise import Clamp, Compare, Convert, Maximum, Minimum, Not, Select
from passctl_mhlo.ops.movement import BroadcastInDim
from passctl_mhlo.ops.sources import Iota

_MIRRORED = {"EQ": "EQ", "NE": "NE", "LT": "GT", "GT": "LT", "LE": "GE", "GE": "LE"}
_NEGATED = {"EQ": "NE", "NE": "EQ", "LT": "GE", "GE": "LT", "LE": "GT", "GT": "LE"}


def holds(direction: str, left: float, right: float) -> bool:
    return bool(getattr(operator, direction.lower())(left, right))


def compares_values(op: Compare) -> bool:
    """Whether the op orders its operands as numbers of their own type."""
    type = source_type(op)
    unsigned = type.is_unsigned or type.is_bool
    natural = "FLOAT" if type.is_float else "UNSIGNED" if unsigned else "SIGNED"
    return (type.is_float or is_discrete(type)) and op.compare_type in (None, "NOTYPE", natural)


def _against_splat(op: Compare) -> tuple[Value, str, float] | None:
    """The comparison as `x <direction> number`."""
    if (number := splat(op.rhs)) is not None:
        return (op.lhs, op.direction, number) if compares_values(op) else None
    if (number := splat(op.lhs)) is not None:
        return (op.rhs, _MIRRORED[op.direction], number) if compares_values(op) else None
    return None


@canonical(when=lambda op: op.lhs is op.rhs)
def compare_with_itself(op: Compare, b: Builder) -> Value | None:
    has_no_nan = is_discrete(op.lhs.type) or op.imposed_order == "TOTALORDER"
    is_known = has_no_nan or op.direction in ("LT", "GT")
    return full(holds(op.direction, 0, 0), op.type) if is_known else None


def _may_compare_predicate(op: Compare) -> bool:
    return op.lhs.type.is_bool or any([isinstance(x, Convert) for x in op.operands])


@canonical(producer=CONSTANT, when=_may_compare_predicate)
def compare_predicate(op: Compare, b: Builder) -> Value | None:
    """An `i1`, perhaps converted to a number, against a constant."""
    if (found := _against_splat(op)) is None:
        return None
    x, direction, number = found
    if isinstance(x, Convert) and source_type(x).is_bool and holds_all(x.type, source_type(x)):
        x = x.x
    if not x.type.is_bool:
        return None
    if_false, if_true = holds(direction, 0, number), holds(direction, 1, number)
    return full(if_true, op.type) if if_false == if_true else x if if_true else Not(x)


@canonical(producer=CONSTANT, when=lambda op: op.lhs.type.is_integer)
def compare_outside_range(op: Compare, b: Builder) -> Value | None:
    if (found := _against_splat(op)) is None:
        return None
    x, direction, number = found
    low, high = limits(x.type)
    if isinstance(x, Iota) and x.type.shape[x.dimension] <= high:
        low, high = 0, x.type.shape[x.dimension] - 1
    answers = {holds(direction, n, number) for n in (low, high, min(max(number, low), high))}
    return full(answers.pop(), op.type) if len(answers) == 1 else None


@canonical(producer=Compare)
def negate_comparison(op: Not, b: Builder) -> Value | None:
    test = op.x
    if not isinstance(test, Compare):
        return None
    # NaN fails both `a < b` and `a >= b`.
    if not (is_discrete(source_type(test)) or test.direction in ("EQ", "NE")) or not test.only_user:
        return None
    return Compare(test.lhs, test.rhs, _NEGATED[test.direction], test.compare_type, type=op.type)


@canonical(when=lambda op: op.on_true is op.on_false or splat(op.pred) is not None)
def select_known(op: Select, b: Builder) -> Value | None:
    if op.on_true is op.on_false:
        return op.on_true
    return op.on_true if splat(op.pred) else op.on_false


@canonical(producer=CONSTANT, when=lambda op: op.pred.type is op.type)
def select_predicate(op: Select, b: Builder) -> Value | None:
    if {splat(op.on_true), splat(op.on_false)} != {False, True}:
        return None
    return op.pred if splat(op.on_true) else Not(op.pred)


@canonical(producer=Not | BroadcastInDim)
def select_on_negation(op: Select, b: Builder) -> Value | None:
    match op.pred:
        case Not(pred):
            return Select(pred, op.on_false, op.on_true, type=op.type)
        case BroadcastInDim(Not(x), dimensions) if op.pred.only_user:
            pred = BroadcastInDim(x, dimensions, type=op.pred.type)
            return Select(pred, op.on_false, op.on_true, type=op.type)
    return None


@canonical(producer=Select)
def select_twice(op: Select, b: Builder) -> Value | None:
    match op:
        case Select(pred, Select(again, x, _), y) if again is pred:
            return Select(pred, x, y, type=op.type)
        case Select(pred, x, Select(again, _, y)) if again is pred:
            return Select(pred, x, y, type=op.type)
    return None


def as_extremum(op: Select) -> Value | None:
    """A choice between the two sides of its own comparison, if there is no NaN or -0.0."""
    test, choices = op.pred, (op.on_true, op.on_false)
    if not isinstance(test, Compare) or not compares_values(test):
        return None
    if test.operands not in (choices, choices[::-1]):
        return None
    if test.direction in ("EQ", "NE"):
        return op.on_false if test.direction == "EQ" else op.on_true
    takes_larger = (test.direction in ("GT", "GE")) == (test.lhs is op.on_true)
    return (Maximum if takes_larger else Minimum)(*choices, type=op.type)


@canonical(producer=Compare, when=lambda op: is_discrete(op.type))
def select_integer_extremum(op: Select, b: Builder) -> Value | None:
    return as_extremum(op)


@canonical
def clamp_to_whole_range(op: Clamp, b: Builder) -> Value | None:
    is_real = op.type.is_float or is_discrete(op.type)
    return op.x if is_real and (splat(op.low), splat(op.high)) == limits(op.type) else None
