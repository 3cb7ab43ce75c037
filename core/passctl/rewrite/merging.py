"""Merges the ops that repeat an earlier one, in one sweep."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from passctl.ir.blocks import Block, Region
from passctl.ir.cloning import fingerprint
from passctl.ir.dialect import GRAPH, ISOLATED, SEALED
from passctl.ir.dominance import immediate_dominators
from passctl.ir.ops import Op
from passctl.ir.signature import Signature
from passctl.ir.values import Value

Known = dict[Hashable, Op]
_FENCES = (ISOLATED, SEALED, GRAPH)


class Merger:
    """With `across_blocks`, an op merges with any that dominates it; otherwise within its block.

    Nearly half of a model's ops are repeats, and most are used only by other repeats. So a repeat's
    users are not updated when it goes, but when the sweep reaches them, and only if they stay.
    """

    def __init__(self, *, across_blocks: bool) -> None:
        self._across_blocks = across_blocks
        self._gone: dict[Op, Any] = {}
        """The `users` of every op that was merged. Its `next` is then the op that stands for it."""
        self.kept: list[Op] = []
        """The ops that are left, in the order of `Op.walk_built`."""
        self.known: dict[Block | None, Known] = {}
        """What each block computes, unless merging goes across blocks."""
        self.merged = 0

    def run(self, root: Op) -> None:
        self._merge_inside(root, {})

    def _merge_inside(self, parent: Op, known: Known) -> None:
        traits = type(parent).traits
        if not traits.isdisjoint(_FENCES):
            known = {}
        for region in parent.regions:
            in_order = len(region.blocks) == 1 and GRAPH not in traits
            if self._across_blocks:
                self._merge_along_dominators(region, known, in_order=in_order)
            else:
                for block in region.blocks:
                    self._merge_block(block, self.known.setdefault(block, {}), in_order=in_order)

    def _merge_along_dominators(self, region: Region, known: Known, *, in_order: bool) -> None:
        tree = immediate_dominators(region) if len(region.blocks) > 1 else {}
        below: dict[Block | None, list[Block]] = {}
        for block in region.blocks:
            below.setdefault(None if block is region.block else tree.get(block), []).append(block)
        visible = len(known)
        pending = [(block, visible) for block in below.get(None, ())]
        while pending:
            block, inherited = pending.pop()
            _forget_after(known, inherited)
            self._merge_block(block, known, in_order=in_order)
            pending += [(each, len(known)) for each in below.get(block, ())]
        if visible:
            _forget_after(known, visible)
        else:
            known.clear()

    def _merge_block(self, block: Block, known: Known, *, in_order: bool) -> None:
        """`in_order` says that the sweep meets every use of the block's values after the value."""
        gone, keep, first_to_compute = self._gone, self.kept.append, known.setdefault
        following: Any = block.first
        operands: tuple[Any, ...]
        while True:
            if (op := following) is None:
                return
            sig, old, following = op.sig, op.operands, op.next
            key = operands = old
            # Every op comes by here, so the common arities, `computation` and `detach` are inlined.
            if len(old) == 2:
                a, b = old
                if a.users is gone:
                    a = a.next
                    key = operands = (a, b)
                if b.users is gone:
                    b = b.next
                    key = operands = (a, b)
                if sig.commutes and id(b) < id(a):
                    key = (b, a)
            elif len(old) == 1:
                if old[0].users is gone:
                    key = operands = (old[0].next,)
            elif old:
                key = operands = tuple([v.next if v.users is gone else v for v in old])
            twin = first_to_compute((sig, key), op) if sig.simple else op
            if twin is not op and in_order and following is not None:
                following.prev = previous = op.prev
                if previous is None:
                    block.first = following
                else:
                    previous.next = following
                for value in old:
                    value.users.pop(op, None)
                op.block, op.users, op.next = None, gone, twin
                self.merged += 1
                continue
            if operands is not old:
                op.operands = operands
                for value in operands:
                    value.users[op] = None
            if not sig.simple:
                if op.regions and not op.template:
                    self._merge_inside(op, known)
                twin = compound_twin(op, known) if sig.mergeable else op
            if twin is op:
                keep(op)
            else:
                op.replace_with(twin.results)
                self.merged += 1


def _forget_after(known: Known, count: int) -> None:
    while len(known) > count:
        known.popitem()


def may_repeat_outer_op(block: Block) -> bool:
    """Whether an op of the block uses none of its values, and can see the ops of another block."""
    parent, region = block.parent, block.region
    if parent is None or region is None:
        return False
    if block is region.block and not type(parent).traits.isdisjoint(_FENCES):
        return False
    return any(op.sig.mergeable and all(v.block is not block for v in op.operands) for op in block)


def computation(sig: Signature, operands: tuple[Value, ...]) -> Hashable:
    """Equal for simple ops that compute the same."""
    swap = sig.commutes and id(operands[1]) < id(operands[0])
    return sig, operands[::-1] if swap else operands


def compound_twin(op: Op, known: Known) -> Op:
    """The op in `known` that computes the same as one that is not simple, or else `op`, now filed.

    Bodies are compared only when all else is equal, which is rare.
    """

    def file(key: Hashable) -> Op:
        other = known.setdefault(key, op)
        if other.block is None or other.sig is not op.sig or other.operands != op.operands:
            known[key] = other = op
        return other

    first = file((op.sig, op.operands))
    if first is op or not op.regions:
        return first
    if not op.is_pure():
        return op
    body = fingerprint(op)
    if fingerprint(first) == body:
        return first
    other = file((op.sig, op.operands, body))
    return other if other is op or fingerprint(other) == body else op
