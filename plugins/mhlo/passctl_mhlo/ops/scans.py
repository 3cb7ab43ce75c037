"""Scans and top-k, which CHLO and MHLO both have."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    BOOL,
    I32_ARRAY,
    I64,
    PURE,
    VARIADIC,
    Draft,
    Extent,
    Op,
    Parser,
    Printer,
    Region,
    Shaped,
    Shapes,
    Type,
    Unknown,
    Value,
    attribute,
    compatible,
    i32,
    operand,
    operands,
    region,
)
from passctl_mhlo.ops.bodies import returned_types
from passctl_mhlo.ops.bounds import limits
from passctl_mhlo.ops.common import ANY, check_axes


class Selection(Op, traits=[PURE], results=2, returns=ANY):
    """Picks `k` elements along the last axis, and gives them and their indices."""

    x: Value = operand(ANY)
    k: int = attribute(I64)

    def shape(self, s: Shapes) -> list[Shaped]:
        dims, element = s.of(self.x)
        s.require(dims, "the operand must have an axis")
        s.require(not 0 <= limits(self.x.type)[-1] < self.k, "k exceeds the last extent")
        batch = dims[:-1]
        return [Shaped([*batch, self.k], element), Shaped([*batch, self.k], i32)]


class Scanning(Op, traits=[PURE], results=VARIADIC, returns=ANY, sized_segments=True):
    """`body` takes a slice of each input, then the carried values. It returns a slice of each
    output, then the next carried values. The results are the outputs, then the last of those.
    """

    inputs: Sequence[Value] = operands(ANY)
    inits: Sequence[Value] = operands(ANY)
    body: Region = region()
    dimension: int = attribute(I64)
    result_segments: tuple[int, ...] = attribute(I32_ARRAY, key="resultSegmentSizes")
    scan_dim_size: int | None = attribute(I64, default=None)
    is_reverse: bool = attribute(BOOL, default=False)
    is_associative: bool | None = attribute(BOOL, default=None)
    syntax = (
        "`(` $inputs `)` `inits` ` ` `(` $inits `)` `dimension` `` `=` `` $dimension"
        " attr-dict-with-keyword $body `:` functional-type(operands, results)"
        " custom<segments>($result_segments)"
    )

    @classmethod
    def parse_segments(cls, p: Parser, draft: Draft) -> None:
        carried = len(draft["inits"])
        draft["result_segments"] = (len(draft.types or ()) - carried, carried)

    def print_segments(self, out: Printer) -> str:
        return ""

    def shape(self, s: Shapes) -> list[Shaped | Type]:
        axis, count = self.dimension, len(self.inputs)
        taken, returned = self.body.block.argument_types, returned_types(self.body)
        s.require(len(taken) == len(self.operands), "the body must take one value for each operand")
        outputs = len(returned) - len(self.inits)
        s.require(outputs >= 0, "the body must return each carried value")
        s.require(
            self.result_segments == (outputs, len(self.inits)),
            "must have a result for each value that the body returns",
        )
        s.require(count or outputs, "needs an input or an output")
        steps: Extent = Unknown() if self.scan_dim_size is None else self.scan_dim_size
        for x, part in zip(self.inputs, taken, strict=False):
            dims = list(s.of(x).dims)
            check_axes(s, [axis], len(dims), "dimension")
            steps = s.same(steps, dims.pop(axis), "the numbers of steps")
            sliced = Shaped(dims, x.type.element).type
            s.require(compatible(part, sliced), "the body must take a slice of each input")
        for init, carried in zip(self.inits, taken[count:], strict=True):
            s.require(compatible(init.type, carried), "the body must take each carried value")
        results: list[Shaped | Type] = []
        for part in returned[:outputs]:
            check_axes(s, [axis], part.rank + 1, "dimension")
            dims = [Unknown() if extent < 0 else extent for extent in part.shape]
            results.append(Shaped([*dims[:axis], steps, *dims[axis:]], part.element))
        return [*results, *returned[outputs:]]
