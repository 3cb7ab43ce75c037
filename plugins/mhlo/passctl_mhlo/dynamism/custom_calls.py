"""The custom calls through which JAX expresses ops whose extents are operands."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    Dense,
    DictAttr,
    Error,
    Op,
    Region,
    TupleType,
    Type,
    Value,
    compatible,
    dense,
    dictionary,
    i64,
    is_tensor,
)
from passctl_mhlo.ops import chlo
from passctl_mhlo.ops.codecs import Alias
from passctl_mhlo.ops.common import part_of
from passctl_mhlo.ops.control_flow import CustomCall, Return
from passctl_mhlo.ops.random import RngBitGenerator
from passctl_mhlo.ops.reduction import ReduceWindow
from passctl_shape.ops.types import MOST_AXES
from passctl_shape.refinement import Refiner, narrowed, refine, with_extents

_SHAPE_OPERANDS = "indices_of_shape_operands"
_KEEP_SHAPES = ("Sharding", "LayoutConstraint", "annotate_device_placement")


@refine(where={"target": "stablehlo.shape_refinement_operand_wrapper"})
def unwrap(op: CustomCall, b: Refiner) -> Sequence[Value]:
    return op.inputs[:1]


def _integers(values: Sequence[Value]) -> list[tuple[int, ...]] | None:
    short = [x for x in values if x.type.is_integer and x.type.size <= MOST_AXES]
    found = [x.literal.values for x in short if x.literal is not None]
    return found if len(found) == len(values) else None


def _check_shape(shape: Sequence[int], type: Type) -> None:
    if min(shape, default=0) < 0 or not compatible(type.with_shape(shape), type):
        raise Error(f"a result of type {type} cannot have the shape {list(shape)}")


@refine(where={"target": "stablehlo.dynamic_reduce_window"})
def static_window(op: CustomCall, b: Refiner) -> Op | None:
    window = _integers(op.inputs[2 * len(op.types) :])
    if window is None or len(window) != 5 or len(op.called_computations) != 1:
        return None
    reducer = b.body_of(op.called_computations[0])
    body = b.region(
        reducer.block.argument_types, lambda inner, *given: Return(inner.inline(reducer, given))
    )
    return reduce_window(op, body, window)


def reduce_window(op: CustomCall, body: Region, window: Sequence[tuple[int, ...]]) -> Op:
    """What a call of `@stablehlo.dynamic_reduce_window` is, given its last five operands."""
    sizes, strides, base_dilations, window_dilations, amounts = window
    padding, count = tuple(zip(amounts[::2], amounts[1::2], strict=False)), len(op.types)
    inputs, inits = op.inputs[:count], op.inputs[count : 2 * count]
    return ReduceWindow(
        inputs, inits, body, sizes, strides, base_dilations, window_dilations, padding
    )


@refine(where={"target": "stablehlo.dynamic_top_k"})
def static_top_k(op: CustomCall, b: Refiner) -> Op | None:
    match _integers(op.inputs[1:]):
        case [(k,)]:
            return chlo.TopK(op.inputs[0], k)
    return None


@refine(where={"target": "stablehlo.dynamic_rng_bit_generator"})
def static_random_bits(op: CustomCall, b: Refiner) -> Op | None:
    shapes = _integers(op.inputs[1:])
    return bit_generator(op, shapes[0]) if shapes else None


def bit_generator(op: CustomCall, shape: Sequence[int]) -> Op | None:
    """What a call of `@stablehlo.dynamic_rng_bit_generator` is, once its shape is known."""
    algorithm = op.attributes.get("rng_algorithm")
    if algorithm is None or len(op.types) != 2:
        return None
    state = op.inputs[0]
    _check_shape(shape, op.types[1])
    name = RngBitGenerator.attribute_fields[0].codec.decode(algorithm, op.spelling)
    return RngBitGenerator(state, name, types=[state.type, op.types[1].with_shape(shape)])


@refine(benefit=-1)
def stated_shapes(op: CustomCall, b: Refiner) -> Op | None:
    """Any call may say that its results have the shapes of operands, or those that they hold."""
    before = op.signature
    if _SHAPE_OPERANDS in op.attributes:
        _drop_shape_operands(op)
    if op.target in _KEEP_SHAPES and len(op.inputs) == len(op.types):
        op.set_types(map(narrowed, op.types, op.operand_types))
    for alias in op.output_operand_aliases:
        _unify(op, alias, b)
    return None if op.signature is before else op


def _drop_shape_operands(op: CustomCall) -> None:
    listed, aliases = op.attributes[_SHAPE_OPERANDS], op.output_operand_aliases
    positions = listed.values if isinstance(listed, Dense) and listed.type.is_integer else ()
    if not all([0 <= i < len(op.inputs) for i in positions]):
        raise Error(f"{_SHAPE_OPERANDS} must name operands, not {list(positions)}")
    shapes = _integers([op.inputs[i] for i in positions])
    if shapes is None or len(shapes) != len(op.types) or not all(map(is_tensor, op.types)):
        return
    if any([alias.operand_index in positions for alias in aliases]):
        return
    for shape, type in zip(shapes, op.types, strict=True):
        _check_shape(shape, type)
    kept = [i for i in range(len(op.inputs)) if i not in positions]
    op.set_types(map(with_extents, op.types, shapes))
    op.set_operands([op.inputs[i] for i in kept])
    op.set_attribute(_SHAPE_OPERANDS, None)
    if aliases:
        op.output_operand_aliases = tuple(
            [alias._replace(operand_index=kept.index(alias.operand_index)) for alias in aliases]
        )
    if op.operand_layouts is not None:
        op.operand_layouts = tuple([op.operand_layouts[i] for i in kept])
    if op.target == "stablehlo.dynamic_approx_top_k":
        _fix_approximate_k(op)


def _fix_approximate_k(op: CustomCall) -> None:
    """Moves `k` from the last operand to the configuration."""
    config = op.attributes.get("mhlo.backend_config")
    match _integers(op.inputs[-1:]):
        case [(k,)] if isinstance(config, DictAttr):
            entries = {**dict(config.entries), "top_k": dense(k, i64)}
            op.set_attribute("mhlo.backend_config", dictionary(entries))
            op.set_operands(op.inputs[:-1])
            op.target = "ApproxTopK"


def _unify(op: CustomCall, alias: Alias, b: Refiner) -> None:
    """Gives one type to a result and an operand that share a buffer, as the verifier requires."""
    result_path, position, operand_path = alias
    operands, is_single = list(op.inputs), len(op.types) == 1
    x, outputs = operands[position], op.types[0] if is_single else TupleType(tuple(op.types))
    type = narrowed(part_of(outputs, result_path), part_of(x.type, operand_path))
    outputs = _with_part(outputs, result_path, type)
    op.set_types([outputs] if is_single else [part_of(outputs, [i]) for i in range(len(op.types))])
    operands[position] = b.within(b.block, op).cast(x, _with_part(x.type, operand_path, type))
    op.set_operands(operands)


def _with_part(whole: Type, path: Sequence[int], part: Type) -> Type:
    """Nested tuples, with `part` where `path` leads."""
    if not (path and isinstance(whole, TupleType)):
        return part
    items = list(whole.items)
    items[path[0]] = _with_part(items[path[0]], path[1:], part)
    return TupleType(tuple(items))
