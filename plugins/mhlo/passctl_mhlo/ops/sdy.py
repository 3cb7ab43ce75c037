"""Shardy: how tensors are laid out over a mesh of devices."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    DENSE,
    I32,
    I64,
    ISOLATED,
    PURE,
    STRING,
    SYMBOL,
    SYMBOL_NAME,
    TENSOR,
    TERMINATOR,
    UNFOLDABLE,
    VARIADIC,
    Attribute,
    AttributeParser,
    Codec,
    Dense,
    Dialect,
    Draft,
    Inferred,
    Op,
    OpaqueAttr,
    Parser,
    Printer,
    Region,
    Shapes,
    Type,
    Value,
    attribute,
    operand,
    operands,
    region,
)
from passctl_mhlo.ops.bodies import check_types, returned_types
from passctl_mhlo.ops.common import PASSES_ON, TYPES, hlo, shape_of
from passctl_mhlo.ops.shardings import Layout, check_part, check_shardings, manual_layout

sdy = Dialect("sdy", lenient=True)
sdy.constants(hlo.make_constant)
sdy.casts(hlo.make_cast)


class _Stripped(Codec[str]):
    """An attribute as the text that a format shows of it: all between `prefix` and `suffix`."""

    def __init__(self, prefix: str, suffix: str, opener: str) -> None:
        self._prefix, self._suffix, self._opener = prefix, suffix, opener
        self.description = f"an attribute that starts with {prefix}{opener}"

    def decode(self, attribute: Attribute, spelling: str) -> str:
        source = attribute.source if isinstance(attribute, OpaqueAttr) else ""
        body = source.removeprefix(self._prefix).removesuffix(self._suffix).strip()
        if not body.startswith(self._opener):
            raise self.mismatch()
        return body

    def encode(self, value: str, spelling: str) -> Attribute:
        return OpaqueAttr(f"{self._prefix}{value}{self._suffix}")

    def parse(self, p: AttributeParser, spelling: str) -> str:
        return p.balanced() if p.peek(self._opener) else super().parse(p, spelling)

    def text(self, value: str, spelling: str) -> str:
        return value


_MESH = _Stripped("#sdy.mesh", "", "<")
_SHARDING = _Stripped("#sdy.sharding", "", "<")
_SHARDINGS = _Stripped("#sdy.sharding_per_value<", ">", "[")
_MANUAL_AXES = _Stripped("#sdy<manual_axes", ">", "{")
_AXES = _Stripped("#sdy<axis_ref_list", ">", "{")
_AXES_BY_DIMENSION = _Stripped("#sdy<list_of_axis_ref_lists", ">", "[")
_MOVES = _Stripped("#sdy<all_to_all_param_list", ">", "[")
_TYPE = " attr-dict `:` type(results)"
_OUT = " $x `out_sharding` `` `=` `` $out_sharding" + _TYPE


class _Numbered(Codec[str]):
    """One of some words, stored as its position."""

    def __init__(self, *words: str) -> None:
        self.words = words
        self.description = (
            ", ".join([f"{i} ({word})" for i, word in enumerate(words)]) + " as an i32"
        )

    def decode(self, attribute: Attribute, spelling: str) -> str:
        if not 0 <= (number := I32.decode(attribute, spelling)) < len(self.words):
            raise self.mismatch()
        return self.words[int(number)]

    def encode(self, value: str, spelling: str) -> Attribute:
        return I32.encode(self.words.index(value), spelling)

    def parse(self, p: AttributeParser, spelling: str) -> str:
        return p.choice(self.words)

    def text(self, value: str, spelling: str) -> str:
        return value


_DIRECTION = _Numbered("NONE", "FORWARD", "BACKWARD")
_REDUCTION = _Numbered("sum", "max", "min")


class Mesh(Op, dialect=sdy, name="mesh", results=0, traits=[SYMBOL]):
    """Names a grid of devices and its axes."""

    sym_name: str = attribute(SYMBOL_NAME)
    mesh: str = attribute(_MESH)
    syntax = "$sym_name `=` $mesh attr-dict"


class Annotation(Op, dialect=sdy, traits=[UNFOLDABLE, PASSES_ON]):
    """Gives `x` back, and says something of how it is sharded."""

    x: Value = operand()

    def shape(self, s: Shapes) -> Inferred:
        return shape_of(s, self.x)

    def has_custom_form(self) -> bool:
        return self.type is self.x.type

    def verify(self) -> None:
        if text := getattr(self, "sharding", None) or getattr(self, "out_sharding", None):
            check_shardings(self, text, self.types)


class ShardingConstraint(Annotation, name="sharding_constraint"):
    """`x`, sharded as given. Even without users it constrains `x`, so it is never dropped."""

    sharding: str = attribute(_SHARDING)
    syntax = "$x $sharding" + _TYPE


class Reshard(Annotation, name="reshard", traits=[PURE]):
    """`x`, moved to another sharding."""

    sharding: str = attribute(_SHARDING)
    syntax = "$x $sharding" + _TYPE


class PropagationBarrier(Annotation, name="propagation_barrier", traits=[PURE]):
    """`x`. Shardings spread through it only in `allowed_direction`."""

    allowed_direction: str = attribute(_DIRECTION)
    syntax = "$x `allowed_direction` `` `=` `` $allowed_direction" + _TYPE


class DataFlowEdge(Annotation, name="data_flow_edge"):
    """`x`, standing for all the values of a loop or branch that share one sharding."""

    sharding: str | None = attribute(_SHARDING, default=None)
    syntax = "$x (`sharding` `` `=` `` $sharding^)?" + _TYPE


class FuncDataFlowEdge(Annotation, name="func_data_flow_edge"):
    """`x`, standing for a function's argument or result and the same value at its calls."""

    syntax = "$x" + _TYPE


class Collective(Annotation):
    """Moves the parts of `x` between devices, so that it is sharded as `out_sharding` says."""

    out_sharding: str = attribute(_SHARDING)


class AllGather(Collective, name="all_gather"):
    """`x`, no longer split along `axes`."""

    axes: str = attribute(_AXES_BY_DIMENSION, key="gathering_axes")
    syntax = "$axes" + _OUT


class AllSlice(Collective, name="all_slice"):
    """`x`, also split along `axes`."""

    axes: str = attribute(_AXES_BY_DIMENSION, key="slicing_axes")
    syntax = "$axes" + _OUT


class Reducing(Collective):
    """Combines partial results by `reduction_op`."""

    syntax = "custom<reduction>($reduction_op) $axes" + _OUT

    @classmethod
    def parse_reduction(cls, p: Parser, draft: Draft) -> None:
        if not (p.peek("{") or p.peek("[")):
            draft["reduction_op"] = _REDUCTION.parse(p, draft.spelling)

    def print_reduction(self, out: Printer) -> str:
        assert isinstance(self, AllReduce | ReduceScatter)
        return "" if self.reduction_op == "sum" else self.reduction_op


class AllReduce(Reducing, name="all_reduce"):
    """`x`, with its partial results along `axes` combined."""

    axes: str = attribute(_AXES, key="reduction_axes")
    reduction_op: str = attribute(_REDUCTION, default="sum")


class ReduceScatter(Reducing, name="reduce_scatter"):
    """An `all_reduce`, then an `all_slice`, along `axes`."""

    axes: str = attribute(_AXES_BY_DIMENSION, key="reduce_scatter_axes")
    reduction_op: str = attribute(_REDUCTION, default="sum")


class AllToAll(Collective, name="all_to_all"):
    """`x`, with `axes` moved from one dimension to another."""

    axes: str = attribute(_MOVES, key="params")
    syntax = "$axes" + _OUT


class CollectivePermute(Collective, name="collective_permute"):
    """`x`, with the same parts on other devices."""

    syntax = _OUT


class ReplicatedToUnreduced(Collective, name="replicated_to_unreduced"):
    """`x`, as partial sums along `axes`, where it was replicated."""

    axes: str = attribute(_AXES)
    syntax = "$axes" + _OUT


class ShardedToUnreduced(Collective, name="sharded_to_unreduced"):
    """`x`, as partial sums along `axes`, where it was split."""

    axes: str = attribute(_AXES_BY_DIMENSION)
    syntax = "$axes" + _OUT


class ShardingGroup(Op, dialect=sdy, name="sharding_group", results=0):
    """Asks that `x` be sharded like the other tensors of the group `group_id`."""

    x: Value = operand(TENSOR)
    group_id: int = attribute(I64)
    syntax = "$x `group_id` `` `=` `` $group_id attr-dict `:` type($x)"


class Constant(Op, dialect=sdy, name="constant", traits=[UNFOLDABLE], returns=TENSOR):
    """A constant that is never merged with an equal one, so that each can have its own sharding."""

    value: Dense = attribute(DENSE)
    syntax = "attr-dict $value"

    def shape(self, s: Shapes) -> Type:
        return self.value.type


class Return(Op, dialect=sdy, name="return", results=0, traits=[TERMINATOR]):
    """Ends the body of a computation with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"


class Computation(Op, dialect=sdy, results=VARIADIC, traits=[PURE, ISOLATED, UNFOLDABLE]):
    """Runs `body` on `inputs`."""

    inputs: Sequence[Value] = operands()
    body: Region = region()

    def verify(self) -> None:
        for key, types in (("in_shardings", self.operand_types), ("out_shardings", self.types)):
            if text := getattr(self, key):
                check_shardings(self, text, types)

    @classmethod
    def parse_body(cls, p: Parser, draft: Draft) -> None:
        draft["body"] = p.region(p.delimited("(", p.argument, ")"))

    def print_body(self, out: Printer) -> str:
        arguments = ", ".join(map(out.argument, self.body.arguments))
        return f"({arguments}) {out.region(self.body, arguments=False)}"


class ManualComputation(Computation, name="manual_computation"):
    """Runs `body` on each device's own part of `inputs` along `manual_axes`."""

    in_shardings: str = attribute(_SHARDINGS)
    out_shardings: str = attribute(_SHARDINGS)
    manual_axes: str = attribute(_MANUAL_AXES)
    syntax = (
        "`(` $inputs `)` `in_shardings` `` `=` `` $in_shardings"
        " `out_shardings` `` `=` `` $out_shardings `manual_axes` `` `=` `` $manual_axes"
        " custom<body>" + TYPES
    )

    def shape(self, s: Shapes) -> None:
        # The extents depend on a mesh, which only `verify` may look up.
        inner = (self.body.block.argument_types, returned_types(self.body))
        for local, whole in zip(inner, (self.operand_types, self.types), strict=True):
            pairs = zip(local, whole, strict=False)
            alike = all(a.element is b.element and a.rank == b.rank for a, b in pairs)
            s.require(
                alike and len(local) == len(whole),
                "the body must take a part of each operand and return a part of each result",
            )

    def layout(self) -> Layout:
        return manual_layout(self, self.manual_axes, self.in_shardings, self.out_shardings)

    def verify(self) -> None:
        super().verify()
        layout = self.layout()
        parts = [*self.body.block.argument_types, *returned_types(self.body)]
        shardings = [*layout.inputs, *layout.outputs]
        for whole, part, sharding in zip(
            (*self.operand_types, *self.types), parts, shardings, strict=True
        ):
            check_part(whole, part, layout.mesh, sharding)


class NamedComputation(Computation, name="named_computation"):
    """Runs `body` on `inputs`: a call whose function stands in its place."""

    computation_name: str = attribute(STRING, key="name")
    in_shardings: str | None = attribute(_SHARDINGS, default=None)
    out_shardings: str | None = attribute(_SHARDINGS, default=None)
    syntax = (
        "`<` $computation_name `>` `` `(` $inputs `)` (`in_shardings` `` `=` `` $in_shardings^)?"
        " (`out_shardings` `` `=` `` $out_shardings^)? custom<body>" + TYPES
    )

    def shape(self, s: Shapes) -> Sequence[Type]:
        check_types(self.body.block.argument_types, self.operand_types, "the body must take")
        return returned_types(self.body)
