"""Recognizes reductions and contractions in a structured op, from its maps and its body."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from passctl import Affine, AffineDim, AffineExpr, Argument, Op, Value
from passctl_linalg.ops import Structured
from passctl_std.ops import arith
from passctl_std.ops import complex as complexes

_PRODUCT_OF_SUM: dict[type[Op], type[Op]] = {
    arith.AddF: arith.MulF,
    arith.AddI: arith.MulI,
    arith.OrI: arith.AndI,
    complexes.Add: complexes.Mul,
}
_ASSOCIATIVE = {
    *_PRODUCT_OF_SUM, *_PRODUCT_OF_SUM.values(), arith.XOrI,
    arith.MaximumF, arith.MaxNumF, arith.MaxSI, arith.MaxUI,
    arith.MinimumF, arith.MinNumF, arith.MinSI, arith.MinUI,
}  # fmt: skip


class Combiner(NamedTuple):
    """An output's new element is `op` of its old one and `term`, in any order."""

    op: Op
    term: Value


class Factor(NamedTuple):
    """One side of a product: `value`, which depends only on the element of input number `input`."""

    value: Value
    input: int


def loops_of(expressions: Iterable[Affine]) -> set[int]:
    """The loops whose indices some expressions use."""
    parts = [part for each in expressions if isinstance(each, AffineExpr) for part in each.walk()]
    return {part.position for part in parts if isinstance(part, AffineDim)}


def plain_loops(expressions: Iterable[Affine]) -> list[int]:
    """The loops whose indices are among some expressions by themselves."""
    return [each.position for each in expressions if isinstance(each, AffineDim)]


def combiners(op: Structured) -> list[Combiner] | None:
    """How each output is updated, if all are by associative ops and nothing else reads them."""
    if any([getattr(inner, "is_directed", False) for inner in op.body.view.block]):
        return None
    found, end = [], op.body.view.block.terminator
    for old, new in zip(op.body.view.arguments[len(op.inputs) :], end.operands, strict=True):
        if not isinstance(new, Op) or type(new) not in _ASSOCIATIVE or new.only_user is not end:
            return None
        if old.only_user is not new or new.operands.count(old) != 1:
            return None
        found.append(Combiner(new, new.operands[1 - new.operands.index(old)]))
    return found if len({each.op for each in found}) == len(found) else None


def factors(op: Structured) -> tuple[Factor, Factor] | None:
    """The two sides, if the op only sums the products of two inputs' elements, perhaps cast."""
    found = combiners(op)
    if not found or len(found) != 1:
        return None
    add, product = found[0]
    if not isinstance(product, Op) or type(product) is not _PRODUCT_OF_SUM.get(type(add)):
        return None
    if product.block is not op.body.view.block or product.only_user is not add:
        return None
    if isinstance(add, arith.OrI) and not add.type.is_bool:
        return None
    left, right = [_factor(op, value) for value in product.operands]
    return (left, right) if left and right else None


def _factor(op: Structured, value: Value) -> Factor | None:
    source = value
    while isinstance(source, Op) and len(source.operands) == 1 and not source.regions:
        source = source.operands[0]
    if isinstance(source, Argument) and source.block is op.body.view.block:
        return Factor(value, source.index)
    return None
