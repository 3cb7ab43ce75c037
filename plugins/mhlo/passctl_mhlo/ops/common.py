"""The HLO dialect, and the types and checks that its op families share."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    Constraint,
    Dialect,
    Error,
    Extent,
    OpaqueType,
    Shapes,
    TupleType,
    Type,
    Value,
    is_tensor,
)

hlo = Dialect("stablehlo", also=["mhlo"])

TOKENS = {spelling: OpaqueType(f"!{spelling}.token") for spelling in hlo.spellings}
TYPES = " attr-dict `:` functional-type(operands, results)"
"""How most formats end."""


def is_quantized(type: Type) -> bool:
    return isinstance(type.element, OpaqueType) and type.element.source.startswith("!quant.")


def _tensors(description: str, kinds: str) -> Constraint:
    """Tensors whose elements are bool, signed, unsigned, float, complex or quantized, by initial."""

    def accepts(type: Type) -> bool:
        integer = "u" if type.is_unsigned else "s"
        kind = (
            "f" if type.is_float else integer if type.is_integer else "b" if type.is_bool else "c"
        )
        known = kind != "c" or type.is_complex
        return is_tensor(type) and (kind in kinds if known else "q" in kinds and is_quantized(type))

    return Constraint(f"a tensor of {description}", accepts)


ANY = _tensors("numbers or i1", "bsufcq")
PREDICATE = _tensors("i1", "b")
INTEGERS = _tensors("integers", "su")
BITS = _tensors("integers or i1", "bsu")
FLOATS = _tensors("floats", "fq")
INEXACT = _tensors("floats or complex numbers", "fcq")
SIGNED = _tensors("signed numbers", "sfcq")
NUMBERS = _tensors("numbers", "sufcq")
TOKEN = Constraint("a token", lambda type: type in TOKENS.values())
TUPLE = Constraint("a tuple", lambda type: isinstance(type, TupleType))


def check_axes(s: Shapes, axes: Sequence[int], rank: int, what: str) -> None:
    """Requires distinct axes of a tensor of that rank."""
    s.require(all(0 <= axis < rank for axis in axes), f"{what} must lie below the rank, {rank}")
    s.require(len(set(axes)) == len(axes), f"{what} must not repeat an axis")


def check_same_element(s: Shapes, *types: Type) -> None:
    elements = {type.element for type in types}
    s.require(len(elements) < 2 or all(map(is_quantized, elements)), "element types must be equal")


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
