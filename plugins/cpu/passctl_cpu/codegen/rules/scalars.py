"""`arith` and `math`. No op traps or is undefined, as any may run on lanes that do not count."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf

from passctl import Op, Type, f32, index, is_tensor
from passctl_cpu.codegen import approximations
from passctl_cpu.codegen.emitter import Emitter, Scalar, native
from passctl_cpu.codegen.indices import Index, Position
from passctl_cpu.codegen.numbers import narrow, register_type, splat, widen
from passctl_cpu.codegen.stages import Unsupported
from passctl_cpu.llvm.registers import BITS, Reg
from passctl_std.ops import arith, math
from passctl_std.ops.common import Elementwise

Lowering = Callable[..., Reg | list[Reg]]
"""From the registers of an op's operands to those of its results."""

_MAX_WHOLE_EXPONENT = 64
"""Up to which a constant exponent becomes multiplications."""


def _instruction(opcode: str, a: Reg, b: Reg) -> Reg:
    return a.code.binary(opcode, a, b)


def _intrinsic(name: str, *operands: Reg) -> Reg:
    return operands[0].code.intrinsic(name, *operands)


def _total_intrinsic(name: str, x: Reg) -> Reg:
    """One whose second argument would make some input undefined."""
    return x.code.call(f"llvm.{name}.{x.mangled}", x.element, x.vector, x, x.code.constant(0, "i1"))


def library(name: str, *operands: Reg) -> Reg:
    """Calls the C library's function for doubles, lane by lane."""
    code, element = operands[0].code, operands[0].element
    wide = code.alike(*[x.cast("fpext", "double") for x in operands])
    return code.lanewise(name, *wide)[0].cast("fptrunc", element)


def _approximated(name: str, x: Reg) -> Reg:
    approximate: Callable[[Reg], Reg] = getattr(approximations, name)
    return approximate(x) if x.element == "float" else library(name, x)


def _divide(opcode: str, a: Reg, b: Reg) -> Reg:
    traps = b.equals(0)
    if opcode.startswith("s"):
        traps |= a.equals(1 << BITS[a.element] - 1) & b.equals(-1)
    return a.code.binary(opcode, a, traps.choose(1, b))


def _divide_rounding(direction: int, a: Reg, b: Reg) -> Reg:
    rest, quotient = _divide("srem", a, b), _divide("sdiv", a, b)
    is_negative = a.code.binary("xor", rest, b) < 0
    falls_short = ~rest.equals(0) & (is_negative if direction < 0 else ~is_negative)
    return falls_short.choose(quotient + direction, quotient)


def _shift(opcode: str, a: Reg, b: Reg) -> Reg:
    code, last = a.code, BITS[a.element] - 1
    shifted = code.binary(opcode, a, code.intrinsic("umin", b, last))
    return shifted if opcode == "ashr" else code.compare("ugt", b, last).choose(0, shifted)


def _multiply_extended(signed: bool, a: Reg, b: Reg) -> list[Reg]:
    bits = BITS[a.element]
    wide = [x.cast("sext" if signed else "zext", f"i{2 * bits}") for x in (a, b)]
    product = wide[0] * wide[1]
    return [part.cast("trunc", a.element) for part in (product, product >> bits)]


def _integer_power(base: Reg, exponent: Reg) -> Reg:
    result, square = base.code.constant(1, base.element), base
    for bit in range(BITS[base.element]):
        result = (exponent >> bit & 1).equals(1).choose(result * square, result)
        square = square * square
    vanishes = (exponent < 0) & ~(base.equals(1) | base.equals(-1))
    return vanishes.choose(0, result)


def _whole_power(base: Reg, exponent: Reg) -> Reg:
    """The sign is settled apart, since a float cannot tell whether a large exponent is odd."""
    size = library("pow", abs(base), exponent.cast("sitofp", "double"))
    return (exponent & 1).equals(0).choose(size, _intrinsic("copysign", size, base))


def _each(function: Callable[..., Reg], names: dict[type[Op], str]) -> dict[type[Op], Lowering]:
    return {cls: partial(function, name) for cls, name in names.items()}


# fmt: off
LOWERINGS: dict[type[Op], Lowering] = {
    **_each(_instruction, {
        arith.AddF: "fadd", arith.SubF: "fsub", arith.MulF: "fmul", arith.DivF: "fdiv",
        arith.AddI: "add", arith.SubI: "sub", arith.MulI: "mul",
        arith.AndI: "and", arith.OrI: "or", arith.XOrI: "xor",
    }),
    **_each(_divide, {
        arith.DivSI: "sdiv", arith.DivUI: "udiv", arith.RemSI: "srem", arith.RemUI: "urem",
    }),
    **_each(_shift, {arith.ShLI: "shl", arith.ShRUI: "lshr", arith.ShRSI: "ashr"}),
    **_each(_intrinsic, {
        arith.MaximumF: "maximum", arith.MinimumF: "minimum",
        arith.MaxNumF: "maxnum", arith.MinNumF: "minnum",
        arith.MaxSI: "smax", arith.MinSI: "smin", arith.MaxUI: "umax", arith.MinUI: "umin",
        math.AbsF: "fabs", math.CopySign: "copysign", math.Sqrt: "sqrt", math.Fma: "fma",
        math.Ceil: "ceil", math.Floor: "floor", math.Trunc: "trunc",
        math.Round: "round", math.RoundEven: "roundeven", math.CtPop: "ctpop",
    }),
    **_each(_total_intrinsic, {math.AbsI: "abs", math.CtLz: "ctlz", math.CtTz: "cttz"}),
    **_each(_approximated, {
        math.Exp: "exp", math.Log: "log", math.Tanh: "tanh", math.Erf: "erf", math.Erfc: "erfc",
        math.ExpM1: "expm1", math.Log1p: "log1p", math.Exp2: "exp2", math.Log2: "log2",
        math.Sin: "sin", math.Cos: "cos", math.Tan: "tan",
    }),
    **_each(library, {
        math.Sinh: "sinh", math.Cosh: "cosh",
        math.Asin: "asin", math.Acos: "acos", math.Atan: "atan", math.Atan2: "atan2",
        math.Asinh: "asinh", math.Acosh: "acosh", math.Atanh: "atanh",
        math.Cbrt: "cbrt",
        math.Log10: "log10", arith.RemF: "fmod",
    }),
    arith.NegF: lambda x: -x,
    arith.CeilDivSI: partial(_divide_rounding, 1),
    arith.FloorDivSI: partial(_divide_rounding, -1),
    arith.CeilDivUI: lambda a, b: a.equals(0).choose(0, _divide("udiv", a - 1, b) + 1),
    arith.AddUIExtended: lambda a, b: [a + b, a.code.compare("ult", a + b, a)],
    arith.SubUIExtended: lambda a, b: [a - b, a.code.compare("ult", a, b)],
    arith.MulSIExtended: partial(_multiply_extended, True),
    arith.MulUIExtended: partial(_multiply_extended, False),
    math.Rsqrt: lambda x: 1 / _intrinsic("sqrt", x),
    math.SinCos: lambda x: [_approximated("sin", x), _approximated("cos", x)],
    math.FPowI: _whole_power,
    math.IPowI: _integer_power,
    math.IsNaN: lambda x: ~x.equals(x),
    math.IsInf: lambda x: abs(x).equals(inf),
    math.IsFinite: lambda x: abs(x) < inf,
    math.ClampF: lambda x, low, high: _intrinsic("maximum", _intrinsic("minimum", x, high), low),
}
# fmt: on
_KEEP_PAYLOADS = (arith.AddF, arith.SubF, arith.MulF, arith.DivF, arith.NegF)
"""A NaN that these give is the processor's own, or has the bits of an operand."""


def _operands(op: Op, e: Emitter, position: Position) -> list[Reg]:
    return [e.element(x, position if is_tensor(x.type) else ()) for x in op.operands]


def _numbers(op: Op, e: Emitter, position: Position) -> list[Reg]:
    if isinstance(op, Elementwise) and op.is_directed:
        raise Unsupported("a rounding mode other than to the nearest even")
    return list(map(widen, _operands(op, e, position), op.operand_types))


@native.on(*LOWERINGS, benefit=-1)
def by_table(op: Op, e: Emitter, position: Position) -> list[Reg]:
    found = LOWERINGS[type(op)](*_numbers(op, e, position))
    if isinstance(found, list):
        return list(map(narrow, found, op.types))
    return [narrow(found, op.type, has_short_nan=isinstance(op, _KEEP_PAYLOADS))]


@native
def linear(op: arith.AddI | arith.SubI | arith.MulI, e: Emitter, position: Position) -> object:
    """Indices stay formulas while they can."""
    if op.type is index:
        a, b = e.index(op.lhs), e.index(op.rhs)
        if not isinstance(op, arith.MulI):
            return a + b if isinstance(op, arith.AddI) else a - b
        if not (a.terms and b.terms):
            return a * b.constant if a.terms else b * a.constant
    return by_table(op, e, position)


@native
def extreme(op: arith.MaxSI | arith.MinSI, e: Emitter, position: Position) -> object:
    """A clamped index has a range, which spares the bounds checks of what it finds."""
    if op.type is not index:
        return by_table(op, e, position)
    (a, b), pick = map(e.index, op.operands), max if isinstance(op, arith.MaxSI) else min
    picked = e.code.intrinsic(f"s{pick.__name__}", e.element(op.lhs), e.element(op.rhs))
    return e.symbol(picked, pick(a.low, b.low), pick(a.high, b.high))


@native
def constant(op: arith.Constant, e: Emitter, position: Position) -> Scalar:
    if op.type is index:
        return Index(op.value.splat)
    if op.value.splat is not None:
        reg = splat(e.code, op.value)
        e.constants[reg, op.type.element] = op.value.splat
        return reg
    return e.load(e.schedule.store(op), op.type, position)


@native
def power(op: math.PowF, e: Emitter, position: Position) -> Reg:
    x, y = _numbers(op, e, position)
    if x.element == "double":
        return library("pow", x, y)
    known = e.constants.get((e.element(op.rhs, position), op.type.element))
    if known is not None and abs(known) <= _MAX_WHOLE_EXPONENT and known == int(known):
        return narrow(approximations.whole_power(x, int(known)), op.type)
    return narrow(approximations.power(x, y), op.type)


@native
def compare(op: arith.CmpI | arith.CmpF, e: Emitter, position: Position) -> Reg:
    return e.code.compare(op.predicate, *_numbers(op, e, position))


@native
def select(op: arith.Select, e: Emitter, position: Position) -> Reg:
    condition, yes, no = _operands(op, e, position)
    return condition.choose(yes, no)


@native
def resize(
    op: arith.ExtSI | arith.ExtUI | arith.TruncI | arith.IndexConversion,
    e: Emitter,
    position: Position,
) -> Reg:
    target = register_type(op.type.element)
    if (formula := e.formula(op.x)) is not None and target == "i32":
        return formula.emit(e.code, target)
    signed = not isinstance(op, arith.ExtUI | arith.IndexCastUI)
    return e.element(op.x, position).resized(target, signed)


def _computed_type(type: Type) -> str:
    register_type(type.element)
    return "double" if type.width == 64 else "float"


@native
def float_to_float(op: arith.ExtF | arith.TruncF, e: Emitter, position: Position) -> Reg:
    (x,), target = _numbers(op, e, position), _computed_type(op.type)
    if op.type.width < f32.width:
        return narrow(x, op.type)
    return x.cast("fpext" if target == "double" else "fptrunc", target)


@native
def integer_to_float(op: arith.SIToFP | arith.UIToFP, e: Emitter, position: Position) -> Reg:
    rounds_twice = op.type.width < f32.width <= op.x.type.width
    target = "double" if rounds_twice else _computed_type(op.type)
    opcode = "sitofp" if isinstance(op, arith.SIToFP) else "uitofp"
    x = e.element(op.x, position)
    if rounds_twice and x.element == "i64":
        x = _fitted_to_double(x, is_signed=isinstance(op, arith.SIToFP))
    is_exact = op.x.type.width <= 8
    return narrow(x.cast(opcode, target), op.type, is_exact=is_exact, has_short_nan=True)


def _fitted_to_double(x: Reg, *, is_signed: bool) -> Reg:
    """Rounds to odd what has more than 53 bits, so that only the rounding after that counts."""
    fits = x.code.compare("ult", x + (is_signed << 52), 1 << 53)
    return fits.choose(x, (x | (x & 0x7FF) + 0x7FF) & ~0x7FF)


@native
def float_to_integer(op: arith.FPToSI | arith.FPToUI, e: Emitter, position: Position) -> Reg:
    """Saturates, and takes NaN to 0. LLVM's intrinsic for that goes lane by lane."""
    (x,), target = _numbers(op, e, position), register_type(op.type.element)
    is_signed = isinstance(op, arith.FPToSI)
    end = 1 << op.type.width - is_signed
    least = -end * is_signed
    whole = x.cast("fptosi" if is_signed else "fptoui", "i32" if end <= 1 << 31 else target)
    inside = (x < end).choose((x > least).choose(whole.resized(target), least), end - 1)
    return x.equals(x).choose(inside, 0)


@native
def bitcast(op: arith.Bitcast, e: Emitter, position: Position) -> Reg:
    return e.element(op.x, position).cast("bitcast", register_type(op.type.element))
