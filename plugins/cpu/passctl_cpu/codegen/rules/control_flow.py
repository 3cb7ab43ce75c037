"""The `scf` dialect inside a loop nest, where it works on scalars."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Value
from passctl_cpu.codegen.emitter import Emitter, native
from passctl_cpu.codegen.indices import Position
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.codegen.stages import Unsupported
from passctl_cpu.llvm.memory import Variable
from passctl_cpu.llvm.registers import Reg
from passctl_std.ops import scf


@native
def for_loop(op: scf.For, e: Emitter, position: Position) -> list[Reg]:
    if op.unsigned and op.step.type.width == 64:
        raise Unsupported("a loop with unsigned bounds of 64 bits stands inside a loop nest")
    carried, element = _variables(e, op.inits), register_type(op.step.type)
    # A narrow counter could wrap around on its last step.
    lower, upper, step = [e.element(x).resized("i64", not op.unsigned) for x in op.operands[:3]]
    with e.code.loop(lower, upper, step) as counter:
        _assign(carried, e.body(op.body.block, [counter.resized(element), *_current(carried)]))
    return _current(carried)


@native
def while_loop(op: scf.While, e: Emitter, position: Position) -> list[Reg]:
    carried, results = _variables(e, op.inits), [_result(e, x) for x in op.results]
    with e.code.forever() as end:
        goes_on, *passed = e.body(op.before.block, _current(carried))
        _assign(results, passed)
        e.code.leave(end, ~goes_on)
        _assign(carried, e.body(op.after.block, passed))
    return _current(results)


@native
def if_else(op: scf.If, e: Emitter, position: Position) -> list[Reg]:
    condition = e.element(op.condition)
    if not op.results:
        return []
    if e.schedule.vectorizes:
        # Lanes may disagree, so all take both branches.
        return list(map(condition.choose, e.body(op.then.block), e.body(op.otherwise.block)))
    results = [_result(e, x) for x in op.results]
    for taken, region in ((condition, op.then), (~condition, op.otherwise)):
        with e.code.when(taken):
            _assign(results, e.body(region.block))
    return _current(results)


def _variables(e: Emitter, inits: Sequence[Value]) -> list[Variable]:
    return [Variable.of(e.element(init)) for init in inits]


def _result(e: Emitter, result: Value) -> Variable:
    return Variable(e.code, register_type(result.type))


def _current(variables: Sequence[Variable]) -> list[Reg]:
    return [variable.get() for variable in variables]


def _assign(variables: Sequence[Variable], values: Sequence[Reg]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.set(value)
