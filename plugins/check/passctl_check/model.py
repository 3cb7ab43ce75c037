"""Runs of the whole model: the values that it has at a cut, and its final results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from passctl import (
    Check,
    Error,
    Evaluator,
    Invocation,
    Module,
    NoRule,
    Op,
    Type,
    Value,
    arguments_for,
    checked_arguments,
    dtype_of,
    find_function,
    fits,
    generate_inputs,
    leaves,
)
from passctl_check.arguments import with_removed
from passctl_check.comparison import aligned
from passctl_check.cuts import Cut
from passctl_check.samples import Sample
from passctl_check.sides import Endless, Side, call, size_of

_MOST_WORK = 1e8
"""A model that reads and writes more elements is run only if the user asks for its results."""
_LOOP_WORK = 2e9


class _Stop(BaseException):
    """Ends a run or a search, past the handlers that would take it for a rule's fault."""


class _AllNaN(Error):
    pass


class Entry:
    """A function that is run whole, with its inputs and the results that it first gave."""

    def __init__(self, module: Module, name: str, check: Check, given: list[Any] | None) -> None:
        self.name, self._check = name, check
        self.inputs: list[Any] = []
        self.original: list[Any] = []
        self.obstacle: Error | None = None
        """Why it does not run."""
        side = Side(find_function(module, name))
        is_asked_for = given is not None or check.tolerance is not None or bool(check.backend)
        self._misfit: Error | None = None
        if given is not None:
            if len(given) == len(side.input_types):
                given = list(map(_with_type, given, side.input_types))
            self.inputs, function = given, side.function
            try:
                self.inputs = leaves(checked_arguments(function, arguments_for(function, given)))
            except Error as error:
                self._misfit = Error(f"nothing was checked: {error.message}", error.position)
            if len(given) >= len(side.input_types):  # A pass may yet bind those that are missing.
                self.require_inputs()
        self._is_given = given is not None
        is_large = side.work + sum(map(size_of, side.input_types)) > check.effort * _MOST_WORK
        self.has_run = False
        if is_asked_for or not is_large:
            self.start(module, module)

    def require_inputs(self) -> None:
        if self._misfit:
            raise self._misfit

    def move_arguments(
        self, before: Module, removed: Mapping[int, Any], appended: Sequence[Any]
    ) -> None:
        """The results are from now on those that the removed arguments give."""
        if not (self.has_run or self._misfit):
            return
        count = len(Side(find_function(before, self.name)).input_types)
        if len(self.inputs) not in (count, count - len(removed)):
            return
        if removed:
            self.inputs = with_removed(self.inputs, count, removed)
            self._is_given, self._misfit = True, None
            self.start(before, before)
        self.inputs = [*[x for i, x in enumerate(self.inputs) if i not in removed], *appended]

    def start(self, module: Module, shaped_as: Module) -> None:
        """Runs `module`, if need be on new inputs that suit the function in `shaped_as`."""

        def attempt(inputs: list[Any]) -> tuple[list[Any], list[Any]]:
            try:
                return inputs, self.results(module, inputs)
            except Endless as error:
                raise _Stop from error  # Other inputs would take as long.

        types = Side(find_function(shaped_as, self.name)).input_types
        self.has_run, self.obstacle = False, None
        try:
            if self._is_given:
                _, self.original = attempt(self.inputs)
            else:
                seed = self._check.seed
                self.inputs, self.original = generate_inputs(types, seed, attempt, lambda x: x[1])
            self.has_run = True
        except _Stop as stop:
            assert isinstance(stop.__cause__, Error)
            self.obstacle = stop.__cause__
        except Error as error:
            self.obstacle = error
        if self.has_run and _are_all_nan(self.original):
            self.has_run, self.obstacle = False, _AllNaN(f"every result of @{self.name} is NaN")

    @property
    def is_refused(self) -> bool:
        """Whether the function is at fault, and not a missing rule or unsuitable numbers."""
        error = self.obstacle
        is_own_fault = self._is_given or isinstance(error, Endless | _AllNaN)
        return error is not None and is_own_fault and not isinstance(error, NoRule)

    def suits(self, module: Module) -> bool:
        types = Side(find_function(module, self.name)).input_types
        pairs = zip(self.inputs, types, strict=False)
        return all(fits(np.shape(array), type) for array, type in pairs if type.storage.width)

    def results(self, module: Module, inputs: Sequence[Any] | None = None) -> list[Any]:
        """On the back end. Only the evaluator can be stopped."""
        inputs, backend = self.inputs if inputs is None else inputs, self._check.backend
        if backend and backend != "reference":
            return Invocation(module, self.name, inputs, backend=backend).results
        return self.evaluate(module, Evaluator(), inputs)

    def evaluate(
        self, module: Module, run: Evaluator, inputs: Sequence[Any] | None = None
    ) -> list[Any]:
        side = Side(find_function(module, self.name))
        steps = self._check.effort * side.most_steps(_LOOP_WORK + 10 * side.work)
        inputs = self.inputs if inputs is None else inputs
        # In a copy from before the pass, the arguments that it has appended are constants.
        return call(run, side.function, inputs[: len(side.input_types)], steps)

    def values_at(self, module: Module, cuts: Iterable[Cut]) -> dict[Cut, list[Sample]]:
        """What the inputs of each cut hold the first two times that the model is there."""
        at: dict[Op, list[Cut]] = defaultdict(list)
        for cut in [cut for cut in cuts if cut.inputs]:
            at[cut.change.at].append(cut)
        wanted = {value for listed in at.values() for cut in listed for value in cut.inputs}
        latest: dict[Value, Any] = {}
        found: dict[Cut, list[Sample]] = {}

        def observe(op: Op, operands: Sequence[Any], results: Sequence[Any]) -> None:
            pairs = zip((*op.operands, *op.results), (*operands, *results), strict=False)
            latest.update([(value, array) for value, array in pairs if value in wanted])
            for cut in at.get(op, ()):
                if all(value in latest for value in cut.inputs):
                    inputs = [_one(latest[value], value) for value in cut.inputs]
                    found.setdefault(cut, []).append(Sample(leaves(inputs)))
                    if len(found[cut]) == 2 or op.parent is cut.change.function:
                        at[op] = [each for each in at[op] if each is not cut]
            if op in at and not at[op]:
                del at[op]
                if not at:
                    raise _Stop

        if wanted and (self.inputs or self.has_run):
            run = Evaluator()
            run.observe = observe
            with suppress(Error, _Stop):  # What was seen before a failure still counts.
                self.evaluate(module, run)
        return found


def _with_type(array: Any, type: Type) -> Any:
    """The reproducers of 0.1.0 hold `f8` and `i4` as bare bytes. Both sides read those alike."""
    if getattr(array, "dtype", None) != np.dtype("V1") or not 1 < type.storage.width <= 8:
        return array
    return array.view(dtype_of(type)) if dtype_of(type).kind == "V" else array


def _one(array: Any, value: Value) -> Any:
    """The body of a reduction runs on whole arrays, of which one element is taken."""
    is_scalar = value.type.width and value.type.ranked and not value.type.rank
    return np.asarray(array.flat[-1]) if is_scalar and np.ndim(array) and array.size else array


def _are_all_nan(results: Sequence[Any]) -> bool:
    arrays = [aligned(result)[0] for result in results if np.size(result)]
    return bool(arrays) and all((array != array).all() for array in arrays)
