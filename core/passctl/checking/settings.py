"""What a check is asked to do. This module loads no NumPy."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passctl.errors import Error, Position


@dataclass(frozen=True)
class Check:
    """Pass one to `Pipeline.run`, or `True` for the defaults."""

    inputs: Sequence[Any] = ()
    """Arrays, or paths of `.npy` and `.npz` files. Without any, they are generated."""
    entry: str | None = None
    """The function to run. By default every public one, or `main` if there are `inputs`."""
    seed: int = 0
    tolerance: float | None = None
    """Relative to each result's magnitude. By default it follows the narrowest float type."""
    reproducer: Path | None = None
    """Where to make the reproducer's folder. By default, among the temporary files."""

    def __post_init__(self) -> None:
        if isinstance(self.inputs, str | os.PathLike):
            object.__setattr__(self, "inputs", [self.inputs])
        if self.seed < 0 or not (self.tolerance or 0) >= 0:
            raise Error("a check's seed and tolerance cannot be negative")


class Mismatch(Error):
    """A pass changed what a module computes."""

    def __init__(
        self, message: str, position: Position | None, rule: str | None, reproducer: Path
    ) -> None:
        super().__init__(message, position)
        self.rule = rule
        self.reproducer = reproducer
