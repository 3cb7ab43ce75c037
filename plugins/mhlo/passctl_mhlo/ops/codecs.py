"""How HLO ops store their attributes. MHLO keeps lists in tensors, StableHLO in arrays."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from passctl import (
    ArrayOf,
    Attribute,
    AttributeParser,
    Codec,
    Dense,
    Enum,
    Numbers,
    OpaqueAttr,
    Struct,
    TensorType,
    Type,
    dense,
    i1,
    i64,
    tensor,
)

Axes = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]


class _List(Numbers):
    def decode(self, attribute: Attribute, spelling: str) -> tuple[Any, ...]:
        if spelling != "mhlo":
            return super().decode(attribute, spelling)
        if not _is_table(attribute, self.element) or attribute.parameters[0].rank > 1:
            raise self.mismatch()
        assert isinstance(attribute, Dense)
        return attribute.values

    def encode(self, value: tuple[Any, ...], spelling: str) -> Attribute:
        if spelling != "mhlo":
            return super().encode(value, spelling)
        return dense(value, tensor([len(value)], self.element))


class _Padding(Codec[Padding]):
    description = "a tensor<Nx2xi64> of low and high padding"

    def decode(self, attribute: Attribute, spelling: str) -> Padding:
        if not (_is_table(attribute, i64) and attribute.parameters[0].shape[1:] == (2,)):
            raise self.mismatch()
        assert isinstance(attribute, Dense)
        return tuple(zip(attribute.values[::2], attribute.values[1::2], strict=True))

    def encode(self, value: Padding, spelling: str) -> Attribute:
        return dense([amount for pair in value for amount in pair], tensor([len(value), 2], i64))

    def parse(self, p: AttributeParser, spelling: str) -> Padding:
        pairs = p.delimited("[", p.integers, "]")
        if any(len(pair) != 2 for pair in pairs):
            raise p.error("each axis takes a low and a high padding")
        return tuple([(low, high) for low, high in pairs])

    def text(self, value: Padding, spelling: str) -> str:
        return str([list(pair) for pair in value])


def _is_table(attribute: Attribute, element: Type) -> bool:
    if not (isinstance(attribute, Dense) and isinstance(attribute.type, TensorType)):
        return False
    return attribute.type.element is element and attribute.type.size <= 1 << 16


class Prefixed(Codec[Attribute]):
    """Any attribute, with the dialect's own attributes inside it in the op's spelling."""

    def decode(self, attribute: Attribute, spelling: str) -> Attribute:
        return attribute

    def encode(self, value: Attribute, spelling: str) -> Attribute:
        if not isinstance(value, OpaqueAttr):
            return value
        return OpaqueAttr(re.sub(r"#(?:stablehlo|mhlo)\b", f"#{spelling}", value.source))


class Channel(NamedTuple):
    handle: int
    type: int


class Alias(NamedTuple):
    """A part of the results that shares its buffer with a part of an operand."""

    output_tuple_indices: Axes
    operand_index: int
    operand_tuple_indices: Axes


class RaggedDimensions(NamedTuple):
    lhs_batching_dimensions: Axes = ()
    rhs_batching_dimensions: Axes = ()
    lhs_contracting_dimensions: Axes = ()
    rhs_contracting_dimensions: Axes = ()
    lhs_ragged_dimensions: Axes = ()
    rhs_group_dimensions: Axes = ()


class DotDimensions(NamedTuple):
    lhs_batching_dimensions: Axes = ()
    rhs_batching_dimensions: Axes = ()
    lhs_contracting_dimensions: Axes = ()
    rhs_contracting_dimensions: Axes = ()


class GatherDimensions(NamedTuple):
    offset_dims: Axes = ()
    collapsed_slice_dims: Axes = ()
    operand_batching_dims: Axes = ()
    start_indices_batching_dims: Axes = ()
    start_index_map: Axes = ()
    index_vector_dim: int = 0


class ScatterDimensions(NamedTuple):
    update_window_dims: Axes = ()
    inserted_window_dims: Axes = ()
    input_batching_dims: Axes = ()
    scatter_indices_batching_dims: Axes = ()
    scatter_dims_to_operand_dims: Axes = ()
    index_vector_dim: int = 0


INTS = _List(i64)
BOOLS = _List(i1)
PADDING = _Padding()
DIRECTION = Enum("comparison_direction", ["EQ", "NE", "GE", "GT", "LE", "LT"])
COMPARE_TYPE = Enum("comparison_type", ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"])
PRECISIONS = ArrayOf(Enum("precision", ["DEFAULT", "HIGH", "HIGHEST"]))
DOT_DIMENSIONS = Struct("dot", DotDimensions)
GATHER_DIMENSIONS = Struct("gather", GatherDimensions)
SCATTER_DIMENSIONS = Struct("scatter", ScatterDimensions)
RAGGED_DIMENSIONS = Struct("ragged_dot", RaggedDimensions)
CHANNEL = Struct("channel_handle", Channel)
ALIASES = ArrayOf(Struct("output_operand_alias", Alias))
ACCURACY = Prefixed()
REPLICA_GROUPS = Prefixed()
