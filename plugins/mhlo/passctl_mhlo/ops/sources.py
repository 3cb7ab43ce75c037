"""Ops that make a tensor from nothing, and the constants and casts of the dialect."""

from __future__ import annotations

from passctl import (
    CONSTANT,
    DENSE,
    I64,
    PURE,
    Dense,
    Op,
    Shaped,
    Shapes,
    Type,
    Value,
    attribute,
    compatible,
    operand,
)
from passctl_mhlo.ops.common import ANY, INTEGERS, NUMBERS, check_axes, hlo
from passctl_mhlo.ops.elementwise import Convert


class Constant(Op, dialect=hlo, name="constant", traits=[PURE, CONSTANT], returns=ANY):
    """A tensor that is known at compile time."""

    value: Dense = attribute(DENSE)
    syntax = "attr-dict $value"

    def shape(self, s: Shapes) -> Type:
        return self.value.type

    def has_custom_form(self) -> bool:
        return self.type is self.value.type


class Iota(Op, dialect=hlo, name="iota", traits=[PURE], returns=NUMBERS):
    """Each element's index along `dimension`."""

    dimension: int = attribute(I64, key="iota_dimension")
    syntax = {"stablehlo": "`dim` `=` $dimension attr-dict `:` type(results)"}

    def shape(self, s: Shapes) -> Shaped:
        s.require(s.declared().static, "the result must have a static shape")
        check_axes(s, [self.dimension], s.declared().rank, "dim")
        return s.result()


class DynamicIota(Op, dialect=hlo, name="dynamic_iota", traits=[PURE], returns=ANY):
    """An `iota` whose shape is an operand."""

    output_shape: Value = operand(INTEGERS)
    dimension: int = attribute(I64, key="iota_dimension")
    syntax = {
        "stablehlo": "$output_shape `,` `dim` `=` $dimension attr-dict"
        " `:` functional-type(operands, results)"
    }

    def shape(self, s: Shapes) -> Shaped:
        dims = s.values(self.output_shape)
        check_axes(s, [self.dimension], len(dims), "dim")
        return Shaped(dims, s.declared().element)


@hlo.constants
def _constant(value: Dense, type: Type) -> Op | None:
    return Constant(value) if value.type is type and ANY.accepts(type) else None


@hlo.casts
def _cast(value: Value, type: Type) -> Op | None:
    return Convert(value, type=type) if ANY.accepts(type) and compatible(value.type, type) else None
