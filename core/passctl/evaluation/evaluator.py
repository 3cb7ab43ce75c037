"""Runs ops by their `reference` rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from passctl.bulk import MAX_NESTING, bulk_work
from passctl.errors import Error, NoRule
from passctl.evaluation.arrays import floats_in_f64
from passctl.evaluation.handlers import Handler
from passctl.evaluation.precision import to_f64
from passctl.ir.blocks import Block, Region
from passctl.ir.dialect import CALL
from passctl.ir.interfaces import CallInterface
from passctl.ir.ops import Op
from passctl.ir.signature import Signature
from passctl.ir.values import Value

MAX_CALL_DEPTH = 100_000
_MAX_REGION_DEPTH = 2 * MAX_NESTING


class Jump(NamedTuple):
    """What the rule of a branch returns."""

    target: Block
    arguments: Sequence[Any]


class _Step:
    """An op, and the values that are not needed once it has its inputs, and once it has run."""

    __slots__ = ("callee", "dead_after", "dead_before", "handler", "op", "results")

    def __init__(self, op: Op, dying: list[Value], unused: list[Value]) -> None:
        self.op = op
        self.results = op.results
        self.dead_before = [] if op.regions else dying
        self.dead_after = unused + dying if op.regions else unused
        self.callee = _callee(op)
        self.handler: Handler | None = None


class _Plan(NamedTuple):
    steps: list[_Step]
    unused_arguments: list[Value]


class Evaluator:
    """A rule gets one as its second parameter if it names that `run`.

    A rule returns an array, or a sequence of them if its op class has `.results`. They are cast to
    the results' dtypes. A rule never writes to its inputs, and may return views of them. An
    evaluator remembers the blocks that it has run, so make a new one after changing them.
    """

    def __init__(
        self, *, folding: bool = False, in_f64: bool = False, max_steps: int | None = None
    ) -> None:
        self.in_f64 = in_f64
        """Whether every float is held as an `f64`, so that conversions between them are exact."""
        self.refuses_poison = False
        """Whether a rule should raise where operands break a promise that its op makes."""
        self.max_steps = max_steps
        self.steps = 0
        """How many ops have been started. Beyond `max_steps`, an `Error` ends the run."""
        self.folding = folding
        """Whether results become constants. If executors differ on one, its rule then raises."""
        self._values: dict[Value, Any] = {}
        self._plans: dict[Block, _Plan] = {}
        self._handlers: dict[Signature, Handler] = {}
        self._depth = 0
        self.observe: Callable[[Op, Sequence[Any], Sequence[Any]], None] | None = None
        """If set, it is called with each op that has run, its inputs and its outputs."""
        self.before: Callable[[Op, Sequence[Any]], None] | None = None
        """If set, it is called with each call or op with regions that starts, and its inputs."""
        self.fallback: Callable[[Op, Sequence[Any]], Sequence[Any]] | None = None
        """If set, it gives the results of each op that has no rule, from its inputs."""
        self.device: Any = None
        """The simulated device whose turn it is, if a rule has started any. `str` names it."""
        self.state: dict[object, Any] = {}
        """What rules keep from one op to the next, under keys of their own."""

    def value(self, value: Value) -> Any:
        """What a value from outside the region that is about to run holds now."""
        return self._values[value]

    def call(self, function: Op, *arguments: Any) -> list[Any]:
        """Runs the body of a function, with values of its own."""
        outer, self._values = self._values, {}
        try:
            return self.consume(_body(function), list(arguments))
        finally:
            self._values = outer

    def region(self, region: Region, *arguments: Any) -> list[Any]:
        """What the region returns. A scalar body of elementwise ops also runs on whole arrays."""
        return self.consume(region, list(arguments))

    def consume(self, region: Region, arguments: list[Any]) -> list[Any]:
        """As `region`, but empties the list, so that a loop can update its arrays in place."""
        if self._depth >= _MAX_REGION_DEPTH:
            raise RecursionError
        values = self._values
        self._depth += 1
        try:
            if self._depth > 1:
                return self._run(region.block, arguments)
            with bulk_work(), np.errstate(all="ignore"), floats_in_f64(self.in_f64):
                if self.in_f64:
                    arguments[:] = map(to_f64, arguments)
                return self._run(region.block, arguments)
        finally:
            self._values = values
            self._depth -= 1

    def bookmark(self) -> Callable[[], None]:
        """A function that brings the evaluator back to the call and region that it is in now.

        With it, threads can take turns on one evaluator. A subclass adds any stack of its own.
        """
        place = self._values, self._depth, self.before, self.observe, self.device

        def go_back() -> None:
            self._values, self._depth, self.before, self.observe, self.device = place

        return go_back

    def op(self, op: Op, *inputs: Any) -> list[Any]:
        """The results of one op."""
        with np.errstate(all="ignore"), floats_in_f64(self.in_f64):
            given = list(map(to_f64, inputs) if self.in_f64 else inputs)
            outputs: list[Any] = self._handler(op).run(op, self, given)
        if self.observe:
            self.observe(op, inputs, outputs)
        return list(outputs)

    def _run(self, block: Block, inputs: list[Any]) -> list[Any]:
        """Calls go on a stack of their own, as Python's is too short for a long chain of them."""
        callers: list[tuple[_Step, Sequence[Any], Iterator[_Step], dict[Value, Any]]] = []
        values, observe, before = self._values, self.observe, self.before
        steps = self._enter(block, inputs)
        while True:
            step = next(steps)
            op = step.op
            inputs = [values[value] for value in op.operands]
            for value in step.dead_before:
                del values[value]
            if before and (op.regions or step.callee is not None):
                before(op, inputs)
            if step.callee is not None:
                if len(callers) >= MAX_CALL_DEPTH:
                    raise op.error(f"calls nest deeper than the limit of {MAX_CALL_DEPTH:,}")
                callers.append((step, inputs[:] if observe else (), steps, values))
                values = self._values = {}
                steps = self._enter(_body(step.callee).block, inputs)
                continue
            if op.next is not None or op.successors:
                try:
                    step.handler = handler = step.handler or self._handler(op)
                    outputs = handler.run(op, self, inputs)
                except NoRule:
                    if self.fallback is None:
                        raise
                    outputs = self.fallback(op, inputs)
                if op.successors:
                    steps = self._enter(outputs[0], list(outputs[1]))
                    continue
            elif callers:
                outputs = inputs
                step, seen, steps, values = callers.pop()
                self._values, inputs = values, list(seen)
            else:
                return inputs
            if observe:
                observe(step.op, inputs, outputs)
            if len(outputs) == 1:
                values[step.results[0]] = outputs[0]
            else:
                values.update(zip(step.results, outputs, strict=True))
            del outputs
            for value in step.dead_after:
                del values[value]

    def _enter(self, block: Block, arguments: list[Any]) -> Iterator[_Step]:
        plan = self._plans.get(block) or self._plans.setdefault(block, _plan(block))
        self.steps += len(plan.steps)
        if self.max_steps is not None and self.steps > self.max_steps:
            raise Error(f"it has not ended after {self.max_steps:,} steps")
        self._values.update(zip(block.arguments, arguments, strict=True))
        arguments.clear()
        for value in plan.unused_arguments:
            del self._values[value]
        return iter(plan.steps)

    def _handler(self, op: Op) -> Handler:
        known = self._handlers.get(op.sig)
        return known or self._handlers.setdefault(op.sig, Handler(op, in_f64=self.in_f64))


def _plan(block: Block) -> _Plan:
    """Finds the last use of each value of the block. Those that other blocks use are kept."""
    needed: set[Value] = set()
    if block.region is not None and len(block.region.blocks) > 1:
        own = [*block.arguments, *[result for op in block for result in op.results]]
        needed = {value for value in own if any([user.block is not block for user in value.users])}
    steps = []
    op: Op | None = block.terminator
    while op is not None:
        used = dict.fromkeys(op.used_values())
        dying = [value for value in used if value.block is block and value not in needed]
        steps.append(_Step(op, dying, [value for value in op.results if value not in needed]))
        needed.update(used)
        op = op.prev
    return _Plan(steps[::-1], [value for value in block.arguments if value not in needed])


def _callee(op: Op) -> Op | None:
    return op.resolve_callee() if isinstance(op, CallInterface) and op.has_trait(CALL) else None


def _body(function: Op) -> Region:
    if not function.regions[0].blocks:
        raise function.error("is declared, but has no body to run")
    return function.regions[0]
