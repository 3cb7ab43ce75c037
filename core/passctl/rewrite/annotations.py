"""Keeps rewrites from losing annotations, such as shardings, that mean something to other tools."""

from __future__ import annotations

from collections.abc import Sequence

from passctl.ir.nodes import Op, Value


def keeps_annotations(op: Op, values: Sequence[Value | None], created: list[Op]) -> bool:
    """Whether `values` can replace `op`. If so, their op has taken over its annotations."""
    if _orphans_an_annotated_op(op, values):
        return False
    if not op.sig.annotations:
        return True
    heir = values[0].owner if values and values[0] is not None else None
    if heir is None or heir not in created or heir.results != tuple(values):
        return False
    heir.sig = heir.sig.replace(attributes={**heir.attributes, **op.sig.annotations})
    return True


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
