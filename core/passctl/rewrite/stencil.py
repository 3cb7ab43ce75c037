"""Stencils: a list of ops, recorded so that copies are quick to make."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from passctl.ir.blocks import Block, Region
from passctl.ir.locations import Origin
from passctl.ir.ops import Op, create
from passctl.ir.signature import Signature
from passctl.ir.types import Type
from passctl.ir.values import Value

Shared = dict[Signature, Op]
"""The ops without operands that earlier copies have put in a block."""


class _Step(NamedTuple):
    """One op. Its operands are positions in the list of all values so far."""

    sig: Signature
    operands: list[int]
    bodies: list[tuple[tuple[Type, ...], list[_Step]] | None]


class Stencil:
    """`ops`, as a function from `inputs` to `outputs`. Their regions have at most one block."""

    def __init__(
        self, inputs: Sequence[Value], ops: Iterable[Op], outputs: Sequence[Value]
    ) -> None:
        positions = {value: position for position, value in enumerate(inputs)}
        self._steps = _record(ops, positions)
        self._outputs = [positions[value] for value in outputs]

    def stamp(self, inputs: Iterable[Value], anchor: Op, shared: Shared) -> list[Value]:
        """Puts a copy before `anchor`, with its location, and gives the copy's outputs."""
        values = list(inputs)
        assert anchor.block is not None
        _stamp(self._steps, values, anchor.block, anchor, anchor.origin, shared)
        return [values[position] for position in self._outputs]


def _record(ops: Iterable[Op], positions: dict[Value, int]) -> list[_Step]:
    steps = []
    for op in ops:
        step = _Step(op.sig, [positions[value] for value in op.operands], [])
        for region in op.regions:
            if region.blocks:
                _number(region.arguments, positions)
                step.bodies.append((region.block.argument_types, _record(region.block, positions)))
            else:
                step.bodies.append(None)
        _number(op.results, positions)
        steps.append(step)
    return steps


def _number(values: Iterable[Value], positions: dict[Value, int]) -> None:
    for value in values:
        positions[value] = len(positions)


def _stamp(
    steps: list[_Step],
    values: list[Value],
    block: Block,
    anchor: Op | None,
    origin: Origin,
    shared: Shared | None,
) -> None:
    for sig, positions, bodies in steps:
        is_shared = not positions and sig.simple
        if is_shared and shared and sig in shared:
            values.append(shared[sig])
            continue
        regions = []
        for body in bodies:
            regions.append(region := Region())
            if body:
                inner = region.append(Block(body[0]))
                values += inner.arguments
                _stamp(body[1], values, inner, None, origin, None)
        op = create(sig, map(values.__getitem__, positions), regions)
        op.origin = origin
        block.insert(op, anchor)
        if sig.simple:
            values.append(op)
            if is_shared and shared is not None:
                shared[sig] = op
        else:
            values += op.results
