"""Runs ops by their `reference` rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from passctl.bulk import MAX_NESTING
from passctl.errors import Error
from passctl.evaluation.arrays import Array, optional_dtype
from passctl.ir.extents import Extent
from passctl.ir.nodes import Block, Op, Region, Value
from passctl.ir.shapes import Shapes, check_shapes
from passctl.ir.types import Type
from passctl.rewrite.rules import Rule, reference


class Jump(NamedTuple):
    """What the rule of a branch returns."""

    target: Block
    arguments: Sequence[Any]


class _Step(NamedTuple):
    op: Op
    last_used: list[Value]


class ConcreteShapes(Shapes):
    """Lets a shape rule see the extents of the arrays at hand."""

    def __init__(self, op: Op, arrays: Sequence[Any]) -> None:
        super().__init__(op)
        self._arrays = dict(zip(op.operands, arrays, strict=True))

    def extent(self, value: Value, axis: int) -> Extent:
        array = self._arrays.get(value)
        return super().extent(value, axis) if array is None else int(array.shape[axis])

    def values(self, value: Value) -> list[Extent]:
        return [int(item) for item in self._arrays[value].flat]


class Evaluator:
    """A rule gets one as its second parameter if it names that `run`.

    A rule returns an array, or a sequence of them if its op class has `.results`. They are cast to
    the results' dtypes. A rule never writes to its inputs, and may return views of them.
    """

    def __init__(self) -> None:
        self._values: dict[Value, Any] = {}
        self._plans: dict[Block, list[_Step]] = {}
        self._rules: dict[type[Op], tuple[Rule, bool]] = {}
        self._depth = 0
        self.observe: Callable[[Op, Sequence[Any], Sequence[Any]], None] | None = None
        """If set, it is called with each op that has run, its inputs and its outputs."""

    def value(self, value: Value) -> Any:
        """What a value from outside the region that is about to run holds now."""
        return self._values[value]

    def call(self, function: Op, *arguments: Any) -> list[Any]:
        """Runs the body of a function, with values of its own."""
        if not function.regions[0].blocks:
            raise function.error("is declared, but has no body to run")
        if self._depth >= MAX_NESTING:
            raise function.error(f"calls nest deeper than the limit of {MAX_NESTING}")
        outer, self._values = self._values, {}
        self._depth += 1
        try:
            return self.region(function.regions[0], *arguments)
        finally:
            self._values = outer
            self._depth -= 1

    def region(self, region: Region, *arguments: Any) -> list[Any]:
        """What the region returns. A scalar body of elementwise ops also runs on whole arrays."""
        values, block = self._values, region.block
        while True:
            values.update(zip(block.arguments, arguments, strict=True))
            for op, last_used in self._plans.get(block) or self._plan(block):
                inputs = [values[value] for value in op.operands]
                for value in last_used:
                    if not op.regions:
                        del values[value]
                if op.next is not None:
                    values.update(zip(op.results, self.op(op, *inputs), strict=True))
                    if op.regions:
                        for value in last_used:
                            del values[value]
            if not op.successors:
                return inputs
            block, arguments = self._invoke(op, inputs)

    def op(self, op: Op, *inputs: Any) -> list[Any]:
        """The results of one op."""
        found = self._invoke(op, inputs)
        outputs = [found] if type(op).result_count == 1 else () if found is None else found
        if len(outputs) != len(op.sig.result_types):
            raise op.error(f"its evaluator rule gave {len(outputs)} results")
        with np.errstate(all="ignore"):
            outputs = list(map(_conform, outputs, op.sig.result_types))
        if self.observe:
            self.observe(op, inputs, outputs)
        return outputs

    def _invoke(self, op: Op, inputs: Sequence[Any]) -> Any:
        rule, takes_evaluator = self._rules.get(type(op)) or self._find_rule(op)
        try:
            if not all(type.static for type in op.sig.operand_types):
                check_shapes(ConcreteShapes(op, inputs))
            with np.errstate(all="ignore"):
                return (
                    rule.function(op, self, *inputs)
                    if takes_evaluator
                    else rule.function(op, *inputs)
                )
        except Error as error:
            raise (error if error.position else op.error(error.message)) from None
        except MemoryError:
            raise op.error("there is not enough memory to evaluate it") from None
        except Exception as error:
            raise rule.crashed(op, error) from error

    def _find_rule(self, op: Op) -> tuple[Rule, bool]:
        rule = reference.rule(type(op))
        if rule is None:
            raise op.error("no plugin has a rule to evaluate it")
        code = rule.function.__code__
        self._rules[type(op)] = found = (
            rule,
            code.co_varnames[: code.co_argcount][1:2] == ("run",),
        )
        return found

    def _plan(self, block: Block) -> list[_Step]:
        """Each op with the values that are not needed after it."""
        steps: list[_Step] = []
        needed: set[Value] = set()
        can_free = block.region is not None and len(block.region.blocks) == 1
        for op in reversed(list(block)):
            used = dict.fromkeys([*op.operands, *op.captures()] if op.regions else op.operands)
            dying = [v for v in used if can_free and v.block is block and v not in needed]
            needed.update(used)
            steps.append(_Step(op, dying))
        self._plans[block] = steps[::-1]
        return self._plans[block]


def _conform(output: Any, type: Type) -> Any:
    dtype = optional_dtype(type.element)
    if dtype is None or (output.__class__ is np.ndarray and output.dtype == dtype):
        return output
    array: Array = np.asarray(output)
    return array.astype(dtype, copy=False)
