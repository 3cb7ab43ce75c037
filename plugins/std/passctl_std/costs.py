"""What the ops cost. Elementwise arithmetic and branches need no rule."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from passctl import Cost, Meter, Op, Value, ceil_div, cost
from passctl_std.ops import arith, complex, math, scf, tensor
from passctl_std.ops.tensor.mixed import Mixed


@cost.on(
    math.Acos, math.Acosh, math.Asin, math.Asinh, math.Atan, math.Atan2, math.Atanh, math.Cbrt,
    math.Cos, math.Cosh, math.Erf, math.Erfc, math.Exp, math.Exp2, math.ExpM1, math.FPowI,
    math.IPowI, math.Log, math.Log10, math.Log1p, math.Log2, math.PowF, math.Rsqrt, math.Sin,
    math.SinCos, math.Sinh, math.Sqrt, math.Tan, math.Tanh, complex.Atan2, complex.Cos,
    complex.Exp, complex.ExpM1, complex.Log, complex.Log1p, complex.Pow, complex.PowI,
    complex.Rsqrt, complex.Sin, complex.Sqrt, complex.Tan, complex.Tanh,
)  # fmt: skip
def transcendental(op: Op, m: Meter) -> Cost:
    return Cost(transcendentals=m.size(op.results[0]))


@cost
def widens(op: arith.ExtF | arith.ExtSI | arith.ExtUI, m: Meter) -> Cost:
    """A lowered product widens both factors at each step, which the processor does as it loads."""
    return Cost()


@cost
def multiply_add(op: math.Fma, m: Meter) -> Cost:
    return Cost(2 * m.size(op))


@cost
def moves(op: tensor.Splat | tensor.FromElements | tensor.Concat | tensor.Pad, m: Meter) -> Cost:
    return Cost()


@cost
def allocates(op: tensor.Empty, m: Meter) -> Cost:
    return Cost(bytes=0)


@cost
def view(
    op: tensor.Cast | tensor.Reshape | tensor.CollapseShape | tensor.ExpandShape, m: Meter
) -> Cost:
    return Cost(bytes=0, shares=[op.source])


@cost
def picks(op: tensor.Extract | tensor.ExtractSlice | tensor.Gather, m: Meter) -> Cost:
    return Cost(bytes=2 * m.bytes(op))


@cost.on(tensor.Insert, tensor.InsertSlice, tensor.ParallelInsertSlice, tensor.Scatter)
def update(op: Op, m: Meter) -> Cost:
    return Cost(bytes=2 * m.bytes(op.operands[0]), shares=op.operands[1:2])


@cost
def generate(op: tensor.Generate, m: Meter) -> Cost:
    return m.each(op.body, m.size(op))


@cost
def counted_loop(op: scf.For, m: Meter) -> Cost:
    return Cost(runs={op.body: _rounds(m, [op.lower, op.upper, op.step])})


@cost
def parallel_loop(op: scf.Parallel | scf.Forall, m: Meter) -> Cost:
    rounds = [_rounds(m, bounds) for bounds in zip(*op.bounds, strict=True)]
    known = [each for each in rounds if each is not None]
    return Cost(runs={op.body: prod(known) if known == rounds else None})


def _rounds(m: Meter, bounds: Sequence[Mixed]) -> int | None:
    lower, upper, step = [m.number(x) if isinstance(x, Value) else x for x in bounds]
    if lower is None or upper is None or step is None or step <= 0:
        return None
    return max(0, ceil_div(upper - lower, step))


@cost
def while_loop(op: scf.While, m: Meter) -> Cost:
    rounds = m.rounds(op, op.before.returned[0])
    return Cost(runs={op.before: None if rounds is None else rounds + 1, op.after: rounds})


@cost
def once(op: scf.ExecuteRegion | scf.Reduce | scf.InParallel, m: Meter) -> Cost:
    return Cost(runs=dict.fromkeys(op.regions, 1))
