"""Turns transposed convolutions and complex dots into dense real products."""

from __future__ import annotations

import itertools
import math

from passctl import Builder, Op, Value, ceil_div, i1
from passctl_flow import prepare
from passctl_mhlo.decompose.shapes import TargetShape, constant, summed
from passctl_mhlo.ops.contraction import DotGeneral
from passctl_mhlo.ops.convolution import Convolution
from passctl_mhlo.ops.elementwise import (
    Add,
    Complex,
    Convert,
    Imag,
    Multiply,
    Real,
    Select,
    Subtract,
)
from passctl_mhlo.ops.movement import Concatenate, Slice

_MOST_PHASES = 64
_FEW_TERMS = 16

Phase = tuple[int, ...]
"""The remainder of an output position by the input's dilation, along each spatial axis."""


@prepare
def split_into_phases(op: Convolution) -> bool:
    """Spares it the zeros that spread its input. A weight that is not finite still gives NaN."""
    if is_transposed := _is_transposed(op):
        op.replace_with(_Phases(op).interleaved())
    return is_transposed


@prepare
def split_into_parts(op: DotGeneral) -> bool:
    """A complex product is four real ones."""
    if is_complex := _is_complex(op):
        op.replace_with(_by_parts(op))
    return is_complex


def _is_static(op: Op) -> bool:
    return all([type.static and type.size for type in (*op.operand_types, *op.types)])


def _is_complex(op: DotGeneral) -> bool:
    is_plain = (
        len(op.operands) == 2 and op.lhs.type.element is op.rhs.type.element is op.type.element
    )
    if not (op.type.is_complex and is_plain and _is_static(op)):
        return False
    return math.prod([op.lhs.type.shape[axis] for axis in op.dimension_numbers[2]]) > _FEW_TERMS


def _by_parts(op: DotGeneral) -> Value:
    b = Builder.before(op)
    (p, q), (r, s) = [(b.emit(Real(x)), b.emit(Imag(x))) for x in op.operands]

    def dot(x: Value, y: Value) -> Value:
        return b.emit(DotGeneral(x, y, op.dimension_numbers))

    return b.emit(Complex(Subtract(dot(p, r), dot(q, s)), Add(dot(p, s), dot(q, r))))


def _is_transposed(op: Convolution) -> bool:
    if not (1 < math.prod(op.lhs_dilation) <= _MOST_PHASES and _is_static(op)):
        return False
    axes = [axis for axis in op.window(op.rhs.type.shape) if axis.base_dilation > 1]
    is_dense = all([axis.stride == axis.window_dilation == 1 for axis in axes])
    is_real = all([type.is_float or type.is_integer for type in (*op.operand_types, op.type)])
    is_named = op.type.rank == len(op.lhs_dilation) + 2
    return is_dense and is_real and is_named and not any(op.window_reversal)


class _Phases:
    """The outputs of one phase meet the input under the same few taps of the kernel."""

    def __init__(self, op: Convolution) -> None:
        self._op, self._b, self._numbers = op, Builder.before(op), op.dimension_numbers
        self._sizes = [op.rhs.type.shape[axis] for axis in self._numbers.kernel_spatial]
        self._padding = op.padding or [(0, 0)] * len(self._sizes)
        self._phases = list(itertools.product(*map(range, op.lhs_dilation)))
        self._shape = list(op.type.shape)
        """That of one phase."""
        for axis, dilation in zip(self._numbers.output_spatial, op.lhs_dilation, strict=True):
            self._shape[axis] = ceil_div(self._shape[axis], dilation)

    def interleaved(self) -> Value:
        """Each spatial axis gets the axis of its phases after it, and the two become one."""
        op, b, spatial = self._op, self._b, self._numbers.output_spatial
        place = [axis + sum([a < axis for a in spatial]) for axis in range(op.type.rank)]
        shape = [n for a, size in enumerate(self._shape) for n in [size, 1][: 1 + (a in spatial)]]
        parts = [TargetShape(b, shape).reshape(self._convolved(phase)) for phase in self._phases]
        for axis, count in reversed(list(zip(spatial, op.lhs_dilation, strict=True))):
            groups = [parts[start : start + count] for start in range(0, len(parts), count)]
            parts = [b.emit(Concatenate(group, place[axis] + 1)) for group in groups]
        (whole,) = parts
        if op.rhs.type.is_float and op.type.is_float:
            axes = [*[place[axis] + 1 for axis in spatial], place[self._numbers.output_feature]]
            whole = b.emit(Add(whole, TargetShape.of(b, whole).broadcast(self._skipped(), axes)))
        dilations = dict(zip(spatial, op.lhs_dilation, strict=True))
        joined = TargetShape(b, [n * dilations.get(axis, 1) for axis, n in enumerate(self._shape)])
        return TargetShape.of(b, op).corner(joined.reshape(whole))

    def _taps(self, phase: Phase) -> list[range]:
        axes = zip(phase, self._padding, self._sizes, self._op.lhs_dilation, strict=True)
        return [range((low - p) % step, size, step) for p, (low, _), size, step in axes]

    def _convolved(self, phase: Phase) -> Value:
        op, b, n, taps = self._op, self._b, self._numbers, self._taps(phase)
        if not all(taps):
            return TargetShape(b, self._shape).filled(0, op.type.element)
        along = dict(zip(n.kernel_spatial, taps, strict=True))
        ranges = [along.get(axis, range(size)) for axis, size in enumerate(op.rhs.type.shape)]
        starts, limits, strides = zip(*[(r.start, r.stop, r.step) for r in ranges], strict=True)
        padding = []
        for i, ((low, high), used) in enumerate(zip(self._padding, taps, strict=True)):
            if used.step > 1:
                low = (low - phase[i] - used.start) // used.step
                needed = self._shape[n.output_spatial[i]] + len(used) - 1
                high = needed - low - op.lhs.type.shape[n.input_spatial[i]]
            padding.append((low, high))
        convolution = Convolution(
            op.lhs, Slice(op.rhs, starts, limits, strides), n, op.feature_group_count,
            op.batch_group_count, op.window_strides, tuple(padding), rhs_dilation=op.rhs_dilation,
            type=op.type.with_shape(self._shape),
        )  # fmt: skip
        return b.emit(convolution)

    def _skipped(self) -> Value:
        """For each phase and output feature, the sum of zero times each weight that is left out."""
        op, b, n, count = self._op, self._b, self._numbers, len(self._sizes)
        element, features = op.rhs.type.element, op.rhs.type.shape[n.kernel_output_feature]
        zeros = b.emit(Multiply(op.rhs, TargetShape.of(b, op.rhs).filled(0, element)))
        sizes = [*op.lhs_dilation, *self._sizes]
        every = TargetShape(b, [*sizes, features])
        kept = (*n.kernel_spatial, n.kernel_output_feature)
        by_tap = summed(b, zeros, [n.kernel_input_feature])
        by_tap = every.broadcast(by_tap, [count + kept.index(axis) for axis in sorted(kept)])
        used = [
            all(map(range.__contains__, taps, tap))
            for taps in map(self._taps, self._phases)
            for tap in itertools.product(*map(range, sizes[count:]))
        ]
        is_used = every.broadcast(constant(b, used, i1.with_shape(sizes)), range(2 * count))
        left_out = b.emit(Select(is_used, every.filled(0, element), by_tap))
        total = summed(b, left_out, range(count, 2 * count))
        return b.emit(Convert(total, type=total.type.with_element(op.type.element)))
