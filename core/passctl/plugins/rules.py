"""Tables of rules. A rule is a function whose first parameter's annotation says what it matches."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, Unpack, overload

from passctl.errors import Error, UnknownRank, described
from passctl.ir.interning import kept
from passctl.ir.ops import Op
from passctl.plugins.patterns import Declared, Pattern, pattern_of, producer_kinds
from passctl.plugins.registry import Entry, Registry, registry

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(eq=False)
class Rule:
    function: Callable[..., Any]
    pattern: Pattern
    module: str
    plugin: str

    @kept
    def name(self) -> str:
        return getattr(self.function, "__name__", "rule")

    def __str__(self) -> str:
        return f"rule '{self.name}' of the plugin '{self.plugin}'"

    def lies_in(self, package: str) -> bool:
        return f"{self.module}.".startswith(f"{package}.")

    def admits(self, op: Op) -> bool:
        """Whether the pattern's `where` and `when` hold."""
        pattern = self.pattern
        if pattern.where and not pattern.has_fields(op):
            return False
        try:
            return pattern.when is None or bool(pattern.when(op))
        except UnknownRank:
            return False
        except Exception as error:
            raise self.crashed(op, error) from error

    def crashed(self, op: Op, error: Exception) -> Error:
        """The error to raise, `from error`, when the function has a fault."""
        return op.error(f"the {self} raised {described(error)}")


class RuleTable:
    """A decorator that files rules under a name. A plugin's `passctl_rules` hook enables them.

    A rule for a base class or a union applies to every op class below it.
    """

    all: ClassVar[list[RuleTable]] = []

    def __init__(self, name: str) -> None:
        self.name = name
        self.all.append(self)
        self._filed: list[Rule] = []
        self._by_class: dict[type, list[int]] = {}

    @overload
    def __call__(self, function: F, /) -> F: ...
    @overload
    def __call__(self, /, **declared: Unpack[Declared]) -> Callable[[F], F]: ...
    def __call__(self, function: Any = None, /, **declared: Unpack[Declared]) -> Any:
        def file(rule: F) -> F:
            return self._file(rule, rule.__module__, pattern_of(rule, (), declared))

        return file if function is None else file(function)

    def on(self, *classes: type[Op], **declared: Unpack[Declared]) -> Callable[[F], F]:
        """Files a rule for these classes, whatever its annotation: for rules made from a table."""
        module = sys._getframe(1).f_globals["__name__"]
        return lambda rule: self._file(rule, module, pattern_of(rule, classes, declared))

    def _file(self, function: F, module: str, pattern: Pattern) -> F:
        for cls in pattern.root:
            self._by_class.setdefault(cls, []).append(len(self._filed))
        self._filed.append(Rule(function, pattern, module, plugin=module))
        return function

    @property
    def filed(self) -> tuple[Rule, ...]:
        """All that have been imported, whether or not a hook enables them."""
        return tuple(self._filed)

    def dialects_in(self, package: str) -> set[tuple[str, str]]:
        """Pairs of a package's loaded module and a dialect whose ops its rules match."""
        return {
            (rule.module, cls.dialect.name)
            for rule in self._filed
            for cls in rule.pattern.root
            if rule.lies_in(package) and hasattr(cls, "dialect")
        }

    def rules(self, cls: type[Op]) -> tuple[Rule, ...]:
        """The rules for an op class: by benefit, then by module name, then as they are written."""
        plugins = registry()
        found: tuple[Rule, ...] | None = plugins.derived.get((self, cls))
        if found is not None:
            return found
        keys = cls.dialect.name, f"{cls.dialect.name}.{getattr(cls, 'mnemonic', '')}"
        entries = [
            entry for key in keys for entry in plugins.rule_modules.get((self.name, key), [])
        ]
        if not entries and all(name != self.name for name, _ in plugins.rule_modules):
            # No hook speaks of this table, so it is a script's own, and may still be growing.
            return self._matching(cls)
        entries = _importable(plugins, entries)
        # A module that a hook names speaks for the modules below it, which it has to import.
        owners = {
            rule: entry.plugin
            for rule in self._matching(cls)
            for entry in entries
            if rule.lies_in(entry.target)
        }
        found = tuple([Rule(x.function, x.pattern, x.module, name) for x, name in owners.items()])
        plugins.derived[self, cls] = found
        return found

    def _matching(self, cls: type[Op]) -> tuple[Rule, ...]:
        numbers = {number for base in cls.__mro__ for number in self._by_class.get(base, ())}
        rules = [self._filed[number] for number in sorted(numbers)]
        return tuple(sorted(rules, key=lambda rule: (-rule.pattern.benefit, rule.module)))

    def rules_for(self, op: Op) -> list[Rule]:
        """Those of `rules` whose patterns admit this op, whatever its types."""
        rules, kinds = self.rules(type(op)), producer_kinds(op)
        return [rule for rule in rules if rule.pattern.has_producer(kinds) and rule.admits(op)]

    def rule_for(self, op: Op) -> Rule | None:
        """In a table with one rule for each op: the most specific, else that of most benefit."""
        rules = self.rules_for(op)
        if len(rules) < 2:
            return rules[0] if rules else None
        best, *others = [
            rule for rule in rules if not any(_is_narrower(other, rule, op) for other in rules)
        ]
        if others and others[0].pattern.benefit == best.pattern.benefit:
            raise op.error(
                f"the {best} and the {others[0]} both claim it in the table '{self.name}';"
                " give one a higher benefit=, or disable a plugin"
            )
        return best


def _is_narrower(rule: Rule, other: Rule, op: Op) -> bool:
    """Whether `rule` is for a subclass of what `other` is for, or declares more of one class."""
    ours, theirs = [
        next(base for base in type(op).__mro__ if base in each.pattern.root)
        for each in (rule, other)
    ]
    if ours is theirs:
        return rule.pattern.where.keys() > other.pattern.where.keys()
    return issubclass(ours, theirs)


def _importable(plugins: Registry, entries: list[Entry]) -> list[Entry]:
    """Imports the entries. A plugin with one that fails is named, and its rules are left out."""
    for entry in entries:
        if entry.plugin not in plugins.broken:
            try:
                plugins.load(entry, object)
            except Error as error:
                import logging

                plugins.broken[entry.plugin] = str(error)
                logging.getLogger("passctl").warning("warning: %s; its rules are left out", error)
    return [entry for entry in entries if entry.plugin not in plugins.broken]


canonical = RuleTable("canonical")
"""`(op, builder)`: returns a simpler equal of the op's results, or `None`."""

reference = RuleTable("reference")
"""`(op, *arrays)` or `(op, run, *arrays)`: returns what the op computes."""
