"""Loops, branches, and the ops that only pass a value on."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from passctl import (
    Block,
    Converter,
    Op,
    Region,
    Type,
    Value,
    dense,
    i32,
    i64,
    index,
    lookup,
    tensor,
    ui32,
)
from passctl_linalg import Number, boxed, converted_as, extract, inside, repeat, stays, to_linalg
from passctl_mhlo.ops import control_flow as hlo
from passctl_mhlo.ops import mhlo_only
from passctl_mhlo.ops.common import TOKEN_TYPE
from passctl_mhlo.ops.elementwise import Add, Compare
from passctl_mhlo.ops.movement import BitcastConvert, Reshape, Transpose
from passctl_mhlo.ops.tokens import AfterAll, CreateToken
from passctl_mhlo.to_linalg.scalars import unsigned
from passctl_std.ops import arith, func, scf

to_linalg.on(hlo.CustomCall, benefit=2, when=lambda op: op.target.startswith("check."))(stays)
to_linalg.on(Op, benefit=2, when=lambda op: op.name in ("sdy.mesh", "sdy.manual_computation"))(
    stays
)

_COUNTERS = [tensor((), element) for element in (i32, i64, ui32)]


def _moved(b: Converter, region: Region, inputs: Sequence[Type], end: Callable[..., Op]) -> Region:
    """A region that takes `inputs`, converted, with the ops of `region` and `end(*returned)`."""
    block = Block(map(b.converted_type, inputs))
    with inside(b, block):
        arguments = [
            b.conversion.cast(converted_as(b, new, old.type), old.type, b)
            for new, old in zip(block.arguments, region.arguments, strict=True)
        ]
        b.emit(end(*b.splice(region, arguments)))
    return Region(block)


def _yielding(b: Converter, types: Sequence[Type]) -> Callable[..., Op]:
    return lambda *values: scf.Yield(_all_as(b, values, types))


def _all_as(b: Converter, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
    return [converted_as(b, value, type) for value, type in zip(values, types, strict=True)]


@to_linalg
def lower_counted_loop(op: hlo.While, b: Converter) -> list[Value] | None:
    """`scan` and `fori_loop` count up to a limit, and a `for` spares reading the count back."""
    if (found := counter_of(op)) is None:
        return None
    position, limit = found
    types = op.body.block.argument_types
    element = types[position].element
    start, stop = [extract(b, bound).to(index) for bound in (op.inits[position], limit)]

    def step(i: Number, *others: Value) -> list[Value]:
        returned = b.splice(op.body, [*others[:position], boxed(i.to(element)), *others[position:]])
        return returned[:position] + returned[position + 1 :]

    inits = [
        b.conversion.cast(v, t, b) for v, t in zip(_all_as(b, op.inits, types), types, strict=True)
    ]
    results = repeat(b, stop, inits[:position] + inits[position + 1 :], step, start=start)
    return [*results[:position], boxed(start.max(stop).to(element)), *results[position:]]


def counter_of(op: hlo.While) -> tuple[int, Value] | None:
    """Which value goes up by one while it is below a limit that does not change, and that limit."""
    (test,) = op.cond.returned
    if not (isinstance(test, Compare) and test.direction == "LT" and not test.imposed_order):
        return None
    if any(inner is not test and not inner.literal for inner in list(op.cond.block)[:-1]):
        return None
    counter, limit = test.operands
    if counter not in op.cond.arguments or counter.type not in _COUNTERS:
        return None
    position = op.cond.arguments.index(counter)
    current, following = op.body.arguments[position], op.body.returned[position]
    if not isinstance(following, Add) or current not in following.operands:
        return None
    increment = following.operands[1 - following.operands.index(current)].literal
    if increment is None or increment.splat != 1 or current.type is not counter.type:
        return None
    if limit not in op.cond.arguments:
        return position, limit
    carried = op.cond.arguments.index(limit)
    stays = op.body.returned[carried] is op.body.arguments[carried]
    return (position, op.inits[carried]) if stays else None


@to_linalg
def lower_while(op: hlo.While, b: Converter) -> Op:
    types = op.body.block.argument_types

    def condition(goes_on: Value) -> Op:
        return scf.Condition(only_element(b, goes_on).value, b.block.arguments)

    before = _moved(b, op.cond, types, condition)
    after = _moved(b, op.body, types, _yielding(b, types))
    return scf.While(_all_as(b, op.inits, types), before, after)


def only_element(b: Converter, x: Value) -> Number:
    return extract(b, x, [0] * x.type.rank)


@to_linalg
def lower_if(op: hlo.If, b: Converter) -> Op:
    condition = only_element(b, op.pred).value
    then, otherwise = [_moved(b, each, (), _yielding(b, op.types)) for each in op.regions]
    return scf.If(condition, then, otherwise)


@to_linalg
def lower_case(op: hlo.Case, b: Converter) -> Sequence[Value]:
    """A binary search, so that the nesting stays shallow. Unsigned, a negative index is large."""
    selector = only_element(b, op.index)
    selector = selector.bitcast(unsigned(selector.type))

    def choose(first: int, end: int) -> Sequence[Value]:
        if end - first == 1:
            return _all_as(b, b.splice(op.branches[first]), op.types)
        middle = (first + end) // 2
        return b.emit(
            scf.If((selector < middle).value, arm(first, middle), arm(middle, end))
        ).results

    def arm(first: int, end: int) -> Region:
        with inside(b, block := Block()):
            b.emit(scf.Yield(choose(first, end)))
        return Region(block)

    return choose(0, len(op.branches))


@to_linalg
def lower_token(op: CreateToken | AfterAll, b: Converter) -> Value:
    return arith.Constant(dense(True, TOKEN_TYPE))


@to_linalg
def lower_identity(op: mhlo_only.Identity, b: Converter) -> Value:
    return op.x


@to_linalg
def lower_buffer_cast(op: mhlo_only.Bitcast, b: Converter) -> Value | None:
    """Lays the elements out in memory order, and reads them back in the other order."""
    old, new = op.x.type, op.type
    if not (old.static and new.static and (old.size, old.width) == (new.size, new.width)):
        return None
    order = op.stored_order("result_layout", new.rank)
    stored = Transpose(op.x, op.stored_order("source_layout", old.rank))
    x: Value = Reshape(stored, type=old.with_shape([new.shape[axis] for axis in order]))
    if old.element is not new.element:
        x = BitcastConvert(x, type=x.type.with_element(new.element))
    return Transpose(x, tuple(map(order.index, range(new.rank))))


@to_linalg
def lower_fusion(op: mhlo_only.Fusion, b: Converter) -> list[Value]:
    return b.splice(op.body, op.body_inputs(op.inputs))


@to_linalg
def lower_composite(op: hlo.Composite, b: Converter) -> Op | None:
    if lookup(op, op.decomposition) is None:
        return None
    return func.Call(op.decomposition, op.inputs, types=op.types)


@to_linalg
def lower_return(op: hlo.Return, b: Converter) -> list[Value] | None:
    """In a function. The other regions lose their terminator as their op is lowered."""
    if not isinstance(op.parent, func.Func):
        return None
    b.emit(func.Return(op.values))
    return []
