"""Refines the functions of a module, with a copy of each for every way that it is called."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import compress, count
from typing import Any, NamedTuple, TypeGuard

from passctl import (
    CALL,
    ArrayAttr,
    Block,
    CallInterface,
    FunctionInterface,
    Module,
    Op,
    StringAttr,
    Type,
    Value,
    function_type,
    is_private,
    symbol_name,
    symbols,
)
from passctl_shape.extents import holds_extents
from passctl_shape.refinement.builder import Refiner, refine, static_form
from passctl_shape.refinement.outcomes import Outcome
from passctl_shape.refinement.regions import Known, Refinement, Work, cast_returned
from passctl_shape.refinement.types import is_static, narrowed


class _Use(NamedTuple):
    function: FunctionInterface
    given: tuple[Hashable, ...]
    """For each argument its type, or the signature of a constant that may describe a shape."""


class Specializer:
    """Changes the module only once all of it has been refined without an error."""

    def __init__(self, module: Module, refiner: type[Refiner]) -> None:
        self._module = module
        self._refiner = refiner
        self._symbols = symbols(module)
        self._instances: dict[_Use, FunctionInterface] = {}
        self._sources: dict[Op, Op] = {}
        self._targets: dict[Op, FunctionInterface] = {}
        self._active: set[Op] = set()
        self._outcomes: dict[Hashable, Outcome] = {}
        self._can_gain = cache(_can_gain)

    def run(self) -> None:
        module = self._module
        mentioned = {name for op in (module, *module.walk_built()) for name in op.symbol_uses}
        pending = [
            op
            for op in module
            if not (_is_refinable(op) and is_private(op) and symbol_name(op) in mentioned)
        ]
        pending += [self._symbols[name] for name in module.symbol_uses if name in self._symbols]
        kept: dict[Op, Op] = {}  # Each op that stays or is added, and what stands for it.
        calls: list[CallInterface] = []
        for op in pending:  # It grows on the way.
            if op in kept:
                continue
            kept[op] = op
            if _is_refinable(op) and op not in self._sources:
                use = _Use(op, function_type(op).inputs)
                keeps_results = symbol_name(op) in mentioned
                _finish(self._instantiate(use, function_type(op).inputs, keeps_results))
                kept[op] = self._instances.pop(use)
            for inner in (op, *kept[op].walk_built()):
                if isinstance(inner, CallInterface) and inner in self._targets:
                    calls.append(inner)
                    pending.append(self._targets[inner])
                elif inner.symbol_uses:
                    pending += [self._symbols[s] for s in inner.symbol_uses if s in self._symbols]
        self._commit(kept, calls)

    def _call(
        self, op: CallInterface, arguments: list[Value], b: Refiner
    ) -> Work[Sequence[Value] | None]:
        source = op.resolve_callee()
        if source is None or source.parent is not self._module or not _is_refinable(source):
            return None
        if source in self._active or not self._can_gain(source):
            return None
        # Only a plain call can do without some of its operands.
        given = [x if op.has_trait(CALL) and _is_extents(x) else x.type for x in arguments]
        use = _Use(source, tuple([x.signature if isinstance(x, Op) else x for x in given]))
        if use not in self._instances:
            yield self._instantiate(use, given, keeps_results=False)
        target = self._instances[use]
        passed = [x for x, known in zip(arguments, given, strict=True) if known is not x]
        call = b.emit(op.rebuild(passed, function_type(target).outputs))
        self._targets[call] = target
        pairs = zip(target.callable_region().returned, call.results, strict=True)
        return [b.emit(x.rebuild(())) if _is_extents(x) else result for x, result in pairs]

    def _instantiate(self, use: _Use, given: Sequence[Known], keeps_results: bool) -> Work[None]:
        """The result types must stay for the ops that refer to a function by its name."""
        source = use.function
        b = self._refiner(Block(), like=source)
        self._active.add(source)
        refinement = Refinement(self._call, self._outcomes)
        body = yield from refinement.region(source.callable_region(), given, b)
        self._active.remove(source)
        outputs = function_type(source).outputs
        refined = map(narrowed, outputs, [x.type for x in body.returned])
        cast_returned(body, outputs if keeps_results else list(refined), b)
        passed = [isinstance(known, Type) for known in given]
        body.block.erase_arguments([x for x in body.arguments if not passed[x.index]])
        made = source.rebuild((), regions=[body])
        made.update_type()
        if isinstance(notes := made.attributes.get("arg_attrs"), ArrayAttr):
            made.set_attribute("arg_attrs", ArrayAttr(tuple(compress(notes.items, passed))))
        self._sources[made], self._instances[use] = source, made

    def _commit(self, kept: dict[Op, Op], calls: Sequence[CallInterface]) -> None:
        block = self._module.body.block
        copies: dict[Op, list[Op]] = defaultdict(list)
        for op in kept:
            if op in self._sources:
                copies[self._sources[op]].append(op)
        taken = set(self._symbols)
        for op in list(block):
            if kept.get(op, op) is not op:
                block.insert(kept[op], op)
            numbers = count(1)
            for position, copy in enumerate(copies[op]):
                name = stem = str(symbol_name(copy))
                while (position or op in kept) and name in taken:
                    name = f"{stem}_{next(numbers)}"
                taken.add(name)
                copy.set_attribute("sym_name", StringAttr(name))
                copy.set_attribute("sym_visibility", StringAttr("private"))
                block.insert(copy, op)
            if kept.get(op) is not op:
                op.erase()
        for call in calls:
            call.set_callee(str(symbol_name(self._targets[call])))


def _is_refinable(op: Op) -> TypeGuard[FunctionInterface]:
    return isinstance(op, FunctionInterface) and len(op.callable_region().blocks) == 1


def _is_extents(value: Value) -> TypeGuard[Op]:
    return value.literal is not None and holds_extents(value.type)


def _can_gain(function: Op) -> bool:
    """Whether a copy for one call could be more static than the function, or give an extent."""
    inputs, outputs = function_type(function).parameters
    if not all(map(is_static, inputs)) or any(map(holds_extents, outputs)):
        return True
    return any(
        isinstance(op, CallInterface)
        or not all(map(is_static, op.types))
        or refine.rules_for(op)
        or static_form.rules_for(op)
        for op in function.walk_built()
    )


def _finish(work: Iterator[Any]) -> None:
    jobs = [work]
    while jobs:
        if (inner := next(jobs[-1], None)) is None:
            jobs.pop()
        else:
            jobs.append(inner)
