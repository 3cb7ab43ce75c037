"""`eval --expect`: whether results agree with stored ones."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passctl import Array, Error, compact, counted, is_inexact, load_arrays
from passctl_check.distances import distance
from passctl_inspect.numerics.measures import first_index, kind_of, scale_of, spelled

_MOST_LISTED = 10


class Verdict(NamedTuple):
    agrees: bool
    error: float
    """The largest, relative to `scale_of` the expected array."""
    text: str


class Comparison(NamedTuple):
    verdicts: list[Verdict]
    """One for each result."""
    tolerance: float

    @property
    def agrees(self) -> bool:
        return all(verdict.agrees for verdict in self.verdicts)

    def __str__(self) -> str:
        wrong = [f"result {i} {x.text}" for i, x in enumerate(self.verdicts) if not x.agrees]
        results, allowed = counted(len(self.verdicts), "result"), f"{self.tolerance:.2g} is allowed"
        if not wrong:
            error = max([verdict.error for verdict in self.verdicts], default=0)
            largest = f"the largest relative error is {error:.2g}, and {allowed}"
            return f"{results} as expected: {largest if error else 'every element is equal'}"
        summary = f"{len(wrong):,} of {results} not as expected; a relative error of {allowed}"
        return "\n".join([*wrong[:_MOST_LISTED], summary])


def compare(results: Sequence[Any], expected: Sequence[Any], tolerance: float = 1e-4) -> Comparison:
    """Floats must agree within the relative `tolerance`, and all else exactly."""
    if len(results) != len(expected):
        raise Error(f"expected {counted(len(expected), 'result')}, but got {len(results)}")
    pairs = zip(map(np.asarray, results), map(np.asarray, expected), strict=True)
    return Comparison([_verdict(got, want, tolerance) for got, want in pairs], tolerance)


def _verdict(got: Array, want: Array, tolerance: float) -> Verdict:
    if want.dtype.type is np.void:
        raise Error("numpy.save has lost the type of a result, which passctl.save_arrays keeps")
    # NumPy has no bf16, so frameworks' outputs are often saved in a wider type.
    if got.shape != want.shape or is_inexact(got) != is_inexact(want):
        return Verdict(False, np.inf, f"is {kind_of(got)}, but should be {kind_of(want)}")
    kind, (got, want) = kind_of(got), compact(got, want)
    if is_inexact(want):
        with np.errstate(over="ignore"):
            errors = distance(got, want) / scale_of(want)
        wrong = errors > tolerance
    else:
        wrong = errors = got != want
    worst = float(errors.max(initial=0))
    if not wrong.any():
        return Verdict(True, worst, "")
    at = first_index(np.asarray(errors == errors.max()))
    return Verdict(
        False,
        worst,
        f"({kind}) differs in {np.count_nonzero(wrong):,} of {counted(want.size, 'element')}:"
        f" {list(at) or 'it'} is {spelled(got[at])}, but should be {spelled(want[at])}",
    )


def stored_results(path: Path) -> list[Array]:
    """The arrays `out0`, `out1`, ... of a file, or else all that are not named as inputs."""
    stored = load_arrays(path)
    numbers = sorted(
        [int(found[1]) for key in stored if (found := re.fullmatch(r"out(0|[1-9]\d*)", key))]
    )
    if numbers != list(range(len(numbers))):
        raise Error(f"{path} has out{numbers[-1]}, but not all that come before it")
    keys = [f"out{n}" for n in numbers] or [k for k in stored if not re.fullmatch(r"in\d+", k)]
    if not keys:
        raise Error(f"{path} holds no results; they are named out0, out1, ...")
    return [stored[key] for key in keys]
