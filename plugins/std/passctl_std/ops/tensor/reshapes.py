"""Ops that keep a tensor's elements in order and change its type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from operator import mul

from passctl import (
    DYNAMIC,
    ELEMENTWISE,
    I64,
    I64_ARRAY,
    INDEX,
    PURE,
    RANKED_TENSOR,
    TENSOR,
    ArrayOf,
    Draft,
    Op,
    Parser,
    Printer,
    Shaped,
    Shapes,
    Type,
    Value,
    attribute,
    compatible,
    index,
    operand,
    operands,
    tensor_of,
)
from passctl_std.ops.common import SCALAR_INTEGER
from passctl_std.ops.tensor.elements import dialect
from passctl_std.ops.tensor.mixed import (
    Mixed,
    check_list,
    elements_of,
    extents,
    join,
    list_text,
    parse_list,
    shape_of,
    split,
)

Groups = Sequence[Sequence[int]]
"""For each axis of the tensor of lower rank, the axes of the other that make it up."""

_GROUPS = ArrayOf(ArrayOf(I64))


def _retyped(s: Shapes, source: Value) -> Shaped:
    """The source's shape, with all that the result type adds to it."""
    declared = s.result()
    dims = s.same_dims(s.of(source).dims, declared.dims, "the shapes")
    return Shaped(dims, declared.element)


class Cast(Op, dialect=dialect, name="cast", traits=[PURE], returns=TENSOR):
    """The same tensor under a type that says more, or less, of its shape."""

    source: Value = operand(TENSOR)
    syntax = "$source attr-dict `:` type($source) `to` type(results)"

    def shape(self, s: Shapes) -> Shaped:
        source, target = self.source.type, s.declared()
        s.require(compatible(source, target), f"no tensor is both {source} and {target}")
        return _retyped(s, self.source) if target.ranked else s.of(self.source)


class Bitcast(Op, dialect=dialect, name="bitcast", traits=[PURE, ELEMENTWISE], returns=TENSOR):
    """The same bits as another element type of equal width, with or without a sign."""

    source: Value = operand(TENSOR)
    syntax = "$source attr-dict `:` type($source) `to` type(results)"

    def shape(self, s: Shapes) -> Shaped:
        source, target = self.source.type, s.declared()
        plain = all(
            t.width and not t.is_complex and t.element is not index for t in (source, target)
        )
        s.require(plain, "the elements must be integers or floats")
        s.require(
            source.width == target.width, f"{target.element} must be as wide as {source.element}"
        )
        return _retyped(s, self.source)


class Reshape(Op, dialect=dialect, name="reshape", traits=[PURE], returns=TENSOR):
    """The same elements in the shape that a vector holds."""

    source: Value = operand(TENSOR)
    new_shape: Value = operand(tensor_of(SCALAR_INTEGER, rank=1))
    syntax = "$source `(` $new_shape `)` attr-dict `:` functional-type(operands, results)"

    def shape(self, s: Shapes) -> Shaped:
        source, target = self.source.type, s.declared()
        s.require(source.element is target.element, "cannot change the element type")
        s.require(
            self.new_shape.type.shape == (target.rank,),
            f"the shape must hold {target.rank} extents",
        )
        sizes = {source.size, target.size} - {DYNAMIC}
        s.require(len(sizes) < 2, f"{source} and {target} differ in their number of elements")
        return Shaped(elements_of(s, self.new_shape), target.element)


def collapsed_shape(shape: Sequence[int], groups: Groups) -> tuple[int, ...]:
    parts = [[shape[axis] for axis in group] for group in groups]
    return tuple([DYNAMIC if DYNAMIC in part else math.prod(part) for part in parts])


def _check_groups(s: Shapes, groups: Groups, expanded: Type, collapsed: Type | None) -> None:
    axes = [axis for group in groups for axis in group]
    if groups:
        in_order = all(groups) and axes == list(range(expanded.rank))
        s.require(in_order, f"the groups must list the axes of {expanded} in order")
    else:
        s.require(expanded.size == 1, f"{expanded} must have one element to stand for a scalar")
    if collapsed is not None:
        wanted = expanded.with_shape(collapsed_shape(expanded.shape, groups))
        same = (wanted.shape, wanted.element) == (collapsed.shape, collapsed.element)
        s.require(same, f"{expanded} collapses to {wanted}, not to {collapsed}")


def _frozen(groups: Groups) -> tuple[tuple[int, ...], ...]:
    return tuple(map(tuple, groups))


class CollapseShape(
    Op, dialect=dialect, name="collapse_shape", traits=[PURE], returns=RANKED_TENSOR
):
    """Merges each group of neighbouring axes into one."""

    source: Value = operand(RANKED_TENSOR)
    groups: tuple[tuple[int, ...], ...] = attribute(_GROUPS, key="reassociation")
    syntax = "$source $groups attr-dict `:` type($source) `into` type(results)"

    @classmethod
    def of(cls, source: Value, groups: Groups) -> CollapseShape:
        type = source.type.with_shape(collapsed_shape(source.type.shape, groups))
        return cls(source, _frozen(groups), type=type)

    def shape(self, s: Shapes) -> Shaped:
        _check_groups(s, self.groups, self.source.type, None if s.inferring else s.declared())
        dims, element = s.of(self.source)
        return Shaped(
            [reduce(mul, [dims[axis] for axis in group]) for group in self.groups], element
        )


class ExpandShape(Op, dialect=dialect, name="expand_shape", traits=[PURE], returns=RANKED_TENSOR):
    """Splits each axis into a group of axes. Build it with `of`."""

    source: Value = operand(RANKED_TENSOR)
    groups: tuple[tuple[int, ...], ...] = attribute(_GROUPS, key="reassociation")
    dynamic_sizes: Sequence[Value] = operands(INDEX)
    static_sizes: tuple[int, ...] = attribute(I64_ARRAY, key="static_output_shape")
    syntax = (
        "$source $groups `output_shape` custom<sizes>($static_sizes) attr-dict"
        " `:` type($source) `into` type(results)"
    )

    @classmethod
    def of(cls, source: Value, groups: Groups, sizes: Sequence[Mixed]) -> ExpandShape:
        type = source.type.with_shape(shape_of(sizes))
        return cls(source, _frozen(groups), *split(sizes), type=type)

    @property
    def sizes(self) -> list[Mixed]:
        return join(self.dynamic_sizes, self.static_sizes)

    def shape(self, s: Shapes) -> Shaped:
        type = s.declared()
        check_list(s, self.dynamic_sizes, self.static_sizes, type.rank, "output sizes")
        _check_groups(s, self.groups, type, self.source.type)
        pairs = zip(type.shape, self.sizes, strict=True)
        s.require(
            all(n in (DYNAMIC, size) for n, size in pairs),
            f"the output shape is not that of {type}",
        )
        return Shaped(extents(s, self.sizes), type.element)

    @classmethod
    def parse_sizes(cls, p: Parser, draft: Draft) -> None:
        parse_list(p, draft, "sizes")

    def print_sizes(self, out: Printer) -> str:
        return list_text(out, self.sizes)
