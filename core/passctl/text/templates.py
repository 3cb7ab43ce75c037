"""Bodies that an op's syntax implies, kept so that each repeat of the op gets a copy quickly."""

from __future__ import annotations

from passctl.ir.locations import Origin
from passctl.ir.nodes import Block, Region, Value, create


class Template:
    """A region of one block, whose ops hold no regions and use no value from outside."""

    def __init__(self, region: Region) -> None:
        self._types = region.block.argument_types
        values = [*region.arguments, *[result for op in region.block for result in op.results]]
        self._ops = [(op.sig, [*map(values.index, op.operands)]) for op in region.block]

    def instantiate(self, origin: Origin) -> Region:
        block = Block(self._types, origin)
        values: list[Value] = [*block.arguments]
        for sig, positions in self._ops:
            op = block.insert(create(sig, [values[position] for position in positions]))
            op.origin = origin
            values += op.results
        return Region(block)
