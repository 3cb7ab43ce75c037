"""Lets a dispatch region write its result straight into the tensor that pads it."""

from __future__ import annotations

from passctl import Builder, Module, Pass
from passctl_flow.ops.flow import DispatchRegion
from passctl_linalg.layout.nests import is_static
from passctl_linalg.ops import Fill
from passctl_std.ops import tensor


class PadInRegions(Pass, name="linalg-pad-in-regions"):
    """Moves a `tensor.insert_slice` into a filled tensor to the region that makes its source.

    That saves a copy. It takes static shapes, and regions whose one result has no other use.
    """

    def run(self, module: Module) -> None:
        moved = 0
        for op in module.walk(tensor.InsertSlice):
            if _pads(op) and (region := _only_source(op)) is not None:
                _move(op, region)
                moved += 1
        self.count("moved", moved)
        self.note_changes(moved > 0)


def _pads(op: tensor.InsertSlice) -> bool:
    is_plain = is_static(op) and not op.dynamic_offsets and set(op.strides) == {1}
    return is_plain and isinstance(op.dest.owner, Fill)


def _only_source(op: tensor.InsertSlice) -> DispatchRegion | None:
    """The region that works for `op` alone. Axes of extent 1 may be added in between."""
    source = op.source
    if source.only_user is not op:
        return None
    if isinstance(source, tensor.ExpandShape):
        kept = tuple([extent for extent in source.type.shape if extent != 1])
        if source.source.only_user is not source or source.source.type.shape != kept:
            return None
        source = source.source
    region = source.owner
    if not (isinstance(region, DispatchRegion) and region.block is op.block and region.is_pure()):
        return None
    return region if len(region.results) == 1 else None


def _move(op: tensor.InsertSlice, region: DispatchRegion) -> None:
    end, source = region.body.block.terminator, op.source
    padded = tensor.InsertSlice.of(end.operands[0], op.dest, *op.window)
    end.set_operands([Builder(region.body.block, end, op).emit(padded)])
    longer = region.rebuild(region.operands, op.types, [region.body.take(), region.count.take()])
    op.replace_with(Builder.before(op).emit(longer).results)
    if isinstance(source, tensor.ExpandShape):
        source.erase()
    region.erase()
