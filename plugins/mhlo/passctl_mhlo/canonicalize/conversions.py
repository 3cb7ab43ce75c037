"""Conversions that do nothing, or that one conversion can do."""

from passctl import CONSTANT, Builder, FloatType, Type, Value, bf16, canonical
from passctl_mhlo.canonicalize.arithmetic import is_discrete, limits
from passctl_mhlo.canonicalize.common import full, source_type, splat
from passctl_mhlo.ops.elementwise import Convert, ReducePrecision
from passctl_mhlo.ops.movement import BitcastConvert


def holds_all(wide: Type, narrow: Type) -> bool:
    """Whether every value of the element type `narrow` is one of `wide`."""
    wide, narrow = wide.element, narrow.element
    if wide is narrow:
        return True
    if is_discrete(narrow) and is_discrete(wide):
        (low, high), (least, greatest) = limits(narrow), limits(wide)
        return bool(least <= low and high <= greatest)
    if not isinstance(wide, FloatType) or wide.format.style != "ieee":
        return False
    new = wide.format
    if not isinstance(narrow, FloatType):
        return is_discrete(narrow) and narrow.width <= min(new.mantissa + 1, new.bias)
    old = narrow.format
    # A format without infinities uses its top exponent for numbers.
    return new.mantissa >= old.mantissa and new.exponent >= old.exponent + (old.style != "ieee")


def _can_skip(first: Type, middle: Type, last: Type) -> bool:
    if first.is_integer and middle.is_integer and last.is_integer and last.width <= middle.width:
        return True  # Only the low bits reach the result.
    # Out of range, a float saturates but an integer wraps.
    if is_discrete(first) and middle.is_float and last.is_integer and not holds_all(last, first):
        return False
    return holds_all(middle, first)


@canonical(when=lambda op: op.x.type is op.type)
def convert_to_same_type(op: Convert | BitcastConvert, b: Builder) -> Value | None:
    return op.x


@canonical(producer=CONSTANT, when=lambda op: op.type.element is bf16)
def splat_in_bf16(op: Convert, b: Builder) -> Value | None:
    """Rounds as a literal is. A fold would load ml_dtypes, which can take longer than all else."""
    number = splat(op.x)
    is_exact = isinstance(number, int | float) and (op.x.type.is_float or float(number) == number)
    return full(float(number), op.type) if is_exact and op.x.type.width <= 64 else None


@canonical(producer=Convert)
def merge_converts(op: Convert, b: Builder) -> Value | None:
    inner = op.x
    if not (isinstance(inner, Convert) and _can_skip(source_type(inner), inner.type, op.type)):
        return None
    return inner.x if inner.x.type is op.type else Convert(inner.x, type=op.type)


@canonical(producer=BitcastConvert)
def merge_bitcasts(op: BitcastConvert, b: Builder) -> Value | None:
    inner = op.x
    if not isinstance(inner, BitcastConvert):
        return None
    if source_type(inner) is op.type:
        return inner.x
    one_keeps_width = inner.type.width in (source_type(inner).width, op.type.width)
    return BitcastConvert(inner.x, type=op.type) if one_keeps_width else None


@canonical
def reduce_no_precision(op: ReducePrecision, b: Builder) -> Value | None:
    element = op.type.element
    if not isinstance(element, FloatType):
        return None
    format = element.format
    keeps_all = op.exponent_bits >= format.exponent and op.mantissa_bits >= format.mantissa
    return op.x if keeps_all and format.style == "ieee" else None
