"""Keeps rewrites from losing annotations, such as shardings, that mean something to other tools."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from passctl.ir.attributes import DictAttr, dictionary
from passctl.ir.interning import Attribute
from passctl.ir.ops import Op
from passctl.ir.values import Value


def keeps_annotations(op: Op, values: Sequence[Value | None], created: list[Op]) -> bool:
    """Whether `values` can replace `op`. If so, their op has taken over its annotations."""
    if _orphans_an_annotated_op(op, values):
        return False
    if not op.sig.annotations:
        return True
    heir = values[0].owner if values and values[0] is not None else None
    if heir is None or heir.results != tuple(values):
        return False
    # An op that was there before can inherit only if nobody else sees its results.
    if heir not in created and not (heir.sig.simple and heir.only_user is op):
        return False
    merged = _merged(heir.attributes, op.sig.annotations)
    if merged is not None:
        heir.sig = heir.sig.replace(attributes=merged)
    return merged is not None


def _merged(
    ours: Mapping[str, Attribute], theirs: Mapping[str, Attribute]
) -> dict[str, Attribute] | None:
    """The entries of both, or `None` if they disagree. Dictionaries merge in the same way."""
    merged = dict(ours)
    for key, value in theirs.items():
        present = merged.setdefault(key, value)
        if present is value:
            continue
        if not (isinstance(present, DictAttr) and isinstance(value, DictAttr)):
            return None
        if (entries := _merged(dict(present.entries), dict(value.entries))) is None:
            return None
        merged[key] = dictionary(entries)
    return merged


def _orphans_an_annotated_op(op: Op, values: Sequence[Value | None]) -> bool:
    dying, pending = {op}, [op]
    while pending:
        for value in pending.pop().operands:
            owner = value.owner
            if owner is None or owner in dying or not owner.sig.pure:
                continue
            if all(r not in values and r.users.keys() <= dying for r in owner.results):
                if owner.sig.annotations:
                    return True
                dying.add(owner)
                pending.append(owner)
    return False


def touches_annotations(op: Op) -> bool:
    """Whether the op has annotations, or is all that keeps an annotated op alive."""
    return bool(op.sig.annotations) or _orphans_an_annotated_op(op, ())
