"""Tables of rules. A rule is a function whose first parameter's annotation says what it matches."""

from __future__ import annotations

import sys
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, ClassVar, NamedTuple, TypeVar

from passctl.errors import Error
from passctl.ir.ops import Op
from passctl.plugins.registry import registry

F = TypeVar("F", bound=Callable[..., Any])
_serials = count()


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    function: Callable[..., Any]
    name: str
    plugin: str

    def __str__(self) -> str:
        return f"rule '{self.name}' of the plugin '{self.plugin}'"

    def crashed(self, op: Op, error: Exception) -> Error:
        """The error to raise, `from error`, when the function has a fault."""
        return op.error(f"the {self} raised {type(error).__name__}: {error}")


class _Filed(NamedTuple):
    serial: int
    module: str
    function: Callable[..., Any]

    def lies_in(self, package: str) -> bool:
        return f"{self.module}.".startswith(f"{package}.")

    def rule(self, plugin: str) -> Rule:
        return Rule(self.function, getattr(self.function, "__name__", "rule"), plugin)


class RuleTable:
    """A decorator that files rules under a name. A plugin's `passctl_rules` hook enables them.

    A rule for a base class or a union applies to every op class below it.
    """

    all: ClassVar[list[RuleTable]] = []

    def __init__(self, name: str) -> None:
        self.name = name
        self.all.append(self)
        self._filed: dict[type, list[_Filed]] = {}

    def __call__(self, function: F) -> F:
        kind = function.__annotations__[function.__code__.co_varnames[0]]
        if isinstance(kind, str):
            kind = eval(kind, function.__globals__)
        classes = typing.get_args(kind) if isinstance(kind, types.UnionType) else (kind,)
        return self._file(function, function.__module__, classes)

    def on(self, *classes: type[Op]) -> Callable[[F], F]:
        """Files a rule for these classes, whatever its annotation: for rules made from a table."""
        module = sys._getframe(1).f_globals["__name__"]
        return lambda function: self._file(function, module, classes)

    def _file(self, function: F, module: str, classes: tuple[type[Op], ...]) -> F:
        filed = _Filed(next(_serials), module, function)
        for cls in classes:
            self._filed.setdefault(cls, []).append(filed)
        return function

    def dialects_in(self, module: str) -> set[str]:
        """The dialects whose ops the rules of a module, or of the modules below it, match."""
        matched = [cls for cls, group in self._filed.items() for f in group if f.lies_in(module)]
        return {cls.dialect.name for cls in matched if hasattr(cls, "dialect")}

    def rules(self, cls: type[Op]) -> tuple[Rule, ...]:
        """The rules for an op class, by plugin and then as they were defined."""
        plugins = registry()
        found: tuple[Rule, ...] | None = plugins.derived.get((self, cls))
        if found is not None:
            return found
        entries = plugins.rule_modules.get((self.name, cls.dialect.name), ())
        if not entries and all(name != self.name for name, _ in plugins.rule_modules):
            # No hook speaks of this table, so it is a script's own, and may still be growing.
            return tuple([filed.rule(filed.module) for filed in self._matching(cls)])
        for entry in entries:
            plugins.load(entry, object)
        # A module that a hook names speaks for the modules below it, which it has to import.
        matching = self._matching(cls)
        owners = {f: entry.plugin for entry in entries for f in matching if f.lies_in(entry.target)}
        plugins.derived[self, cls] = found = tuple([f.rule(plugin) for f, plugin in owners.items()])
        return found

    def _matching(self, cls: type[Op]) -> list[_Filed]:
        return sorted({filed for base in cls.__mro__ for filed in self._filed.get(base, ())})

    def rule(self, cls: type[Op]) -> Rule | None:
        """The last rule for an op class, for tables where a special rule follows a general one."""
        found = self.rules(cls)
        return found[-1] if found else None


canonical = RuleTable("canonical")
"""`(op, builder)`: returns a simpler equal of the op's results, or `None`."""

reference = RuleTable("reference")
"""`(op, *arrays)` or `(op, run, *arrays)`: returns what the op computes."""
