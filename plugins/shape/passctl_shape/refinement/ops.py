"""Refines one op that is neither control flow nor a call."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    ELEMENTWISE,
    Error,
    Op,
    Region,
    RuleTable,
    Shaped,
    Shapes,
    Type,
    Value,
    check_shapes,
    compatible,
    dense,
    fold,
    infer_types,
    is_tensor,
    types_text,
    verify,
)
from passctl_shape.extents import MOST_ELEMENTS, holds_extents
from passctl_shape.refinement.builder import Refiner, refine, static_form
from passctl_shape.refinement.types import is_static, narrowed, with_extents


def refine_op(
    op: Op, operands: Sequence[Value], regions: Sequence[Region], b: Refiner
) -> Sequence[Value]:
    """Emits what `op` is on these operands. If it cannot take their types, it gets its old ones."""
    new = b.emit(op.rebuild(operands, regions=regions))
    if (results := _replaced(new, refine, b)) is not None:
        return results
    if (results := _replaced(new, static_form, b)) is not None:
        if not (simpler := next((x.owner for x in results if x not in operands), None)):
            return results
        new = simpler
    if type(new).dialect.lenient:
        if _has_static_arguments(regions):
            _refine_lenient(new, b)
            return _folded(new, b)
    elif _has_shape_rule(new) and _has_static_arguments(regions) and _tries_types(new, b):
        return _folded(new, b)
    regions = [region.take() for region in regions]
    new.erase()
    return b.emit(op.rebuild(as_declared(op, operands, b), regions=regions)).results


def as_declared(op: Op, operands: Sequence[Value], b: Refiner) -> list[Value]:
    return list(map(b.cast, operands, op.operand_types))


def _replaced(op: Op, table: RuleTable, b: Refiner) -> Sequence[Value] | None:
    """The answer of the first rule that has one."""
    for rule in table.rules_for(op):
        if (found := rule.function(op, b)) is not None:
            results = b.values(found)
            if len(results) != len(op.types) or not all(map(_fits, results, op.types)):
                given = types_text([x.type for x in results])
                raise Error(f"it turns out to give ({given}), not ({types_text(op.types)})")
            if found is not op:
                op.erase()
            return results
    return None


def _fits(value: Value, type: Type) -> bool:
    return compatible(value.type, type)


def _has_static_arguments(regions: Sequence[Region]) -> bool:
    blocks = [block for region in regions for block in region.view.blocks]
    return all([is_static(x.type) for block in blocks for x in block.arguments])


def _has_shape_rule(op: Op) -> bool:
    return type(op).shape is not Op.shape or op.has_trait(ELEMENTWISE)


def _refine_lenient(op: Op, b: Refiner) -> None:
    """Its old result types still fit, so one run of its shape rule mostly checks and settles it."""
    answer = check_shapes(b.known.shapes(op)) or ()
    if all(map(is_static, op.types)):
        return
    inferred = [x.type for x in answer if isinstance(x, Shaped)]
    if len(inferred) == len(op.types) and all(map(is_static, inferred)):
        op.set_types(map(narrowed, op.types, inferred))
    else:
        _refine_types(op, b)


def _tries_types(op: Op, b: Refiner) -> bool:
    """Gives an op better result types, and tells whether it is valid with them."""
    try:
        if op.has_trait(ELEMENTWISE) and op.operands:
            op.set_types([narrowed(type, op.operands[-1].type) for type in op.types])
        _refine_types(op, b)
        verify(op, uses=False)
    except Error:
        return False
    return True


def _refine_types(op: Op, b: Refiner) -> None:
    if not all([is_tensor(type) or is_static(type) for type in op.types]):
        op.set_types(map(narrowed, op.types, _inferred(op)))  # The analysis does not cover tuples.
    if not all(map(is_static, op.types)):
        op.set_types([with_extents(x.type, b.known.dims(x)) for x in op.results])
    check_shapes(b.known.shapes(op))


def _inferred(op: Op) -> Sequence[Type]:
    try:
        return infer_types(Shapes(op))
    except Error:
        return op.types


def _folded(op: Op, b: Refiner) -> Sequence[Value]:
    """The results, as constants if they are known and may describe a shape."""
    is_small = all([0 <= type.size <= MOST_ELEMENTS and type.rank < 3 for type in op.types])
    if not (is_small and op.types) or op.annotations:
        return op.results
    # The analysis does shape arithmetic on plain integers, far more quickly than the evaluator.
    if holds_extents(op.type) and b.known.numbers(op) is not None:
        return op.results
    return b.values(folded) if (folded := fold(op, b)) else op.results


def settled(value: Value, b: Refiner) -> Value:
    """`value` as a constant if its numbers are known, and with every known extent."""
    if isinstance(value, b.constant_classes):
        return value
    if (literal := value.literal) is None:
        if not value.type.static:
            value = b.cast(value, with_extents(value.type, b.known.dims(value)))
        numbers = b.known.numbers(value) if holds_extents(value.type) else None
        literal = None if numbers is None else dense(numbers, value.type)
    constant = literal and literal.type is value.type and b.make_constant(literal)
    if not constant or type(constant) is type(value):
        return value
    for key, annotation in value.annotations.items() if isinstance(value, Op) else ():
        constant.set_attribute(key, annotation)
    return b.emit(constant)
