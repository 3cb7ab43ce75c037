"""Finds the rules whose declared patterns admit an op, once for all ops in like surroundings."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter

from passctl.ir.ops import Op
from passctl.ir.values import Result
from passctl.plugins.patterns import producer_kinds, special_types
from passctl.plugins.rules import Rule

RulesFor = Callable[[type[Op]], Iterable[Rule]]
_benefit = attrgetter("pattern.benefit")


class Dispatch:
    def __init__(self, rules_for: RulesFor) -> None:
        self.rules_for = rules_for
        self.known: dict[Hashable, list[Rule]] = {}
        """The rules to try, by `surroundings`."""
        self.has_special_types = False
        """Whether any op so far had a type that a rule must say it understands."""
        self._by_class: dict[type[Op], list[Rule]] = {}
        self._by_producers: dict[tuple[type, ...], list[Rule]] = {}

    def add(self, op: Op, key: Hashable) -> list[Rule]:
        """The rules for an op whose surroundings are not yet `known`."""
        classes = (type(op), *map(type, op.operands))
        if (rules := self._by_producers.get(classes)) is None:
            rules = self._for_producers(op)
            if Result not in classes:  # Its class does not tell that of its op.
                self._by_producers[classes] = rules
        if special := special_types(op):
            self.has_special_types = True
            rules = [rule for rule in rules if not rule.pattern.not_understood(special)]
        self.known[key] = rules = [rule for rule in rules if rule.admits(op)]
        return rules

    def _for_producers(self, op: Op) -> list[Rule]:
        if (cls := type(op)) not in self._by_class:
            self._by_class[cls] = sorted(self.rules_for(cls), key=_benefit, reverse=True)
        kinds = producer_kinds(op)
        return [rule for rule in self._by_class[cls] if rule.pattern.has_producer(kinds)]


def surroundings(op: Op) -> Hashable:
    """All that a pattern depends on: the op's signature, its producers', and repeated operands."""
    operands = op.operands
    key = op.sig, *[value.sig for value in operands]
    if len(set(operands)) == len(operands):
        return key
    numbers = {value: number for number, value in enumerate(operands)}
    return *key, *[numbers[value] for value in operands]


def why_not_tried(rule: Rule, op: Op) -> str | None:
    """Which part of a rule's pattern keeps it from an op of its class; `None` if none does."""
    pattern = rule.pattern
    if not pattern.has_producer(producer_kinds(op)):
        return "no operand comes from an op that its producer= names"
    if special := pattern.not_understood(special_types(op)):
        return f"it does not declare that it understands {special}"
    if not pattern.has_fields(op):
        found = {name: getattr(op, name) for name in pattern.where}
        return f"its where= does not hold of {found}"
    return None if rule.admits(op) else "its when= does not hold"
