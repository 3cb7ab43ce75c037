"""Finds softmax and layer norm in the basic ops that frameworks export them as."""

from passctl import Builder, Module, Pass, RuleTable, Value, apply_rules
from passctl_fused.ops import LayerNorm, Norm, Pack, Softmax
from passctl_mhlo.matching import Hlo
from passctl_mhlo.ops.elementwise import (
    Add,
    Divide,
    Exponential,
    Maximum,
    Multiply,
    Rsqrt,
    Subtract,
)

patterns = RuleTable("fused-recognize")


@patterns
def softmax(op: Divide, b: Builder) -> Value | None:
    """`exp(x - max(x)) / sum(exp(x - max(x)))`"""
    match Hlo.of(op).operands:
        case [Hlo(Exponential(), [Hlo(Subtract(), [x, peak])]) as powers, total]:
            summed = total.reduction(Add)
            if summed and summed.x == powers and peak.reduction(Maximum) == (x, summed.axis):
                return Softmax(x.whole, summed.axis) if x.whole and op.type.is_float else None
    return None


@patterns
def layer_norm(op: Add, b: Builder) -> Value | None:
    """`(x - mean(x)) * rsqrt(variance(x) + epsilon) * scale + bias`"""
    for product, bias in Hlo.of(op).pairs(Add):
        # `optimize` drops a scale that is all ones.
        for centred, factor, *scale in product.terms(Multiply, 3) + product.terms(Multiply, 2):
            if not (isinstance(factor.op, Rsqrt) and (found := centred.centred())):
                continue
            x, shift = found.x.whole, bias.vector(found.axis)
            for variance, epsilon in factor.operands[0].pairs(Add):
                is_norm = variance.variance() == found and isinstance(epsilon.number, float)
                if is_norm and x and shift:
                    gain = scale[0].vector(found.axis) if scale else b.constant(1, shift.type)
                    norm = Norm(found.axis, epsilon.number)
                    return LayerNorm(x, Pack(gain, shift), norm) if gain else None
    return None


class Recognize(Pass, name="fused-recognize"):
    """Replaces each softmax and layer norm by one op. Results may differ by rounding.

    Run it after `optimize`, as the pipeline `to-fused` does.
    """

    def run(self, module: Module) -> None:
        self.note_changes(apply_rules(module, patterns))
