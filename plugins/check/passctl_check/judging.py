"""Judges the two sides of a cut on one sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from passctl import Array, Error, NoRule, dtype_of, to_array
from passctl_check.comparison import (
    Difference,
    aligned,
    changed_kind,
    difference,
    magnitude,
    relative_errors,
    typical,
)
from passctl_check.distances import distance, float_info, unequal, widened
from passctl_check.samples import SPECIAL_STYLES, Sample
from passctl_check.sides import MOST_STEPS, Endless, Event, Run, Sides

_LOOP_WORK = 1e9
_F32_NOISE = 2e-6
_F64_NOISE = 1e-9
_LESS_ACCURATE = 8
"""By what factor the mean rounding error may grow."""


class Standard(NamedTuple):
    """What a change is held to."""

    is_exact: bool = False
    """Bit for bit. Otherwise it must be about as near to a run in `f64` as the old side is."""
    keeps_nans: bool = False
    """It is meant to be exact, but for the order of its sums."""
    tolerance: float | None = None
    is_strict: bool = False
    """The cut holds more than the change, so an error may hide in the rounding of other ops."""


class Counterexample(NamedTuple):
    sample: Sample
    subject: str
    """What differs, such as `result 1`; or all that there is to say."""
    difference: Difference | None = None
    exact: Any = None
    """For a loss of accuracy: the element's value in `f64`."""
    is_slight: bool = False
    """Whether unlucky rounding could explain it, so that it has to recur."""


class Trial:
    """Raises an `Error` if the sample shows nothing, as when the old side fails on it."""

    def __init__(self, sides: Sides, sample: Sample, standard: Standard) -> None:
        self._sides, self._sample, self._standard = sides, sample, standard
        work = _LOOP_WORK / (30 if sample.style in SPECIAL_STYLES else 1)
        self._old = sides.old.run(sample.inputs, sides.old.most_steps(work))
        self.steps = self._old.steps

    def counterexample(self) -> Counterexample | None:
        sides, old = self._sides, self._old
        try:
            new = sides.new.run(self._sample.inputs, self._patience)
        except Error as error:
            if isinstance(error, NoRule) or (isinstance(error, Endless) and self._is_lowered):
                raise
            return Counterexample(self._sample, f"it no longer runs: {error.message}")
        self.steps += new.steps
        if len(old.results) != len(new.results):
            counts = f"there are {len(new.results)} results, but were {len(old.results)}"
            return Counterexample(self._sample, counts)
        if lost := _lost_effect(old.events, new.events):
            return Counterexample(self._sample, lost)
        self._with_events = [each.kind for each in old.events] == [each.kind for each in new.events]
        with np.errstate(all="ignore"):
            return self._compare(list(self._outputs(old)), list(self._outputs(new)))

    def _compare(
        self, old: list[tuple[str, Array]], new: list[tuple[str, Array]]
    ) -> Counterexample | None:
        found = []
        shows_something = not (old and self._sample.inputs) or self._standard.is_exact
        for position, ((subject, was), (_, now)) in enumerate(zip(old, new, strict=True)):
            if change := changed_kind(was, now):
                return Counterexample(self._sample, f"{subject} {change}")
            if example := self._judge(position, subject, was, now):
                found.append(example)
            some = aligned(was)[0]
            shows_something = shows_something or not some.size or bool((some == some).any())
        if not shows_something:
            raise Error("every result is NaN")
        return min(found, key=lambda example: example.is_slight, default=None)

    def _judge(self, position: int, subject: str, old: Array, new: Array) -> Counterexample | None:
        standard, sample = self._standard, self._sample
        was, now = aligned(old, new)
        moved = unequal(was, now, signed_zeros=standard.is_exact)
        if standard.is_exact or not self._has_floats:
            found = difference(was, now, moved)
            return Counterexample(sample, subject, found) if found else None
        if not (moved.any() or standard.is_strict):
            return None
        if standard.keeps_nans and (found := difference(was, now, (was != was) != (now != now))):
            return Counterexample(sample, subject, found)
        if standard.tolerance and (relative_errors(was, now) <= standard.tolerance).all():
            return None
        exact_old, exact_new = [outputs[position][1] for outputs in self._in_f64]
        if not old.shape == exact_old.shape == exact_new.shape:
            raise Error("its shapes depend on rounding")
        was, now, exact, exact_now = aligned(old, new, exact_old, exact_new)
        wrong = self._other_function(was, now, exact, exact_now)
        if found := difference(was, now, wrong):
            if not unequal(was, now)[found.index]:  # Only the runs in f64 show it.
                found = difference(exact, exact_now, wrong) or found
            return Counterexample(sample, subject, found, is_slight=self._is_slight(found))
        if found := _less_accurate(was, now, exact, self._eps):
            return Counterexample(sample, subject, found, exact[found.index], is_slight=True)
        return None

    def _other_function(self, was: Array, now: Array, exact: Array, exact_now: Array) -> Array:
        """Where the sides differ even with no rounding, and by more than constants' rounding."""
        is_strict, sizes = self._standard.is_strict, magnitude(exact)
        rounding = self._constant_rounding
        relative = _F64_NOISE if (is_strict and not rounding) or self._eps < 1e-9 else _F32_NOISE
        allowed = _F64_NOISE / 10 * self._largest_input + relative * (sizes + typical(sizes))
        if float_info(was.dtype) is None:
            allowed = np.zeros(sizes.shape)
        # Nothing is promised where the old side overflows or is undefined.
        defined = (exact == exact) & ((exact == widened(was)) | np.isfinite(widened(was)))
        wrong: Array = defined & (is_strict or unequal(was, now))
        own = np.where(defined, distance(was, exact), 0)
        if rounding and not is_strict and float_info(was.dtype):
            allowed = allowed + 2 * rounding * (sizes + typical(sizes)) + 4 * typical(own, 0.9)
            allowed = allowed + 4 * own
        apart = distance(exact, exact_now) if float_info(was.dtype) else exact != exact_now
        wrong = wrong & (apart > allowed)
        # A rounded constant moves a step, as in `floor`, across an element now and then.
        flips = 4 * np.count_nonzero(own > 0.25) + was.size // 1000 if rounding else 0
        return wrong & (np.count_nonzero(wrong) > min(flips, was.size // 8))

    def _is_slight(self, found: Difference) -> bool:
        if not self._constant_rounding or self._standard.is_strict:
            return False
        scale = max(self._largest_input, float(magnitude(np.asarray(found.was))))
        return found.error < min(1024 * self._eps, 1 / 8) * scale

    def _outputs(self, run: Run) -> Iterator[tuple[str, Array]]:
        for position, result in enumerate(run.results):
            yield f"result {position}", np.asarray(result)
        for event in run.events if self._with_events else ():
            for position, operand in enumerate(event.operands):
                yield f"operand {position} of '{event.op.name}'", np.asarray(operand)

    @cached_property
    def _in_f64(self) -> list[list[tuple[str, Array]]]:
        sides = (self._sides.old, self._sides.new)
        runs = [side.run(self._sample.inputs, self._patience, in_f64=True) for side in sides]
        if self._with_events and {len(run.events) for run in runs} != {len(self._old.events)}:
            raise Error("its effects depend on rounding")
        self.steps += sum([run.steps for run in runs])
        return [list(self._outputs(run)) for run in runs]

    @cached_property
    def _is_lowered(self) -> bool:
        """A lowering may loop over elements, so it can take any number of steps."""
        holders = {type(op) for op in self._sides.old.ops if op.regions}
        return any(op.regions and type(op) not in holders for op in self._sides.new.ops)

    @cached_property
    def _patience(self) -> int:
        spare = self._sides.new.most_steps(_LOOP_WORK)
        return min(10 * self._old.steps, MOST_STEPS) + self._old.steps + spare

    @cached_property
    def _has_floats(self) -> bool:
        return any(type.is_float or type.is_complex for type in self._sides.types)

    @cached_property
    def _eps(self) -> float:
        """That of the narrowest float type that the old side computes in."""
        types = [type for op in self._sides.old.ops for type in op.types]
        return _coarsest([*types, *self._sides.input_types])

    @cached_property
    def _constant_rounding(self) -> float:
        """How far the new side may be off even in `f64`, as a constant such as 1/3 is."""
        if self._sides.rounds_in_f64:
            return self._eps
        floats = [x for x in self._sides.new_constants if x.type.is_float or x.type.is_complex]
        rounded = [x.type for x in floats if not _are_plain(aligned(to_array(x))[0])]
        return min(_coarsest(rounded), self._eps) if rounded else 0.0

    @cached_property
    def _largest_input(self) -> float:
        arrays = [aligned(x)[0] for x in self._sample.inputs]
        return max([typical(magnitude(x), 1) for x in arrays if float_info(x.dtype)], default=0.0)


def _less_accurate(was: Array, now: Array, exact: Array, eps: float) -> Difference | None:
    defined = np.isfinite(widened(exact)) & np.isfinite(widened(was))
    before, after = [np.where(defined, distance(x, exact), 0) for x in (was, now)]
    if float_info(was.dtype) is None:
        is_worse = np.count_nonzero(after) > _LESS_ACCURATE * (np.count_nonzero(before) + 1)
    else:
        # A few elements may be lucky on the old side, and f64 has no more exact run.
        factor = _LESS_ACCURATE + 256 / max(was.size, 1) + (1000 if eps < 1e-9 else 0)
        least = float(float_info(was.dtype).eps) / 2 * magnitude(exact).sum()
        is_worse = after.sum() > factor * (before.sum() + least)
    return difference(was, now, (after > before) & is_worse)


def _lost_effect(old: Sequence[Event], new: Sequence[Event]) -> str | None:
    """What has surely gone wrong with the ops that have no rule. Raises if that is not known."""
    before, after = [[each for each in events if each.is_unknown] for events in (old, new)]
    kinds, new_kinds = [[each.kind for each in events] for events in (before, after)]
    if kinds == new_kinds:
        if after and [each.kind for each in old] != [each.kind for each in new]:
            raise Error("it changes effects beside an op that has no rule to evaluate it")
        return None
    first = next(
        (
            each
            for each in (*before, *after)
            if kinds.count(each.kind) != new_kinds.count(each.kind)
        ),
        before[0] if before else after[0],
    )
    is_explained = any(each.kind not in {each.kind for each in old} for each in new)
    if first.op.is_pure() or first.op.results or is_explained:
        error = first.op.error("no plugin has a rule to evaluate it")
        raise NoRule(error.message, error.position)
    times = kinds.count(first.kind), new_kinds.count(first.kind)
    if times[0] == times[1]:
        return f"'{first.op.name}' has an effect, and now has it in another order"
    return f"'{first.op.name}' had its effect {_times(times[0])}, and now has it {_times(times[1])}"


def _times(count: int) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _coarsest(types: Sequence[Any]) -> float:
    floats = [type for type in types if type.is_float or type.is_complex]
    return max([float(float_info(dtype_of(type)).eps) for type in floats], default=0.0)


def _are_plain(array: Array) -> bool:
    """Whether all numbers have at most three significant bits, as 0, 0.5 and 3 do."""
    mantissas = np.frexp(magnitude(array))[0] * 8
    return bool((mantissas == np.round(mantissas)).all())
