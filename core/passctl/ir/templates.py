"""Bodies that an op's syntax implies, such as that of `reduce ... applies add`.

They are a tenth of the work on a model if each is built, verified and rewritten, and they are all
alike. So a repeated op gets a region that is built only when someone looks inside.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from passctl.ir.blocks import Block, Region
from passctl.ir.cloning import fingerprint
from passctl.ir.ops import Op, create
from passctl.ir.values import Value


class Template:
    """The body of an op for which `is_implied` holds."""

    def __init__(self, op: Op) -> None:
        (region,) = op.regions
        values = [*region.arguments, *[value for inner in region.block for value in inner.results]]
        self._types = region.block.argument_types
        self._ops = [(inner.sig, [*map(values.index, inner.operands)]) for inner in region.block]
        self.fingerprint = fingerprint(op)
        self.sample = self.region()
        self.build(self.sample)

    def region(self) -> Region:
        region = object.__new__(_Unbuilt)
        region.parent, region.template = None, self
        return region

    def build(self, region: Region) -> None:
        origin = region.parent.origin if region.parent else None
        region.__class__, region.template, region.blocks = Region, None, []
        block = region.append(Block(self._types, origin))
        values: list[Value] = [*block.arguments]
        for sig, positions in self._ops:
            op = block.insert(create(sig, [values[position] for position in positions]))
            op.origin = origin
            values += op.results


class _Unbuilt(Region):
    __slots__ = ()

    if not TYPE_CHECKING:

        @property
        def blocks(self):
            self.template.build(self)
            return self.blocks


def is_implied(op: Op) -> bool:
    """Whether the op has one block, not written out, of pure ops on the block's arguments."""
    if len(op.regions) != 1 or len(op.regions[0].blocks) != 1 or op.captures():
        return False
    inner = [each.origin is op.origin and each.operands and not each.regions for each in op.walk()]
    return all(inner) and op.is_pure() and not any(each.sig.symbols for each in op.walk())
