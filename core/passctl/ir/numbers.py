"""Numbers as MLIR stores and spells them: little-endian, each padded to whole bytes."""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from passctl.errors import Error
from passctl.ir.types import ComplexType, FloatType, Type, f16, f32, f64, i64

_FLOAT_CODES: dict[Type, str] = {f16: "e", f32: "f", f64: "d"}
_INT_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}


def item_size(element: Type) -> int:
    """The bytes that one number of this type takes."""
    if isinstance(element, ComplexType):
        return 2 * item_size(element.part)
    if not element.width or element.element is not element:
        raise Error(f"{element} is not a number type")
    return (element.width + 7) // 8


def pack(values: Sequence[Any], element: Type) -> bytes:
    """Floats are rounded and integers wrap."""
    if isinstance(element, ComplexType):
        return pack([part for value in values for part in (value.real, value.imag)], element.part)
    if isinstance(element, FloatType):
        if element in _FLOAT_CODES:
            try:
                return struct.pack(f"<{len(values)}{_FLOAT_CODES[element]}", *values)
            except (OverflowError, struct.error):
                pass  # `struct` refuses to round to infinity.
        values = [element.format.to_bits(value) for value in values]
    elif element is i64:
        try:
            return struct.pack(f"<{len(values)}q", *values)
        except struct.error:
            pass  # `struct` refuses to wrap.
    size, mask = item_size(element), (1 << element.width) - 1
    return b"".join([(int(value) & mask).to_bytes(size, "little") for value in values])


def unpack(data: bytes | memoryview, element: Type) -> tuple[Any, ...]:
    """Python numbers. A signless integer reads as signed, and `i1` as a bool."""
    if isinstance(element, ComplexType):
        parts = unpack(data, element.part)
        return tuple(map(complex, parts[::2], parts[1::2]))
    code = _FLOAT_CODES.get(element) if element.is_float else _INT_CODES.get(element.width)
    if code:
        code = code.upper() if element.is_unsigned else code
        return struct.unpack(f"<{len(data) * 8 // element.width}{code}", data)
    patterns = _bit_patterns(data, element)
    if isinstance(element, FloatType):
        return tuple(map(element.format.to_float, patterns))
    if element.is_bool:
        return tuple(map(bool, patterns))
    sign = 0 if element.is_unsigned else 1 << (element.width - 1)
    return tuple([(bits ^ sign) - sign for bits in patterns])


def _bit_patterns(data: bytes | memoryview, element: Type) -> list[int]:
    size, mask = item_size(element), (1 << element.width) - 1
    return [int.from_bytes(data[i : i + size], "little") & mask for i in range(0, len(data), size)]


def spell(data: bytes | memoryview, element: Type) -> list[str]:
    """A literal for each number, which reads back to the same bits."""
    if isinstance(element, ComplexType):
        parts = spell(data, element.part)
        return [f"({real},{imag})" for real, imag in zip(parts[::2], parts[1::2], strict=True)]
    values = unpack(data, element)
    if not element.is_float:
        return [str(value).lower() for value in values]
    size = item_size(element)
    return [_spell_float(x, data[i * size : (i + 1) * size], element) for i, x in enumerate(values)]


@lru_cache(maxsize=256)  # A model has the same few splats in many shapes.
def _spell_float(value: float, stored: bytes, element: Type) -> str:
    if math.isfinite(value):
        for digits in (6, 8, 14, 15, 16):
            text = f"{value:.{digits}e}"
            if pack([float(text)], element) == stored:
                return text
    return "0x" + stored[::-1].hex().upper()
