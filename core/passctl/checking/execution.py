"""Runs a function on flat arguments, and stops a loop that a wrong rule has made endless."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from passctl.checking.inputs import arguments_for, leaves
from passctl.errors import Error
from passctl.evaluation.entry import checked_arguments
from passctl.evaluation.evaluator import Evaluator
from passctl.ir.blocks import Block
from passctl.ir.builtin import Module
from passctl.ir.symbols import find_function

MAX_BLOCK_RUNS = 2_000_000
"""How many times, in all, the loops and other regions of a module under check may run."""


class Execution(NamedTuple):
    results: list[Any]
    block_runs: int


class _Counting(Evaluator):
    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit, self.block_runs = limit, 0

    def _enter(self, block: Block, arguments: list[Any]) -> Any:
        self.block_runs += 1
        if self.block_runs > self.limit:
            raise Error(f"it has not ended after {self.limit:,} steps")
        return super()._enter(block, arguments)


def execute(module: Module, entry: str, inputs: Sequence[Any], limit: int) -> Execution:
    function, evaluator = find_function(module, entry), _Counting(limit)
    arguments = checked_arguments(function, arguments_for(function, inputs))
    return Execution(leaves(evaluator.call(function, *arguments)), evaluator.block_runs)
