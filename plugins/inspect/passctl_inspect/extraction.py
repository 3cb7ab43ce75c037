"""`passctl extract`: an op and its producers as a module, with the values that flowed there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from passctl import (
    TERMINATOR,
    Error,
    FunctionInterface,
    Invocation,
    Module,
    Op,
    Region,
    Subgraph,
    Value,
    counted,
    leaves,
)
from passctl_inspect.structure import whole_op
from passctl_inspect.tracing import Tracer
from passctl_inspect.wording import source_line


class Part(NamedTuple):
    op: Op
    """In the original module."""
    module: Module
    arrays: dict[str, Any]
    """Its arguments `in0`, ... and results `out0`, ... as the whole model had them."""


def extract(
    module: Module,
    at: Op | int | str,
    *,
    depth: int | None = None,
    inputs: Sequence[Any] | None = None,
    entry: str = "main",
    run: int = 0,
) -> Part:
    """`at` is an op, its line in the module's text, or one of the model, such as `"model.py:7"`.

    With `inputs` the module is run, up to the op's first run or the one that `run` counts.
    """
    op = whole_op(at if isinstance(at, Op) else _op_at(module, str(at)))
    if not any(isinstance(each, FunctionInterface) for each in op.ancestors()):
        raise op.error("only an op in a function can be extracted")
    graph = _producers(op, depth) if op.has_trait(TERMINATOR) else Subgraph.producing(op, depth)
    part = graph.module()
    if inputs is None:
        return Part(op, part, {})
    recorder = _Recorder(Invocation(module, entry, inputs), graph, run)
    recorder.trace()
    if recorder.runs <= run:
        raise op.error(
            f"on these inputs it runs {counted(recorder.runs, 'time')}, so has no run {run}"
        )
    arrays = {
        f"{prefix}{position}": array
        for prefix, values in (("in", graph.inputs), ("out", graph.outputs))
        for position, array in enumerate(leaves([recorder.seen[value] for value in values]))
    }
    return Part(op, part, arrays)


def _producers(end: Op, depth: int | None) -> Subgraph:
    """A terminator stands for the ops that compute its operands."""
    graph = Subgraph.producing(end, None if depth is None else depth + 1)
    ops = [op for op in graph.ops if op is not end]
    if not ops:
        raise end.error("no op computes its operands")
    return Subgraph(ops, outputs=end.operands)


def _op_at(module: Module, line: str) -> Op:
    """The first and outermost op on a line of the text, or the last from a line of the model."""
    ops = [op for op in module.walk_built() if op.origin is not None]
    if not line.isdecimal():
        found = [op for op in ops if op.results and f"/{source_line(op)}".endswith(f"/{line}")]
        if not (line and found):
            raise Error(f"no op has the location {line}; give a line number, or FILE.py:LINE")
        return found[-1]
    placed = [(position, op) for op in ops if (position := op.position)]
    if not placed:
        raise Error("the module has no op with a line")
    position, op = min(placed, key=lambda x: (abs(x[0].line - int(line)), x[0].column))
    if position.line != int(line):
        raise Error(f"no op starts on line {line}; the nearest is this one", position)
    return op


class _Recorder(Tracer):
    def __init__(self, invocation: Invocation, graph: Subgraph, run: int) -> None:
        super().__init__(invocation)
        self.seen: dict[Value, Any] = {}
        self.runs = 0
        self._graph, self._members, self._last_run = graph, set(graph.ops), run
        self._wanted = {*graph.inputs, *graph.outputs}

    def entering(self, region: Region, arguments: Sequence[Any]) -> None:
        self._note(region.arguments, arguments)

    def computed(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._note((*op.operands, *op.results), (*inputs, *outputs))
        if op in self._members and op.regions:
            self._note(captures := op.captures(), list(map(self.value, captures)))
        if op is self._graph.ops[-1]:
            self.runs += 1
            if self.runs > self._last_run:
                handed_on = [x for x in self._graph.outputs if x.owner not in self._members]
                self._note(handed_on, list(map(self.value, handed_on)))
                self.stop()

    forwarded = computed

    def _note(self, values: Sequence[Value], arrays: Sequence[Any]) -> None:
        self.seen.update({v: x for v, x in zip(values, arrays, strict=True) if v in self._wanted})
