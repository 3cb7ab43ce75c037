"""What a pipeline is made of."""

from __future__ import annotations

from dataclasses import dataclass

from passctl.passes.base import Pass


@dataclass(frozen=True)
class Repeat:
    """Runs its steps until they change nothing, but at most `limit` times."""

    steps: tuple[Step, ...]
    limit: int


@dataclass(frozen=True)
class Nested:
    """`func.func(...)`: runs its steps on each op of that name."""

    anchor: str
    steps: tuple[Step, ...]


Step = Pass | Repeat | Nested
