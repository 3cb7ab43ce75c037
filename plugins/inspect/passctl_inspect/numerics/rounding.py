"""`eval --precision`: whose rounding the error of the results is.

Beside each array, its value in `f64` is computed. The error of an op's result has a part that the
op adds, and a part from each operand, which is measured with the other operands exact. Going back
from the results, each op's share is then divided among those parts.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from passctl import (
    Array,
    Error,
    Evaluator,
    Invocation,
    Module,
    Op,
    Subgraph,
    compact,
    leaves,
    table,
)
from passctl_check.distances import distance
from passctl_inspect.numerics.measures import is_float, scale_of
from passctl_inspect.tracing import ArrayNotes, Tracer
from passctl_inspect.wording import module_line, share, source_line

_MOST_MEASURED = 3
_WORTH_NAMING = 8
_LEAST_BLAME = 0.02
"""An op magnifies errors that matter only if this share of all comes by way of it."""


@dataclass
class Contribution:
    """That of the ops of one kind from one line of the model, over all their runs."""

    op: Op
    """The first of them."""
    share: float = 0
    """Of the squared error of the results."""
    growth: float = 0
    """The most by which one has multiplied the relative error of its operands."""
    ops: set[Op] = field(default_factory=set)


class Precision(NamedTuple):
    errors: dict[int, float]
    """For each result that holds floats, its relative error."""
    contributions: list[Contribution]
    """The largest share first."""

    def text(self, most: int = 10) -> str:
        parts = [self._headline()]
        if adding := [each for each in self.contributions if each.share >= 5e-4]:
            rows = [(share(x.share, 1), *_cells(x)) for x in adding[:most]]
            if rest := self.contributions[len(rows) :]:
                others = sum([len(x.ops) for x in rest]), sum([x.share for x in rest])
                rows += [(share(others[1], 1), f"({others[0]:,} more)", "", "", "")] * (
                    others[1] >= 5e-4
                )
            parts.append(table([("share", "rounded by", "to", "at", ""), *rows], "><<<<"))
        growing = [each for each in self.contributions if each.growth >= _WORTH_NAMING]
        if growing := sorted(growing, key=lambda each: -each.growth)[: (most + 1) // 2]:
            rows = [(f"{x.growth:,.0f}x", *_cells(x)) for x in growing]
            parts.append(table([("growth", "magnified by", "in", "at", ""), *rows], "><<<<"))
        return "\n\n".join(parts)

    def _headline(self) -> str:
        if not self.errors:
            return "no result holds floats, so the shares are of the floats that lead to them"
        worst = max(self.errors, key=lambda position: self.errors[position])
        among = f", the most of {len(self.errors):,}" if len(self.errors) > 1 else ""
        if self.errors[worst] == np.inf:
            return f"result {worst} is not finite where its value in f64 is"
        return f"result {worst} has a relative error of {self.errors[worst]:.2g} against f64{among}"

    def __str__(self) -> str:
        return self.text()


def _cells(found: Contribution) -> tuple[str, str, str, str]:
    op, others = found.op, len(found.ops) - 1
    line = module_line(op) + (f" and {others:,} more" if others else "")
    places = (source_line(op), line) if source_line(op) else (line, "")
    return op.name, str(leaves(op.types)[0].element), *places


def precision(
    module: Module, inputs: Sequence[Any] | None = None, *, entry: str = "main"
) -> Precision:
    """Branches, indices and comparisons follow the run in the module's own types."""
    run = _Shadowed(Invocation(module, entry, inputs))
    results = run.trace()
    shadows = {i: run.shadows.get(result) for i, result in enumerate(results) if is_float(result)}
    errors = {i: _error(results[i], x.exact) if x else 0.0 for i, x in shadows.items()}
    ends = [shadow.step for shadow in shadows.values() if shadow] if shadows else run.ends
    total = sum([step.error for step in ends])
    for step in ends:
        step.blame += step.error / total
    return Precision(errors, _contributions(run.history))


def _error(result: Array, exact: Array) -> float:
    result, exact = compact(result, exact)
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean((distance(result, exact) / scale_of(exact)) ** 2)))


@dataclass(eq=False, slots=True)
class _Step:
    """One result of one run of an op. Its errors are mean squares of relative ones."""

    op: Op
    error: float
    added: float
    inherited: list[tuple[_Step, float]]
    blame: float = 0
    """The share of the results' error that comes by way of it."""


def _contributions(history: Sequence[_Step]) -> list[Contribution]:
    groups: dict[object, Contribution] = {}
    for step in reversed(history):
        if not step.blame:
            continue
        op, inherited = step.op, sum([part for _, part in step.inherited])
        whole = step.added + inherited or 1
        for earlier, part in step.inherited:
            earlier.blame += step.blame * part / whole
        key = (op.name, op.types[0].element, source_line(op) or op)
        found = groups.setdefault(key, Contribution(op))
        found.op = op
        found.ops.add(op)
        found.share += step.blame * step.added / whole
        if step.inherited and step.blame >= _LEAST_BLAME:
            before = max([earlier.error for earlier, _ in step.inherited])
            found.growth = max(found.growth, (inherited / before) ** 0.5)
    return sorted(groups.values(), key=lambda each: -each.share)


class _Shadow(NamedTuple):
    exact: Array
    step: _Step


class _Shadowed(Tracer):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self.shadows: ArrayNotes[_Shadow] = ArrayNotes()
        """An array without one is exact."""
        self.history: list[_Step] = []
        self.ends: list[_Step] = []
        """Those that ops without float results have read."""
        self._wide = Evaluator(in_f64=True)
        self._functions: dict[Op, Op] = {}

    def computed(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        captures = op.captures() if op.regions else []
        given = [*inputs, *map(self.value, captures)]
        shadows = {i: shadow for i, x in enumerate(given) if (shadow := self.shadows.get(x))}
        if not any(map(is_float, outputs)):
            self.ends += [shadow.step for shadow in shadows.values()]
            return
        if not (given and op.is_pure()) or any(isinstance(x, tuple) for x in given):
            return

        def in_f64(inexact: Container[int]) -> list[Any]:
            """The op's results if all but some of its operands are exact."""
            pairs = enumerate(given)
            arrays = [
                shadows[i].exact if i in shadows and i not in inexact else x for i, x in pairs
            ]
            return self._run_wide(op, arrays) if captures else self._wide.op(op, *arrays)

        try:
            exact = in_f64(())
            unrounded = in_f64(shadows) if shadows else exact
            apart = {i: in_f64([i]) for i in shadows} if 1 < len(shadows) <= _MOST_MEASURED else {}
        except Error:
            return  # It has no form in f64, so it is taken to be exact.
        for position, output in enumerate(outputs):
            if not is_float(output) or output.shape != exact[position].shape:
                continue
            measure = _Measure(exact[position])
            if not (error := measure(output, exact[position])):
                continue
            if apart:
                parts = [measure(apart[i][position], exact[position]) for i in shadows]
            else:
                parts = [shadow.step.error for shadow in shadows.values()]
            # Errors may cancel, so the parts only say how to divide what has really come in.
            inherited = measure(unrounded[position], exact[position]) if shadows else 0
            factor = inherited / (sum(parts) or 1)
            sources = [
                (x.step, part * factor) for x, part in zip(shadows.values(), parts, strict=True)
            ]
            step = _Step(op, error, measure(output, unrounded[position]), sources)
            self.history.append(step)
            self.shadows.set(output, _Shadow(exact[position], step))

    def _run_wide(self, op: Op, arrays: Sequence[Any]) -> list[Any]:
        """For an op whose body uses values from outside."""
        if op not in self._functions:
            graph = Subgraph([op], op.used_values(), op.results)
            self._functions[op] = next(iter(graph.module()))
        return self._wide.call(self._functions[op], *arrays)


class _Measure:
    """The mean square of the distance between two arrays, relative to an exact one.

    An element counts as all wrong at worst, or a few that overflow would hide all others.
    """

    def __init__(self, exact: Array) -> None:
        self._exact = exact
        self._scales: dict[tuple[int, ...], Array] = {}

    def __call__(self, first: Array, second: Array) -> float:
        first, second, exact = compact(first, second, self._exact)
        apart = distance(first, second)
        if not apart.any():
            return 0.0
        if exact.shape not in self._scales:
            self._scales[exact.shape] = scale_of(exact)
        return float(np.mean(np.minimum(apart / self._scales[exact.shape], 1) ** 2))
