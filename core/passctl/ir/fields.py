"""The fields that an op class declares: operands, attributes, regions and successors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from passctl.ir.codecs import Codec
from passctl.ir.constraints import ANY_TYPE, Constraint

REQUIRED: Any = object()
SEGMENT_SIZES = "operandSegmentSizes"


@dataclass(slots=True, eq=False)
class Field:
    kind: Literal["operand", "attribute", "region", "successor"]
    count: Literal["one", "optional", "many"] = "one"
    constraint: Constraint = ANY_TYPE
    codec: Codec[Any] = Codec()
    default: Any = REQUIRED
    key: str = ""
    name: str = ""


def operand(constraint: Constraint = ANY_TYPE, *, default: None = REQUIRED) -> Any:
    """One `Value`. With `default=None` it is optional."""
    return Field(
        "operand", "one" if default is REQUIRED else "optional", constraint, default=default
    )


def operands(constraint: Constraint = ANY_TYPE, *, default: tuple[()] = REQUIRED) -> Any:
    """Any number of values, as a `Sequence[Value]`."""
    return Field("operand", "many", constraint, default=default)


def attribute(codec: Codec[Any], *, default: Any = REQUIRED, key: str = "") -> Any:
    """A Python value, stored through `codec`. `key` is its name in MLIR, if that differs."""
    return Field("attribute", codec=codec, default=default, key=key)


def region() -> Any:
    return Field("region")


def regions() -> Any:
    """Any number of regions. It comes after the single ones."""
    return Field("region", "many")


def successor() -> Any:
    return Field("successor")


def successors() -> Any:
    """Any number of blocks. It comes after the single ones."""
    return Field("successor", "many")


def keyword(*, default: None, kw_only: bool) -> Any:
    """Tells type checkers of a keyword that every op's constructor takes."""
