"""Reductions, sorts and maps that have nothing to combine, or results that nobody uses."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Builder, Op, Replacement, Value, canonical
from passctl_mhlo.canonicalize.arithmetic import ignores_added_zero
from passctl_mhlo.canonicalize.axes import is_sorted
from passctl_mhlo.canonicalize.common import (
    applied,
    lifted,
    reshaped,
    splat,
    spread,
    unreshaped,
)
from passctl_mhlo.canonicalize.regions import (
    in_place_of,
    needed_positions,
    picked,
    pruned,
    used_results,
)
from passctl_mhlo.ops.elementwise import Add, And, Maximum, Minimum, Or
from passctl_mhlo.ops.movement import Transpose
from passctl_mhlo.ops.reduction import Map, Reduce, ReduceWindow, Reduction, Sort, combiner


def _combined_once(op: Reduction, elements: Sequence[Value]) -> Replacement:
    """The initial values still take part: `0.0 + -0.0` is not `-0.0`."""
    shape = op.types[0].shape
    return lifted(op.body, [*[spread(init, shape) for init in op.inits], *elements], shape)


def _is_static(op: Reduction | Map) -> bool:
    return all([type.static for type in (*op.operand_types, *op.types)])


@canonical(when=lambda op: op.inputs[0].type.size == 0 and _is_static(op))
def reduce_no_elements(op: Reduce, b: Builder) -> Replacement:
    pairs = list(zip(op.inits, op.types, strict=True))
    if any(init.type.element is not type.element for init, type in pairs):
        return None
    return [spread(init, type.shape) for init, type in pairs]


@canonical(when=lambda op: op.inputs[0].type.size == op.types[0].size > 0 and _is_static(op))
def reduce_one_element(op: Reduce, b: Builder) -> Replacement:
    inputs, inits, type = op.inputs, op.inits, op.types[0]
    if None in [init.literal for init in inits]:  # Broadcasting them would add ops.
        return None
    if any([isinstance(x, Op) and x.annotations for x in inputs]):
        return None
    shape, x = type.shape, unreshaped(inputs[0])
    combine = combiner(op.body)
    if combine is None or combine.type.element is not x.type.element:
        return _combined_once(op, [reshaped(each, shape) for each in inputs])
    # Autodiff makes many such sums. With the reshape last, the next move can take it in.
    if not (isinstance(combine, Add) and splat(inits[0]) == 0 and ignores_added_zero(x)):
        x = applied(combine, [spread(inits[0], x.type.shape), x], x.type.shape)
    return [reshaped(x, shape)]


@canonical
def window_of_one_element(op: ReduceWindow, b: Builder) -> Replacement:
    steps = {1, *op.window_dimensions, *op.window_strides, *op.base_dilations}
    if steps != {1} or any(map(any, op.padding)) or not _is_static(op):
        return None
    return _combined_once(op, op.inputs)


@canonical(when=lambda op: splat(op.inputs[0]) is not None and _is_static(op))
def reduce_splat(op: Reduce, b: Builder) -> Replacement:
    """A body that gives the same however often it sees an element."""
    x = op.inputs[0]
    if not x.type.size:
        return None
    is_idempotent = isinstance(combiner(op.body), And | Or | Maximum | Minimum)
    return _combined_once(op, [spread(x, op.types[0].shape)]) if is_idempotent else None


@canonical(when=lambda op: op.inputs[0].type.is_bool or op.inputs[0].literal)
def reduce_to_constant(op: Reduce, b: Builder) -> Replacement:
    """A body that has folded to a constant, as those over predicates and constants can."""
    if op.inputs[0].type.size <= 0 or not _is_static(op):
        return None
    if any(splat(value) is None for value in op.body.returned) or not op.is_pure():
        return None
    return [spread(value, op.types[0].shape) for value in op.body.returned]


@canonical(producer=Transpose)
def reduce_transpose(op: Reduce, b: Builder) -> Replacement:
    x = op.inputs[0]
    if not isinstance(x, Transpose) or len(op.types) > 1 or not x.only_user or x.annotations:
        return None
    reduced = picked(x.permutation, sorted(op.dimensions))
    if not (is_sorted(reduced) and is_sorted([i for i in x.permutation if i not in reduced])):
        return None
    return Reduce([x.x], op.inits, op.body.take(), tuple(reduced), types=op.types).results


@canonical(when=lambda op: len(op.types) > 1)
def drop_unused_reductions(op: Reduction, b: Builder) -> Replacement:
    count = len(op.types)
    kept = needed_positions(op.body, used_results(op))
    if len(kept) in (0, count):
        return None
    both = [*kept, *[count + position for position in kept]]
    body = pruned(op.body, both, kept)
    return in_place_of(
        op, op.rebuild(picked(op.operands, both), picked(op.types, kept), [body]), kept
    )


@canonical
def sort_one_element(op: Sort, b: Builder) -> Replacement:
    return op.inputs if op.inputs[0].type.shape[op.dimension] == 1 else None


@canonical
def drop_unused_sort_inputs(op: Sort, b: Builder) -> Replacement:
    if len(op.types) == 1:
        return None
    keys = [argument.index // 2 for argument in op.comparator.arguments if argument.users]
    kept = sorted({*keys, *used_results(op)})
    if len(kept) in (0, len(op.types)):
        return None
    comparator = pruned(
        op.comparator, [2 * position + side for position in kept for side in (0, 1)]
    )
    new = op.rebuild(picked(op.inputs, kept), picked(op.types, kept), [comparator])
    return in_place_of(op, new, kept)


@canonical
def map_elementwise(op: Map, b: Builder) -> Replacement:
    returned = op.body.returned[0]
    if returned in op.body.arguments and op.is_pure():
        return [op.inputs[op.body.arguments.index(returned)]]
    return lifted(op.body, op.inputs, op.type.shape) if _is_static(op) else None
