"""The `cse` pass."""

from __future__ import annotations

from collections.abc import Hashable
from typing import ClassVar

from passctl.ir.cloning import compound_twin
from passctl.ir.dialect import GRAPH, ISOLATED, SEALED
from passctl.ir.dominance import immediate_dominators
from passctl.ir.nodes import Block, Op
from passctl.passes.base import Pass

Known = dict[Hashable, Op]


class EliminateCommonSubexpressions(Pass, name="cse"):
    """Replaces each op by an equal one that dominates it, and drops ops that nothing uses."""

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        unused: list[Op] = []
        merged, dead = _merge_inside(module, {}, unused), 0
        while unused:
            op = unused.pop()
            if op.block is not None and not op.is_used() and op.is_pure():
                unused += [owner for value in op.used_values() if (owner := value.owner)]
                op.erase()
                dead += 1
        self.count("merged", merged)
        self.count("dead", dead)
        self.note_changes(merged + dead > 0)


def _merge_inside(parent: Op, known: Known, unused: list[Op]) -> int:
    traits = type(parent).traits
    if ISOLATED in traits or SEALED in traits or GRAPH in traits:
        known = {}
    merged = 0
    for region in parent.regions:
        dominated: dict[Block, list[Block]] = {}
        if len(region.blocks) > 1:
            for block, above in list(immediate_dominators(region).items())[1:]:
                dominated.setdefault(above, []).append(block)
        visible = len(known)
        pending = [(block, visible) for block in region.blocks[:1]]
        while pending:
            block, inherited = pending.pop()
            _forget_after(known, inherited)
            merged += _merge_block(block, known, unused)
            pending += [(below, len(known)) for below in dominated.get(block, ())]
        _forget_after(known, visible)
    return merged


def _forget_after(known: Known, count: int) -> None:
    while len(known) > count:
        known.popitem()


def _merge_block(block: Block, known: Known, unused: list[Op]) -> int:
    merged, op, first_to_compute = 0, block.first, known.setdefault
    while op is not None:
        sig, operands, following, twin = op.sig, op.operands, op.next, op
        if sig.commutes and id(operands[1]) < id(operands[0]):
            operands = operands[::-1]
        if sig.simple:
            twin = first_to_compute((sig, operands), op)
            if not op.users:
                unused.append(op)
        else:
            if op.regions and not op.template:
                merged += _merge_inside(op, known, unused)
            if sig.mergeable:
                twin = compound_twin(op, known)
                if not op.is_used():
                    unused.append(op)
        if twin is not op:
            op.replace_with(twin.results)
            merged += 1
        op = following
    return merged
