"""Carries out a plan: rebuilds a block in the order of its groups, with a region per kernel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from passctl import Block, Builder, Op, Value
from passctl_flow.ops.flow import DispatchRegion, Return
from passctl_flow.planning.graph import Group
from passctl_flow.planning.policy import Need, Policy
from passctl_flow.planning.scan import RegionScan, Scan

if TYPE_CHECKING:
    from passctl_flow.extents import ExtentEmitter


class _Kernel(NamedTuple):
    """The body of a region to be."""

    body: Block
    like: Op
    workload: Sequence[Value] = ()


def _leading_op(group: Group) -> Op:
    """The op that stands for a kernel in messages: its anchor, or else its last op."""
    return (group.anchor or max(group.nodes, key=lambda node: node.position)).op


def build_regions(scan: Scan) -> list[DispatchRegion]:
    """Puts each group of loose ops into a new region."""
    groups = scan.groups()
    if all(group.outside for group in groups) and all(value.users for value in scan.floating):
        return []
    rebuilder = _Rebuilder(scan)
    steps = [
        group.nodes[0].op if group.outside else _Cloner(scan, rebuilder.cloned).gather(group)
        for group in groups
    ]
    regions = rebuilder.run(steps)
    for region in regions:
        _copy_in(region, scan.policy)
    return regions


def _copy_in(region: DispatchRegion, policy: Policy) -> None:
    """Gives a region its own empty tensors, fills and scalar constants."""
    body, copies = region.body.block, dict[Value, Value]()
    start, originals = body.first, []

    def copy(value: Value) -> None:
        op = value.owner
        if op is not None and value not in copies and policy.is_copied(op):
            for operand in op.operands:
                copy(operand)
            body.insert(op.clone(copies), start)
            originals.append(op)

    users = region.walk_built()
    for value in region.captures():
        copy(value)
        if value in copies:
            value.replace_uses(copies[value], users)
    for op in reversed(originals):
        if not op.is_used():
            op.erase()


def join_regions(scan: RegionScan) -> int:
    """Makes one region of those that share a group, and tells how many fewer there are."""
    members: dict[Group, list[DispatchRegion]] = defaultdict(list)
    for region, nodes in scan.members.items():
        members[nodes[0].group].append(region)
    if len(members) == len(scan.members):
        return 0
    rebuilder = _Rebuilder(scan)
    steps: list[Op | _Kernel] = []
    for group in scan.groups():
        regions = members.get(group, ())
        if len(regions) > 1:
            steps.append(_concatenate(regions, rebuilder))
        else:
            steps.append(regions[0] if regions else group.nodes[0].op)
    rebuilder.run(steps)
    return len(scan.members) - len(members)


class _Cloner:
    """Moves a group's ops into a block, with clones of the floating ops that they use."""

    def __init__(self, scan: Scan, cloned: dict[Op, None]) -> None:
        self._scan = scan
        self._cloned = cloned
        self._body = Block()
        self._clones: dict[Need, dict[Value, Value]] = {need: {} for need in Need}

    def gather(self, group: Group) -> _Kernel:
        facts, take = self._scan.policy.facts, self._take
        for node in sorted(group.nodes, key=lambda node: node.position):
            op = node.op
            op.detach()
            op.set_operands(map(take, op.operands, [use.need for use in facts(op).uses]))
            self._body.insert(op)
        return _Kernel(self._body, _leading_op(group))

    def _take(self, value: Value, need: Need) -> Value:
        if value.block is self._body:
            return value
        clones = self._clones[need]
        if value not in clones:
            clones[value] = self._clone(value, need) or value
        return clones[value]

    def _clone(self, value: Value, need: Need) -> Op | None:
        if floating := self._scan.floating.get(value):
            op, needs = floating.op, floating.needs(need)
            if needs is None:
                return None
            # An original that has moved into another region keeps its first operands on record.
            operands = list(map(self._take, floating.operands, needs))
        elif need is Need.ELEMENTS and isinstance(value, Op) and self._scan.policy.is_splat(value):
            op, operands = value, []
            self._cloned[op] = None
        else:
            return None
        return self._body.insert(op.rebuild(operands))


def _concatenate(regions: list[DispatchRegion], rebuilder: _Rebuilder) -> _Kernel:
    body, floating = Block(), rebuilder.scan.floating
    b = Builder(body)

    def inside(value: Value) -> Value:
        """A view that stands between two of the regions is cloned into the one that they become."""
        view = floating.get(value)
        if view is None or value.block is body:
            return value
        mapping = {operand: inside(operand) for operand in view.op.operands}
        if not any(operand.block is body for operand in mapping.values()):
            return value
        return body.insert(view.op.clone(mapping))

    kernel = _Kernel(body, regions[0], regions[0].workload)
    for region in regions:
        users = region.walk()
        for value in region.captures():
            value.replace_uses(inside(value), users)
        values = b.splice(region.body)
        for value, extents in zip(values, region.result_extents, strict=True):
            if extents:
                rebuilder.extents.record(value, extents)
        region.replace_with(values)
    return kernel


class _Rebuilder:
    """Moves each step to the end of the block in turn. Constants stay behind, at its start."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.cloned: dict[Op, None] = {}
        """The constants that kernels have taken copies of."""
        self._block = scan.block
        self._views: dict[Value, Op] = {}

    @cached_property
    def extents(self) -> ExtentEmitter:
        # Static modules need no `arith` or `tensor`.
        from passctl_flow.extents import ExtentEmitter

        return ExtentEmitter(self._block)

    def run(self, steps: Sequence[Op | _Kernel]) -> list[DispatchRegion]:
        left = [it.op for it in self.scan.floating.values() if it.op.block is self._block]
        for op in [*reversed(left), *self.cloned]:
            if op.is_dead():
                op.erase()
        self._views = {op: op for op in left if op.block is not None}
        regions = []
        for step in steps:
            if isinstance(step, _Kernel):
                regions.append(self._wrap(step))
            else:
                self._place(step)
        return regions

    def _place(self, op: Op) -> None:
        self._place_views(op)
        op.detach()
        self._block.insert(op)
        if op.successors:  # Other blocks may use what this one does not.
            for view in self._views.values():
                view.move_before(op)

    def _place_views(self, user: Op) -> None:
        if self._views:
            for value in user.used_values():
                if value in self._views:
                    self._place(self._views.pop(value))

    def _wrap(self, kernel: _Kernel) -> DispatchRegion:
        body, ops = kernel.body, list(kernel.body)
        inside = {body, *[inner.block for op in ops if op.regions for inner in op.walk()]}
        escaping: dict[Value, list[Op]] = {}
        for op in ops:
            self._place_views(op)
            for value in op.results:
                if users := [user for user in value.users if user.block not in inside]:
                    escaping[value] = users
        values = list(escaping)
        is_static = all(value.type.static for value in values)
        extents = [] if is_static else self.extents.of(values, ops, kernel.like)
        body.insert(Return(values)).origin = kernel.like.origin
        region = self._block.insert(DispatchRegion.of(body, extents, kernel.workload))
        region.origin = kernel.like.origin
        for value, result in zip(values, region.results, strict=True):
            value.replace_uses(result, escaping[value])
        if extents:
            for result, own in zip(region.results, region.result_extents, strict=True):
                self.extents.record(result, own)
        return region
