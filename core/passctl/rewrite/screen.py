"""Tells which rules could fire on an op, so that the others are never tried.

Most rules give up after a look at an op's signature and those of its operands. To learn which, each
is run once on a stand-in that has nothing else. If it returns `None` without reaching further, it
would for every op in the same surroundings.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

from passctl.ir.ops import Op
from passctl.ir.values import Result, Value
from passctl.rewrite.rules import Rule

_WORTH_SCREENING = 2
_MOST_OPERANDS = 8


class _LookedFurther(BaseException):
    pass


class _Hidden:
    def _refuse(self, *arguments: object) -> NoReturn:
        raise _LookedFurther

    __getattribute__ = __setattr__ = __bool__ = __len__ = __iter__ = __getitem__ = _refuse
    __contains__ = __hash__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


_HIDDEN: Any = _Hidden()


def _stand_in(value: Value) -> Any:
    twin: Any = object.__new__(type(value))
    twin.type, twin.users = value.type, _HIDDEN
    if isinstance(value, Result):
        twin.op, twin.index = _stand_in(value.op), value.index
        return twin
    twin.block = twin.order = twin.origin = _HIDDEN
    if isinstance(value, Op):
        twin.sig = sig = value.sig
        twin.operands = _HIDDEN if sig.operand_types else ()
        twin.prev = twin.next = _HIDDEN
        if sig.cls.region_fields:
            twin.regions = _HIDDEN
        if sig.cls.successor_fields:
            twin.successors = _HIDDEN
        if sig.cls.result_count != 1:
            twin._results = _HIDDEN
    return twin


class Screen:
    """With `cache` off, it lets every rule through."""

    def __init__(self, rules_for: Callable[[type[Op]], tuple[Rule, ...]], *, cache: bool) -> None:
        self.known: dict[Hashable, tuple[Rule, ...]] = {}
        """The rules that might fire, for each key that has come up often enough."""
        self.for_class = functools.cache(rules_for)
        self._cache = cache
        self._sightings: dict[Hashable, int] = {}

    def rules_for(self, op: Op, key: Hashable) -> tuple[Rule, ...]:
        """For an op whose key, equal exactly where `surroundings` are, is not in `known`."""
        rules = self.for_class(op.sig.cls)
        if key is None or not self._cache:
            return rules
        self._sightings[key] = sightings = self._sightings.get(key, 0) + 1
        if rules and sightings < _WORTH_SCREENING:
            return rules
        twins = {value: _stand_in(value) for value in op.operands}
        ghost = _stand_in(op)
        ghost.operands = tuple([twins[value] for value in op.operands])
        self.known[key] = rules = tuple([rule for rule in rules if _might_fire(rule, ghost)])
        return rules


def surroundings(op: Op) -> Hashable:
    """All that a stand-in shows; `None` for an op that is not screened."""
    operands = op.operands
    if not 0 < len(operands) <= _MOST_OPERANDS:
        return None if operands else op.sig
    return (op.sig, *[value.sig for value in operands], *map(operands.index, operands))


def _might_fire(rule: Rule, ghost: Op) -> bool:
    try:
        return rule.function(ghost, _HIDDEN) is not None
    except (_LookedFurther, Exception):
        return True
