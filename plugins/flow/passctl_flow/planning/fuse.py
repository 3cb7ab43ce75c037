"""Merges groups greedily, the most valuable merges first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from passctl_flow.planning.graph import Blocked, Group, Node, bring_together, merge
from passctl_flow.planning.legality import BLOCKED, Fusible, judge, judge_siblings
from passctl_flow.planning.policy import Policy
from passctl_flow.planning.scan import RegionScan, Scan

_MOST_ROUNDS = 8
_SIBLINGS_TRIED = 4
"""A group is tried with this many of those before it that have something in common with it."""

_RANK: Callable[[Group], float] = attrgetter("rank")


def plan_regions(scan: Scan) -> None:
    """Groups loose ops into kernels."""
    _Planner(scan.policy, scan.groups).run(scan.readers.values())


def restore_regions(scan: RegionScan) -> None:
    """Makes one group of each region, with the space that planning would have given it."""
    for nodes in scan.members.values():
        own = _Planner(scan.policy, _groups_of(nodes), within_regions=True)
        own.run([nodes])
        whole, *others = own.groups()
        for other in others:
            whole = merge(whole, other, other.rank)
            whole.closed = True


def merge_regions(scan: RegionScan) -> None:
    """Merges restored regions, unrelated ones included."""
    alike: dict[int, list[Node]] = defaultdict(list)
    for group in scan.groups():
        if group.space and all(type.static for node in group.nodes for type in node.op.types):
            alike[group.space.size] += [node for node in group.nodes if not node.inlined][-1:]
    _Planner(scan.policy, scan.groups).run([*scan.readers.values(), *alike.values()])


def boundaries(scan: Scan) -> Iterator[tuple[Group, Group, str | None]]:
    """Each kernel and one that reads from it, with the reason why they are apart, if any."""
    for consumer in [group for group in scan.groups() if not group.outside]:
        for producer in consumer.producers:
            if not producer.outside:
                verdict = judge(producer, consumer, scan.policy)
                if isinstance(verdict, str):
                    yield producer, consumer, verdict
                else:
                    way = bring_together(producer, consumer)
                    yield producer, consumer, BLOCKED[way] if isinstance(way, Blocked) else None


def _groups_of(nodes: list[Node]) -> Callable[[], list[Group]]:
    return lambda: sorted(dict.fromkeys([node.group for node in nodes]), key=_RANK)


class _Planner:
    def __init__(
        self, policy: Policy, groups: Callable[[], list[Group]], *, within_regions: bool = False
    ) -> None:
        self.groups = groups
        self._policy = policy
        self._within_regions = within_regions
        self._round = 0

    def run(self, families: Iterable[list[Node]]) -> None:
        for group in self.groups():
            group.changed = 0
        self._fuse_producers(eagerly=False)
        self._settle(everything=True)
        self._round += 1
        for family in families:
            if len(family) > 1:
                self._fuse_siblings(family)
        self._settle(everything=False)

    def _settle(self, *, everything: bool) -> None:
        for _ in range(_MOST_ROUNDS):
            since = 0 if everything else self._round
            if not self._fuse_producers(eagerly=True, since=since):
                return
            everything = False

    def _fuse_producers(self, *, eagerly: bool, since: int = 0) -> bool:
        """One sweep over the edges that touch a group which changed in round `since` or later."""
        self._round += 1
        policy, merged = self._policy, False
        for consumer in self.groups():
            if consumer.outside or not consumer.nodes:
                continue
            # The latest producer first: an earlier one usually reaches the consumer through it.
            for producer in sorted(consumer.producers, key=_RANK, reverse=True):
                if producer.outside or (producer.changed < since and consumer.changed < since):
                    continue
                if self._within_regions and producer.origin is not consumer.origin:
                    continue
                how = judge(producer, consumer, policy)
                if isinstance(how, str) or not (eagerly or _is_first_choice(producer, how)):
                    continue
                if (group := self._merge(producer, consumer, how)) is not None:
                    consumer, merged = group, True
        return merged

    def _fuse_siblings(self, family: list[Node]) -> None:
        earlier: list[Node] = []
        for node in family:
            if not node.inlined and not any(
                self._join(other.group, node.group)
                for other in earlier[: -_SIBLINGS_TRIED - 1 : -1]
            ):
                earlier.append(node)

    def _join(self, first: Group, second: Group) -> bool:
        if first is second:
            return True
        if first.rank > second.rank:
            first, second = second, first
        if first in second.producers:
            return False
        how = judge_siblings(first, second, self._policy)
        return not isinstance(how, str) and self._merge(first, second, how) is not None

    def _merge(self, first: Group, second: Group, how: Fusible) -> Group | None:
        rank = bring_together(first, second)
        if isinstance(rank, Blocked):
            return None
        if how.inlines:
            for node in first.nodes:
                node.inlined = True
                node.repeated |= how.repeats
        group = merge(first, second, rank)
        group.space, group.changed = how.space, self._round
        return group


def _is_first_choice(producer: Group, how: Fusible) -> bool:
    """A nest takes one kind of reduction, so rows, which fuse on both sides, get the first pick."""
    space = how.space
    if how.inlines or space is None:
        return False
    return not space.runs or space.by_rows or space == producer.space
