"""The dialect: three ops, a type and an attribute."""

from passctl import (
    FLOAT,
    I64,
    PURE,
    Attribute,
    Constraint,
    Dialect,
    Op,
    Plain,
    Shaped,
    Shapes,
    Type,
    Value,
    attribute,
    operand,
    tensor_of,
)

dialect = Dialect("fused")


class Affine(Type, dialect=dialect, name="affine"):
    """`!fused.affine<768, f32>`: a scale and a bias for each feature, in a kernel's own layout."""

    features: int
    number: Type


class Norm(Attribute, dialect=dialect, name="norm"):
    """`#fused.norm<2, 1.0e-05>`: the axis to normalize, and what is added to the variance."""

    axis: int
    epsilon: float


AFFINE = Constraint("a !fused.affine", lambda type: isinstance(type, Affine))


class Softmax(Op, dialect=dialect, name="softmax", traits=[PURE]):
    """`exp(x)`, scaled so that it sums to 1 along `axis`."""

    x: Value = operand(tensor_of(FLOAT))
    axis: int = attribute(I64)
    syntax = "$x `along` $axis attr-dict `:` type($x)"

    def shape(self, s: Shapes) -> Shaped:
        s.require(0 <= self.axis < self.x.type.rank, f"there is no axis {self.axis}")
        return s.of(self.x)


class Pack(Op, dialect=dialect, name="pack", traits=[PURE]):
    """Puts a scale and a bias together."""

    scale: Value = operand(tensor_of(FLOAT, rank=1))
    bias: Value = operand(tensor_of(FLOAT, rank=1))
    syntax = "$scale `,` $bias attr-dict `:` type(results)"

    def shape(self, s: Shapes) -> Type:
        type = self.scale.type
        s.require(type.static and type is self.bias.type, "needs operands of one static type")
        return Affine(type.size, type.element)


class LayerNorm(Op, dialect=dialect, name="layer_norm", traits=[PURE]):
    """Gives `x` mean 0 and variance 1 along an axis, then applies a scale and a bias."""

    x: Value = operand(tensor_of(FLOAT))
    affine: Value = operand(AFFINE)
    norm: Norm = attribute(Plain(Norm, "a #fused.norm"))
    syntax = "$x `,` $affine `,` $norm attr-dict `:` type($x)"

    def shape(self, s: Shapes) -> Shaped:
        type, axis = self.x.type, self.norm.axis
        s.require(0 <= axis < type.rank, f"there is no axis {axis}")
        wanted = Affine(type.shape[axis], type.element)
        s.require(self.affine.type is wanted, f"needs a {wanted}, not a {self.affine.type}")
        return s.of(self.x)
