"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

from passctl.errors import UnknownRank
from passctl.ir.floats import FORMATS, FloatFormat
from passctl.ir.interning import Attribute, kept

DYNAMIC = -1
"""The extent `?` in a type's shape."""


class Type(Attribute):
    """The type of a value. One that is not a tensor, vector or memref is its own element type."""

    sigil: ClassVar[str] = "!"
    ranked: ClassVar[bool] = True

    @kept
    def shape(self) -> tuple[int, ...]:
        return ()

    @kept
    def element(self) -> Type:
        return self

    @kept
    def rank(self) -> int:
        return len(self.shape)

    @kept
    def static(self) -> bool:
        """Whether the rank and every extent are known."""
        return self.ranked and DYNAMIC not in self.shape

    @kept
    def size(self) -> int:
        """The number of elements, or `DYNAMIC`."""
        return math.prod(self.shape) if self.static else DYNAMIC

    @kept
    def width(self) -> int:
        """The bits in one element; 0 if that is not a number."""
        element = self.element
        return element.width if element is not self and element.element is element else 0

    @kept
    def is_bool(self) -> bool:
        return self.element is i1

    @kept
    def is_integer(self) -> bool:
        """Whether the elements are integers or indices. `i1` is not counted."""
        return isinstance(self.element, IntType | IndexType) and not self.is_bool

    @kept
    def is_unsigned(self) -> bool:
        return isinstance(self.element, IntType) and self.element.prefix == "ui"

    @kept
    def is_float(self) -> bool:
        return isinstance(self.element, FloatType)

    @kept
    def is_complex(self) -> bool:
        return isinstance(self.element, ComplexType)

    @kept
    def is_special(self) -> bool:
        """Whether it is a tensor with an encoding, or with elements that are no plain numbers."""
        return is_tensor(self) and not self.width

    @kept
    def storage(self) -> Type:
        """The type of the plain numbers that hold a value. A plugin's element type may give one."""
        element = self.element
        return self if element is self else self.with_element(element.storage)

    @kept
    def stored_range(self) -> range | None:
        """The integers of an element's `storage` that are valid, if it says."""
        return None

    def with_element(self, element: Type) -> Type:
        return element

    def with_shape(self, shape: Iterable[int]) -> TensorType:
        return TensorType(tuple(shape), self.element, None)


class IntType(Type):
    """`i32`, `si32` or `ui32`."""

    width: int
    prefix: str = "i"

    def __str__(self) -> str:
        return f"{self.prefix}{self.width}"


class IndexType(Type):
    """`index`: a 64-bit integer for extents and positions."""

    @kept
    def width(self) -> int:
        return 64

    def __str__(self) -> str:
        return "index"


class FloatType(Type):
    """`f32`, `bf16`, `f8E5M2` and so on."""

    name: str

    @kept
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @kept
    def width(self) -> int:
        return self.format.width

    def __str__(self) -> str:
        return self.name


class ComplexType(Type):
    """`complex<f32>`."""

    part: Type

    @kept
    def width(self) -> int:
        return 2 * self.part.width

    def __str__(self) -> str:
        return f"complex<{self.part}>"


class TensorType(Type):
    """`tensor<2x?xf32>`, with an optional encoding."""

    _mixes_numbers = False
    shape: tuple[int, ...]
    element: Type
    encoding: Attribute | None = None

    @kept
    def is_special(self) -> bool:
        return self.encoding is not None or not self.width

    def with_element(self, element: Type) -> TensorType:
        return TensorType(self.shape, element, self.encoding)

    def __str__(self) -> str:
        encoding = "" if self.encoding is None else f", {self.encoding}"
        return f"tensor<{extents_text(self.shape)}{self.element.text}{encoding}>"


class UnrankedType(Type):
    """`tensor<*xf32>`. Asking for its shape raises `UnknownRank`."""

    ranked: ClassVar[bool] = False
    element: Type

    @kept
    def shape(self) -> tuple[int, ...]:
        raise UnknownRank(f"the rank of {self} is not known")

    def with_element(self, element: Type) -> UnrankedType:
        return UnrankedType(element)

    def __str__(self) -> str:
        return f"tensor<*x{self.element}>"


class VectorType(Type):
    """`vector<2x[4]xf32>`. The axes in `scalable` are a multiple of their extent, so not static."""

    _mixes_numbers = False
    shape: tuple[int, ...]
    element: Type
    scalable: tuple[int, ...] = ()

    @kept
    def static(self) -> bool:
        return not self.scalable

    def with_element(self, element: Type) -> VectorType:
        return VectorType(self.shape, element, self.scalable)

    def __str__(self) -> str:
        extents = [f"[{n}]x" if i in self.scalable else f"{n}x" for i, n in enumerate(self.shape)]
        return f"vector<{''.join(extents)}{self.element.text}>"


class TupleType(Type):
    """`tuple<tensor<f32>, i1>`."""

    items: tuple[Type, ...]

    @kept
    def storage(self) -> Type:
        return TupleType(tuple([item.storage for item in self.items]))

    def __str__(self) -> str:
        return f"tuple<{types_text(self.items)}>"


class FunctionType(Type):
    """`(f32, f32) -> i1`."""

    _mixes_numbers = False
    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]

    def __str__(self) -> str:
        return function_text(self.inputs, self.outputs)


class OpaqueType(Type):
    """A type that no installed plugin defines, kept as it was written."""

    source: str

    def __str__(self) -> str:
        return self.source


def tensor(shape: Iterable[int], element: Type) -> TensorType:
    return TensorType(tuple(shape), element, None)


def is_tensor(type: Type) -> bool:
    return isinstance(type, (TensorType, UnrankedType))


def compatible(a: Type, b: Type) -> bool:
    """Whether one value could have both types, once every extent is known."""
    if a is b:
        return True
    if isinstance(a, TupleType) and isinstance(b, TupleType):
        return len(a.items) == len(b.items) and all(map(compatible, a.items, b.items))
    return is_tensor(a) and is_tensor(b) and a.element is b.element and compatible_shapes(a, b)


def compatible_shapes(a: Type, b: Type) -> bool:
    if not (a.ranked and b.ranked) or a.shape == b.shape:
        return True
    pairs = zip(a.shape, b.shape, strict=False)
    return a.rank == b.rank and all(x == y or DYNAMIC in (x, y) for x, y in pairs)


def extents_text(shape: Iterable[int]) -> str:
    return "".join(["?x" if extent == DYNAMIC else f"{extent}x" for extent in shape])


def widened(a: Type, b: Type) -> Type:
    """What is known of a value that has one of two types."""
    if isinstance(a, TupleType) and isinstance(b, TupleType):
        return TupleType(tuple(map(widened, a.items, b.items)))
    if a is b or not is_tensor(a):
        return a
    if not (a.ranked and b.ranked and a.rank == b.rank):
        return UnrankedType(a.element)
    return a.with_shape([x if x == y else DYNAMIC for x, y in zip(a.shape, b.shape, strict=True)])


def types_text(types: Iterable[Type]) -> str:
    return ", ".join([type.text for type in types])


def results_text(types: Sequence[Type]) -> str:
    """What follows an arrow: one type bare, others in parentheses."""
    bare = len(types) == 1 and not isinstance(types[0], FunctionType)
    return types[0].text if bare else f"({types_text(types)})"


def function_text(inputs: Iterable[Type], outputs: Sequence[Type]) -> str:
    return f"({types_text(inputs)}) -> {results_text(outputs)}"


i1, i8, i16, i32, i64 = (IntType(width) for width in (1, 8, 16, 32, 64))
ui8, ui16, ui32, ui64 = (IntType(width, "ui") for width in (8, 16, 32, 64))
bf16, f16, f32, f64 = map(FloatType, ("bf16", "f16", "f32", "f64"))
index = IndexType()
