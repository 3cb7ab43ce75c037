"""Constant numbers. They stay bytes until someone reads their values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from passctl.errors import Error
from passctl.ir.attributes import identifier
from passctl.ir.interning import Attribute, kept
from passctl.ir.numbers import item_size, pack, spell, unpack
from passctl.ir.types import Type, VectorType, i1

Data = bytes | memoryview
"""A view is of memory that never changes, such as a mapped file. It equals its bytes."""

_HEX_ABOVE = 100


class Dense(Attribute):
    """The numbers of a tensor or vector, `dense<[1, 2]> : tensor<2xi32>`, or one scalar, `1 : i32`.

    A splat stores one number. Make these with `dense` or `dense_from_bytes`, which see to that.
    """

    _mixes_numbers = False
    type: Type
    data: Data

    @kept
    def splat(self) -> Any:
        """The number that every element equals, bit for bit; `None` if there is no such number."""
        element = self.type.element
        return unpack(self.data, element)[0] if len(self.data) == item_size(element) else None

    @property
    def values(self) -> tuple[Any, ...]:
        """Every element in row-major order. This expands a splat."""
        if self.splat is not None:
            return (self.splat,) * self.type.size
        return unpack(self.data, self.type.element)

    @property
    def is_blob(self) -> bool:
        """Whether it is printed in hexadecimal. MLIR versions disagree on how that packs `i1`."""
        return self.splat is None and self.type.size > _HEX_ABOVE and not self.type.is_bool

    def reshaped(self, type: Type) -> Dense:
        """The same elements in another shape: any shape for a splat, else one of equal size."""
        if self.splat is not None and type.size > 0 and type.element is self.type.element:
            return Dense(type, bytes(self.data))
        return dense_from_bytes(self.data, type)

    def body(self) -> str:
        """The literal without its type."""
        element = self.type.element
        if element is self.type:
            return spell(self.data, element)[0]
        if self.splat is not None or not self.data:
            return f"dense<{''.join(spell(self.data, element))}>"
        if self.is_blob:
            return f'dense<"0x{self.data.hex().upper()}">'
        rows = spell(self.data, element)
        for extent in reversed(self.type.shape):
            rows = [f"[{', '.join(rows[i : i + extent])}]" for i in range(0, len(rows), extent)]
        return f"dense<{rows[0]}>"

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return self.__class__, (self.type, bytes(self.data), *self.parameters[2:])

    def __str__(self) -> str:
        bare = self.type is i1
        return self.body() if bare else f"{self.body()} : {self.type.text}"


class DenseResource(Dense):
    """`dense_resource<name>`: numbers kept in the file's blob section. Alignment 0: left out."""

    name: str
    alignment: int

    def body(self) -> str:
        return f"dense_resource<{identifier(self.name)}>"


class DenseArray(Attribute):
    """`array<i64: 1, 2>`."""

    _mixes_numbers = False
    element: Type
    data: bytes

    @kept
    def values(self) -> tuple[Any, ...]:
        return unpack(self.data, self.element)

    def __str__(self) -> str:
        numbers = ", ".join(spell(self.data, self.element))
        return f"array<{self.element}: {numbers}>" if numbers else f"array<{self.element}>"


def dense(value: complex | Sequence[complex], type: Type) -> Dense:
    """A constant of `type` from one number for every element, or a flat sequence of them."""
    values = value if isinstance(value, Sequence) else [value]
    return dense_from_bytes(pack(values, type.element), type)


def dense_from_bytes(data: Data, type: Type) -> Dense:
    """A constant of `type` from the bytes of one element or of all."""
    size = item_size(type.element)
    if isinstance(type, VectorType) and len(data) == size:
        return Dense(type, data)  # Even a scalable one can be a splat.
    if not type.static:
        raise Error(f"a constant needs a static shape, not {type}")
    if len(data) not in (size, size * type.size):
        raise Error(f"{len(data):,} bytes do not fill {type}")
    if not type.size:
        return Dense(type, b"")
    # Data that equals itself shifted by one element repeats that element.
    shifted = memoryview(data)[size:]
    uniform = data.startswith(shifted) if isinstance(data, bytes) else data[:-size] == shifted
    return Dense(type, bytes(data[:size]) if uniform else data)


def dense_array(values: Sequence[complex], element: Type) -> DenseArray:
    return DenseArray(element, pack(values, element))
