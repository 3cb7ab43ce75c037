"""What the dialects of this plugin share: type constraints, op families, constants and casts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from passctl import (
    ELEMENTWISE,
    PURE,
    Constraint,
    Dense,
    DenseResource,
    Dialect,
    Draft,
    IntType,
    Op,
    Parser,
    Printer,
    Shaped,
    Shapes,
    TensorType,
    Type,
    Value,
    attribute,
    compatible,
    compatible_shapes,
    dense_from_bytes,
    index,
    is_memref,
    is_tensor,
    operand,
    types_text,
)
from passctl_std.ops.codecs import FASTMATH, NO_FLAGS


def is_signless(type: Type) -> bool:
    """Whether the elements are integers without a sign, `i1` included and `index` not."""
    return isinstance(type.element, IntType) and type.element.prefix == "i"


@lru_cache(maxsize=4096)
def signless(type: Type) -> Type:
    """`type` with `i32` for `ui32` or `si32`, and so on."""
    element = type.element
    if isinstance(element, IntType) and element.prefix != "i":
        return type.with_element(IntType(element.width))
    return type


def _numbers(description: str, test: Callable[[Type], bool]) -> Constraint:
    description += ", or a tensor or vector of such"
    return Constraint(description, lambda type: test(type) and not is_memref(type))


FIXED_INTEGERS = _numbers("a signless integer", is_signless)
INTEGERS = _numbers(
    "a signless integer or index", lambda type: is_signless(type) or type.element is index
)
FLOATS = _numbers("a float", lambda type: type.is_float)
BOOLEANS = _numbers("i1", lambda type: type.is_bool)
SCALAR_INTEGER = Constraint(
    "a signless integer or index", lambda type: type.element is type and INTEGERS.accepts(type)
)

FASTMATH_SYNTAX = "(`fastmath` `` $fastmath^)?"
ROUNDING_SYNTAX = f"($rounding^)? {FASTMATH_SYNTAX}"


def new_dialect(name: str) -> Dialect:
    return with_constants_and_casts(Dialect(name))


def with_constants_and_casts(dialect: Dialect) -> Dialect:
    """Makes a dialect's ops fold to `arith` constants, and keep their types by `tensor.cast`."""
    dialect.constants(make_constant)
    dialect.casts(make_cast)
    return dialect


def retyped(value: Dense, type: Type) -> Dense:
    """The same bytes as a constant of another type. A resource stays one."""
    if type is value.type:
        return value
    if isinstance(value, DenseResource):
        return DenseResource(type, *value.parameters[1:])
    return dense_from_bytes(value.data, type)


# These two import late: the dialects that they name build on this module, and may not be needed.


def make_constant(value: Dense, type: Type) -> Op | None:
    """An `arith.constant`, or a `complex.constant` for one complex number."""
    from passctl_std.ops import arith

    if value.type is not type or signless(type) is not type:  # Newer MLIR refuses a sign.
        return None
    if type.is_complex and type.element is type:
        from passctl_std.ops import complex

        return complex.Constant(value)
    return arith.Constant(value) if arith.CONSTANT_TYPE.accepts(type) else None


def make_cast(value: Value, type: Type) -> Op | None:
    from passctl_std.ops import tensor

    castable = is_tensor(type) and compatible(value.type, type)
    return tensor.Cast(value, type=type) if castable else None


def exact(s: Shapes, type: Type, position: int = 0) -> Type:
    """Requires this very result type. The core alone would allow one with other dynamic axes."""
    if not s.inferring and s.declared(position) is not type:
        s.require(False, f"the result type is {s.declared(position)}, but should be {type}")
    return type


def same_shape(a: Type, b: Type) -> bool:
    """Whether two types can differ in their elements alone."""
    if is_tensor(a) and is_tensor(b):
        return compatible_shapes(a, b)
    return a.with_element(b.element) is b


def common_shape(s: Shapes, values: Sequence[Value], type: Type) -> Shaped | Type:
    """The shape of an elementwise result of `type`, by its operands'."""
    if type.static or not isinstance(type, TensorType) or (s.inferring and type.encoding):
        return type
    dims = s.of(values[0]).dims
    for other in values[1:]:
        dims = s.same_dims(dims, s.of(other).dims, "the operands' shapes")
    return Shaped(dims, type.element)


def require_types(s: Shapes, found: Sequence[Type], wanted: Sequence[Type], what: str) -> None:
    """`what` finishes "... (f32), but should be (i1)"."""
    if tuple(found) != tuple(wanted):
        s.require(False, f"{what} ({types_text(found)}), but should be ({types_text(wanted)})")


class Elementwise(Op, traits=[PURE, ELEMENTWISE]):
    """An op on scalars, or on each element of tensors or vectors. Its operands have one type."""

    @property
    def is_directed(self) -> bool:
        """Whether it has a rounding mode other than the usual one, to the nearest even."""
        return getattr(self, "rounding", None) not in (None, "to_nearest_even")

    def result_element(self) -> Type:
        return self.operands[0].type.element

    def shape(self, s: Shapes) -> Shaped | Type | list[Shaped | Type]:
        return common_shape(s, self.operands, exact(s, self.result_like(s, self.result_element())))

    def result_like(self, s: Shapes, element: Type) -> Type:
        s.require(len(set(self.operand_types)) == 1, "the operands must have one type")
        return self.operands[0].type.with_element(element)

    @classmethod
    def parse_type(cls, p: Parser, draft: Draft) -> None:
        type = p.type()
        for name in draft.operands:
            name.type = type

    def print_type(self, out: Printer) -> str:
        return self.operands[0].type.text


class FloatUnary(Elementwise):
    x: Value = operand(FLOATS)
    fastmath: frozenset[str] = attribute(FASTMATH, default=NO_FLAGS)
    syntax = f"$x {FASTMATH_SYNTAX} attr-dict `:` custom<type>"


class FloatBinary(Elementwise):
    lhs: Value = operand(FLOATS)
    rhs: Value = operand(FLOATS)
    fastmath: frozenset[str] = attribute(FASTMATH, default=NO_FLAGS)
    syntax = f"$lhs `,` $rhs {FASTMATH_SYNTAX} attr-dict `:` custom<type>"


class IntegerBinary(Elementwise):
    lhs: Value = operand(INTEGERS)
    rhs: Value = operand(INTEGERS)
    syntax = "$lhs `,` $rhs attr-dict `:` custom<type>"
