"""What one op costs: by its rule, or else by its traits and interfaces."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod

from passctl import (
    CONSTANT,
    ELEMENTWISE,
    TERMINATOR,
    CallInterface,
    ControlFlowInterface,
    Cost,
    Error,
    Op,
    Region,
    Type,
    Unregistered,
    Value,
    ceil_div,
    cost,
    i1,
    index,
    is_tensor,
    leaves,
)
from passctl_inspect.costs.constants import Constants, Loop
from passctl_inspect.costs.figures import Caveat
from passctl_inspect.costs.profiling import Calls, Profile
from passctl_inspect.wording import place

FREE = Cost(bytes=0)


class UnknownExtent(Exception):
    pass


@dataclass
class Ledger:
    """What the meters of one module share."""

    profile: Profile | None
    doubts: dict[tuple[str, bool], dict[Op, None]] = field(default_factory=dict)

    def note(self, op: Op, message: str, *, is_missing: bool = True) -> None:
        self.doubts.setdefault((message, is_missing), {})[op] = None

    def caveats(self) -> list[Caveat]:
        return [
            Caveat(message, len(ops), place(next(iter(ops))), is_missing)
            for (message, is_missing), ops in self.doubts.items()
        ]


class Meter:
    """Answers cost rules, for the ops of a function that is reached through `calls`."""

    def __init__(self, ledger: Ledger, constants: Constants, calls: Calls = ()) -> None:
        self.ledger, self.constants, self.calls = ledger, constants, calls

    # What rules ask.

    def shape(self, value: Value) -> tuple[int, ...]:
        if value.type.static:
            return value.type.shape
        profile = self.ledger.profile
        if profile is None or (self.calls, value) not in profile.shapes:
            raise UnknownExtent
        return profile.shapes[self.calls, value]

    def size(self, value: Value) -> int:
        return prod(self.shape(value))

    def bytes(self, *values: Value) -> int:
        return sum(
            [
                static_bytes(x.type) if x.type.static else (self.size(x) * _bits(x.type) + 7) // 8
                for x in values
            ]
        )

    def number(self, value: Value) -> int | None:
        return self.constants.number(value)

    def rounds(self, loop: Op, condition: Value) -> int | None:
        if self.ledger.profile or not isinstance(loop, ControlFlowInterface):
            return None
        found = Loop(loop, condition, self.constants).rounds()
        if found and not found.is_exact:
            message = f"a loop that may end early is counted with all {found.most:,} rounds"
            self.ledger.note(loop, message, is_missing=False)
        return found.most if found else None

    def each(self, body: Region, times: int) -> Cost:
        flops = transcendentals = 0
        for op in [op for block in body.view.blocks for op in block]:
            found = self.cost(op)
            parts = [found]
            for region, runs in found.runs.items():
                if runs is None:
                    self.ledger.note(op, "in a body on elements, a branch or loop is counted once")
                parts.append(self.each(region, 1 if runs is None else runs))
            flops += sum([part.flops for part in parts])
            transcendentals += sum([part.transcendentals for part in parts])
        return Cost(times * flops, times * transcendentals)

    # For the walk.

    def stored(self, value: Value) -> int:
        """The bytes that a value takes, or 0 if they are not known."""
        try:
            return self.bytes(value)
        except UnknownExtent:
            return 0

    def cost(self, op: Op) -> Cost:
        """The op's cost, with `bytes` filled in."""
        try:
            found = self._by_rule(op) or self._by_traits(op)
            if found.bytes is None and found.runs:
                # What a fused region reads is put down to the ops in it that do so.
                found = found._replace(bytes=sum(map(self.stored, op.results)) * found.fused)
            elif found.bytes is None:
                found = found._replace(bytes=self.bytes(*op.operands, *op.results))
        except UnknownExtent:
            found = FREE
            if self.ledger.profile is None:  # Otherwise the op has not run.
                self.ledger.note(op, "ops with dynamic extents are not counted without --input")
        return found

    def _by_rule(self, op: Op) -> Cost | None:
        if (rule := cost.rule_for(op)) is None:
            return None
        try:
            found = rule.function(op, self)
        except (UnknownExtent, RecursionError):
            raise
        except Error as error:
            raise op.blamed(error) from None
        except Exception as error:
            raise rule.crashed(op, error) from error
        if not isinstance(found, Cost | None):
            raise op.error(f"the {rule} gave {found!r}, but must give a Cost or None")
        return found

    def _by_traits(self, op: Op) -> Cost:
        if op.has_trait(CONSTANT) or op.has_trait(TERMINATOR) or _works_on_shapes(op):
            return FREE
        if isinstance(op, CallInterface):
            callee = op.resolve_callee()
            if callee is not None and callee.callable_region().blocks:
                return Cost(runs={callee.callable_region(): 1})
        elif op.has_trait(ELEMENTWISE) and op.results and not op.regions:
            return Cost(self.size(op.results[0]))
        elif regions := [region for region in op.regions if region.blocks]:
            return Cost(runs=dict.fromkeys(regions))
        self.ledger.note(op, f"nothing states the arithmetic of {_kind(op)}")
        return Cost()


def static_bytes(type: Type) -> int:
    return sum([(leaf.size * _bits(leaf) + 7) // 8 for leaf in leaves([type]) if leaf.static])


def _bits(type: Type) -> int:
    """For one element, which may be stored as another type. Those of 2 or 4 bits are packed."""
    width = type.storage.width
    return width if width in (2, 4) else ceil_div(width, 8) * 8


def _works_on_shapes(op: Op) -> bool:
    """Whether it gives only indices, single truths, and things that hold no numbers."""
    if op.regions or op.symbol_uses or isinstance(op, Unregistered):
        return False
    return all(
        type.element is index or type is i1 or not (type.width or is_tensor(type))
        for type in leaves(op.types or op.operand_types)
    )


def _kind(op: Op) -> str:
    """The op's name, with the target or callee that its errors mention."""
    name, _, rest = op.error("").message.partition(": ")
    target = rest.partition(":")[0] if rest.startswith("@") else ""
    return f"{name} {target or ''.join([f'@{x}' for x in op.symbol_uses[:1]])}".rstrip()
