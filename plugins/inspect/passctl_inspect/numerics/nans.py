"""`eval --find-nan`: where a NaN is made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from passctl import (
    CONSTANT,
    ELEMENTWISE,
    Array,
    Error,
    Invocation,
    Module,
    Op,
    compact,
    counted,
    leaves,
)
from passctl_check.distances import widened
from passctl_inspect.numerics.measures import first_index, holds_nan, is_float, kind_of, spelled
from passctl_inspect.tracing import ArrayNotes, Tracer
from passctl_inspect.wording import place


@dataclass(eq=False)
class Origin:
    """Where a NaN or an infinity has come into being."""

    op: Op
    text: str
    """What the op did, and from which operands."""
    context: list[str] = field(default_factory=list)
    """The calls and rounds of loops that were under way, innermost first."""
    is_given: bool = False
    """Whether a constant or an argument held it, so that no op made it."""
    causes: list[Origin] = field(default_factory=list)
    """Of the infinities among the operands."""
    order: int = 0

    def lines(self) -> list[str]:
        """All but `text`."""
        lines = [f"  {each}" for each in self.context]
        for cause in self.causes:
            lines += [f"before that, {cause}", *cause.lines()]
        return lines

    def __str__(self) -> str:
        return f"'{self.op.name}' at {place(self.op)} {self.text}"


class FoundNan(NamedTuple):
    first: Origin
    in_results: Origin | None
    """That of the NaN in the results, if they have one. A `select` may drop the first."""

    def error(self) -> Error:
        error = self.first.op.error(self.first.text)
        lines = [error.message, *self.first.lines()]
        if self.in_results is None:
            lines.append("note: no NaN reaches the results")
        elif self.in_results is not self.first:
            lines.append("note: that NaN is dropped on the way; the one in the results is this:")
            lines += [f"  {line}" for line in (str(self.in_results), *self.in_results.lines())]
        return Error("\n".join(lines), error.position)


def find_nan(
    module: Module, inputs: Sequence[Any] | None = None, *, entry: str = "main"
) -> FoundNan | None:
    """The first op that makes a NaN from numbers, or else the source of a NaN in the results."""
    finder = _Finder(Invocation(module, entry, inputs))
    try:
        results = finder.trace()
    except Error:
        if finder.first is None:
            raise
        return FoundNan(finder.first, finder.first)  # The NaN may be why the run has failed.
    reaching = _earliest([finder.taint_of(result).nan for result in results])
    first = finder.first or reaching
    return FoundNan(first, reaching) if first else None


class _Taint(NamedTuple):
    """Why an array is not finite."""

    nan: Origin | None = None
    overflow: Origin | None = None
    given_infinity: Origin | None = None


_CLEAN = _Taint()
_MOST_OPERANDS = 4
_STEPS_AFTER_THE_FIRST = 200_000
"""A loop that waits for convergence may never end once it has a NaN."""


class _Finder(Tracer):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self.first: Origin | None = None
        self._order = count()
        self._taints: ArrayNotes[_Taint] = ArrayNotes()
        for position, array in enumerate(invocation.inputs):
            self._note_given(invocation.function, array, f"is given {{}} in argument {position}")

    def taint_of(self, array: Any) -> _Taint:
        return self._taints.get(array) or _CLEAN

    def computed(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        for output in leaves(outputs):
            if not is_float(output) or self._taints.get(output):
                continue
            if op.has_trait(CONSTANT):
                self._note_given(op, output, "holds {}")
            elif not np.isfinite(compact(output)[0]).all():
                given = [*leaves(inputs), *map(self.value, op.captures() if op.regions else ())]
                self._taints.set(output, self._derived(op, given, output))
                if self.first is not None and self.max_steps is None:
                    self.max_steps = self.steps + _STEPS_AFTER_THE_FIRST

    def forwarded(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """An op that joins what its regions gave, as a scan does, hands their faults on."""
        for output in leaves(outputs):
            is_unnoted = is_float(output) and not self._taints.get(output)
            if is_unnoted and self.first and holds_nan(output):
                self._taints.set(output, _Taint(self.first))

    def _note_given(self, op: Op, array: Any, text: str) -> None:
        if not is_float(array):
            return
        values = compact(array)[0]

        def origin(mask: Array) -> Origin | None:
            if not mask.any():
                return None
            at = first_index(mask)
            return Origin(op, text.format(spelled(values[at])) + _at(at), is_given=True)

        self._taints.set(array, _Taint(origin(np.isnan(values)), None, origin(np.isinf(values))))

    def _derived(self, op: Op, inputs: list[Any], output: Array) -> _Taint:
        tainted = [x for x in inputs if is_float(x) and not np.isfinite(compact(x)[0]).all()]
        is_pointwise = op.has_trait(ELEMENTWISE) and not op.regions

        def split(test: Callable[[Array], Array]) -> tuple[Array, list[_Taint]]:
            """Where only the output passes a test, and the taints of the operands that do too."""
            found = new = np.asarray(test(output))
            sources = []
            for operand in tainted if found.any() else ():
                held = test(operand) if is_pointwise else test(compact(operand)[0]).any()
                if (found & held).any():
                    new = new & ~held
                    sources.append(self.taint_of(operand))
            return new, sources

        new, sources = split(np.isnan)
        nan = _earliest([source.nan for source in sources])
        if new.any():
            made = self._origin(op, inputs, new, "makes a NaN")
            at = first_index(new)
            for operand in tainted:
                if not is_pointwise or np.isinf(np.broadcast_to(operand, new.shape)[at]):
                    made.causes += [
                        x for x in self.taint_of(operand)[1:] if x and x not in made.causes
                    ]
            self.first = self.first or made
            nan = _earliest([nan, made])

        new, sources = split(np.isinf)
        overflow = _earliest([source.overflow for source in sources])
        if new.any() and not overflow:
            overflow = self._origin(op, inputs, new, f"makes an infinity of {output.dtype}")
        given = _earliest([source.given_infinity for source in sources])

        def adopted(
            origin: Origin | None, test: Callable[[Array], Array], what: str
        ) -> Origin | None:
            """Exporters pool constants, so the line to show is of the op that mixes one in."""
            if not (origin and origin.op.has_trait(CONSTANT) and len(inputs) > 1):
                return origin
            found = self._origin(op, (), test(output), f"takes {what} from a constant")
            return replace(found, is_given=True)

        return _Taint(
            adopted(nan, np.isnan, "a NaN"), overflow, adopted(given, np.isinf, "an infinity")
        )

    def _origin(self, op: Op, inputs: Sequence[Any], mask: Array, deed: str) -> Origin:
        at = first_index(mask)
        arrays = [x for x in inputs if isinstance(x, np.ndarray)]
        if op.has_trait(ELEMENTWISE):
            operands = [spelled(np.broadcast_to(x, mask.shape)[at]) for x in arrays]
        else:
            operands = [_summary(x) for x in arrays[:_MOST_OPERANDS]]
        text = f"{deed} from {' and '.join(operands)}" if operands else deed
        extent = f", in {np.count_nonzero(mask):,} of {counted(mask.size, 'element')}"
        text += _at(at) + extent * (mask.size > 1)
        return Origin(op, text, self.context(), order=next(self._order))


def _earliest(origins: Sequence[Origin | None]) -> Origin | None:
    """One that an op has made goes before one that was given."""
    found = list(filter(None, origins))
    return min(found, key=lambda x: (x.is_given, x.op.has_trait(CONSTANT), x.order), default=None)


def _at(index: tuple[int, ...]) -> str:
    return f" at {list(index)}" if index else ""


def _summary(array: Array) -> str:
    if not (array.ndim and array.size and is_float(array)):
        return kind_of(array) if array.ndim else spelled(array)
    values = widened(compact(array)[0]).real
    low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    return f"{kind_of(array)} ({spelled(low)} to {spelled(high)})"
