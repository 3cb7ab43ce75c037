"""The HLO dialect, and the types and checks that its op families share."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Constraint, Dialect, OpaqueType, Shapes, TupleType, Type, is_tensor

hlo = Dialect("stablehlo", also=["mhlo"])

TOKENS = {spelling: OpaqueType(f"!{spelling}.token") for spelling in hlo.spellings}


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
