"""Common subexpression elimination, in one sweep."""

from __future__ import annotations

from collections.abc import Hashable

from passctl.ir.blocks import Block, Region
from passctl.ir.cloning import fingerprint
from passctl.ir.dialect import GRAPH, ISOLATED, SEALED
from passctl.ir.dominance import immediate_dominators
from passctl.ir.ops import Op
from passctl.ir.signature import Signature
from passctl.ir.values import Value

Known = dict[Hashable, Op]
"""For each expression, the first op that computes it."""

_FENCES = (ISOLATED, SEALED, GRAPH)


class CSE:
    """With `across_blocks`, an op merges with any that dominates it; otherwise within its block.

    Nearly half of a model's ops are repeats, and most are used only by other repeats. So a repeat's
    users are not updated when it goes, but when the sweep reaches them, and only if they stay.
    """

    def __init__(self, *, across_blocks: bool) -> None:
        self._across_blocks = across_blocks
        self._replacements: dict[Value, Value] = {}
        self.kept: list[Op] = []
        """The ops that are left, in the order of `Op.walk_built`."""
        self.known: dict[Block | None, Known] = {}
        """What each block computes, unless merging goes across blocks."""
        self.merged = 0

    def run(self, root: Op) -> None:
        self._visit_regions(root, {})
        self.merged += len(self._replacements)
        self._replacements.clear()

    def _visit_regions(self, parent: Op, known: Known) -> None:
        traits = type(parent).traits
        if not traits.isdisjoint(_FENCES):
            known = {}
        for region in parent.regions:
            in_order = len(region.blocks) == 1 and GRAPH not in traits
            if self._across_blocks:
                self._visit_dominator_tree(region, known, in_order=in_order)
            else:
                for block in region.blocks:
                    self._visit_block(block, self.known.setdefault(block, {}), in_order=in_order)

    def _visit_dominator_tree(self, region: Region, known: Known, *, in_order: bool) -> None:
        tree = immediate_dominators(region) if len(region.blocks) > 1 else {}
        below: dict[Block | None, list[Block]] = {}
        for block in region.blocks:
            below.setdefault(None if block is region.block else tree.get(block), []).append(block)
        visible = len(known)
        pending = [(block, visible) for block in below.get(None, ())]
        while pending:
            block, inherited = pending.pop()
            _forget_after(known, inherited)
            self._visit_block(block, known, in_order=in_order)
            pending += [(each, len(known)) for each in below.get(block, ())]
        _forget_after(known, visible)

    def _visit_block(self, block: Block, known: Known, *, in_order: bool) -> None:
        """`in_order` says that the sweep meets every use of the block's values after the value."""
        replacements, keep = self._replacements, self.kept.append
        replaced = replacements.get
        reads: Known = {}  # The ops that only read, since the last that may write.
        following = block.first
        key: Hashable
        while (op := following) is not None:
            sig, following = op.sig, op.next
            operands = used = op.operands
            # Every op comes by here, so `expression` is written out for common arities.
            if not used:
                key = (sig,)
            elif len(used) == 1:
                if (value := used[0]) in replacements:
                    operands = (value := replacements[value],)
                key = (sig, value)
            elif len(used) == 2:
                lhs, rhs = used
                if lhs in replacements or rhs in replacements:
                    lhs, rhs = operands = (replaced(lhs, lhs), replaced(rhs, rhs))
                key = (sig, rhs, lhs) if sig.commutes and id(rhs) < id(lhs) else (sig, lhs, rhs)
            else:
                operands = tuple(map(replaced, used, used))
                key = (sig, *operands)
            existing = known.setdefault(key, op) if sig.simple else op
            if existing is not op and in_order:
                replacements[op] = existing
                op.detach()
                continue
            if operands is not used:
                op.operands = operands
                for value in operands:
                    value.users[op] = None
            if not sig.simple:
                existing = self._visit_compound(op, known, reads)
            if existing is op:
                keep(op)
            else:
                op.replace_with(existing.results)
                self.merged += 1

    def _visit_compound(self, op: Op, known: Known, reads: Known) -> Op:
        """For an op with regions, effects or several results: its earlier equal, or itself."""
        if op.regions and not op.shared_body:
            self._visit_regions(op, known)
        if not op.sig.mergeable and not op.regions and op.only_reads() and op.results:
            return equal_compound(op, reads)
        if reads and not op.only_reads():
            reads.clear()
        return equal_compound(op, known) if op.sig.mergeable else op


def _forget_after(known: Known, count: int) -> None:
    if not count:
        known.clear()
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


def expression(sig: Signature, operands: tuple[Value, ...]) -> Hashable:
    """Equal for simple ops that compute the same."""
    if sig.commutes and id(operands[1]) < id(operands[0]):
        return sig, operands[1], operands[0]
    return sig, *operands


def equal_compound(op: Op, known: Known) -> Op:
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
    if op.shared_body is first.shared_body is not None:
        return first
    body = fingerprint(op)
    if fingerprint(first) == body:
        return first
    other = file((op.sig, op.operands, body))
    return other if other is op or fingerprint(other) == body else op
