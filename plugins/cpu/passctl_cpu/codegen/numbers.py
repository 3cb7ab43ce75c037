"""How elements of each type lie in registers.

Floats of fewer than 32 bits are their bits: each op widens them to `f32`, and rounds its result.
A complex number is the bits of both its parts. Between two ops, neither is really packed.
"""

from __future__ import annotations

import math
from functools import cache

from passctl import ComplexType, Dense, FloatType, Type, bf16, f16, f32, f64
from passctl_cpu.codegen.stages import Unsupported
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.registers import BITS, FLOATS, Reg

_MANTISSA, _BIAS, _SIGN = 23, 127, 31
"""Of `f32`."""


@cache
def register_type(element: Type) -> str:
    if element in (f32, f64):
        return "float" if element is f32 else "double"
    is_narrow = element.is_float and element.width <= 16
    is_whole = (element.is_integer or element.is_bool) and element.width <= 64
    is_pair = isinstance(element, ComplexType) and element.part in (f32, f64)
    is_number = element.element is element
    if is_number and (is_narrow or is_whole or is_pair) and f"i{element.width}" in BITS:
        return f"i{element.width}"
    raise Unsupported(f"the type {element} has no native form")


def splat(code: Code, literal: Dense) -> Reg:
    bits = int.from_bytes(literal.data, "little")
    return code.constant_bits(bits, register_type(literal.type.element))


def _known(x: Reg) -> list[Reg] | None:
    found = x.code.unpacked.get(x)
    return found if found and all([reg.scope.open for reg in found]) else None


def parts(z: Reg) -> list[Reg]:
    """The real and the imaginary part."""
    half = BITS[z.element] // 2
    part = FLOATS[half == 64]
    known = _known(z)
    return known or [x.cast("trunc", f"i{half}").cast("bitcast", part) for x in (z, z >> half)]


def from_parts(real: Reg, imaginary: Reg) -> Reg:
    half, both = BITS[real.element], real.code.alike(real, imaginary)
    low, high = [x.cast("bitcast", f"i{half}").cast("zext", f"i{2 * half}") for x in both]
    z = low | high << half
    z.code.unpacked[z] = both
    return z


def widen(x: Reg, type: Type) -> Reg:
    """The number to compute with."""
    element = type.element
    if not isinstance(element, FloatType) or element.width >= 32:
        return x
    if element is bf16:
        known = _known(x)
        return known[0] if known else (x.cast("zext", "i32") << 16).cast("bitcast", "float")
    if element is f16 and processor().has_half:
        return x.cast("bitcast", "half").cast("fpext", "float")
    return _decoded(x.cast("zext", "i32"), element)


def narrow(x: Reg, type: Type, *, is_exact: bool = False, has_short_nan: bool = False) -> Reg:
    """Rounds a computed number to `type`. A NaN is short if `type` holds all its bits."""
    element = type.element
    if not isinstance(element, FloatType) or element.width >= 32:
        return x
    if x.element == "double":
        x = _rounded_to_odd(x)
    if element is f16 and processor().has_half:
        return x.cast("fptrunc", "half").cast("bitcast", "i16")
    if element is not bf16:
        return _encoded(x, element).cast("trunc", register_type(element))
    bits = x.cast("bitcast", "i32")
    if not is_exact:
        nearest = _rounding(bits, 16)
        bits = nearest if has_short_nan else x.equals(x).choose(nearest, bits | 0x400000)
    packed = (bits >> 16).cast("trunc", "i16")
    x.code.unpacked[packed] = [x if is_exact else (bits & -(1 << 16)).cast("bitcast", "float")]
    return packed


def _rounding(bits: Reg, dropped: int) -> Reg:
    """Adds what makes cutting off the low bits round to the nearest, and ties to even."""
    return bits + ((1 << dropped - 1) - 1) + (bits >> dropped & 1)


def _rounded_to_odd(x: Reg) -> Reg:
    """An `f32` that a second rounding takes to where one rounding would have taken `x`."""
    code, single = x.code, x.cast("fptrunc", "float")
    back = single.cast("fpext", "double")
    too_far = abs(back) > abs(x)
    toward_zero = single.cast("bitcast", "i32") - too_far.cast("zext", "i32")
    inexact = code.compare("one", back, x).cast("zext", "i32")
    return (toward_zero | inexact).cast("bitcast", "float")


def _decoded(bits: Reg, type: FloatType) -> Reg:
    format = type.format
    mantissa, sign = format.mantissa, format.exponent + format.mantissa
    magnitude, nan = bits & (1 << sign) - 1, format.to_bits(math.nan)
    moved = (magnitude << _MANTISSA - mantissa) + (_BIAS - format.bias << _MANTISSA)
    x = moved.cast("bitcast", "float")
    if format.style == "power":
        return bits.equals(nan).choose(math.nan, bits.equals(0).choose(format.to_float(0), x))
    # An `f32` that is itself subnormal would be slow to scale.
    x = (magnitude < 1 << mantissa).choose(
        magnitude.cast("sitofp", "float") * format.to_float(1), x
    )
    if format.style == "ieee":
        special = (moved | 0xFF << _MANTISSA).cast("bitcast", "float")
        x = (magnitude < format.to_bits(math.inf)).choose(x, special)
    elif format.style != "finite":
        x = (magnitude if format.style == "fn" else bits).equals(nan).choose(math.nan, x)
    signed = x.cast("bitcast", "i32") | (bits << _SIGN - sign & 1 << _SIGN)
    return signed.cast("bitcast", "float")


def _encoded(x: Reg, type: FloatType) -> Reg:
    code, format = x.code, type.format
    mantissa, sign = format.mantissa, format.exponent + format.mantissa
    size, dropped = abs(x), _MANTISSA - mantissa
    bits, beyond = size.cast("bitcast", "i32"), format.to_bits(math.inf)
    if format.style == "power":
        nearest = (size < 1.5 * 2.0**-127).choose(0, bits + (1 << dropped - 1) >> dropped)
        return (x > 0).choose(nearest, beyond)
    normal = (_rounding(bits, dropped) >> dropped) - (_BIAS - format.bias << mantissa)
    # Added to this, a number leaves its multiple of the least subnormal in the low bits.
    rounder = code.constant(format.to_float(1) * 2**_MANTISSA, "float")
    subnormal = (size + rounder).cast("bitcast", "i32") - rounder.cast("bitcast", "i32")
    magnitude = (size < format.to_float(1 << mantissa)).choose(subnormal, normal)
    magnitude = code.intrinsic("umin", magnitude, beyond)
    signs = x.cast("bitcast", "i32") >> _SIGN << sign
    if format.style == "fnuz":
        return magnitude.equals(0).choose(0, magnitude | signs)
    if format.style == "finite":
        return x.equals(x).choose(magnitude | signs, code.binary("xor", signs, 1 << sign))
    return x.equals(x).choose(magnitude, format.to_bits(math.nan)) | signs
