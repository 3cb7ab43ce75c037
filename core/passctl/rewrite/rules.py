"""Tables of rules. A rule is a function whose first parameter's annotation says what it matches."""

from __future__ import annotations

import sys
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from passctl.errors import Error
from passctl.ir.nodes import Op
from passctl.plugins.registry import registry

F = TypeVar("F", bound=Callable[..., Any])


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


class RuleTable:
    """A decorator that files rules under a name. A plugin's `passctl_rules` hook enables them.

    A rule for a base class or a union applies to every op class below it.
    """

    all: ClassVar[list[RuleTable]] = []

    def __init__(self, name: str) -> None:
        self.name = name
        self.all.append(self)
        self._defined: list[tuple[str, tuple[type[Op], ...], Callable[..., Any]]] = []

    def __call__(self, function: F) -> F:
        kind = function.__annotations__[function.__code__.co_varnames[0]]
        if isinstance(kind, str):
            kind = eval(kind, function.__globals__)
        classes = typing.get_args(kind) if isinstance(kind, types.UnionType) else (kind,)
        self._defined.append((function.__module__, classes, function))
        return function

    def on(self, *classes: type[Op]) -> Callable[[F], F]:
        """Files a rule for these classes, whatever its annotation: for rules made from a table."""
        module = sys._getframe(1).f_globals["__name__"]

        def file(function: F) -> F:
            self._defined.append((module, classes, function))
            return function

        return file

    def dialects_in(self, module: str) -> set[str]:
        """The dialects whose ops the rules of a module, or of the modules below it, match."""
        inside = [kinds for home, kinds, _ in self._defined if f"{home}.".startswith(f"{module}.")]
        return {cls.dialect.name for kinds in inside for cls in kinds if hasattr(cls, "dialect")}

    def rules(self, cls: type[Op]) -> tuple[Rule, ...]:
        """The rules for an op class, by plugin and then as they were defined."""
        plugins = registry()
        found: tuple[Rule, ...] | None = plugins.derived.get((self, cls))
        if found is None and all(name != self.name for name, _ in plugins.rule_modules):
            # No hook speaks of this table, so it is a script's own, and may still be growing.
            own = [(f, home) for home, classes, f in self._defined if issubclass(cls, classes)]
            return tuple([Rule(f, getattr(f, "__name__", "rule"), home) for f, home in own])
        if found is None:
            # A module that a hook names speaks for the modules below it, which it has to import.
            owners: dict[Callable[..., Any], str] = {}
            for entry in plugins.rule_modules.get((self.name, cls.dialect.name), ()):
                plugins.load(entry, object)
                inside = entry.target + "."
                for module, classes, function in self._defined:
                    if issubclass(cls, classes) and (module + ".").startswith(inside):
                        owners[function] = entry.plugin
            found = tuple([Rule(f, getattr(f, "__name__", "rule"), p) for f, p in owners.items()])
            plugins.derived[self, cls] = found
        return found

    def rule(self, cls: type[Op]) -> Rule | None:
        """The last rule for an op class, for tables where a special rule follows a general one."""
        found = self.rules(cls)
        return found[-1] if found else None


canonical = RuleTable("canonical")
"""`(op, builder)`: returns a simpler equal of the op's results, or `None`."""

reference = RuleTable("reference")
"""`(op, *arrays)` or `(op, run, *arrays)`: returns what the op computes."""
