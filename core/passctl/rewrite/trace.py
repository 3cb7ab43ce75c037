"""What passes report while they run, and a limit on rewrites for bisecting them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from passctl.errors import Position
from passctl.ir.ops import Op
from passctl.rewrite.rules import Rule


class Remark(NamedTuple):
    position: Position | None
    message: str

    def __str__(self) -> str:
        return (
            f"{self.position}: remark: {self.message}"
            if self.position
            else f"remark: {self.message}"
        )


@dataclass
class Trace:
    """The record of one pass."""

    statistics: Counter[str] = field(default_factory=Counter)
    """How often each rule fired, and what else the pass counted."""
    figures: set[str] = field(default_factory=set)
    """The statistics that are not rules."""
    remarks: list[Remark] | None = None
    """`None` if nobody asked for them."""
    changed: bool | None = None
    """Whether the pass changed the module; `None` if it did not say."""
    finds_merged: bool = False
    """Whether the pass before this one has left no op dead, and none that repeats another."""
    leaves_merged: bool = False
    """Set by a pass that knows the same of what it leaves."""
    permit: Callable[[Rule, Op], bool] | None = None
    """If set, drivers ask it before they try a rule."""
    applied: Callable[[Rule, Op], None] | None = None
    """If set, drivers call it when a rule has matched, before the op is replaced."""

    @contextmanager
    def active(self) -> Iterator[Trace]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def current_trace() -> Trace:
    return _current.get() or Trace()
