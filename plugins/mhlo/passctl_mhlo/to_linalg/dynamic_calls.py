"""The custom calls through which JAX spells and checks extents that only run time knows."""

from __future__ import annotations

from passctl import (
    DYNAMIC,
    FUNCTION,
    Converter,
    Error,
    Region,
    StringAttr,
    Value,
    function_type,
    lookup,
)
from passctl_linalg import (
    Number,
    Size,
    as_index,
    extract,
    extract_slice,
    maximum,
    quotient,
    sizes_of,
    to_linalg,
)
from passctl_mhlo.decompose.scans import ranked
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_mhlo.to_linalg.control_flow import only_element
from passctl_mhlo.to_linalg.movement import numbers_in
from passctl_mhlo.to_linalg.reducers import Reducer
from passctl_std.ops import cf


@to_linalg(where={"target": "shape_assertion"})
def lower_shape_assertion(op: CustomCall, b: Converter) -> list[Value] | None:
    if op.results or not op.inputs or not op.inputs[0].type.is_bool:
        return None
    message = op.attributes.get("error_message")
    text = message.value if isinstance(message, StringAttr) else "a shape assertion failed"
    b.emit(cf.Assert(only_element(b, op.inputs[0]).value, text))
    return []


@to_linalg(where={"target": "stablehlo.dynamic_top_k"})
def lower_dynamic_top_k(op: CustomCall, b: Converter) -> list[Value] | None:
    match op.inputs, op.types:
        case (x, k), (_, _) if x.type.rank and k.type.is_integer and not k.type.rank:
            *batch, length = sizes_of(b, x)
            sizes = [*batch, as_index(extract(b, k)).clamp(0, length)]
            return [extract_slice(b, part, [0] * len(sizes), sizes) for part in ranked(b, x)]
    return None


@to_linalg(where={"target": "stablehlo.dynamic_reduce_window"})
def lower_dynamic_reduce_window(op: CustomCall, b: Converter) -> list[Value]:
    body = _reducer(op)
    count, rank = len(op.types), op.types[0].rank
    data, inits, (*lists, padding) = op.inputs[:count], op.inputs[count:-5], op.inputs[-5:]
    window, strides, spread, dilations = [numbers_in(b, vector, rank) for vector in lists]
    low, high = [[as_index(extract(b, padding, [i, side])) for i in range(rank)] for side in (0, 1)]
    reducer = Reducer(b, body, inits)
    padded = reducer.padded(data, low, high, spread)

    def positions(axis: int, extent: Size) -> Size:
        span = (window[axis] - 1) * dilations[axis] + 1
        return quotient(maximum(extent - span + strides[axis], 0), strides[axis])

    def elements(at: list[Number]) -> list[Number]:
        place = [at[i] * strides[i] + at[rank + i] * dilations[i] for i in range(rank)]
        return [extract(b, x, place) for x in padded]

    extents = enumerate(zip(op.types[0].shape, sizes_of(b, padded[0]), strict=True))
    sizes = [positions(axis, whole) if n == DYNAMIC else n for axis, (n, whole) in extents]
    return reducer.reduce(sizes, [], window, elements)


def _reducer(op: CustomCall) -> Region:
    """The body of the function that it names. Nothing has verified a custom call before this."""
    count, types = len(op.types), op.operand_types
    rank = op.types[0].rank if count else 0
    settings = [*[()] * count, *[(rank,)] * 4, (rank, 2)]
    ranks, shapes = [type.rank for type in types[:count]], [type.shape for type in types[count:]]
    if not count or ranks != [rank] * count or shapes != settings:
        raise Error("takes inputs, inits, sizes, strides, two dilations and the padding")
    match [lookup(op, name) for name in op.called_computations]:
        case [callee] if callee and callee.has_trait(FUNCTION):
            arity = [len(side) for side in function_type(callee).parameters]
            if arity == [2 * count, count] and len(callee.regions[0].blocks) == 1:
                return callee.regions[0]
    raise Error("called_computations must name one function that combines two elements")
