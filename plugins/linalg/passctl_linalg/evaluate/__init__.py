"""Evaluator rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import Array, Evaluator, reference, returns_views
from passctl_linalg.evaluate.loops import LoopNest
from passctl_linalg.ops import Fill, Generic, Index


@reference
def generic(op: Generic, run: Evaluator, *arrays: Array) -> Sequence[Array]:
    if op not in run.state:
        run.state[op] = LoopNest(op)
    nest: LoopNest = run.state[op]
    return nest.run(run, arrays)


@reference
@returns_views
def fill(op: Fill, value: Array, output: Array) -> Array:
    return np.broadcast_to(value, output.shape)


@reference
def index(op: Index, run: Evaluator) -> Any:
    """Only a body that runs one element at a time comes here."""
    return run.state[op.block][op.dim].start
