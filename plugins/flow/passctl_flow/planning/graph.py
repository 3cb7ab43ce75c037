"""The ops of a block as a graph of groups, which stays in a valid order as groups merge."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import NamedTuple

from passctl import Op, Value
from passctl_flow.ops.flow import DispatchRegion
from passctl_flow.planning.spaces import Space

# A search for a cycle gives up after this many links, which keeps planning linear.
_SEARCH_LIMIT = 300
_SMALLEST_GAP = 1e-7


class Node:
    """An op that is computed in one place."""

    __slots__ = ("group", "in_nest", "op", "permutes", "position", "repeated", "size")

    group: Group

    def __init__(self, op: Op, position: int, size: int) -> None:
        self.op = op
        self.position = position
        self.size = size
        """The number of elements that it loops over."""
        self.in_nest = False
        """Computed by the loops of the nest: it is not the anchor, and not inlined."""
        self.repeated = False
        """Inlined into a consumer that reads an element more than once."""
        self.permutes = False
        """Only stores what the nest computes in another order."""


class Edge(NamedTuple):
    """`target` reads `value`, a result of `source`. Ops that get cloned may lie between."""

    source: Node
    target: Node
    value: Value
    route: Hashable
    """Equal for two edges into a nest that read at the same index."""
    ordered: bool
    repeats: bool
    stored_for: Op | None
    """An op that takes the value only from memory."""


Links = dict["Group", list[Edge]]


@dataclass(slots=True, eq=False)
class Group:
    """The ops of one kernel, or a single op that stays outside."""

    nodes: list[Node]
    """Empty once the group has merged into another."""
    rank: float
    """Grows along every edge."""
    epoch: int
    """Each fence, which is an effect or a barrier, has its own, as has each stretch between."""
    producers: Links
    consumers: Links
    outside: bool = False
    anchor: Node | None = None
    space: Space | None = None
    """Of the loop nest, which runs after the anchor."""
    cheap: bool = False
    """Whether all of its ops are."""
    origin: DispatchRegion | None = None
    """One of the dispatch regions that its ops are in already."""
    closed: bool = False
    """That region is more than one kernel by the policy, so nothing is added to it."""
    changed: int = 0
    """The last round of planning in which it grew."""

    def link(self, edge: Edge) -> None:
        """Adds an edge into this group."""
        source = edge.source.group
        if source in self.producers:
            self.producers[source].append(edge)
        else:
            self.producers[source] = source.consumers[self] = [edge]


_PRODUCERS: Callable[[Group], Links] = attrgetter("producers")
_CONSUMERS: Callable[[Group], Links] = attrgetter("consumers")


def merge(first: Group, second: Group, rank: float) -> Group:
    """Makes one group of two, and gives it. The caller sets its space."""
    kept, gone = (first, second) if len(first.nodes) >= len(second.nodes) else (second, first)
    for node in gone.nodes:
        node.group = kept
    kept.nodes += gone.nodes
    gone.nodes = []
    for near, far in ((_PRODUCERS, _CONSUMERS), (_CONSUMERS, _PRODUCERS)):
        links = near(kept)
        for other, edges in near(gone).items():
            del far(other)[gone]
            if other in links:
                links[other] += edges
            elif other is not kept:
                links[other] = far(other)[kept] = edges
    kept.rank = rank
    kept.anchor = kept.anchor or gone.anchor
    kept.cheap = kept.cheap and gone.cheap
    return kept


class Blocked(Enum):
    """Why two groups cannot become neighbours."""

    CYCLE = auto()
    TOO_FAR = auto()


class Way(NamedTuple):
    """Where two groups can meet, once those that lie between them have their new ranks."""

    rank: float
    moves: Sequence[tuple[Group, float]] = ()


def find_way(first: Group, second: Group) -> Way | Blocked:
    """Prefers the place of `first`, which ends the lives of its inputs soonest."""
    way = _search(second, first, _PRODUCERS, 1)
    return _search(first, second, _CONSUMERS, -1) if way is Blocked.TOO_FAR else way


def _search(mover: Group, goal: Group, links: Callable[[Group], Links], sign: int) -> Way | Blocked:
    """With `sign` 1, hoists above `goal` all that `mover` waits for. With -1, it is mirrored."""
    limit = sign * goal.rank
    floor, budget = limit - 1, _SEARCH_LIMIT
    between: dict[Group, float] = {}
    pending = [mover]
    for group in pending:
        neighbours = links(group)
        if goal in neighbours and group is not mover:
            return Blocked.CYCLE
        budget -= len(neighbours)
        if budget < 0:
            return Blocked.TOO_FAR
        for other in neighbours:
            rank = sign * other.rank
            if rank < limit:
                floor = max(floor, rank)
            elif other is not goal and other not in between:
                between[other] = rank
                pending.append(other)
    if not between:
        return Way(goal.rank)
    gap = (limit - floor) / (len(between) + 1)
    if gap < _SMALLEST_GAP:
        return Blocked.TOO_FAR
    in_order = enumerate(sorted(between, key=between.__getitem__), 1)
    return Way(goal.rank, [(group, sign * (floor + place * gap)) for place, group in in_order])
