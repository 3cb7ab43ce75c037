"""Holds a model's final results to a tolerance, and says how far they have moved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from passctl import Error, Evaluator, Module, counted, dtype_of
from passctl_check.comparison import aligned, changed_kind, difference, relative_errors
from passctl_check.distances import distance, float_info, unequal
from passctl_check.model import Entry

_NOISE_MARGIN = 4
_EPS_OF_BF16 = 2**-7


def beyond_tolerance(
    entry: Entry, before: Module, was: Sequence[Any], now: Sequence[Any], tolerance: float
) -> str | None:
    """What is wrong with the results `now`, if anything."""
    if len(was) != len(now):
        return f"there are {len(now)} results, but were {len(was)}"
    noises: list[float] | None = None
    for position, (old, new) in enumerate(
        zip(map(np.asarray, was), map(np.asarray, now), strict=True)
    ):
        if change := changed_kind(old, new):
            return f"result {position} {change}"
        with np.errstate(all="ignore"):
            a, b = aligned(old, new)
            wrong = relative_errors(a, b) > tolerance if float_info(a.dtype) else unequal(a, b)
            if tolerance and float_info(a.dtype) and wrong.any():
                # A result may be mostly rounding noise, as a gradient that is zero is.
                noises = noises or _rounding_errors(entry, before) or [0.0] * len(was)
                wrong &= distance(a, b) > _NOISE_MARGIN * noises[position]
            found = difference(a, b, wrong)
        if found:
            return (
                f"the largest error is {found.error:.3g}, beyond the tolerance of {tolerance:g}:"
                f" result {position}{list(found.index) or ''} was {found.was!s}, and is now"
                f" {found.now!s} ({found.count:,} of {found.size:,} elements differ)"
            )
    return None


def _rounding_errors(entry: Entry, module: Module) -> list[float] | None:
    """The largest in each result, on the evaluator."""
    try:
        runs = [entry.evaluate(module, Evaluator(in_f64=in_f64)) for in_f64 in (False, True)]
    except Error:
        return None
    errors = [distance(*aligned(*pair)) for pair in zip(*runs, strict=True)]
    return [float(each[np.isfinite(each)].max(initial=0)) for each in errors]


def differs_on_backend(entry: Entry, before: Module, after: Module) -> str | None:
    """The last third of the bits may differ, or more if the evaluator's results do so too."""
    types = [type for op in before.walk_built() for type in op.types if type.is_float]
    eps = max([float(float_info(dtype_of(type)).eps) for type in set(types)], default=0.0)
    tolerance = min(eps, _EPS_OF_BF16) ** (2 / 3)

    def problem(run: Callable[[Module], list[Any]]) -> str | None:
        try:
            return beyond_tolerance(entry, before, run(before), run(after), tolerance)
        except Error:
            return None  # The summary says so, if the last module does not run.

    found = problem(entry.results)
    if found is None or problem(lambda module: entry.evaluate(module, Evaluator())):
        return None
    return f"on the back end, {found}"


def final_words(entries: Sequence[Entry], module: Module) -> Iterator[str]:
    """How far the results have moved since the start, and whose could not be compared."""
    moves: dict[str, tuple[float, int]] = {}
    skipped: dict[str, list[str]] = {}
    for entry in entries:
        try:
            if not entry.has_run:
                raise entry.obstacle or Error("it is large; --input or --tolerance has it run")
            moves[entry.name] = _moved(entry.original, entry.results(module))
        except Error as error:
            skipped.setdefault(error.message, []).append(entry.name)
    if moves:
        floats, others = max([x for x, _ in moves.values()]), sum([n for _, n in moves.values()])
        parts = [f"moved by at most {floats:.2g} of their size"] * bool(floats)
        parts += [f"changed in {counted(others, 'element')} that must match"] * bool(others)
        yield f"the final results of {_named(list(moves))} {', and '.join(parts) or 'did not move'}"
    if skipped:
        names = [name for listed in skipped.values() for name in listed]
        first = f"in @{names[0]}, " if len(skipped) > 1 else ""
        reason = next(iter(skipped))
        yield f"the final results of {_named(names)} were not compared: {first}{reason}"


def _moved(was: Sequence[Any], now: Sequence[Any]) -> tuple[float, int]:
    """The least tolerance that finite floats meet, and how many other elements differ."""
    pairs = list(zip(map(np.asarray, was), map(np.asarray, now), strict=False))
    if len(was) != len(now) or any(changed_kind(*pair) for pair in pairs):
        raise Error("their number or their types have changed")
    largest, others = 0.0, 0
    with np.errstate(all="ignore"):
        for a, b in [aligned(*pair) for pair in pairs]:
            if not (moved := unequal(a, b)).any():
                continue
            errors = relative_errors(a, b) if float_info(a.dtype) else np.where(moved, np.inf, 0)
            largest = max(largest, float(errors[np.isfinite(errors)].max(initial=0)))
            others += int(np.count_nonzero(~np.isfinite(errors)))
    return largest, others


def _named(names: Sequence[str]) -> str:
    return f"@{names[0]}" if len(names) == 1 else counted(len(names), "function")
