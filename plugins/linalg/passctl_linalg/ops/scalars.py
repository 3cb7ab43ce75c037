"""The scalar functions that the bodies of named ops are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from passctl import (
    Block,
    Builder,
    ComplexType,
    Error,
    FloatType,
    IndexType,
    IntType,
    Op,
    Region,
    Type,
    Value,
    dense,
    index,
)
from passctl_linalg.ops.structured import Yield
from passctl_std.ops import arith, math
from passctl_std.ops import complex as complexes

MakeOp = Callable[..., Op]


class _Binary(NamedTuple):
    """The op for each kind of number."""

    float: MakeOp | None
    integer: MakeOp | None
    boolean: MakeOp | None
    complex: MakeOp | None = None


UNARY: dict[str, MakeOp] = {
    "exp": math.Exp, "log": math.Log, "abs": math.AbsF, "ceil": math.Ceil, "floor": math.Floor,
    "negf": arith.NegF, "round": math.Round, "sqrt": math.Sqrt, "rsqrt": math.Rsqrt,
    "tanh": math.Tanh, "erf": math.Erf,
    "reciprocal": lambda x: arith.DivF(arith.Constant(dense(1.0, x.type)), x),
    "square": lambda x: arith.MulF(x, x),
}  # fmt: skip
NEWER_UNARY: dict[str, MakeOp] = {
    "sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "acos": math.Acos, "acosh": math.Acosh,
    "asin": math.Asin, "asinh": math.Asinh, "atan": math.Atan, "atanh": math.Atanh,
    "log10": math.Log10, "log1p": math.Log1p, "log2": math.Log2,
}  # fmt: skip
"""Those that MLIR 22 lacks."""
BINARY = {
    "add": _Binary(arith.AddF, arith.AddI, arith.OrI, complexes.Add),
    "sub": _Binary(arith.SubF, arith.SubI, None, complexes.Sub),
    "mul": _Binary(arith.MulF, arith.MulI, arith.AndI, complexes.Mul),
    "div": _Binary(arith.DivF, arith.DivSI, None, complexes.Div),
    "div_unsigned": _Binary(None, arith.DivUI, None),
    "max_signed": _Binary(arith.MaximumF, arith.MaxSI, arith.MaxSI),
    "min_signed": _Binary(arith.MinimumF, arith.MinSI, arith.MinSI),
    "max_unsigned": _Binary(None, arith.MaxUI, None),
    "min_unsigned": _Binary(None, arith.MinUI, None),
    "powf": _Binary(math.PowF, None, None),
}
ARITY = dict.fromkeys(UNARY | NEWER_UNARY, 1) | dict.fromkeys(BINARY, 2) | {"select": 3}


def apply(function: str, *arguments: Value) -> Value:
    """One of the functions in `ARITY`."""
    if function == "select":
        return arith.Select(*arguments)
    type = arguments[0].type
    if function in BINARY:
        kinds = (type.is_float, type.is_integer, type.is_bool, type.is_complex)
        make = next((op for op, fits in zip(BINARY[function], kinds, strict=True) if fits), None)
    else:
        make = (UNARY.get(function) or NEWER_UNARY[function]) if type.is_float else None
    if make is None or type is index:
        raise Error(f"there is no '{function}' for elements of type {type}")
    return make(*arguments)


def cast(x: Value, type: Type, *, unsigned: bool = False) -> Value:
    """`x` as a number of another type."""
    make: MakeOp
    match x.type, type:
        case old, new if old is new:
            return x
        case ComplexType(), ComplexType(part):
            real, imag = complexes.Re(x), complexes.Im(x)
            return complexes.Create(cast(real, part), cast(imag, part))
        case _, ComplexType(part):
            zero = arith.Constant(dense(0, part))
            return complexes.Create(cast(x, part, unsigned=unsigned), zero)
        case IndexType(), IntType():
            make = arith.IndexCast
        case IntType(), FloatType():
            make = arith.UIToFP if unsigned else arith.SIToFP
        case FloatType(), IntType():
            make = arith.FPToUI if unsigned else arith.FPToSI
        case IntType() as old, IntType() if old.width != type.width:
            extend = arith.ExtUI if unsigned else arith.ExtSI
            make = extend if type.width > old.width else arith.TruncI
        case FloatType() as old, FloatType() if old.width != type.width:
            make = arith.ExtF if type.width > old.width else arith.TruncF
        case old, _:
            raise Error(f"cannot convert elements from {old} to {type}")
    return make(x, type=type)


def body_of(elements: Iterable[Type], compute: Callable[..., Value]) -> Region:
    """A body that yields `compute(*its arguments)`."""
    block = Block(elements)
    Builder(block).emit(Yield([compute(*block.arguments)]))
    return Region(block)


def outline(body: Region) -> object:
    """Equal for bodies that compute the same in the same way, whatever flags are spelt `none`."""
    block = body.view.block
    values: list[Value] = [*block.arguments, *block]
    return [
        (
            type(op),
            op.types,
            [values.index(x) if x in values else x for x in op.operands],
            [getattr(op, field.name) for field in type(op).attribute_fields],
            op.attributes.keys() - type(op).keys,
        )
        for op in block
    ]
