"""The contents of `arith`, `tensor` and `scf` results."""

from __future__ import annotations

from passctl import Op, Unknown
from passctl_shape.extents import Contents, Extents, Facts, extent_rules, item_at
from passctl_std.ops import arith, scf, tensor

_OPERATORS: dict[type[Op], str] = {
    arith.AddI: "+",
    arith.SubI: "-",
    arith.MulI: "*",
    arith.DivSI: "/",
    arith.FloorDivSI: "//",
    arith.MaxSI: "max",
    arith.MinSI: "min",
}


@extent_rules.on(*_OPERATORS)
def arithmetic(op: Op, known: Extents) -> Contents:
    return known.elementwise(op, _OPERATORS[type(op)])


@extent_rules
def conversion(op: arith.IndexCast | arith.ExtSI | arith.TruncI, known: Extents) -> Contents:
    return known.converted(op.x, op.type)


@extent_rules
def dim(op: tensor.Dim, known: Extents) -> Contents:
    return item_at(known.dims(op.source), known.scalar(op.axis))


@extent_rules
def rank(op: tensor.Rank, known: Extents) -> Contents:
    dims = known.dims(op.source)
    return None if dims is None else [len(dims)]


@extent_rules
def extract(op: tensor.Extract, known: Extents) -> Contents:
    if len(op.indices) > 1:
        return None
    return item_at(known.contents(op.source), known.scalar(op.indices[0]) if op.indices else 0)


@extent_rules
def from_elements(op: tensor.FromElements, known: Extents) -> Contents:
    if not op.type.is_integer:
        return None
    return [Unknown() if (n := known.scalar(value)) is None else n for value in op.elements]


@extent_rules
def cast(op: tensor.Cast, known: Extents) -> Facts:
    return known.facts(op.source)


@extent_rules
def concat(op: tensor.Concat, known: Extents) -> Contents:
    return known.joined(op.inputs) if op.axis == 0 else None


@extent_rules
def branches(op: scf.If | scf.IndexSwitch, known: Extents) -> list[Facts]:
    return known.of_branches(op)
