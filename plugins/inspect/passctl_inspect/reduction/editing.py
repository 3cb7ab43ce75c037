"""Takes things out of a module, and mends what that leaves behind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from passctl import (
    CALL,
    CONSTANT,
    ISOLATED,
    TERMINATOR,
    Builder,
    FunctionInterface,
    Module,
    Op,
    Value,
    dense,
    drop_dead_symbols,
    erase_dead_ops,
    symbol_name,
)
from passctl_inspect.structure import whole_op


class Editor:
    """With `opens`, values that lose their producers become arguments, and those that lose their
    users become results. So each op can go or stay whatever becomes of the others. Otherwise
    functions keep their types: constants fill the gaps, and what is left unused goes.
    """

    def __init__(self, module: Module, *, opens: bool) -> None:
        self.module, self.opens = module, opens
        self._referred = {name for op in (module, *module.samples()) for name in op.symbol_uses}
        self.roots = [op for op in module if symbol_name(op) not in self._referred]
        """The symbols that nothing refers to."""
        self._orphans: dict[Value, None] = {}
        self._changed: set[FunctionInterface] = set()
        self._unreturned: set[Value] = set()

    def open_function(self, op: Op) -> FunctionInterface | None:
        """The function that is or holds the op, if its type may change."""
        for each in (op, *op.ancestors()) if self.opens else ():
            if isinstance(each, FunctionInterface):
                is_free = symbol_name(each) not in self._referred
                return each if is_free and len(each.callable_region().blocks) == 1 else None
            if each is not op and each.has_trait(ISOLATED):
                break
        return None

    def retype(self, function: FunctionInterface) -> None:
        self._changed.add(function)

    def stand_in(self, value: Value, before: Op) -> Value | None:
        """An argument or a constant of the value's type, for use at an op."""
        is_flag = value.type.is_bool and value.type.size == 1  # It is false, so a loop ends.
        if (function := self.open_function(before)) and whole_op(before) is before and not is_flag:
            self.retype(function)
            return function.callable_region().block.add_arguments([value.type])[0]
        if not (value.type.static and value.type.width and before.block):
            return None
        literal = dense(int(not is_flag), value.type)
        # A call or a return says nothing of the dialect that the function is written in.
        nearby = chain([before], value.users, before.block)
        telling = (op for op in nearby if not (op.has_trait(TERMINATOR) or op.has_trait(CALL)))
        makers = chain(telling, [before])
        like = next(
            (op for op in makers if type(op).dialect.make_constant(literal, value.type)), None
        )
        return like and Builder(before.block, before, like).constant(literal)

    def remove(self, ops: Sequence[Op]) -> None:
        """Those whose results nothing can stand in for stay."""
        for op in reversed(ops):
            if op.block is not None:
                self.replace(op, [None] * len(op.results))

    def replace(self, op: Op, values: Sequence[Value | None]) -> None:
        """Where a value is missing, a stand-in is made. A result is no longer returned instead."""
        for result, value in zip(op.results, values, strict=True):
            if value is None:
                self._stop_returning(result)
            if result.users and (value := value or self.stand_in(result, op)):
                result.replace_uses(value)
        if not op.is_used():
            self.orphan(op.used_values())
            op.erase()

    def orphan(self, values: Iterable[Value]) -> None:
        """Notes values that may have lost their last user."""
        self._orphans.update(dict.fromkeys(values))

    def _stop_returning(self, value: Value) -> None:
        holder = value.block and value.block.parent
        if value.block and holder and (function := self.open_function(holder)) is holder:
            assert function is not None
            if (end := value.block.terminator) in value.users:
                self._unreturned.add(value)
                del value.users[end]
                self.retype(function)

    def finish(self) -> None:
        returned: dict[FunctionInterface, list[Value]] = {}
        dead = []
        for value in self._orphans:
            op = value.owner
            if op is None or op.block is None or op.is_used():
                continue
            function = self.open_function(op)
            if function is not None and function is op.parent and not op.has_trait(CONSTANT):
                returned.setdefault(function, []).append(value)
            else:
                dead.append(op)
        for function in self._changed | returned.keys():
            end = function.callable_region().block.terminator
            kept = [value for value in end.operands if value not in self._unreturned]
            end.set_operands([*kept, *returned.get(function, ())])
        erase_dead_ops(dead)
        for function in self._changed | returned.keys():
            block = function.callable_region().block
            block.erase_arguments([argument for argument in block.arguments if not argument.users])
            for key in ("arg_attrs", "res_attrs"):
                function.set_attribute(key, None)
            function.update_type()
        drop_dead_symbols(self.module, among=set(self.module) - set(self.roots))
