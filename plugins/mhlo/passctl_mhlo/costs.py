"""What HLO ops cost. Arithmetic is counted as XLA's cost analysis counts it."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Any

from passctl import Block, Cost, Error, Meter, Module, Op, Region, Type, cost, op_class, tensor
from passctl_mhlo.ops import (
    check,
    chlo,
    collectives,
    contraction,
    control_flow,
    convolution,
    elementwise,
    indexing,
    linear_algebra,
    mhlo_only,
    movement,
    normalization,
    random,
    reduction,
    scans,
    sdy,
    sources,
    tokens,
)
from passctl_mhlo.ops.windows import WindowAxis
from passctl_mhlo.passes.decompose import DecomposeChlo

# Moving data.


@cost.on(
    movement.Movement, movement.Concatenate, sources.Iota, sources.DynamicIota, mhlo_only.Copy,
    collectives.Collective, sdy.Collective, chlo.ConstantLike,
)  # fmt: skip
def moves(op: Op, m: Meter) -> Cost:
    return Cost()


@cost.on(
    movement.Reshape, movement.DynamicReshape, movement.BitcastConvert, movement.SetDimensionSize,
    mhlo_only.Identity, mhlo_only.Bitcast, control_flow.GetTupleElement, sdy.Annotation,
)  # fmt: skip
def view(op: Op, m: Meter) -> Cost:
    return Cost(bytes=0, shares=op.operands[:1])


@cost
def hands_on(op: control_flow.Tuple | control_flow.OptimizationBarrier, m: Meter) -> Cost:
    return Cost(bytes=0, shares=op.operands)


@cost(where={"target": control_flow.ANNOTATIONS})
def annotation(op: control_flow.CustomCall, m: Meter) -> Cost:
    return Cost(bytes=0, shares=op.operands)


@cost.on(
    movement.GetDimensionSize, collectives.ProcessId, tokens.TokenSource, check.Expectation,
    sdy.Constant, sdy.ShardingGroup,
)  # fmt: skip
def free(op: Op, m: Meter) -> Cost:
    return Cost(bytes=0)


@cost(when=lambda op: op.target == "shape_assertion" or op.target.startswith("check."))
def assertion(op: control_flow.CustomCall, m: Meter) -> Cost:
    return Cost(bytes=0)


@cost.on(
    movement.Slice, movement.DynamicSlice, movement.RealDynamicSlice, indexing.Gather,
    indexing.DynamicGather, indexing.TorchIndexSelect,
)  # fmt: skip
def picks(op: Op, m: Meter) -> Cost:
    return Cost(bytes=2 * m.bytes(op) + m.bytes(*op.operands[1:]))


@cost
def update(op: movement.DynamicUpdateSlice, m: Meter) -> Cost:
    return Cost(bytes=2 * m.bytes(op.update), shares=[op.x])


@cost
def scatter(op: indexing.Scatter, m: Meter) -> Cost:
    moved = 3 * m.bytes(*op.updates) + m.bytes(op.indices)
    return m.each(op.body, m.size(op.updates[0]))._replace(bytes=moved, shares=op.inputs)


# Arithmetic.


@cost.on(elementwise.Approximate, elementwise.Power, elementwise.Atan2, mhlo_only.MhloUnary)
def transcendental(op: Op, m: Meter) -> Cost:
    return Cost(transcendentals=m.size(op))


@cost.on(chlo.Acos, chlo.Acosh, chlo.Asin, chlo.Asinh, chlo.Atanh, chlo.Cosh, chlo.Sinh, chlo.Erf)
def one_function_in_xla(op: Op, m: Meter) -> Cost:
    return Cost(transcendentals=m.size(op))


@cost.on(
    chlo.Atan, chlo.Tan, chlo.AsinAcosKernel, chlo.Erfc, chlo.ErfInv, chlo.Lgamma, chlo.Digamma,
    chlo.BesselI1e, chlo.NextAfter, chlo.Polygamma, chlo.Zeta, chlo.BroadcastBinary,
)  # fmt: skip
def formula(op: Op, m: Meter) -> Cost | None:
    """As much as its decomposition, for each element."""
    body = _decomposed(op.name, tuple([x.element for x in op.operand_types]), op.type.element)
    return m.each(body, m.size(op)) if body else None


@lru_cache
def _decomposed(name: str, operands: tuple[Type, ...], result: Type) -> Region | None:
    block = Block([tensor((), element) for element in operands])
    make: Any = op_class(name)
    try:
        op = block.insert(make(*block.arguments, type=tensor((), result)))
        block.insert(control_flow.Return([op]))
        DecomposeChlo().run(holder := Module(Region(block)))
    except Error:
        return None
    return holder.body


@cost
def multiply_add(op: elementwise.Fma, m: Meter) -> Cost:
    return Cost(2 * m.size(op))


@cost
def chooses(op: chlo.BroadcastCompare | chlo.BroadcastSelect, m: Meter) -> Cost:
    return Cost(m.size(op))


@cost
def draws(op: random.Rng | random.RngBitGenerator, m: Meter) -> Cost:
    return Cost(transcendentals=m.size(op.results[-1]))


@cost
def dot(op: contraction.Dot | contraction.DotGeneral, m: Meter) -> Cost:
    summed = [m.shape(op.lhs)[axis] for axis in op.dimension_numbers.lhs_contracting_dimensions]
    return Cost(2 * m.size(op) * prod(summed))


@cost
def ragged_dot(op: contraction.RaggedContraction, m: Meter) -> Cost:
    numbers = op.dimension_numbers
    summed = prod([m.shape(op.lhs)[axis] for axis in numbers.lhs_contracting_dimensions])
    splits_the_sum = numbers.lhs_ragged_dimensions[0] in numbers.lhs_contracting_dimensions
    groups = m.shape(op.group_sizes)[-1] if splits_the_sum else 1
    return Cost(2 * m.size(op) * summed // max(groups, 1))


@cost
def einsum(op: contraction.Einsum | contraction.UnaryEinsum, m: Meter) -> Cost | None:
    if "." in op.config:
        return None
    terms = op.config.replace(" ", "").partition("->")[0].split(",")
    pairs = zip(terms, map(m.shape, op.operands), strict=True)
    extents = {label: n for term, shape in pairs for label, n in zip(term, shape, strict=True)}
    return Cost(len(terms) * prod(extents.values()))


@cost
def convolves(op: convolution.Convolution, m: Meter) -> Cost:
    n, image, kernel, output = op.dimension_numbers, m.shape(op.lhs), m.shape(op.rhs), m.shape(op)
    axes = zip(op.window(kernel), n.input_spatial, n.output_spatial, strict=True)
    taps = prod([_taps(window, image[source], output[target]) for window, source, target in axes])
    features = kernel[n.kernel_input_feature] * output[n.output_feature]
    return Cost(2 * output[n.output_batch] * features * taps)


def _taps(window: WindowAxis, extent: int, positions: int) -> int:
    """How often the kernel meets an element along one axis, and not padding or a hole."""
    assert isinstance(window.size, int)
    assert isinstance(window.low, int)
    gap, stride, total = window.base_dilation, window.stride, 0
    for tap in range(window.size):
        start = tap * window.window_dilation - window.low
        first = max(0, -(start // stride))
        stop = min(positions, ((extent - 1) * gap - start) // stride + 1)
        hits = [
            at for at in range(first, min(stop, first + gap)) if not (start + at * stride) % gap
        ]
        total += sum([len(range(at, stop, gap)) for at in hits])
    return total


@cost
def dynamic_conv(op: convolution.DynamicConv, m: Meter) -> Cost:
    outputs = m.shape(op.rhs)[op.dimension_numbers.kernel_output_feature]
    return Cost(2 * m.size(op) * m.size(op.rhs) // max(outputs, 1))


@cost
def fft(op: linear_algebra.Fft, m: Meter) -> Cost:
    return Cost(8 * m.size(op.x) * prod([max(n.bit_length() - 1, 0) for n in op.fft_length]))


@cost
def cholesky(op: linear_algebra.Cholesky, m: Meter) -> Cost:
    return Cost(m.shape(op.a)[-1] * m.size(op.a) // 3)


@cost
def triangular_solve(op: linear_algebra.TriangularSolve, m: Meter) -> Cost:
    return Cost(m.shape(op.a)[-1] * m.size(op.b))


@cost
def batch_norm(op: normalization.BatchNorm, m: Meter) -> Cost:
    by_kind = {normalization.BatchNormInference: 4, normalization.BatchNormTraining: 7}
    return Cost(by_kind.get(type(op), 9) * m.size(op.operands[0]))


# Bodies on single elements.


@cost
def reduce(op: reduction.Reduce, m: Meter) -> Cost:
    return m.each(op.body, max(m.size(op.inputs[0]) - m.size(op.results[0]), 0))


@cost
def reduce_window(op: reduction.ReduceWindow, m: Meter) -> Cost:
    outputs, window = m.size(op.results[0]), prod(op.window_dimensions)
    return m.each(op.body, outputs * (window - 1))


@cost
def select_and_scatter(op: reduction.SelectAndScatter, m: Meter) -> Cost:
    windows = m.size(op.source)
    selecting = m.each(op.select, windows * (prod(op.window_dimensions) - 1))
    return Cost(selecting.flops + m.each(op.scatter, windows).flops)


@cost
def maps(op: reduction.Map, m: Meter) -> Cost:
    return m.each(op.body, m.size(op))


@cost
def all_reduce(op: collectives.AllReduce | collectives.ReduceScatter, m: Meter) -> Cost:
    return m.each(op.body, sum(map(m.size, op.results)))


@cost
def sort(op: reduction.Sort, m: Meter) -> Cost:
    size = m.size(op.inputs[0])
    return Cost(size * (size - 1).bit_length())


@cost
def top_k(op: scans.Selection, m: Meter) -> Cost:
    return Cost(m.size(op.operands[0]))


# Regions on tensors.


@cost
def loop(op: control_flow.While, m: Meter) -> Cost:
    rounds = m.rounds(op, op.cond.returned[0])
    return Cost(runs={op.cond: None if rounds is None else rounds + 1, op.body: rounds})


@cost
def scan(op: scans.Scanning, m: Meter) -> Cost:
    return Cost(runs={op.regions[0]: m.shape([*op.inputs, *op.results][0])[op.dimension]})


@cost
def once(op: sdy.Computation | mhlo_only.Fusion, m: Meter) -> Cost:
    return Cost(runs={op.regions[0]: 1}, fused=isinstance(op, mhlo_only.Fusion))
