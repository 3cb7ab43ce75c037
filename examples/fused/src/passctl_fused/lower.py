"""Lowers the dialect back to StableHLO, for static and dynamic shapes."""

import math

from passctl import Conversion, Converter, Module, Op, Pass, RuleTable, Type, Value, f32, tensor
from passctl_fused.ops import Affine, LayerNorm, Pack, Softmax
from passctl_mhlo.decompose.shapes import constant, scalar_body
from passctl_mhlo.decompose.terms import Term, apply, exp, terms
from passctl_mhlo.ops.elementwise import Add, Maximum, Rsqrt
from passctl_mhlo.ops.movement import Concatenate, Slice
from passctl_mhlo.ops.reduction import Reduce

lowerings = RuleTable("fused-lower")


def _widened(b: Converter, value: Value) -> Term:
    """Sums of 16-bit floats lose too much, so those are computed in f32."""
    (x,) = terms(b, value)
    return x.to(f32) if x.element.width < 32 else x


def _reduced(x: Term, kind: type[Op], start: float, axis: int) -> Term:
    """`x` reduced along an axis, and broadcast back to its shape."""
    b = x.extents.b
    init, body = constant(b, start, tensor((), x.element)), scalar_body(b, [x.element] * 2, kind)
    (result,) = b.emit(Reduce([x.value], [init], body, (axis,))).results
    others = [other for other in range(x.value.type.rank) if other != axis]
    return Term(x.extents.broadcast(result, others), x.extents)


@lowerings
def lower_softmax(op: Softmax, b: Converter) -> Value:
    x = _widened(b, op.x)
    powers = exp(x - _reduced(x, Maximum, -math.inf, op.axis))
    return (powers / _reduced(powers, Add, 0, op.axis)).to(op.type.element).value


@lowerings
def lower_pack(op: Pack, b: Converter) -> Value:
    return Concatenate([op.scale, op.bias], 0)


@lowerings
def lower_layer_norm(op: LayerNorm, b: Converter) -> Value:
    x, axis, packed = _widened(b, op.x), op.norm.axis, b.converted(op.affine)
    n = op.type.shape[axis]
    halves = [Slice(packed, (start,), (start + n,), (1,)) for start in (0, n)]
    scale, bias = [Term(x.extents.broadcast(v, [axis]), x.extents).to(x.element) for v in halves]
    centred = x - _reduced(x, Add, 0, axis) / n
    variance = _reduced(centred * centred, Add, 0, axis) / n
    normal = centred * apply(Rsqrt, variance + op.norm.epsilon)
    return (normal * scale + bias).to(op.type.element).value


def _convert_type(type: Type) -> Type:
    return tensor([2 * type.features], type.number) if isinstance(type, Affine) else type


class Lower(Pass, name="fused-lower"):
    """Replaces every `fused` op by StableHLO. A `!fused.affine` becomes a scale, then a bias."""

    def run(self, module: Module) -> None:
        Conversion(lowerings, lambda op: op.spelling == "fused", _convert_type).run(module)
