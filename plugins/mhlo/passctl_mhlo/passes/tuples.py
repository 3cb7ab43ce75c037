"""The passes that replace tuples by their leaves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from passctl import (
    Block,
    Builder,
    FunctionType,
    Module,
    Op,
    Pass,
    TupleType,
    Type,
    Value,
    lookup,
    symbols,
)
from passctl_mhlo.ops import hlo
from passctl_mhlo.ops.common import leaves
from passctl_mhlo.ops.control_flow import (
    Case,
    CustomCall,
    GetTupleElement,
    If,
    OptimizationBarrier,
    Tuple,
    While,
)
from passctl_mhlo.passes.tuple_attributes import spread_attributes
from passctl_std.ops.func import Call, Func, Return


class ExpandTuples(Pass, name="expand-hlo-tuples"):
    """Flattens the tuples in the arguments and results of the entry function, at any depth.

    Each leaf gets the attributes of its tuple, and calls of the function follow. A module without
    that function is left alone. With `every-function`, all the others are flattened too.
    """

    entry_function: str = "main"
    every_function: bool = False

    def run(self, module: Module) -> None:
        functions = [
            op
            for name, op in symbols(module).items()
            if isinstance(op, Func) and (self.every_function or name == self.entry_function)
            if _has_tuples([*op.function_type.inputs, *op.function_type.outputs])
        ]
        self.note_changes(bool(functions))
        if not functions:
            return
        ops = module.walk_built()
        calls, tuples = _calls_of(functions, ops), _Flattener(ops)
        for function in functions:
            _expand(module, function, calls[function], tuples)
            tuples.clean_up()


def _expand(module: Module, function: Func, calls: Iterable[Op], tuples: _Flattener) -> None:
    old = function.function_type
    spread_attributes(module, function)
    function.function_type = FunctionType(_flat(old.inputs), _flat(old.outputs))
    if function.body.blocks:
        tuples.flatten_arguments(function.body.block)
    for block in function.body.blocks:
        if isinstance(block.last, Return):
            tuples.flatten_operands(block.last)
    for call in calls:
        for key in ("arg_attrs", "res_attrs"):
            call.set_attribute(key, None)
        tuples.flatten_operands(call)
        tuples.flatten_results(call)


class FlattenTuples(Pass, name="mhlo-flatten-tuple"):
    """Makes `while`, `if`, `case` and `optimization_barrier` work on the leaves of their tuples.

    A `custom_call` that gives one flat tuple gets several results, which is the same call to XLA.
    """

    nestable = True

    def concerns(self, op: Op) -> bool:
        return _has_tuples(op.types)

    def run(self, module: Op) -> None:
        ops = module.walk()
        tuples = _Flattener(ops)
        for op in ops:
            if isinstance(op, While | If | Case | OptimizationBarrier) and _has_tuples(op.types):
                for region in op.regions:
                    tuples.flatten_arguments(region.block)
                    tuples.flatten_operands(region.block.terminator)
                tuples.flatten_operands(op)
                tuples.flatten_results(op)
            elif isinstance(op, CustomCall):
                match op.types:
                    case [TupleType(items)] if len(items) > 1 and not _has_tuples(items):
                        tuples.flatten_results(op)
        tuples.clean_up()


def _has_tuples(types: Iterable[Type]) -> bool:
    return any(isinstance(type, TupleType) for type in types)


def _flat(types: Iterable[Type]) -> tuple[Type, ...]:
    return tuple([leaf for type in types for leaf in leaves(type)])


def _calls_of(functions: Iterable[Op], ops: Iterable[Op]) -> dict[Op, list[Op]]:
    calls: dict[Op, list[Op]] = {function: [] for function in functions}
    for op in ops:
        for name in dict.fromkeys(op.symbol_uses):
            if (function := lookup(op, name)) is not None and function in calls:
                if not (isinstance(op, Call) and op.callee == name):
                    raise op.error(f"needs @{name} with its tuples, so they cannot be expanded")
                calls[function].append(op)
    return calls


class _Flattener:
    """Edits one side of a boundary at a time, with `tuple` and `get_tuple_element` in between."""

    def __init__(self, ops: Iterable[Op]) -> None:
        spellings = (op.spelling for op in ops if type(op).dialect is hlo)
        self._spelling = next(spellings, hlo.name)
        self._loose: list[Op] = []

    def flatten_operands(self, op: Op) -> None:
        b = Builder.before(op)
        op.set_operands([leaf for value in op.operands for leaf in self._unpack(value, b)])

    def flatten_results(self, op: Op) -> None:
        b, regions = Builder.before(op), [region.take() for region in op.regions]
        flat = b.emit(op.rebuild(op.operands, _flat(op.types), regions))
        results = iter(flat.results)
        op.replace_with([self._pack(type, results, b) for type in op.types])

    def flatten_arguments(self, block: Block) -> None:
        old, b = block.arguments, Builder(block, block.first, block.parent)
        for argument in old:
            new = block.add_arguments(leaves(argument.type), argument.origin)
            argument.replace_uses(self._pack(argument.type, iter(new), b))
        block.erase_arguments(old)

    def _emit(self, op: Op, b: Builder) -> Value:
        op.respell(self._spelling)
        self._loose.append(b.emit(op))
        return op

    def _pack(self, type: Type, values: Iterator[Value], b: Builder) -> Value:
        if not isinstance(type, TupleType):
            return next(values)
        return self._emit(Tuple([self._pack(item, values, b) for item in type.items]), b)

    def _unpack(self, value: Value, b: Builder) -> Sequence[Value]:
        if not isinstance(value.type, TupleType):
            return [value]
        if isinstance(value, Tuple | GetTupleElement):
            self._loose.append(value)
        if isinstance(value, Tuple) and not value.annotations:
            items = value.items
        else:
            items = [self._emit(GetTupleElement(value, i), b) for i in range(len(value.type.items))]
        return [leaf for item in items for leaf in self._unpack(item, b)]

    def clean_up(self) -> None:
        """Cancels what was packed only to be unpacked. An annotated op means more, so it stays."""
        pending = self._loose
        while pending:
            op = pending.pop()
            if op.block is None or op.annotations or not isinstance(op, Tuple | GetTupleElement):
                continue
            for user in list(op.users) if isinstance(op, Tuple) else ():
                if isinstance(user, GetTupleElement) and not user.annotations:
                    item = op.operands[user.index]
                    if item.type is user.type:
                        user.replace_with([item])
                        pending += [item] if isinstance(item, Tuple) else []
            if op.is_dead():
                pending += [value for value in op.operands if isinstance(value, Op)]
                op.erase()
