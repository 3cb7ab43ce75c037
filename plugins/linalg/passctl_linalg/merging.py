"""Makes one `linalg.generic` with several results of the elementwise ones in a dispatch region."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Block, Builder, Module, Op, Pass, Region, Value
from passctl_flow.ops.flow import DispatchRegion
from passctl_linalg.ops import REDUCTION, Generic, Yield, element_of, loop_map


class MergeInRegions(Pass, name="linalg-merge-elementwise-in-regions"):
    """In each dispatch region, merges the elementwise generics that share a tensor of their shape.

    The results that are used elsewhere all come from the one op, which is how IREE can tile them.
    """

    def run(self, module: Module) -> None:
        families = [
            family for region in module.walk(DispatchRegion) for family in _families(region)
        ]
        merged = sum([_merge(family) for family in families if len(family) > 1])
        self.count("merged", merged)
        self.note_changes(merged > 0)


def _in_step(op: Generic) -> list[Value]:
    """The inputs that it reads, and the results that it writes, at the index of its loops."""
    identity = loop_map(op.loop_count, range(op.loop_count))
    pairs = zip((*op.inputs, *op.results), op.indexing_maps, strict=True)
    return [value for value, map in pairs if map is identity]


def _families(region: DispatchRegion) -> list[list[Generic]]:
    families: list[tuple[list[Generic], set[Value]]] = []
    for op in region:
        if isinstance(op, Generic) and REDUCTION not in op.iterator_types and op.results:
            members, shared = [op], set(_in_step(op))
            if shared.issuperset(op.results):
                for family in [each for each in families if not shared.isdisjoint(each[1])]:
                    families.remove(family)
                    members, shared = family[0] + members, family[1] | shared
                families.append((members, shared))
    places = {op: place for place, op in enumerate(region)}
    return [sorted(members, key=places.__getitem__) for members, _ in families]


def _place(members: Sequence[Generic]) -> Op | None:
    """The op ahead of which they can all run at once, if there is one."""
    made = {result for op in members for result in op.results}
    identity = loop_map(members[0].loop_count, range(members[0].loop_count))
    for op in members:
        reads = zip(op.inputs, op.indexing_maps, strict=False)
        elsewhere = [x for x, map in reads if map is not identity]
        if not made.isdisjoint([*elsewhere, *op.outputs, *op.captures()]):
            return None
    place = members[0].next
    while place and place.next and (place in members or made.isdisjoint(place.used_values())):
        place = place.next
    needed = [x.owner for op in members for x in op.used_values() if x not in made]
    late = [
        op for op in needed if op and place and op.block is place.block and not op.is_before(place)
    ]
    return None if late else place


def _merge(members: Sequence[Generic]) -> int:
    if (place := _place(members)) is None:
        return 0
    inside = set(members)
    made = {x: output for op in members for x, output in zip(op.results, op.outputs, strict=True)}
    reads = [read for op in members for read in zip(op.inputs, op.indexing_maps, strict=False)]
    reads = [read for read in dict.fromkeys(reads) if read[0] not in made]
    kept = [result for result in made if not inside.issuperset(result.users)]
    olds = {
        result: old
        for op in members
        for result, old in zip(op.results, op.body.arguments[len(op.inputs) :], strict=True)
    }
    results = [result for result in made if result in kept or olds[result].users]

    block = Block([element_of(value.type) for value in (*[x for x, _ in reads], *results)])
    elements = dict(zip(reads, block.arguments, strict=False))
    starts = dict(zip(results, block.arguments[len(reads) :], strict=True))
    computed: dict[Value, Value] = {}
    b = Builder(block, like=members[-1])
    for op in members:
        pairs = zip(op.inputs, op.indexing_maps, strict=False)
        given = [computed[x] if x in made else elements[x, map] for x, map in pairs]
        given += [starts.get(result, olds[result]) for result in op.results]
        computed.update(zip(op.results, b.inline(op.body, given), strict=True))
    b.emit(Yield([computed[result] for result in results]))

    maps = [map for _, map in reads] + [members[0].indexing_maps[-1]] * len(results)
    outputs, kinds = [made[result] for result in results], members[0].iterator_types
    merged = Generic([x for x, _ in reads], outputs, tuple(maps), kinds, Region(block))
    Builder.before(place).emit(merged).origin = members[-1].origin
    for old, new in zip(results, merged.results, strict=True):
        old.replace_uses(new)
    for op in reversed(members):
        op.erase()
    return len(members) - 1
