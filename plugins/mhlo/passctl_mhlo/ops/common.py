"""The HLO dialect, and the types and checks that its op families share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from weakref import WeakSet

from passctl import (
    ComplexType,
    Constraint,
    Dialect,
    Element,
    Error,
    Extent,
    IntType,
    OpaqueType,
    Shaped,
    Shapes,
    TensorType,
    Trait,
    TupleType,
    Type,
    Value,
    bf16,
    counted,
    exactly,
    f16,
    f32,
    f64,
    i1,
    i32,
    i64,
    index,
    is_tensor,
    tensor,
    types_text,
    ui32,
)
from passctl_std.ops.quant import Uniform

hlo = Dialect("stablehlo", also=["mhlo"], lenient=True)
hlo.pinning_keys |= {
    "mhlo.sharding",
    "sdy.sharding",
    "mhlo.frontend_attributes",
    "mhlo.memory_kind",
    "execution_thread",
}

TOKENS = {spelling: OpaqueType(f"!{spelling}.token") for spelling in hlo.spellings}
TOKEN_TYPE = tensor((), i1)
"""What a token becomes. It orders nothing, since ops with effects keep their order anyway."""
hlo.builtin_type = lambda type: TOKEN_TYPE if type in TOKENS.values() else type
TYPES = " attr-dict `:` functional-type(operands, results)"
"""How most formats end."""
PASSES_ON = Trait("passes on", "gives its operand back")


def _kind(element: Type) -> str:
    """A letter: bool, signed, unsigned, float, complex, quantized or index; `-` for the rest."""
    if element.is_float:
        return "f" if element.width <= 64 and element.text != "tf32" else "-"
    if isinstance(element, IntType):
        if element.width in (2, 4, 8, 16, 32, 64):
            return {"i": "s", "ui": "u"}.get(element.prefix, "-")
        return "b" if element is i1 else "-"
    if isinstance(element, ComplexType):
        return "c" if element.part in (bf16, f16, f32, f64) else "-"
    if isinstance(element, Uniform):
        return "q" if _kind(element.storage) in "su" else "-"
    return "x" if element is index else "-"


_COMMON_KINDS: dict[Type, str] = {
    element: _kind(element) for element in (i1, i32, i64, ui32, bf16, f16, f32, f64)
}


def tensors(description: str, kinds: str) -> Constraint:
    """Tensors whose elements are of one of these kinds, by the letters of `_kind`."""

    def accepts(type: Type) -> bool:
        element = type.element
        return is_tensor(type) and (_COMMON_KINDS.get(element) or _kind(element)) in kinds

    return Constraint(f"a tensor of {description}", accepts)


def leaves(type: Type) -> list[Type]:
    """All that a type holds but tuples, in order."""
    if not isinstance(type, TupleType):
        return [type]
    return [leaf for item in type.items for leaf in leaves(item)]


def of_every_leaf(test: Callable[[Type], bool]) -> Callable[[Type], bool]:
    """Extends a test to tuples. A wide one is tested once, however many ops take it apart."""
    passed: WeakSet[Type] = WeakSet()

    def holds(type: Type) -> bool:
        if not isinstance(type, TupleType):
            return test(type)
        if type not in passed and all(map(holds, type.items)):
            passed.add(type)
        return type in passed

    return holds


@of_every_leaf
def _is_value(type: Type) -> bool:
    return ANY.accepts(type) or type.text.startswith(_HANDLES)


_HANDLES = ("!stablehlo.", "!mhlo.", "memref<")

ANY = tensors("numbers or i1", "bsufcq")
PREDICATE = tensors("i1", "b")
INTEGERS = tensors("integers", "su")
INDICES = tensors("integers or indices", "sux")
BITS = tensors("integers or i1", "bsu")
FLOATS = tensors("floats", "fq")
INEXACT = tensors("floats or complex numbers", "fcq")
SIGNED = tensors("signed numbers", "sfcq")
NUMBERS = tensors("numbers", "sufcq")
EXTENTS = Constraint(
    "a vector of integers or indices",
    lambda type: INDICES.accepts(type) and (not type.ranked or type.rank == 1),
)
SHAPE = Constraint(
    "a vector of integers or indices of known length",
    lambda type: EXTENTS.accepts(type) and type.static,
)
SCALAR_I32 = exactly(tensor((), i32))
TOKEN = Constraint("a token", lambda type: type in TOKENS.values())
VALUE = Constraint("a tensor of numbers or i1, a token, or a tuple of those", _is_value)
TUPLE = Constraint("a tuple", lambda type: isinstance(type, TupleType) and _is_value(type))


def check_axes(s: Shapes, axes: Sequence[int], rank: int, what: str) -> None:
    """Requires distinct axes of a tensor of that rank."""
    if axes and not (min(axes) >= 0 and max(axes) < rank):
        raise Error(f"{what} must name axes of a tensor of rank {rank}, not {list(axes)}")
    if len(set(axes)) != len(axes):
        raise Error(f"{what} must not repeat an axis, as {list(axes)} does")


def check_same_element(s: Shapes, *types: Type) -> None:
    if len({type.element for type in types}) > 1:
        raise Error(f"the element types of {types_text(types)} must be equal")


def check_same_baseline(s: Shapes, *types: Type) -> None:
    """As `check_same_element`, but quantized types may differ in scales and zero points."""
    if len({_baseline(type.element) for type in types}) > 1:
        check_same_element(s, *types)


def rescaled(s: Shapes, element: Type, position: int = 0) -> Type:
    """The element type of a result that is like `element`, but may have scales of its own."""
    if s.inferring or not isinstance(element, Uniform):
        return element
    declared = s.declared(position).element
    return declared if _baseline(declared) == element.baseline else element


def _baseline(element: Type) -> Hashable:
    return element.baseline if isinstance(element, Uniform) else element


def check_fits(s: Shapes, sizes: Sequence[Extent], dims: Sequence[Extent], what: str) -> None:
    """Requires that a block of `sizes` can lie inside a tensor of extents `dims`."""
    if len(sizes) != len(dims):
        raise Error(f"{what} must have rank {len(dims)}, not {len(sizes)}")
    for size, extent in zip(sizes, dims, strict=True):
        if isinstance(size, int) and (size < 0 or (isinstance(extent, int) and size > extent)):
            raise Error(f"{what} has an extent of {size} where the operand has {extent}")


def part_of(type: Type, path: Sequence[int]) -> Type:
    """The item of nested tuples that `path` leads to."""
    for position in path:
        if not (isinstance(type, TupleType) and 0 <= position < len(type.items)):
            raise Error(f"{type} has no item {position}")
        type = type.items[position]
    return type


def shape_of(s: Shapes, x: Value) -> Shaped | Type:
    """What a shape rule gives for a result that is like `x`, whatever the type of `x`."""
    return s.of(x) if isinstance(x.type, TensorType) else x.type


def check_scalar(value: Value, what: str) -> None:
    if value.type.ranked and value.type.rank:
        raise Error(f"{what} must be a scalar, not {value.type}")


def same_shape(s: Shapes, values: Sequence[Value], what: str) -> Sequence[Extent]:
    """The extents that all of `values` have. Those of unknown rank have no say."""
    first, *others = [value for value in values if value.type.ranked] or values
    dims = s.of(first).dims
    for other in others:
        dims = s.same_dims(dims, s.of(other).dims, what)
    return dims


def check_multiple(extent: Extent, factor: Extent, what: str) -> None:
    if isinstance(extent, int) and isinstance(factor, int) and (not factor or extent % factor):
        raise Error(f"{what} has {counted(extent, 'element')}, which is no multiple of {factor}")


def extents_in(s: Shapes, shape: Value) -> Sequence[Extent]:
    """The elements of an operand that gives the result's shape. MHLO may leave its length open."""
    if shape.type.static or s.is_concrete:
        return s.values(shape)
    s.require(s.op.spelling == "mhlo" or s.inferring, "the shape operand must have a known length")
    return [Element(shape, axis) for axis in range(s.declared().rank)]
