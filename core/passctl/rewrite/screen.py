"""Tells which rules could fire on an op, so that the others are never tried.

Most rules give up after a look at an op's signature and those of its operands. To learn which, each
is run once on a stand-in that has nothing else. If it returns `None` without reaching further, it
would for every op in the same surroundings.
"""

from __future__ import annotations

from typing import Any, NoReturn

from passctl.ir.nodes import Op, Result, Value
from passctl.rewrite.rules import Rule


class _LookedFurther(BaseException):
    pass


class _Hidden:
    def _refuse(self, *arguments: object) -> NoReturn:
        raise _LookedFurther

    __getattribute__ = __setattr__ = __bool__ = __len__ = __iter__ = __getitem__ = _refuse
    __contains__ = __hash__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


def _stand_in(value: Value) -> Any:
    twin: Any = object.__new__(type(value))
    twin.type, twin.users = value.type, _Hidden()
    if isinstance(value, Result):
        twin.op, twin.index = _stand_in(value.op), value.index
        return twin
    twin.block = twin.order = twin.origin = _Hidden()
    if isinstance(value, Op):
        twin.sig = value.sig
        twin.operands = _Hidden() if value.operands else ()
        twin.prev = twin.next = _Hidden()
        if type(value).region_fields:
            twin.regions = _Hidden()
        if type(value).result_count != 1:
            twin._results = _Hidden()
    return twin


def candidates(op: Op, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Those of `rules` that might fire on an op like this one, whose operands are like its own."""
    twins = {value: _stand_in(value) for value in op.operands}
    ghost = _stand_in(op)
    ghost.operands = tuple([twins[value] for value in op.operands])
    return tuple([rule for rule in rules if _might_fire(rule, ghost)])


def _might_fire(rule: Rule, ghost: Op) -> bool:
    try:
        return rule.function(ghost, _Hidden()) is not None
    except (_LookedFurther, Exception):
        return True
