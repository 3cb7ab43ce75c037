"""What passes report while they run, and those who follow their rewrites."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from passctl.errors import Position
from passctl.ir.ops import Op
from passctl.ir.values import Value
from passctl.plugins.rules import Rule


class Remark(NamedTuple):
    position: Position | None
    message: str

    def __str__(self) -> str:
        return (
            f"{self.position}: remark: {self.message}"
            if self.position
            else f"remark: {self.message}"
        )


class ArgumentChange(NamedTuple):
    """How a pass moved values between a function's arguments and its constants."""

    function: str
    removed: Mapping[int, Any]
    """The array that stands for each argument that is gone, by the position that it had."""
    appended: Sequence[Any]
    """The arrays for the new arguments, which come last."""


class RewriteListener:
    """Follows what drivers do with rules. It must not change the IR."""

    sees_attempts = True
    """If not, a conversion may copy one op's outcome to like ops, with only `rewriting` told."""

    def trying(self, rule: Rule, op: Op) -> None:
        """The rule is about to run on the op."""

    def refused(self, rule: Rule, op: Op, reason: str) -> None:
        """The rule gave an answer, but the driver does not use it."""

    def rewriting(self, rule: Rule, op: Op, values: Sequence[Value | None]) -> None:
        """The values are about to replace the op's results; they are those, if it changed in place.

        The ops that the rule made are in the block, and the op's old producers still are.
        """


@dataclass(eq=False)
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
    settled: list[object] = field(default_factory=list)
    """Passes that would now change nothing. A pipeline skips them until the module changes."""
    argument_change: ArgumentChange | None = None
    running: object = None
    """The pass."""
    listeners: list[RewriteListener] = field(default_factory=list)
    """An observer may add to these before the pass runs."""

    def refuse(self, rule: Rule, op: Op, reason: str) -> None:
        """Tells those who asked that a driver has not used a rule's answer."""
        for listener in self.listeners:
            listener.refused(rule, op, reason)
        if self.remarks is not None:
            remark = Remark(op.position, f"the {rule} was not applied: {reason}")
            if remark not in self.remarks[-1:]:
                self.remarks.append(remark)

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
